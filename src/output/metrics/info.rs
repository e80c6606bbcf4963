//! The series whose labels hold the sentences of an alert.

use std::{collections::BTreeMap, fmt};

use super::family::{MAX_LABEL_BYTES, Number, Printer};
use crate::{
    core::incident::Likeness,
    model::{
        cause::Cause,
        finding::Finding,
        harm::Harm,
        object::ObjectId,
        text::{printable, shell_word, shortened},
        tool::Stopgap,
    },
    output::{show_command::ShowCommand, wording},
};

/// Each has a kilobyte or two of text.
const MAX_FINDINGS: usize = 500;
const TOO_LONG: &str = "Read the fix and its risk with the command under More.";

/// Returns how many of the findings are left out.
pub(super) fn encode(
    mut findings: Vec<&Finding>,
    show: &ShowCommand,
    family: &mut Printer<'_>,
) -> Result<usize, fmt::Error> {
    let left_out = findings.len().saturating_sub(MAX_FINDINGS);
    if left_out > 0 {
        findings = likeliest_to_alert(findings);
    }
    for finding in findings {
        let diagnosis = &finding.diagnosis;
        let id @ ObjectId { kind, namespace, .. } = &diagnosis.object;
        let traced = finding.identities.iter().filter(|it| !it.workloads.is_empty());
        let why = |it: &Cause| format!("{} ({}): {}", it.heading(), it.code.name(), it.evidence);
        let facts = [
            format!("{id}: {}.", diagnosis.in_brief()),
            wording::harm(finding),
            Vec::from_iter(traced.map(|it| format!("{}.", it.verdict()))).join(" "),
            wording::declared_in(diagnosis),
            wording::changed_before(finding),
            diagnosis.causes.first().map(why).unwrap_or_default(),
        ];
        let facts = facts.map(|it| shortened(printable(&it), MAX_LABEL_BYTES - '…'.len_utf8()));
        let (steps, more) = (steps(finding), show.about(diagnosis));
        let place = [diagnosis.pattern.name(), &kind.group, &kind.name, namespace, id.shown_name()];
        let text = facts.iter().chain([&more]).chain(&steps).map(String::as_str);
        family.print(&Vec::from_iter(place.into_iter().chain(text)), Number::Count(1))?;
    }
    Ok(left_out)
}

/// An alert goes by the oldest of the findings that are alike, and each team has its own.
fn likeliest_to_alert(mut findings: Vec<&Finding>) -> Vec<&Finding> {
    let mut older = BTreeMap::<_, usize>::new();
    findings.sort_unstable_by_key(|it| it.id);
    findings.sort_by_cached_key(|it| {
        let count = older.entry((Likeness::of(&it.diagnosis), &it.team)).or_default();
        std::mem::replace(count, *count + 1)
    });
    findings.truncate(MAX_FINDINGS);
    findings
}

/// The first step with its risk and its undo, and then the fix with its risk if that is another step.
fn steps(finding: &Finding) -> Vec<String> {
    let Some(Cause { fix, .. }) = finding.diagnosis.causes.first() else { return Vec::new() };
    // A loop that only wastes requests can wait for a fix that is ready to apply.
    let is_urgent = finding.harm().grade() > Harm::HotLoop.grade();
    let is_ready = fix.patch.is_some() || fix.setting.is_some() || fix.command.is_some();
    let stopgap = finding.diagnosis.stopgap.clone().filter(|_| is_urgent);
    let stopgap = stopgap.or_else(|| rollback(finding).filter(|_| !is_ready));
    let stopgap = stopgap.and_then(|Stopgap { action, command, undo, risk }| {
        whole([format!("{action}, as a stopgap: {command}"), format!("{risk}."), undo])
    });
    let fix = whole([fix.in_brief(), format!("{}.", fix.risk)]);
    let fix = fix.unwrap_or_else(|| [TOO_LONG.into(), String::new()]);
    stopgap.into_iter().flatten().chain(fix).collect()
}

/// The way back from a writer's rollout, if just one came before the loop.
fn rollback(finding: &Finding) -> Option<Stopgap> {
    let rollouts = finding.changes_before.iter().filter(|it| it.is_writers_rollout);
    let [id] = Vec::from_iter(rollouts.map(|it| &it.object))[..] else { return None };
    let target = format!("{}/{}", id.kind.name.to_lowercase(), id.name);
    let [namespace, target] = [&*id.namespace, &target].map(shell_word);
    let command = format!("kubectl rollout undo -n {namespace} {target}");
    Some(Stopgap {
        action: format!("Unless {id} has been changed since, roll it back"),
        undo: command.clone(),
        command,
        risk:
            "the rollout may not be the cause, the older version may not read what the newer one \
               stored, and a GitOps tool may put the newer one back"
                .into(),
    })
}

/// Nothing that may be pasted is cut, nor given without its risk.
fn whole<const N: usize>(texts: [String; N]) -> Option<[String; N]> {
    let texts = texts.map(|text| printable(&text));
    texts.iter().all(|text| text.len() <= MAX_LABEL_BYTES).then_some(texts)
}
