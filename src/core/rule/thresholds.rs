//! The thresholds of the rules, but for the times that users set in [`Timing`].

use std::{ops::RangeInclusive, time::Duration};

// How many repeats make a proof.

/// For a pattern that real work hardly ever shows.
pub(crate) const FEW: usize = 5;
/// For a pattern that a row of real changes resembles.
pub(crate) const MANY: usize = 11;
/// A list's first change is not seen in detail, so the fifth shuffle is the fourth known one.
pub(super) const SHUFFLES: usize = FEW - 1;
/// For one writer inside a status.
pub(super) const STATUS_RETURNS: usize = FEW + 1;
/// For undone scale-downs where two autoscalers share the target.
pub(super) const CONTESTED_SCALE_DOWNS: usize = FEW - 1;
/// For a value that gains new entries. A list of the last twenty or so has stopped growing by then,
pub(super) const FULL_LIST: usize = 32;
/// and so has a window of a hundred samples.
pub(crate) const FULL_WINDOW: usize = 110;
/// Growth by this many bytes at a time soon meets a size limit, so it gets no such patience.
pub(super) const LARGE_STEP: i64 = 16 << 10;

// How many make a candidate. Healthy objects show fewer all the time.

pub(super) const FIRST_OF_FEW: usize = 2;
pub(super) const FIRST_OF_MANY: usize = 3;

// What counts as a beat.

/// A writer that wakes itself is fast but not regular, so its average may be this much above `hot`.
pub(crate) const HOT_SLACK: f64 = 1.1;
/// A few irregular gaps look even by chance. After irregular ones, it takes this many more,
pub(super) const EXTRA_GAPS: usize = 4;
/// or gaps that are this many times more even than `steadyWithin` asks.
pub(super) const TIMER_PRECISION: f64 = 4.0;
/// A timer that commits or events cut short now and then shows over this many repeats,
pub(super) const TIMER_REPEATS: usize = MANY + 2;
/// of which most wait for this share of the longest gap.
pub(super) const FULL_GAP: f64 = 0.88;
/// A stamp in a status has cooled after this many times `hot`.
pub(super) const COOLED: u32 = 4;
/// Rotation leaves a value for longer than `prompt` divided by this.
pub(super) const ROTATION: u32 = 2;
/// A counter that moves more often than this counts nothing but its own writes.
pub(super) const RACING: Duration = Duration::from_millis(900);
/// A generated key or certificate comes in at most this many lengths.
pub(super) const GENERATED_LENGTHS: usize = 3;
/// Restarts on purpose come every ten minutes or slower, give or take a timer's jitter.
pub(super) const DELIBERATE: Duration = Duration::from_mins(9);
/// A value is an interim one if it stays for a cycle divided by this, or less.
pub(super) const INTERIM: u32 = 4;
/// A retry's gap is within these multiples of the one before.
pub(super) const DOUBLING: RangeInclusive<f64> = 1.6..=2.5;
/// The conflicts that may come with each success. client-go tries this often.
pub(super) const RETRIES: usize = 5;

// Scaling.

/// A scale-down is undone when this percentage of its pods is back.
pub(super) const UNDONE_PERCENT: i128 = 50;
/// A scaler that picks more sizes than this follows load.
pub(super) const FIXED_SIZES: usize = 2;
/// The steps up without cause that make a runaway. One less is enough if they reach the maximum.
pub(super) const RUNAWAY_STEPS: usize = 3;
/// An HPA is oversized when it could do without this many of its pods,
pub(super) const SPARE_PODS: i64 = 2;
/// and this percentage of them.
pub(super) const SPARE_PERCENT: i64 = 25;
/// The longest stabilisation window that an HPA can have.
pub(super) const LONGEST_WINDOW: Duration = Duration::from_hours(1);

// Families.

/// A family's losses start over when a member serves, and more than this many of the last 32 have.
pub(super) const SERVED: u32 = 2;
/// A pod that Kubernetes ends, and says why, has not served unless it lived for this long.
pub(super) const SHORT_LIFE: Duration = Duration::from_mins(10);
/// The losses must last for this many lives, or the replacements may yet be fine.
pub(super) const GENERATIONS: u32 = 2;
/// A beat shorter than `prompt` divided by this is a controller's retry. A schedule's is a minute or more.
pub(super) const REQUEUE: u32 = 2;
/// A drain or a node that is lost ends many members, so this takes so many times `burst`.
pub(super) const UPHEAVAL: u32 = 2;

// Who follows whom.

/// A field takes part in a loop once it has come round this often with it.
pub(crate) const COMPANION_REPEATS: usize = 3;
/// Something follows a leader that has come before each of this many repeats.
pub(super) const FOLLOWED_REPEATS: usize = FEW - 1;
/// Watches of different kinds can deliver an effect this long before its cause.
pub(crate) const SKEW: Duration = Duration::from_secs(1);
/// An echo keeps step with a loop if it is at most this many times slower,
pub(super) const SLOWER_ECHO: f64 = 1.5;
/// or this many times faster, as when it comes with each of the loop's turns.
pub(super) const FASTER_ECHO: f64 = 4.0;
/// An echo comes within a period divided by this of one of the loop's writes.
pub(super) const ECHO_LAG: u32 = 10;
