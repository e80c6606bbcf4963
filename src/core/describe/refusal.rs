//! Describes a write that the server refuses.

use super::{Context, Judgement};
use crate::{
    core::{
        description::{Description, MANY, Repetition, Sign, ValueClass},
        fact::Attempt,
        signal::{Evidence, Signals, Streak},
    },
    model::{
        object::ObjectId,
        refusal::{Ground, Refusal},
        request::{UNNAMED, Verb},
        scope::Scope,
        writer::{Role, Writer},
    },
};

/// The conflicts that may come with each success. client-go tries this often.
pub(super) const RETRIES: usize = 5;

pub(super) fn describe(attempt: Attempt, refusal: &Refusal, cx: &Context<'_>) -> Description {
    let answer = (attempt.verb, refusal.ground);
    let mut it = cx.describe(Repetition::Refused);
    let owner = || cx.object.owner().map(|owner| owner.kind);
    it.value = match answer {
        // A leader for life makes its own pod the owner of the lock.
        (Verb::Create, Ground::Exists) if owner().is_some_and(|it| it.is_pod()) => ValueClass::Lock,
        // The pods of Kubernetes' other controllers are meant to run at once, and for good.
        (Verb::Create, _)
            if cx.object.id.kind.is_pod()
                && (it.writer != Role::BuiltIn
                    || owner().is_some_and(|it| it.is("batch", "Job"))) =>
        {
            ValueClass::Task
        }
        _ => ValueClass::Other,
    };
    // A creation has no version to be stale. Its conflict is the server's own, over a busy quota.
    let is_servers = matches!(answer, (_, Ground::Unavailable) | (Verb::Create, Ground::Stale));
    let checks = matches!(answer, (Verb::Create, Ground::Exists) | (Verb::Delete, Ground::Missing));
    // Without a count of what is used, the pod lacks something that the quota asks for.
    let is_full = refusal.ground == Ground::Quota && refusal.phrase.starts_with("exceeded");
    it.with(Sign::ServerTrouble, is_servers)
        .with(Sign::ChecksExistence, checks)
        .with(Sign::OverQuota, is_full)
        .with(Sign::ClientIsHot, cx.client.is_hot)
}

pub(super) fn judge_without_signals(
    attempt: Attempt,
    refusal: &Refusal,
    cx: &Context<'_>,
) -> Option<Judgement> {
    cx.judge_alone(describe(attempt, refusal, cx), None)
}

pub(super) fn judge(
    attempt: Attempt,
    refusal: Refusal,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Judgement {
    let it = describe(attempt, &refusal, cx);
    if let Some(cleared) = cx.judge_alone(it, None) {
        return cleared;
    }
    // Once a finding would have closed, it takes a new proof.
    let is_over = |streak: &Streak| {
        let pause = cx.at.since(streak.last_at());
        pause > cx.timing.horizon()
            || (streak.rounds.len() >= MANY
                && pause > cx.timing.quiet_time_to_close(streak.longest_gaps.0))
    };
    let (is_conflict, may_pass) = (refusal.ground == Ground::Stale, refusal.may_pass());
    let streak = signals.refusals.add(cx.at, cx.writer, attempt, refusal, is_over);
    let trace = streak.trace();
    // A conflict's retry is on its way.
    let tries = streak.successes + usize::from(is_conflict);
    // Without a name, each refusal may be about another object.
    let may_get_on = tries > 0 || &*cx.object.id.name == UNNAMED;
    let mut it = cx
        .measure(it, &trace, &trace.beat)
        .with(Sign::RetriesSucceed, may_pass && trace.count <= RETRIES * tries)
        .with(Sign::MayBeProgressing, may_get_on);
    // A deletion that goes through starts the count over, and keeps the rounds.
    it.total = trace.count;
    cx.judge(it, None, trace)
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
