//! Adds a fact to its signals, describes what it repeats, and asks the rules for a verdict.
//!
//! Each kind of repeat has a file here. They read names, paths and times, so that no rule has to.

mod by_product;
mod change;
mod context;
mod creation;
mod crowding;
mod family;
mod flow;
mod fresh;
mod growth;
mod hpa;
mod refusal;
mod relatives;
mod resync;
mod returns;
mod scale_down;
mod shuffle;
mod unchanged;
mod value;

pub(crate) use by_product::{ReleaseSeen, judge_event, judge_upgrade};
pub(crate) use change::is_worth_keeping;
use context::Context;
pub(crate) use context::{Around, Judgement, Repeat};
use crowding::Crowding;
pub(crate) use crowding::crowds_out_a_kind;
pub(crate) use family::{FamilyCounts, judge_member};
pub(crate) use flow::{Setting, judge_reads, judge_waste};
pub(crate) use hpa::{Step, explain_size, follow_hpa, judge_hpa, symptom};
pub(crate) use refusal::accepted;
pub(crate) use relatives::{Relative, Relatives, SKEW, explanation, pod_replacer, restarter};
pub(crate) use resync::judge_resync;

use super::{
    description::{Beside, FEW},
    fact::{Deed, Effect, Extent, Fact, Write},
    rule::ONE_OFF,
    signal::{ClientId, Edit, Evidence, Signals, resizes},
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

/// A field takes part in a loop once it has come round this often with it.
pub(crate) const COMPANION_REPEATS: usize = 3;

/// Judges each field that the fact touched. If a limit was in the way, the last judgement says so.
pub(crate) fn judge(
    fact: Fact,
    object: &Document<'_>,
    around: &Around<'_>,
    evidence: &mut Evidence,
    config: &Config,
) -> Vec<Judgement> {
    let Fact { at, writer, deed, .. } = fact;
    let scope = Scope::of(&object.id);
    let cx = Context::new(object, &writer, at, around, &config.timing);
    match deed {
        Deed::Accepted(known) => {
            let unknown = Judgement::alone(None, Verdict::Unknown(Gap::NoBody));
            return Vec::from_iter((known == Known::Name).then_some(unknown));
        }
        // A random name does not come back, and most deletions are of those.
        Deed::Deleted if object.has_random_name() => {
            evidence.remove(&scope);
            return Vec::new();
        }
        Deed::Deleted => {
            let was_done = object.work_status() == WorkStatus::Done;
            evidence.update(&scope, |signals| signals.deleted(at, &writer, was_done));
            return Vec::new();
        }
        Deed::Changed(ref write) if write.revises() => family::asked(&object.id, evidence, at),
        _ => {}
    }
    let mut beyond = if let Deed::Changed(write) = &deed { write.beyond } else { None };
    let plain = evidence.get(&scope).is_none().then(|| judge_without_signals(&deed, &cx)).flatten();
    let mut judgements = plain.unwrap_or_else(|| {
        let client = ClientId::of(&writer, &object.id.kind, &deed);
        let cx = Context {
            heartbeats: &change::heartbeats_of(&object.id, config),
            client: client
                .as_ref()
                .map(|it| evidence.clients.activity_of(it, at, &config.timing))
                .unwrap_or_default(),
            ..cx
        };
        let judgements = evidence.update(&scope, |signals| {
            let crowding = Crowding::before(signals, &cx);
            let judgements = measured(deed, signals, &cx);
            beyond = beyond.or(crowding.limit_met(signals, at));
            judgements.iter().filter(|it| it.restarts).for_each(|it| restart(signals, it));
            judgements
        });
        let mut repeats = judgements.iter().filter_map(|it| it.repeat.as_ref());
        if let Some(client) = client
            && let Some(repeat) = repeats.find(|it| it.description.beside == Beside::Nothing)
        {
            beyond = beyond.or(evidence.clients.count(client, at, repeat.beat.period()).err());
        }
        judgements
    });
    judgements
        .extend(beyond.map(|limit| Judgement::alone(None, Verdict::Unknown(Gap::Limit(limit)))));
    judgements
}

/// The verdicts on a fact that is plainly no start of a loop. Most facts are, and signals for all
/// of them would take more memory than the objects.
fn judge_without_signals(deed: &Deed, cx: &Context<'_>) -> Option<Vec<Judgement>> {
    match deed {
        Deed::Changed(write) if write.extent != Extent::None => {
            change::judge_without_signals(&write.changes, cx)
        }
        Deed::Changed(_) | Deed::NotStored(_) => {
            unchanged::judge_without_signals(deed, cx).map(|it| vec![it])
        }
        Deed::Refused(attempt, refusal) => {
            refusal::judge_without_signals(*attempt, refusal, cx).map(|it| vec![it])
        }
        Deed::Created => Some(vec![Judgement::alone(None, Verdict::Unknown(Gap::NothingEarlier))]),
        Deed::Deleted | Deed::Accepted(_) => Some(Vec::new()),
    }
}

fn restart(signals: &mut Signals, Judgement { series, field, .. }: &Judgement) {
    match (series, field) {
        (Some(Pattern::Fight), Some(field)) => signals.turns.forget(field),
        (Some(Pattern::Growth), Some(field)) => signals.gains.forget(field),
        (Some(Pattern::Churn), Some(field)) => signals.fresh_values.forget(field),
        _ => {}
    }
}

fn measured(deed: Deed, signals: &mut Signals, cx: &Context<'_>) -> Vec<Judgement> {
    if let Deed::Changed(_) = deed {
        signals.declarers.note(cx.object, cx.writer, cx.at);
    }
    let deed = match deed {
        Deed::Changed(write) if write.extent != Extent::None => return changed(write, signals, cx),
        other => other,
    };
    // Rivals for a lock conflict by design, but a heartbeat that is forbidden is none.
    let is_barred = matches!(&deed, Deed::Refused(_, refusal) if !refusal.may_pass());
    if let Some(heartbeat) = change::of_whole_object(cx).filter(|_| !is_barred) {
        return vec![heartbeat];
    }
    signals.last_seen = signals.last_seen.max(cx.at);
    match deed {
        Deed::Created => {
            signals.revisions.push(cx.at, cx.writer.clone(), cx.limits(FEW));
            Vec::from_iter(creation::judge(signals, cx))
        }
        Deed::Refused(attempt, refusal) => vec![refusal::judge(attempt, *refusal, signals, cx)],
        idle => vec![unchanged::judge(&idle, signals, cx)],
    }
}

fn changed(write: Write, signals: &mut Signals, cx: &Context<'_>) -> Vec<Judgement> {
    signals.last_seen = cx.at;
    if write.revises() {
        signals.revisions.push(cx.at, cx.writer.clone(), cx.limits(FEW));
    }
    let mut judgements = Vec::new();
    let edits = change::edits(write, cx, &mut judgements);
    if !edits.is_empty() && !signals.unstored.events.is_empty() {
        signals.among_unstored.push(cx.at, cx.writer.clone(), cx.limits(FEW));
    }
    let cx = &Context { edits: &edits, ..*cx };
    let beside = returns::add_turns(signals, cx);
    judgements.extend(scale_down::judge(signals, cx));
    judgements.extend(resizes(&edits).iter().map(|resize| growth::judge(resize, signals, cx)));
    // A change is one of these at most.
    let mut judge_edit = |edit: &Edit| match edit.effect {
        Effect::Reordered => shuffle::judge(edit, signals, cx),
        _ => returns::judge(edit, beside, signals, cx).or_else(|| fresh::judge(edit, signals, cx)),
    };
    judgements.extend(edits.iter().filter_map(&mut judge_edit));
    let one_off = |edit: &Edit| Judgement::alone(Some(edit.path()), Verdict::Healthy(ONE_OFF));
    judgements.extend(edits.iter().map(one_off));
    judgements
}
