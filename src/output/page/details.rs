//! Builds the page's data for the detail view of one finding.

use serde_json::{Value, json};

use super::{listing::Listed, overview::add_load, timeline};
use crate::{
    model::{
        cause::Cause,
        finding::Finding,
        hpa::{Course, Point},
        identity::{Account, Identity, Workload},
    },
    output::{impact::rounded, json, markdown, report::Report, wording},
};

pub(super) fn of(report: &Report, Listed { entry, earlier, .. }: &Listed<'_>) -> Value {
    let mut value = json!({
        "summary": entry.summary(),
        "facts": wording::facts(entry),
        "causes": entry.diagnosis.causes.iter().map(cause).collect::<Value>(),
        "stopgap": entry.diagnosis.stopgap.as_ref().map(json::stopgap),
        "ticket": Vec::from_iter(markdown::ticket(report, entry, None).lines()),
    });
    if let Some(finding) = &entry.finding {
        value["seen"] = seen(finding, earlier);
    }
    value
}

/// Describes a finding's times and writes, which a diagnosis of a manifest lacks.
fn seen(finding: &Finding, earlier: &[&Finding]) -> Value {
    const MAX_EARLIER: usize = 5;
    let spell =
        |it: &&Finding| json!([it.opened_at.millis(), it.closed.map(|(at, _)| at.millis())]);
    let mut value = json!({
        "openedAt": finding.opened_at.millis(),
        "ending": finding.closed.map(|_| wording::why_closed(finding)),
        "timesBefore": earlier.len(),
        "before": earlier.iter().take(MAX_EARLIER).map(spell).collect::<Value>(),
        "identities": finding.identities.iter().map(identity).collect::<Value>(),
        "course": finding.course.as_deref().filter(|it| !it.points.is_empty()).map(course),
    });
    value["writes"] = timeline::of(finding);
    value["hidden"] = finding.history.hides_values().then_some(wording::HIDDEN_VALUES).into();
    add_load(&mut value, finding.load, finding.has_known_start);
    value
}

fn cause(cause: &Cause) -> Value {
    json!({
        "heading": cause.heading(),
        "code": cause.code.name(),
        "evidence": cause.evidence,
        "instruction": cause.fix.instruction(),
        "setting": Vec::from_iter(cause.fix.yaml().lines()),
        "command": cause.fix.command,
        "check": cause.fix.check,
        "risk": format!("{}.", cause.fix.risk),
    })
}

fn identity(identity: &Identity) -> Value {
    let logs = Vec::from_iter(identity.workloads.iter().map(Workload::logs_command));
    let account = identity.account.as_deref().and_then(Account::named);
    let text = logs.iter().fold(wording::who(identity), |text, it| format!("{text} Logs: `{it}`"));
    let commands = logs.into_iter().chain(account.map(|it| it.pods_command()));
    json!({"text": text, "commands": commands.collect::<Value>()})
}

fn course(Course { hpa, readings, points }: &Course) -> Value {
    let point = |Point { at, size, ratio }: &Point| {
        json!([at.millis(), size, ratio.map(|ratio| rounded(100.0 * ratio.max(0.0)))])
    };
    json!({"hpa": hpa, "readings": readings, "points": points.iter().map(point).collect::<Value>()})
}
