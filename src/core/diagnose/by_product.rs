//! The story and the cause of a flood of Events, and of a Helm release that keeps being upgraded.

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::description::{Repetition, Sign},
    model::{
        event::Recorded,
        helm::{self, Reported},
        object::ObjectId,
        text::shell_word,
        tool::Fix,
        writer::Writer,
    },
};

impl Case<'_> {
    fn event(&self) -> Option<Recorded> {
        let is_it = self.repeat.description.repeat == Repetition::Recorded;
        is_it.then(|| Recorded::read(self.object, Writer::Unknown))?
    }

    fn helm_release(&self) -> Option<ObjectId> {
        (self.repeat.description.repeat == Repetition::Upgraded).then_some(())?;
        let stored = helm::revision_in(&self.object.id).map(|(release, _)| release);
        stored.or_else(|| Some(Reported::by(self.object)?.release))
    }
}

pub(super) fn story(case: &Case<'_>, who: &str) -> Option<String> {
    if let Some(Recorded { reason, .. }) = case.event() {
        let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
        return Some(format!("{who} keeps recording the same Event{reason} about it"));
    }
    let release = case.helm_release()?;
    Some(format!("{who} keeps upgrading the Helm release {}", helm::name_of(&release)))
}

pub(super) fn event_flood(case: &Case<'_>) -> Option<Grounds> {
    let (about, who) = (case.event()?.about, case.who());
    let selector = shell_word(&format!("involvedObject.name={}", about.name));
    let command =
        format!("kubectl get events{} --field-selector {selector}", case.namespace_flag());
    let why = if case.has(Sign::Failing) { "what keeps failing" } else { "what keeps waking it" };
    Fit::Certain.because(
        format!("{who} records an Event with each pass, and its passes never rest. etcd keeps each for an hour."),
        Fix::new(
            format!("Read the message in `{command}`, and repair {why}. Make {who} back off, and record an Event only when something changes, or count repeats in one"),
            "with a back-off, it takes longer to notice that the fault is gone",
        )
        .with_command(command),
    )
}

pub(super) fn repeated_upgrade(case: &Case<'_>) -> Option<Grounds> {
    let (release, who) = (case.helm_release()?, case.who());
    let [name, namespace] = [helm::name_of(&release), &release.namespace].map(shell_word);
    let command = format!("helm history -n {namespace} -- {name}");
    let is_certain = case.has(Sign::SameInputs);
    let evidence = match is_certain {
        true => "Each upgrade has the same chart and values as the last.",
        false => {
            "No upgrade was seen to change an object, so the chart and the values are probably the same. loopwatch does not read them."
        }
    };
    Fit::certain_if(is_certain).because(
        format!("{evidence} Each one stores the release again, runs its hooks, and pushes an older revision out of the history."),
        Fix::new(
            format!("See in `{command}` whether the upgrades fail; if so, repair that or limit the retries. Otherwise compare `helm get manifest` of two revisions, and pin what differs, such as a random value or a time. If nothing differs, make {who} upgrade only on a change"),
            "drift is then no longer undone by an upgrade",
        )
        .with_command(command),
    )
}
