//! Describes an object that is created again under its name.

use super::{Context, Judgement};
use crate::{
    core::{
        description::{Beside, FEW, Place, Repetition, Sign, ValueClass},
        signal::{Signals, content_of},
    },
    model::writer::{Role, Writer},
};

/// `None` unless a deletion came before.
pub(super) fn judge(signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    let (object, kind) = (cx.object, &cx.object.id.kind);
    let is_prunable = cx.writer.is(Role::Controller) && (cx.around.is_prunable)();
    // An operator makes up new credentials when its Secret is pruned.
    let unasked: &[_] =
        if is_prunable && kind.is_secret() { &["status", "data"] } else { &["status"] };
    if cx.around.is_late {
        signals.lives.assume_usual_absence(cx.at);
    }
    let made =
        signals.lives.created(cx.at, cx.writer, content_of(object, unasked), cx.limits(FEW))?;

    let mut it = cx.measure(cx.describe(Repetition::MadeAgain), &made.trace, &made.trace.beat);
    // A namespace's default account has nothing but a name, so its creator leaves no trace.
    if kind.is("", "ServiceAccount")
        && &*object.id.name == "default"
        && *cx.writer == Writer::Unknown
    {
        it.writer = Role::BuiltIn;
    }
    // These do not name what they follow as their owner.
    if kind.is("", "Endpoints") || kind.is("storage.k8s.io", "VolumeAttachment") {
        it.place = Place::Endpoints;
    }
    let is_replaceable = kind.is_pod() || it.writer == Role::BuiltIn;
    let is_hook = object.is_hook();
    if is_hook || it.writer == Role::Command || (kind.is("batch", "Job") && !is_replaceable) {
        it.value = ValueClass::Task;
    }
    it.undone = cx.undone_after(made.longest_absence);
    it.beside = if made.has_new_content { Beside::News } else { Beside::Nothing };
    // An owner that discards its child at once has had no use of it.
    let is_owned =
        object.controller().is_some() && !is_prunable && made.lived > Some(cx.timing.hot);
    // A namespace is built anew for each run of a test.
    let is_finished =
        (signals.lives.was_done && !is_replaceable && !is_owned) || kind.is_namespace();
    let it = it
        .with(Sign::Replaceable, is_replaceable)
        .with(Sign::Owned, is_owned)
        .with(Sign::MostlyAbsent, made.is_mostly_absent)
        .with(Sign::Finished, is_finished)
        .with(
            Sign::Expires,
            !is_hook && it.writer != Role::Command && (object.expires() || is_prunable),
        );
    Some(cx.judge(it, None, made.trace))
}
