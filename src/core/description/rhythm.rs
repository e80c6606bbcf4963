//! The one place that judges rhythm: what the gaps between repeats say about their writer.

use std::{ops::RangeInclusive, time::Duration};

use super::{FEW, MANY};
use crate::model::config::Timing;

/// A writer that wakes itself is fast but uneven, so its mean gap may be this much above `hot`,
pub(crate) const HOT_SLACK: f64 = 1.1;
/// and a single gap this many times `hot`.
const HOT_PAUSE: u32 = 4;
/// A timer's gaps are this many times more even than `steadyWithin` asks.
const TIMER_PRECISION: f64 = 4.0;
/// Where events cut a timer short, most gaps still reach this share of the longest.
const FULL_GAP: f64 = 0.88;
const DOUBLING: RangeInclusive<f64> = 1.6..=2.5;
/// The back-off of client-go's work queue stops doubling at 1,000 seconds.
const LONGEST_BACK_OFF: RangeInclusive<u64> = 999..=1_020;
const RACING: Duration = Duration::from_millis(900);
/// Ten minutes, give or take a timer's jitter.
const RARE: Duration = Duration::from_mins(9);

/// A client's requests are counted in slots of this length.
pub(crate) const SLOT: Duration = Duration::from_millis(500);
/// A little under client-go's default limit of five requests a second.
const BUSY_PER_SLOT: f64 = 2.0;
/// The counts of independent timers vary as much as their mean. A full queue's vary far less.
const EVEN_VARIANCE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rhythm {
    Irregular,
    Timer,
    /// Each gap is about twice the last, as between the retries of something that fails.
    BackingOff,
    Hot,
    /// Each pass starts as the last one ends, however long a pass takes.
    NeverResting,
}

/// How far apart the repeats are, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    /// More than once a second.
    Racing,
    /// Up to three times `hot`.
    Seconds,
    /// Up to half of `prompt`, as a controller's retry. A schedule takes a minute or more.
    Requeue,
    Prompt,
    Slow,
    /// Every ten minutes or slower.
    Rare,
}

/// Judges the latest gaps, oldest first. `proof` is how many repeats make a loop of this kind.
pub(crate) fn of(
    gaps: &[Duration],
    proof: usize,
    never_rests: bool,
    timing: &Timing,
) -> (Rhythm, Pace) {
    let recent = without_outlier(last(gaps, MANY - 1));
    let Some(&longest) = recent.iter().max() else { return (Rhythm::Irregular, Pace::Slow) };
    let total = recent.iter().sum::<Duration>();
    // One pass may make several writes, so those within a second count as one.
    let passes = recent.iter().map(|gap| gap.as_secs_f64().min(1.0)).sum::<f64>();
    let mean = if total.is_zero() { total } else { total.div_f64(passes) };
    let rhythm = if mean <= timing.hot.mul_f64(HOT_SLACK) && longest <= HOT_PAUSE * timing.hot {
        Rhythm::Hot
    } else if never_rests {
        Rhythm::NeverResting
    } else if gaps.len() >= FEW - 1 && backs_off(last(gaps, FEW - 1)) {
        Rhythm::BackingOff
    } else if is_even(&recent, timing) || has_a_timer(gaps, proof, timing) {
        Rhythm::Timer
    } else {
        Rhythm::Irregular
    };
    // The median follows a writer that has slowed down sooner than the mean does.
    let pace = match mean.max(median(&recent)) {
        _ if longest > timing.prompt && period(gaps) >= RARE => Pace::Rare,
        _ if longest > timing.prompt => Pace::Slow,
        _ if total <= RACING * recent.len() as u32 => Pace::Racing,
        mean if mean <= 3 * timing.hot => Pace::Seconds,
        mean if mean <= timing.prompt / 2 => Pace::Requeue,
        _ => Pace::Prompt,
    };
    (rhythm, pace)
}

/// Judges a client by its requests in each [`SLOT`], over all its objects.
pub(crate) fn of_client(counts: &[u16], timing: &Timing) -> Rhythm {
    let counts = || counts.iter().map(|count| f64::from(*count));
    let slots = counts().count() as f64;
    let mean = counts().sum::<f64>() / slots;
    let variance = counts().map(|count| (count - mean).powi(2)).sum::<f64>() / slots;
    if mean >= BUSY_PER_SLOT && variance <= EVEN_VARIANCE * mean {
        Rhythm::NeverResting
    } else if mean >= SLOT.div_duration_f64(timing.hot) {
        Rhythm::Hot
    } else {
        Rhythm::Irregular
    }
}

/// The recent time between repeats. It is the median of three, so it follows a writer that backs off.
pub(crate) fn period(gaps: &[Duration]) -> Duration {
    median(last(gaps, 3))
}

fn median(gaps: &[Duration]) -> Duration {
    let mut gaps = gaps.to_vec();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 2).copied().unwrap_or_default()
}

/// Whether a person could have configured this period: a whole multiple of five seconds.
pub(crate) fn is_round(period: Duration) -> bool {
    const SLACK: u128 = 200;
    (period.as_millis() + SLACK) % 5_000 <= 2 * SLACK
}

/// Whether every gap is within `steadyWithin` of one period.
pub(crate) fn is_even(gaps: &[Duration], timing: &Timing) -> bool {
    is_within(gaps, timing.steady_within, timing)
}

fn is_within(gaps: &[Duration], tolerance: f64, timing: &Timing) -> bool {
    gaps.iter().min().zip(gaps.iter().max()).is_some_and(|(&shortest, &longest)| {
        longest <= timing.horizon() && longest - shortest <= (longest + shortest).mul_f64(tolerance)
    })
}

fn last(gaps: &[Duration], count: usize) -> &[Duration] {
    &gaps[gaps.len().saturating_sub(count)..]
}

/// One pause or skipped turn does not break a rhythm, once the next repeat has come on time.
fn without_outlier(gaps: &[Duration]) -> Vec<Duration> {
    let mut gaps = gaps.to_vec();
    let longest = (0..gaps.len()).max_by_key(|n| gaps[*n]);
    if let Some(longest) = longest.filter(|n| gaps.len() > FEW && n + 1 < gaps.len()) {
        gaps.remove(longest);
    }
    gaps
}

fn backs_off(gaps: &[Duration]) -> bool {
    gaps.windows(2).all(|pair| {
        DOUBLING.contains(&pair[1].div_duration_f64(pair[0]))
            || LONGEST_BACK_OFF.contains(&pair[1].as_secs())
    })
}

/// Whether a timer shows through gaps that are not all even.
fn has_a_timer(gaps: &[Duration], proof: usize, timing: &Timing) -> bool {
    let has_begun = gaps.len() >= proof
        && is_within(last(gaps, proof - 1), timing.steady_within / TIMER_PRECISION, timing);
    // Two instances with one period and an offset make every other repeat steady.
    let pairs = Vec::from_iter(gaps.rchunks_exact(2).take(MANY - 1).map(|two| two[0] + two[1]));
    let has_two = pairs.len() >= proof - 1 && is_even(&pairs, timing);
    let recent = last(gaps, MANY + 1);
    let full = recent.iter().max().map_or(Duration::MAX, |longest| longest.mul_f64(FULL_GAP));
    let full_gaps = recent.iter().filter(|gap| **gap >= full).count();
    has_begun || has_two || (recent.len() > MANY && 2 * full_gaps > recent.len())
}

#[cfg(test)]
mod tests {
    use super::{Rhythm::*, *};

    fn judged(gaps: &[u64]) -> (Rhythm, Pace) {
        let gaps = Vec::from_iter(gaps.iter().copied().map(Duration::from_secs));
        of(&gaps, FEW, false, &Timing::default())
    }

    #[test]
    fn gaps_give_their_rhythm() {
        let cases: [(&[u64], _, _); 15] = [
            (&[], Irregular, "a first repeat"),
            (&[450, 750, 600, 600], Timer, "within a quarter of the period"),
            (&[440, 760, 600, 600], Irregular, "beyond that"),
            (&[2000, 200, 450, 750, 600, 600], Irregular, "a few even gaps by chance"),
            (&[2000, 200, 590, 610, 600, 600], Timer, "a precise timer after irregular writes"),
            (&[100, 500, 100, 500, 100, 500, 100, 500], Timer, "two instances with an offset"),
            (&[600, 90, 610, 590, 300, 600, 20, 605, 600, 150, 595, 600], Timer, "often cut short"),
            (&[600, 90, 410, 190, 300, 900, 20, 605, 330, 150, 795, 500], Irregular, "releases"),
            (&[300, 280, 320, 300, 600, 300], Timer, "a skipped turn"),
            (&[1, 9, 2, 1, 8, 3], Hot, "uneven and fast"),
            (&[0, 0, 15, 0, 0, 15, 0], Irregular, "a few writes in each slow pass"),
            (&[1, 1, 1, 1, 1, 1, 1, 1, 1, 30], Irregular, "the first requeue after a fix"),
            (&[0, 0, 0, 0, 0, 0, 0, 0, 25, 25], Irregular, "a burst that has ended"),
            (&[20, 41, 82, 164], BackingOff, "retries"),
            (&[655, 1000, 1000, 1001], BackingOff, "retries at the work queue's limit"),
        ];
        for (gaps, rhythm, story) in cases {
            assert_eq!(judged(gaps).0, rhythm, "{story}");
        }
    }

    #[test]
    fn the_pace_goes_by_the_mean_unless_a_gap_is_long() {
        let paces = [&[0, 1][..], &[10, 15], &[20, 45], &[60, 90], &[1, 91], &[600, 600]];
        assert_eq!(
            paces.map(|gaps| judged(gaps).1),
            [Pace::Racing, Pace::Seconds, Pace::Requeue, Pace::Prompt, Pace::Slow, Pace::Rare]
        );
    }

    #[test]
    fn only_a_fast_and_even_client_never_rests() {
        let cases: [(&[u16], _); 5] = [
            (&[10, 9, 11, 10], NeverResting),
            (&[2, 3], NeverResting),
            (&[6, 14, 9, 11, 7, 13], Hot),
            (&[1], Hot),
            (&[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], Irregular),
        ];
        for (counts, rhythm) in cases {
            assert_eq!(of_client(&counts.repeat(5), &Timing::default()), rhythm, "{counts:?}");
        }
    }
}
