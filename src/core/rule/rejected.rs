//! `rejected`: one client keeps sending a write that the server refuses.

use super::{
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::{FEW, FIRST_OF_MANY, MANY, RETRIES},
};
use crate::{
    core::{
        fact::Attempt,
        signal::{Evidence, Signals, Streak, Trace},
    },
    model::{
        object::ObjectId,
        pattern::Pattern,
        refusal::{Ground, Refusal},
        request::{UNNAMED, Verb},
        scope::Scope,
        verdict::Verdict,
        writer::{Role, Writer},
    },
};

/// These refusals join no streak.
const ANSWERS: &[Rule<(Verb, Ground)>] = &[Rule::aside(
    "server-trouble",
    "is refused while the server is overloaded or failing",
    // A creation has no version to be stale. Its conflict is the server's own, over a busy quota.
    |answer, _| matches!(answer, (_, Ground::Unavailable) | (Verb::Create, Ground::Stale)),
)];

const RULES: &[Rule<Case>] = &[
    Rule::aside("settled-by-retry", "is refused now and then, which a retry settles", |case, _| {
        // A conflict's retry is on its way.
        let tries = case.successes + usize::from(case.ground == Ground::Stale);
        case.may_pass && case.trace.count <= RETRIES * tries
    }),
    Rule::healthy(
        "existence-check",
        "is created though it exists, or deleted though it is gone, to make sure",
        |case, cx| {
            let pace = cx.pace(&case.trace.beat);
            matches!(
                (case.verb, case.ground),
                (Verb::Create, Ground::Exists) | (Verb::Delete, Ground::Missing)
            ) && pace.is_cool(FEW)
                && !pace.backs_off(FEW + 1)
        },
    ),
    Rule::one_off(|case, _| case.trace.count < FIRST_OF_MANY),
    Rule::Needs(|case, _| repeats(case.trace.count, MANY, "refusals")),
    Rule::Needs(|case, _| repeats(case.trace.beat.len(), FEW, "rounds of refusals")),
    // Any other client that never gets its way is stuck, whatever wakes it.
    Rule::healthy("irregular", "is refused at irregular times", |case, cx| {
        let pace = cx.pace(&case.trace.beat);
        if cx.writer.is(Role::Command) {
            !pace.is_steady(FEW) && !pace.is_hot(FEW)
        } else {
            // Without a name, each may be about another object.
            let may_get_on = case.successes > 0 || &*cx.object.name == UNNAMED;
            (case.ground == Ground::Stale || may_get_on)
                && !pace.is_steady(FEW)
                && !pace.is_quick(FEW)
                && !pace.backs_off(FEW)
        }
    }),
    // What a write needs, such as a webhook or a role, often starts together with its sender.
    Rule::Needs(|case, cx| outlasts(&case.trace, cx.timing.status_burst)),
];

struct Case {
    trace: Trace,
    verb: Verb,
    ground: Ground,
    may_pass: bool,
    successes: usize,
}

pub(super) fn outright(verb: Verb, refusal: &Refusal, cx: &Context<'_>) -> Option<Judgement> {
    Some(Judgement::alone(None, Verdict::Healthy(cx.clears(ANSWERS, &(verb, refusal.ground))?)))
}

pub(super) fn judge(
    attempt: Attempt,
    refusal: Refusal,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Judgement {
    outright(attempt.verb, &refusal, cx).unwrap_or_else(|| {
        // Once a finding would have closed, it takes a new proof.
        let is_over = |streak: &Streak| {
            let lull = cx.at.since(streak.last_at());
            lull > cx.timing.horizon()
                || (streak.rounds.len() >= MANY && lull > cx.timing.patience(streak.longest_gaps.0))
        };
        let (ground, may_pass) = (refusal.ground, refusal.may_pass());
        let streak = signals.refusals.add(cx.at, cx.writer, attempt, refusal, is_over);
        let case = Case {
            trace: streak.trace(),
            verb: attempt.verb,
            ground,
            may_pass,
            successes: streak.successes,
        };
        cx.decide(RULES, &case, Pattern::Rejected).on(None, case.trace)
    })
}

/// Notes a request that the server accepted.
pub(crate) fn accepted(
    object: &ObjectId,
    writer: &Writer,
    attempt: Attempt,
    evidence: &mut Evidence,
) {
    let scope = Scope::of(object);
    // A client may well send one edit that is accepted and another that never is.
    let settles = |streak: &Streak| {
        !attempt.verb.edits()
            || (streak.refusal.may_pass() && streak.refusals <= RETRIES * streak.successes)
    };
    if evidence.get(&scope).is_some_and(|signals| !signals.refusals.0.is_empty()) {
        evidence.update(&scope, |signals| signals.refusals.succeeded(writer, attempt, settles));
    }
}

#[cfg(test)]
mod tests;
