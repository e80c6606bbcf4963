//! Finds what else explains a repeat: another loop on the object, or on one of its relatives.

use std::time::Duration;

use super::{COMPANION_REPEATS, Repeat};
use crate::{
    core::{
        description::{Explanation, FEW, MANY, Pace, Place},
        signal::{Beat, Side},
    },
    model::{
        config::Timing,
        finding::{Diagnosis, Finding},
        object::{ObjectId, Path},
        pattern::Pattern,
        time::Time,
        writer::{Role, Writer},
    },
};

/// Watches of different kinds can deliver an effect this long before its cause.
pub(crate) const SKEW: Duration = Duration::from_secs(1);

/// The open findings around an object.
pub(crate) struct Relatives {
    pub(crate) own: Vec<Finding>,
    /// The write that is being judged has also repeated one of `own`.
    pub(crate) write_continues_a_loop: bool,
    pub(crate) owners: Vec<Relative>,
    /// The ConfigMaps and Secrets that its pods read.
    pub(crate) inputs: Vec<Relative>,
    /// The findings on what it owns, directly or not.
    pub(crate) below: Vec<Finding>,
    /// When one of its members was last made, or got further.
    pub(crate) members_moved_at: Time,
    /// The findings on what its own owner controls.
    pub(crate) siblings: Vec<Finding>,
    /// When a watch last delivered a write late.
    pub(crate) caught_up_at: Time,
}

/// An object whose changes may be behind those of another.
pub(crate) struct Relative {
    pub(crate) id: ObjectId,
    pub(crate) findings: Vec<Finding>,
    pub(crate) revisions: Beat,
    /// For each `fight` outside its status, proven or not, the period and the times of the turns.
    pub(crate) toggles: Vec<(Duration, Beat)>,
}

pub(crate) fn explanation(
    object: &ObjectId,
    repeat: &Repeat,
    relatives: &Relatives,
    timing: &Timing,
) -> Option<Explanation> {
    let (beat, now) = (&repeat.trace.beat, repeat.trace.beat.last());
    // A fight with a third party is the child's own, however busy the owner is.
    let is_own_fight = repeat.pattern == Pattern::Fight && repeat.writers() > 1;
    let follows = |revisions: &Beat| match beat.start(FEW - 1) {
        // Not every write in a backlog has a time, so only their number tells.
        start if relatives.caught_up_at >= start => {
            revisions.times().iter().filter(|at| **at >= start).count() >= FEW - 2
        }
        _ => beat.follows(revisions, FEW - 1, SKEW),
    };
    let leads = |owner: &Relative| owner.drives(beat).unwrap_or_else(|| follows(&owner.revisions));
    let mut own = relatives.own.iter();
    if own.any(|finding| is_same_loop(repeat, finding, relatives, now, timing)) {
        Some(Explanation::OwnLoop)
    } else if (!is_own_fight && relatives.owners.iter().any(leads))
        || pod_replacer(object, repeat, relatives).is_some()
    {
        Some(Explanation::Owner)
    } else if repeat.is_in_status() && reports_on_children(repeat, relatives, now, timing) {
        Some(Explanation::Child)
    } else {
        is_checksum(object, repeat, relatives).then_some(Explanation::Input)
    }
}

/// For a pod that is made again, the owner on which a field is switched just before each time.
pub(crate) fn pod_replacer<'a>(
    object: &ObjectId,
    repeat: &Repeat,
    relatives: &'a Relatives,
) -> Option<&'a ObjectId> {
    (repeat.pattern == Pattern::Recreate && object.kind.is_pod()).then_some(())?;
    let creations = repeat.trace.beat.latest(COMPANION_REPEATS);
    let leads = |(period, turns): &(Duration, Beat)| {
        let is_led = |at: &Time| {
            turns.times().iter().any(|turn| turn <= at && at.since(*turn) <= *period / 4)
        };
        keeps_step(&repeat.trace.beat, *period) && creations.iter().all(is_led)
    };
    relatives.owners.iter().find(|owner| owner.toggles.iter().any(leads)).map(|owner| &owner.id)
}

/// For a side effect that restarts pods, the loop on another object that is behind it.
pub(crate) fn restarter<'a>(repeat: &Repeat, relatives: &'a Relatives) -> Option<&'a Finding> {
    (repeat.description.place == Place::Template).then_some(())?;
    let writes = repeat.trace.marks.iter().map(|mark| mark.at).collect();
    let leaders = relatives.inputs.iter().chain(&relatives.owners);
    leaders.flat_map(|leader| &leader.findings).chain(&relatives.siblings).find(|finding| {
        let Diagnosis { pattern, fields, .. } = &*finding.diagnosis;
        pattern.changes_content()
            && !fields.iter().all(Path::is_status)
            && keeps_step(&writes, finding.period)
    })
}

impl Relative {
    /// Whether one of its loops has this beat. `None` if it has no loop.
    fn drives(&self, beat: &Beat) -> Option<bool> {
        let loops = self.findings.iter().filter(|it| it.diagnosis.pattern.changes_content());
        loops.map(|finding| keeps_step(beat, finding.period)).reduce(|a, b| a || b)
    }
}

fn is_same_loop(
    repeat: &Repeat,
    finding: &Finding,
    relatives: &Relatives,
    now: Time,
    timing: &Timing,
) -> bool {
    let (pattern, beat) = (finding.diagnosis.pattern, &repeat.trace.beat);
    // Another client's refusals are its own.
    let is_minor = repeat.pattern != Pattern::Rejected
        && (repeat.pattern.rank() > Pattern::Flapping.rank() || repeat.is_in_status());
    let is_anothers = pattern.is_unstored()
        && repeat.pattern.is_unstored()
        && !repeat.trace.sides.iter().any(|side| finding.diagnosis.names(&side.writer));
    // `noop` and `silent` are equals.
    let ranks_as_high = pattern.is_loop()
        && !is_anothers
        && pattern.rank().min(Pattern::Noop.rank()) <= repeat.pattern.rank();
    let is_same_write = relatives.write_continues_a_loop && is_minor;
    let is_echo = (is_minor || adds_no_writer(repeat, finding)) && echoes(beat, finding, timing);
    (ranks_as_high && (is_same_write || is_echo))
        || is_an_idle_pass(repeat, finding, now, timing)
        // A status also reports on effects that take their time, such as pods that start.
        || (repeat.is_in_status() && !pattern.is_unstored() && keeps_step(beat, finding.period))
}

fn reports_on_children(repeat: &Repeat, relatives: &Relatives, now: Time, timing: &Timing) -> bool {
    let (beat, lately) = (&repeat.trace.beat, repeat.beat.period().max(timing.hot));
    // The status has repeated for longer than a proof takes, so the child's loop need not have begun
    // first. Its finding may have closed and opened again.
    let is_overdue = repeat.trace.lasted > timing.status_burst + lately.saturating_mul(MANY as u32);
    let comes_first = |(began, _): (Time, Time)| began <= repeat.trace.began_at.plus(2 * lately);
    let explains = |child: &Finding| {
        // Where the gaps are uneven, the periods can differ for a moment though the writes pair up.
        let writes = child.marks.iter().map(|mark| mark.at).collect();
        // A write that is not stored wakes no one.
        !child.diagnosis.pattern.is_unstored()
            && (is_overdue || child.load.span.is_none_or(comes_first))
            && (keeps_step(beat, child.period) || beat.follows(&writes, FEW - 1, SKEW))
    };
    relatives.below.iter().any(explains)
        || (repeat.writers() < 2 && now.since(relatives.members_moved_at) <= lately)
}

fn is_checksum(object: &ObjectId, repeat: &Repeat, relatives: &Relatives) -> bool {
    // With few items to shuffle, a checksum also returns to earlier values.
    let has_one_writer = repeat.pattern == Pattern::Churn
        || (repeat.pattern == Pattern::Fight && repeat.writers() == 1);
    let writes: Beat = repeat.trace.marks.iter().map(|mark| mark.at).collect();
    let is_input = |finding: &Finding| {
        finding.diagnosis.object.kind != object.kind
            && finding.diagnosis.pattern.changes_content()
            && keeps_step(&writes, finding.period)
    };
    let is_rare = repeat.description.pace == Pace::Rare;
    let leads = |input: &Relative| {
        input
            .drives(&writes)
            .unwrap_or_else(|| is_rare && writes.follows(&input.revisions, FEW - 1, SKEW))
    };
    has_one_writer
        && repeat.description.place == Place::Template
        && (relatives.siblings.iter().any(is_input) || relatives.inputs.iter().any(leads))
}

/// Whether the repeats come about as often as a loop, or once for each of its turns.
fn keeps_step(beat: &Beat, loop_period: Duration) -> bool {
    let period = beat.period();
    period <= loop_period.mul_f64(1.5) && loop_period <= 4 * period
}

/// Whether they keep step, and come together with the loop's writes. The latest may be ahead of its own.
fn echoes(beat: &Beat, finding: &Finding, timing: &Timing) -> bool {
    let lag = timing.hot.max(finding.period / 10);
    let is_apart = |at: &&Time| finding.marks.iter().all(|mark| mark.at.distance(**at) > lag);
    keeps_step(beat, finding.period)
        && beat.latest(COMPANION_REPEATS).iter().filter(is_apart).count() <= 1
}

/// A stamp moves once a second at most, so the passes in between store nothing.
fn is_an_idle_pass(repeat: &Repeat, finding: &Finding, now: Time, timing: &Timing) -> bool {
    let is_its_writer = |side: &Side| finding.marks.iter().any(|it| side.writer.may_be(&it.writer));
    repeat.pattern == Pattern::Silent
        && finding.diagnosis.pattern.changes_content()
        && now.since(finding.last_repeat_at) <= 2 * finding.period.max(timing.hot)
        && finding.period <= timing.prompt
        && repeat.trace.sides.iter().all(is_its_writer)
}

fn adds_no_writer(repeat: &Repeat, finding: &Finding) -> bool {
    let is_bystander = |it: &&Writer| it.is(Role::BuiltIn) && !it.used_scale_subresource();
    let writers = repeat.trace.sides.iter().map(|side| &side.writer).filter(|it| !is_bystander(it));
    writers.filter_map(Writer::name).all(|name| finding.diagnosis.managers.contains(name))
}
