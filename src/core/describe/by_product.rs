//! Describes what a loop leaves behind where its own writes may not show: Events, and Helm revisions.

use std::sync::Arc;

use super::{Around, Context, Judgement};
use crate::{
    core::{
        description::{Explanation, MANY, Place, Repetition, Sign},
        fact::Family,
        signal::{Detail, Evidence, Spawn, Trace},
    },
    model::{
        config::Timing,
        event::Recorded,
        helm::{Progress, Reported},
        limits::Limit,
        object::{Document, ObjectId},
        scope::Scope,
        time::Time,
        tool::{Source, Tool},
        writer::{Role, Writer},
    },
};

/// The members are of the kind of `member`, and pile up.
fn as_family(owner: &ObjectId, member: &Document<'_>, trace: Trace) -> Trace {
    let (kind, has_owner) = (member.id.kind.clone(), owner.kind != member.id.kind);
    let family = Arc::new(Family { owner: owner.clone(), kind, has_owner });
    let spawn = Spawn { family, end: None, has_worked: false, same_ends: 0, left_lying: 0 };
    Trace { detail: Detail::Spawn(spawn), ..trace }
}

/// The judgement is about the Event's object. `None` if the Event says something new.
pub(crate) fn judge_event(
    recorded: &Recorded,
    event: &Document<'_>,
    at: Time,
    evidence: &mut Evidence,
    timing: &Timing,
) -> Result<Option<Judgement>, Limit> {
    let cx = Context::new(event, &recorded.by, at, &Around::NOTHING, timing);
    let Some(trace) = evidence.events.add(recorded, at, cx.limits(MANY))? else { return Ok(None) };
    let it = cx.measure(cx.describe(Repetition::Recorded), &trace, &trace.beat);
    let mut it = it.with(Sign::Failing, recorded.is_warning);
    // Argo CD records several for each sync. If those loop, the fault is in what it syncs.
    let is_of_syncs = Source::with_id(&recorded.about).is_some_and(|it| it.tool == Tool::ARGO_CD);
    it.explained_by = (is_of_syncs && it.writer == Role::GitOps).then_some(Explanation::Child);
    Ok(Some(cx.judge(it, None, as_family(&recorded.about, event, trace))))
}

/// One look at a Helm release.
pub(crate) struct ReleaseSeen<'a> {
    /// Who the finding would be about: the object that reports on the release, or else the release.
    pub(crate) subject: &'a ObjectId,
    pub(crate) reported: Option<&'a Reported>,
    pub(crate) progress: Progress,
    /// When an upgrade last changed one of its objects.
    pub(crate) last_effect: Option<Time>,
    pub(crate) writer: &'a Writer,
    pub(crate) at: Time,
}

/// `None` unless there has been an upgrade. `object` is the reporting one, or the revision's Secret.
pub(crate) fn judge_upgrade(
    seen: &ReleaseSeen<'_>,
    object: &Document<'_>,
    evidence: &mut Evidence,
    timing: &Timing,
) -> Option<Judgement> {
    let ReleaseSeen { subject, reported, progress, last_effect, writer, at } = *seen;
    let cx = Context::new(object, writer, at, &Around::NOTHING, timing);
    let has_all_inputs = reported.is_some_and(|it| it.has_all_inputs);
    // Where the values do not show, an upgrade that changes an object may have had new ones.
    let effect = last_effect.filter(|_| !has_all_inputs).map_or(0, |at| at.millis() as u64);
    let inputs = reported.map_or(0, |it| it.inputs) ^ effect;
    let trace = evidence.update(&Scope::of(subject), |signals| {
        signals.last_seen = at;
        signals.upgrades.get_or_insert_default().note(
            at,
            writer,
            (progress, inputs),
            cx.limits(MANY),
        )
    })?;
    let mut it = cx.measure(cx.describe(Repetition::Upgraded), &trace, &trace.beat);
    it = it.with(Sign::SameInputs, has_all_inputs);
    Some(match reported {
        Some(Reported { field, .. }) => {
            it.place = Place::Status;
            cx.judge(it, Some(field), trace)
        }
        None => cx.judge(it, None, as_family(subject, object, trace)),
    })
}
