//! Named rules turn signals into verdicts: a loop, a candidate, or healthy for a stated reason.
//!
//! Each pattern has a file with its table and the tests of each entry. A change first meets the
//! rules in `change`, then those of each pattern. The rules in `side_effect` have the last word.

mod change;
mod churn;
mod crowding;
mod fight;
mod flapping;
mod growth;
mod hpa;
mod lull;
mod noop;
mod pace;
mod recreate;
mod rejected;
mod reorder;
mod side_effect;
mod spawn;
mod table;
mod takeover;
pub(crate) mod thresholds;

pub(crate) use change::is_worth_keeping;
use crowding::Crowding;
pub(crate) use crowding::crowds_out_a_kind;
pub(crate) use hpa::{Step, explain_size, follow_hpa, judge_hpa, symptom};
pub(crate) use lull::{STOPPED, has_stopped, lapse};
pub(crate) use pace::is_even;
pub(crate) use rejected::accepted;
pub(crate) use side_effect::{Leader, Relatives, SAME_LOOP, restarter, side_effect};
pub(crate) use spawn::{Household, judge_member};
use table::Context;
pub(crate) use table::{Judgement, ONE_OFF, Repeat};

use super::{
    fact::{Deed, Extent, Fact, Write},
    signal::{Evidence, Signals, resizes},
};
use crate::model::{
    config::Config,
    object::Document,
    pattern::Pattern,
    request::Known,
    scope::Scope,
    verdict::{Gap, Verdict},
    work_status::WorkStatus,
};

/// A loop that fits several patterns is reported under the first.
const PRECEDENCE: [Pattern; 10] = [
    Pattern::Recreate,
    Pattern::Spawn,
    Pattern::Fight,
    Pattern::Flapping,
    Pattern::Reorder,
    Pattern::Growth,
    Pattern::Churn,
    Pattern::Noop,
    Pattern::Silent,
    Pattern::Rejected,
];

/// The more specific the pattern, the lower.
pub(crate) fn rank(pattern: Pattern) -> usize {
    PRECEDENCE.iter().position(|ranked| *ranked == pattern).unwrap_or(PRECEDENCE.len())
}

/// Adds a fact to its scope's signals, and judges each field that it touched. `autoscalers` is
/// how many target the object. If a limit was in the way, the last judgement says so.
pub(crate) fn judge(
    fact: Fact,
    object: &Document<'_>,
    autoscalers: usize,
    evidence: &mut Evidence,
    config: &Config,
) -> Vec<Judgement> {
    let Fact { at, writer, deed } = fact;
    let scope = Scope::of(&object.id);
    let cx = Context { writer: &writer, ..Context::of(&object.id, at, &config.timing) };
    match deed {
        Deed::Accepted(known) => {
            let unknown = Judgement::alone(None, Verdict::Unknown(Gap::NoBody));
            return Vec::from_iter((known == Known::Name).then_some(unknown));
        }
        Deed::Deleted => {
            // A random name does not come back, and most deletions are of those.
            if object.has_random_name() {
                evidence.remove(&scope);
            } else {
                let was_done = object.work_status() == WorkStatus::Done;
                evidence.update(&scope, |signals| signals.deleted(at, &writer, was_done));
            }
            return Vec::new();
        }
        Deed::Changed(ref write) if write.revises() => spawn::asked(&object.id, evidence, at),
        _ => {}
    }
    let mut beyond = if let Deed::Changed(write) = &deed { write.beyond } else { None };
    let outright = evidence.get(&scope).is_none().then(|| outright(&deed, &cx)).flatten();
    let mut judgements = outright.unwrap_or_else(|| {
        let cx = Context { heartbeats: &change::heartbeats_of(&object.id, config), ..cx };
        evidence.update(&scope, |signals| {
            let crowding = Crowding::before(signals, &cx);
            let judgements = measured(deed, object, autoscalers, signals, &cx);
            beyond = beyond.or(crowding.limit_met(signals, at));
            judgements
                .iter()
                .filter(|judgement| judgement.restarts)
                .for_each(|judgement| restart(signals, judgement));
            judgements
        })
    });
    judgements
        .extend(beyond.map(|limit| Judgement::alone(None, Verdict::Unknown(Gap::Limit(limit)))));
    judgements
}

/// The verdicts on a fact that is plainly no start of a loop. Most facts are, and signals for all
/// of them would take more memory than the objects.
fn outright(deed: &Deed, cx: &Context<'_>) -> Option<Vec<Judgement>> {
    match deed {
        Deed::Changed(write) if write.extent != Extent::None => {
            change::outright(&write.changes, cx)
        }
        Deed::Changed(_) | Deed::NotStored(_) => {
            noop::outright(cx).map(|judgement| vec![judgement])
        }
        Deed::Refused(attempt, refusal) => {
            rejected::outright(attempt.verb, refusal, cx).map(|judgement| vec![judgement])
        }
        Deed::Created => Some(vec![Judgement::alone(None, Verdict::Unknown(Gap::NothingEarlier))]),
        Deed::Deleted | Deed::Accepted(_) => Some(Vec::new()),
    }
}

fn restart(signals: &mut Signals, Judgement { series, field, .. }: &Judgement) {
    match (series, field) {
        (Some(Pattern::Fight), Some(field)) => signals.turns.forget(field),
        (Some(Pattern::Reorder), Some(field)) => signals.shuffles.forget(field),
        (Some(Pattern::Growth), Some(field)) => signals.gains.forget(field),
        (Some(Pattern::Churn), Some(field)) => signals.fresh_values.forget(field),
        (Some(Pattern::Flapping), _) => signals.scale_downs.undone.clear(),
        (Some(Pattern::Recreate), _) => signals.lives.creations.clear(),
        (Some(Pattern::Noop), _) => signals.idle.clear(),
        (Some(Pattern::Silent), _) => signals.unstored.clear(),
        _ => {}
    }
}

fn measured(
    deed: Deed,
    object: &Document<'_>,
    autoscalers: usize,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Vec<Judgement> {
    if let Deed::Changed(_) = deed {
        signals.declarers.note(object, cx.writer, cx.at);
    }
    let deed = match deed {
        Deed::Changed(write) if write.extent != Extent::None => {
            return changed(write, object, autoscalers, signals, cx);
        }
        other => other,
    };
    // Rivals for a lock conflict by design, but a heartbeat that is forbidden is none.
    let is_barred = matches!(&deed, Deed::Refused(_, refusal) if !refusal.may_pass());
    if let Some(reason) = change::clears_object(cx).filter(|_| !is_barred) {
        return vec![Judgement::alone(None, Verdict::Healthy(reason))];
    }
    signals.last_seen = signals.last_seen.max(cx.at);
    match deed {
        Deed::Created => {
            signals.revisions.push(cx.at, cx.writer.clone(), cx.lens(thresholds::FEW));
            Vec::from_iter(recreate::judge(object, signals, cx))
        }
        Deed::Refused(attempt, refusal) => vec![rejected::judge(attempt, *refusal, signals, cx)],
        idle => vec![noop::judge(&idle, object, signals, cx)],
    }
}

fn changed(
    write: Write,
    object: &Document<'_>,
    autoscalers: usize,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Vec<Judgement> {
    signals.last_seen = cx.at;
    let mut judgements = Vec::new();
    if write.revises() {
        signals.revisions.push(cx.at, cx.writer.clone(), cx.lens(thresholds::FEW));
    }
    let changes = change::set_aside(write.changes, cx, &mut judgements);
    if !changes.is_empty() && !signals.unstored.events.is_empty() {
        signals.among_unstored.push(cx.at, cx.writer.clone(), cx.lens(thresholds::FEW));
    }
    let edits = change::measure(changes, &write.versions, cx, &mut judgements);
    let cx = &Context { edits: &edits, ..*cx };
    judgements.extend(fight::judge(autoscalers, signals, cx));
    judgements.extend(flapping::judge(autoscalers, signals, cx));
    judgements.extend(edits.iter().filter_map(|edit| reorder::judge(edit, signals, cx)));
    judgements.extend(resizes(&edits).iter().map(|resize| growth::judge(resize, signals, cx)));
    judgements.extend(edits.iter().filter_map(|edit| churn::judge(edit, object, signals, cx)));
    judgements.extend(
        edits.iter().map(|edit| Judgement::alone(Some(edit.path()), Verdict::Healthy(ONE_OFF))),
    );
    judgements
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::scene::*;

    #[test]
    fn every_kind_of_loop_has_a_place_in_the_precedence() {
        for pattern in Pattern::ALL {
            assert_eq!(PRECEDENCE.contains(&pattern), pattern.is_loop(), "{}", pattern.name());
        }
    }

    #[test]
    fn values_that_never_return() {
        twins("one-off", "fight", |looping| {
            let mut widget = Object::widget(json!({}));
            for (n, at) in beats(12, 60.0) {
                let size = if looping { n % 2 } else { n };
                widget.update(at, ["left", "right"][n % 2], replicas(size));
            }
            recording(&[&widget])
        });
    }
}
