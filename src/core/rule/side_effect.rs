//! Rules that tell a loop of its own from the echo of another, on the object or on its relatives.

use std::rc::Rc;

use super::{
    rank,
    table::{Context, Repeat, Rule, Sequel},
    thresholds::{COMPANION_REPEATS, ECHO_LAG, FASTER_ECHO, SLOWER_ECHO},
};
use crate::{
    core::signal::{Beat, Side},
    model::{
        config::Timing,
        finding::{Diagnosis, Finding},
        object::{ObjectId, Path},
        pattern::Pattern,
        time::Time,
        verdict::Reason,
        writer::{Role, Writer},
    },
};

pub(crate) const SAME_LOOP: Reason =
    Reason { rule: "same-loop", says: "moves with another loop on this object" };

const RULES: &[Rule<Case>] = &[
    Rule::Clears(SAME_LOOP, Sequel::Repeats, |Case { repeat, relatives }, cx| {
        // Another client's refusals are its own.
        let is_minor = repeat.pattern != Pattern::Rejected
            && (rank(repeat.pattern) > rank(Pattern::Flapping) || repeat.is_in_status());
        relatives.own.iter().any(|finding| {
            let (pattern, beat) = (finding.diagnosis.pattern, &repeat.trace.beat);
            let is_anothers = pattern.is_unstored()
                && repeat.pattern.is_unstored()
                && !repeat.trace.sides.iter().any(|side| finding.diagnosis.names(&side.writer));
            // `noop` and `silent` are equals.
            let is_no_better = pattern.is_loop()
                && !is_anothers
                && rank(pattern).min(rank(Pattern::Noop)) <= rank(repeat.pattern);
            let is_same_write = relatives.write_continues_a_loop && is_minor;
            let is_echo =
                (is_minor || adds_no_writer(repeat, finding)) && echoes(beat, finding, cx.timing);
            (is_no_better && (is_same_write || is_echo))
                || is_an_idle_pass(repeat, finding, cx)
                // A status also reports on effects that take their time, such as pods that start.
                || (repeat.is_in_status() && keeps_step(beat, finding))
        })
    }),
    // A fight with a third party is the child's own, however busy the owner is.
    Rule::healthy(
        "follows-owner",
        "follows the changes to its owner",
        |Case { repeat, relatives }, cx| {
            let beat = &repeat.trace.beat;
            let leads = |owner: &Leader| {
                owner.drives(beat).unwrap_or_else(|| cx.pace(beat).follows(&owner.revisions))
            };
            !(repeat.pattern == Pattern::Fight && repeat.writers() > 1)
                && relatives.owners.iter().any(leads)
        },
    ),
    Rule::healthy(
        "follows-child",
        "reports on a looping object that it owns",
        |Case { repeat, relatives }, _| {
            repeat.is_in_status()
                && relatives.below.iter().any(|finding| keeps_step(&repeat.trace.beat, finding))
        },
    ),
    Rule::healthy(
        "follows-members",
        "reports on members that come and go",
        |Case { repeat, relatives }, cx| {
            let lately = repeat.trace.beat.period().max(cx.timing.hot);
            repeat.is_in_status()
                && repeat.writers() < 2
                && cx.at.since(relatives.members_moved_at) <= lately
        },
    ),
    Rule::healthy(
        "checksum",
        "is a checksum of something that changes",
        |Case { repeat, relatives }, cx| {
            // With few items to shuffle, it also returns to earlier values.
            let has_one_writer = repeat.pattern == Pattern::Churn
                || (repeat.pattern == Pattern::Fight && repeat.writers() == 1);
            let writes = repeat.trace.marks.iter().map(|mark| mark.at).collect();
            let is_input = |finding: &Finding| {
                finding.diagnosis.object.kind != cx.object.kind
                    && finding.diagnosis.pattern.changes_content()
                    && keeps_step(&writes, finding)
            };
            let pace = cx.pace(&writes);
            let leads = |input: &Leader| {
                input
                    .drives(&writes)
                    .unwrap_or_else(|| pace.is_deliberate() && pace.follows(&input.revisions))
            };
            has_one_writer
                && repeat.field.as_ref().is_some_and(Path::restarts_pods)
                && (relatives.siblings.iter().any(is_input) || relatives.inputs.iter().any(leads))
        },
    ),
];

/// The open findings around an object.
pub(crate) struct Relatives {
    pub(crate) own: Vec<Finding>,
    /// The write that is being judged has also repeated one of `own`.
    pub(crate) write_continues_a_loop: bool,
    pub(crate) owners: Vec<Leader>,
    /// The ConfigMaps and Secrets that its pods read.
    pub(crate) inputs: Vec<Leader>,
    /// On what it owns, directly or not.
    pub(crate) below: Vec<Finding>,
    /// When one of its members was last made, or got further.
    pub(crate) members_moved_at: Time,
    /// On what its own owner controls.
    pub(crate) siblings: Vec<Finding>,
}

/// An object whose changes may be behind those of another.
pub(crate) struct Leader {
    pub(crate) findings: Vec<Finding>,
    pub(crate) revisions: Beat,
}

impl Leader {
    /// Whether one of its loops has this beat. `None` if it has no loop.
    fn drives(&self, beat: &Beat) -> Option<bool> {
        let mut loops = self
            .findings
            .iter()
            .filter(|finding| finding.diagnosis.pattern.changes_content())
            .peekable();
        loops.peek()?;
        Some(loops.any(|finding| keeps_step(beat, finding)))
    }
}

struct Case {
    repeat: Repeat,
    relatives: Rc<Relatives>,
}

/// The rule by which the repeat is only the side effect of something else.
pub(crate) fn side_effect(
    object: &ObjectId,
    repeat: &Repeat,
    relatives: &Rc<Relatives>,
    now: Time,
    timing: &Timing,
) -> Option<Reason> {
    Context::of(object, now, timing)
        .clears(RULES, &Case { repeat: repeat.clone(), relatives: relatives.clone() })
}

/// For a side effect that restarts pods, the loop on another object that is behind it.
pub(crate) fn restarter<'a>(repeat: &Repeat, relatives: &'a Relatives) -> Option<&'a Finding> {
    repeat.field.as_ref().filter(|field| field.restarts_pods())?;
    let writes = repeat.trace.marks.iter().map(|mark| mark.at).collect();
    let leaders = relatives.inputs.iter().chain(&relatives.owners);
    leaders.flat_map(|leader| &leader.findings).chain(&relatives.siblings).find(|finding| {
        let Diagnosis { pattern, fields, .. } = &*finding.diagnosis;
        pattern.changes_content()
            && !fields.iter().all(Path::is_status)
            && keeps_step(&writes, finding)
    })
}

/// Whether the repeats come about as often as the finding's loop, or once for each of its turns.
fn keeps_step(beat: &Beat, finding: &Finding) -> bool {
    let period = beat.period();
    period <= finding.period.mul_f64(SLOWER_ECHO) && finding.period <= period.mul_f64(FASTER_ECHO)
}

/// Whether they keep step, and come together with the loop's writes. The latest may be ahead of its own.
fn echoes(beat: &Beat, finding: &Finding, timing: &Timing) -> bool {
    let lag = timing.hot.max(finding.period / ECHO_LAG);
    let is_apart = |at: &&Time| finding.marks.iter().all(|mark| mark.at.distance(**at) > lag);
    keeps_step(beat, finding) && beat.latest(COMPANION_REPEATS).iter().filter(is_apart).count() <= 1
}

/// A stamp moves once a second at most, so the passes in between store nothing.
fn is_an_idle_pass(repeat: &Repeat, finding: &Finding, cx: &Context<'_>) -> bool {
    let is_its_writer =
        |side: &Side| finding.marks.iter().any(|mark| side.writer.may_be(&mark.writer));
    repeat.pattern == Pattern::Silent
        && finding.diagnosis.pattern.changes_content()
        && cx.at.since(finding.last_repeat_at) <= 2 * finding.period.max(cx.timing.hot)
        && finding.period <= cx.timing.prompt
        && repeat.trace.sides.iter().all(is_its_writer)
}

fn adds_no_writer(repeat: &Repeat, finding: &Finding) -> bool {
    let writers = repeat.trace.sides.iter().map(|side| &side.writer);
    let is_bystander =
        |writer: &&Writer| writer.is(Role::BuiltIn) && !writer.used_scale_subresource();
    writers
        .filter(|writer| !is_bystander(writer))
        .filter_map(Writer::name)
        .all(|name| finding.diagnosis.managers.contains(name))
}

#[cfg(test)]
mod tests;
