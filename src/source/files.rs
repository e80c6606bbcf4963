//! Shares out the files that the process may have open, so that no use of them starves the probes.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Who opens connections. An eighth of the limit is left for all else.
#[derive(Clone, Copy)]
pub(crate) enum Share {
    Watches,
    Requests,
    /// Each of the two.
    Feed,
    /// Each of the two: the probes with the metrics, and the page.
    Server,
}

impl Share {
    pub(crate) fn connections(self) -> usize {
        let (thirty_seconds, most) = match self {
            Self::Watches => (14, 1 << 20),
            Self::Requests => (4, 1 << 10),
            Self::Feed => (4, 512),
            Self::Server => (1, 32),
        };
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        (limit / 32 * thirty_seconds).clamp(2, most) as usize
    }
}

/// The soft limit is often 1,024 only for the sake of programs that use `select`.
pub(crate) fn raise_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // Where that is refused, the shares are those of the limit as it is.
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
}
