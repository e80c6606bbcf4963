//! Chooses the delay before a failed request is retried.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::sleep;

use crate::model::failure::Failure;

const LONGEST: Duration = Duration::from_secs(30);
/// A 403 is retried slowly, because each one is an entry in someone's audit log.
const WHEN_FORBIDDEN: (Duration, Duration) = (Duration::from_secs(5), Duration::from_mins(5));
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);
/// These retries take about a minute and a half.
const RETRIES_WHEN_THROTTLED: usize = 7;

pub(super) struct Backoff(ExponentialBackoff);

impl Backoff {
    pub(super) fn new() -> Self {
        let doubling = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(WHEN_FORBIDDEN.1)
            .with_jitter()
            .without_max_times();
        Self(doubling.build())
    }

    pub(super) fn after(&mut self, failure: &Failure) -> Duration {
        let delay = self.0.next().unwrap_or(LONGEST);
        match failure {
            Failure::Forbidden => delay.clamp(WHEN_FORBIDDEN.0, WHEN_FORBIDDEN.1),
            Failure::Throttled(asked) => delay.min(LONGEST).max(LONGEST_RETRY_AFTER.min(*asked)),
            _ => delay.min(LONGEST),
        }
    }
}

/// Runs a request with `limit` as its timeout, and retries it for a while after a 429.
pub(super) async fn retry_throttled<T, F: Future<Output = kube::Result<T>>>(
    limit: Duration,
    request: impl Fn() -> F,
) -> Result<T, Failure> {
    let mut backoff = Backoff::new();
    for _ in 0..RETRIES_WHEN_THROTTLED {
        match Failure::within(limit, request()).await {
            Err(failure @ Failure::Throttled(_)) => sleep(backoff.after(&failure)).await,
            outcome => return outcome,
        }
    }
    Failure::within(limit, request()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_after(failure: &Failure) -> Vec<f64> {
        let mut backoff = Backoff::new();
        (0..40).map(|_| backoff.after(failure).as_secs_f64()).collect()
    }

    #[test]
    fn delays_grow_to_a_limit_that_suits_the_failure() {
        let throttled = |seconds| Failure::Throttled(Duration::from_secs(seconds));
        for (failure, first, last) in [
            (Failure::Hung, 0.5..=1.0, 30.0),
            (Failure::Forbidden, 5.0..=5.0, 300.0),
            (throttled(8), 8.0..=8.0, 30.0),
            (throttled(u64::MAX), 300.0..=300.0, 300.0),
        ] {
            let delays = seconds_after(&failure);
            assert!(delays.is_sorted() && first.contains(&delays[0]), "{delays:?}");
            assert_eq!(delays[39], last, "{failure}");
        }
    }
}
