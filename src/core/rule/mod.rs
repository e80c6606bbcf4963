//! Turns a description into a verdict: a loop, a candidate with what it lacks, or healthy with a reason.
//!
//! The rules are in `table.rs`. They see nothing but the description.

pub(crate) mod hpa;
mod table;
#[cfg(test)]
mod tests;

use std::time::Duration;

use table::TABLE;

use super::description::{Description, Repetition};
use crate::model::{
    config::Timing,
    verdict::{Lack, Reason, Verdict},
};

pub(crate) const ONE_OFF: Reason =
    Reason { rule: "one-off", says: "changes without repeating itself" };
pub(crate) const SAME_LOOP: Reason =
    Reason { rule: "same-loop", says: "moves with another loop on this object" };
// These two clear a candidate as time passes without a repeat.
pub(crate) const BURST: Reason =
    Reason { rule: "burst", says: "repeated in a short burst, as when something starts" };
pub(crate) const STOPPED: Reason =
    Reason { rule: "stopped", says: "repeated for a while, and has stopped" };

/// What a verdict means for the series of earlier repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The write is a part of the series, and its verdict replaces the last.
    Joins,
    /// The write is no repeat, and the series stays as it was.
    Ignored,
    /// The write is no repeat, and the series starts over.
    Restarts,
}

struct Rule {
    /// Empty for a rule about any repeat.
    repeats: &'static [Repetition],
    when: fn(&Description) -> bool,
    then: Then,
}

enum Then {
    Healthy(Reason, Effect),
    NeedsRounds(fn(&Description) -> usize),
    /// With what it counts.
    NeedsTotal(usize, &'static str),
    NeedsTime(fn(&Description, &Timing) -> Duration),
    Needs(Lack),
}

/// The first rule that applies gives the verdict. A repeat that none objects to is a loop.
pub(crate) fn judge(it: &Description, timing: &Timing) -> (Verdict, Effect) {
    let lacks = |lack| (Verdict::Candidate(it.pattern(), lack), Effect::Joins);
    let too_few = |seen, needed, of| (seen < needed).then_some(Lack::Repeats { seen, needed, of });
    let verdict = |rule: &Rule| match rule.then {
        Then::Healthy(reason, effect) => Some((Verdict::Healthy(reason), effect)),
        Then::NeedsRounds(needed) => too_few(it.rounds, needed(it), it.repeat.noun()).map(lacks),
        Then::NeedsTotal(needed, of) => too_few(it.total, needed, of).map(lacks),
        Then::NeedsTime(needed) => Some(needed(it, timing))
            .filter(|needed| it.lasted <= *needed)
            .map(|needed| lacks(Lack::Time { lasted: it.lasted, needed })),
        Then::Needs(lack) => Some(lacks(lack)),
    };
    TABLE
        .iter()
        .filter(|rule| rule.repeats.is_empty() || rule.repeats.contains(&it.repeat))
        .filter(|rule| (rule.when)(it))
        .find_map(verdict)
        .unwrap_or((Verdict::Loop(it.pattern()), Effect::Joins))
}

/// Every reason for which something can be healthy.
#[cfg(test)]
pub(crate) fn reasons() -> impl Iterator<Item = Reason> {
    let of_repeats = TABLE.iter().filter_map(|rule| match rule.then {
        Then::Healthy(reason, _) => Some(reason),
        _ => None,
    });
    let of_hpas = hpa::SIZES.iter().chain(hpa::STEPS).map(|(reason, _)| *reason);
    of_repeats.chain([BURST, STOPPED]).chain(of_hpas)
}
