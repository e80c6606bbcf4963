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
/// Watch events start some passes early. It is still a timer if most gaps reach this share of the longest.
const FULL_GAP: f64 = 0.88;
const DOUBLING: RangeInclusive<f64> = 1.6..=2.5;
/// The back-off of client-go's work queue stops doubling at 1,000 seconds.
const LONGEST_BACK_OFF: RangeInclusive<u64> = 999..=1_020;
const RACING: Duration = Duration::from_millis(900);
/// Ten minutes, give or take a timer's jitter.
const RARE: Duration = Duration::from_mins(9);

/// In seconds. `watch`, k9s and `helm --wait` poll every two, and dashboards less often.
const FASTEST_POLL: f64 = 1.8;
/// So many of the same request a second are too many for a poll, however they are bunched.
const WITHOUT_PAUSE: f64 = 2.0;

/// A little under client-go's default limit of five requests a second.
const RATE_LIMITED: Duration = Duration::from_millis(250);
/// People choose periods that are a multiple of this.
const ROUND_SECONDS: f64 = 5.0;
const ROUND_SLACK: f64 = 0.2;
/// Fewer timers than this are evenly spread by chance too often.
const FULL_QUEUE: u32 = 16;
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

/// What a client's latest writes show, over all its objects of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClientActivity {
    pub(crate) is_hot: bool,
    /// How long it has written at an even pace, without a pause. If zero, so are the next two.
    pub(crate) busy_for: Duration,
    pub(crate) per_write: Duration,
    /// How long it takes to come back to most of its objects.
    pub(crate) round: Duration,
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
    let rhythm = if is_hot(gaps, timing) {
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
    let pace = match mean(&recent).max(median(&recent)) {
        _ if longest > timing.prompt && period(gaps) >= RARE => Pace::Rare,
        _ if longest > timing.prompt => Pace::Slow,
        _ if recent.iter().sum::<Duration>() <= RACING * recent.len() as u32 => Pace::Racing,
        mean if mean <= 3 * timing.hot => Pace::Seconds,
        mean if mean <= timing.prompt / 2 => Pace::Requeue,
        _ => Pace::Prompt,
    };
    (rhythm, pace)
}

/// Judges a client by how often a second it asks for the same, and in how many rounds.
pub(crate) fn of_rates(requests: f64, rounds: f64, timing: &Timing) -> (Rhythm, Pace) {
    let gap = Duration::try_from_secs_f64(requests.recip()).unwrap_or(Duration::MAX);
    let rhythm = match gap {
        _ if requests >= WITHOUT_PAUSE || rounds * FASTEST_POLL >= 1.0 => Rhythm::NeverResting,
        gap if gap <= timing.hot.div_f64(HOT_SLACK) => Rhythm::Hot,
        // A rate does not show a timer.
        _ => Rhythm::Irregular,
    };
    let pace = match gap {
        gap if gap <= RACING => Pace::Racing,
        gap if gap <= 3 * timing.hot => Pace::Seconds,
        gap if gap <= timing.prompt / 2 => Pace::Requeue,
        // Nor does it tell a slow timer from work on ever new objects.
        _ => Pace::Slow,
    };
    (rhythm, pace)
}

fn is_hot(gaps: &[Duration], timing: &Timing) -> bool {
    let recent = last(gaps, MANY - 1);
    // A pass may take a while and write several times. Its timer then shows in the rests between.
    let rests = Vec::from_iter(gaps.iter().copied().filter(|gap| *gap > 2 * timing.hot));
    let has_a_timer = rests.len() > 1 && is_precise(&rests, timing);
    mean(recent) <= timing.hot.mul_f64(HOT_SLACK)
        && recent.iter().all(|gap| *gap <= HOT_PAUSE * timing.hot)
        && !has_a_timer
}

/// One pass may make several writes, so those within a second count as one.
fn mean(gaps: &[Duration]) -> Duration {
    let total = gaps.iter().sum::<Duration>();
    let passes = gaps.iter().map(|gap| gap.as_secs_f64().min(1.0)).sum::<f64>();
    if total.is_zero() { total } else { total.div_f64(passes) }
}

/// A client's time for each write, if that is even. It takes the writes in each slot, and its length.
pub(crate) fn even_pace(slots: &[(u32, Duration)]) -> Option<Duration> {
    let writes = slots.iter().map(|(writes, _)| f64::from(*writes)).sum::<f64>().max(1.0);
    let per_write = slots.iter().map(|(_, length)| length).sum::<Duration>().div_f64(writes);
    let error = |(writes, length): &(u32, Duration)| {
        (f64::from(*writes) - length.div_duration_f64(per_write)).powi(2)
    };
    (slots.iter().map(error).sum::<f64>() <= EVEN_VARIANCE * writes).then_some(per_write)
}

/// Whether an object with this period is in a queue that its client never empties.
/// `restamps` says that each write claims a transition, which no ticker is meant to do.
pub(crate) fn is_always_queued(period: Duration, restamps: bool, client: &ClientActivity) -> bool {
    // A worker that only serves timers pauses in every round, however long a round is.
    let never_pauses = client.busy_for > 2 * period;
    // A healthy object beside a loop is written less often than those in the loop.
    let is_in_each_round = period <= client.round.mul_f64(1.5);
    // Evenly spread timers never pause either, but a person chose their period. A ticker keeps it,
    // and a requeue adds the time of one pass.
    let late_by =
        period.as_secs_f64() - (period.as_secs_f64() / ROUND_SECONDS).round() * ROUND_SECONDS;
    let pass = client.per_write.min(RATE_LIMITED).as_secs_f64();
    let may_be_ticker =
        late_by.abs() <= ROUND_SLACK && !(restamps && client.per_write <= RATE_LIMITED);
    let may_be_requeue = (pass / 2.0..=pass + ROUND_SLACK).contains(&late_by);
    let may_be_timers =
        may_be_ticker || may_be_requeue || client.round < FULL_QUEUE * client.per_write;
    never_pauses && is_in_each_round && !may_be_timers
}

/// The recent time between repeats. It is the median of three, so it follows a writer that backs off.
pub(crate) fn period(gaps: &[Duration]) -> Duration {
    median(last(gaps, 3))
}

pub(crate) fn median(gaps: &[Duration]) -> Duration {
    let mut gaps = gaps.to_vec();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 2).copied().unwrap_or_default()
}

/// Whether every gap is within `steadyWithin` of one period.
pub(crate) fn is_even(gaps: &[Duration], timing: &Timing) -> bool {
    is_within(gaps, timing.steady_within, timing)
}

fn is_precise(gaps: &[Duration], timing: &Timing) -> bool {
    is_within(gaps, timing.steady_within / TIMER_PRECISION, timing)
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
    let has_begun = gaps.len() >= proof && is_precise(last(gaps, proof - 1), timing);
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
        let cases: [(&[u64], _, _); 17] = [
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
            (&[1, 1, 1, 1, 1, 30, 1, 1, 1, 1], Timer, "even writes, but a rest among them"),
            (&[2, 2, 11, 2, 2, 11, 2, 2], Irregular, "long passes on a short timer"),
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
    fn a_client_has_an_even_pace_unless_its_counts_vary_or_it_pauses() {
        let pace = |slots: &[(u32, u64)]| {
            let slots = slots.iter().map(|(writes, ms)| (*writes, Duration::from_millis(*ms)));
            even_pace(&Vec::from_iter(slots).repeat(5)).map(|it| it.as_millis())
        };
        assert_eq!(pace(&[(10, 500), (9, 500), (11, 500)]), Some(50));
        assert_eq!(pace(&[(1, 1_700), (1, 2_300)]), Some(2_000));
        assert_eq!(pace(&[(6, 500), (14, 500), (10, 500)]), None);
        assert_eq!(pace(&[(3, 600), (3, 600), (3, 600), (1, 2_000)]), None);
    }
}
