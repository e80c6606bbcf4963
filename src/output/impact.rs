//! Says what an incident costs and what its writes changed, for the log, the report and the page.

use std::sync::Arc;

use crate::{
    core::incident::{Incident, Ranking},
    model::{
        harm::Load,
        history::{Action, FieldChange, Labels, Written},
        shown::Shown,
        text::{and_list, counted},
        writer::Writer,
    },
};

const MAX_WRITERS: usize = 4;

/// Rounds to two significant figures or more, as loops range from a write an hour to hundreds a second.
pub(super) fn rounded(amount: f64) -> f64 {
    let scale = 10_f64.powf((1.0 - amount.log10().floor()).clamp(0.0, 6.0));
    (amount * scale).round() / scale
}

pub(super) fn size(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| bytes >= *scale).unwrap_or((1e3, "kB"));
    format!("{} {unit}", rounded(bytes / scale))
}

/// "36 new pods an hour, 24 writes an hour (25% of all), 1.2 MB a day to etcd"
pub(super) fn load(load: Load) -> String {
    rates(load).join(", ")
}

/// Returns the parts of [`load`]. The counts have one unit, so that they can be compared.
pub(super) fn rates(load: Load) -> Vec<String> {
    let is_slow = 60.0 * (load.writes + load.reads) < 1.0;
    let (seconds, unit) = if is_slow { (3_600.0, "an hour") } else { (60.0, "a minute") };
    let rate = |per_second: f64, noun: &str, rest: &str| {
        let amount = rounded(seconds * per_second);
        (
            per_second,
            format!("{amount} {noun}{} {unit}{rest}", if amount == 1.0 { "" } else { "s" }),
        )
    };
    let share = (load.share > 0.0).then(|| format!(" ({}% of all)", rounded(100.0 * load.share)));
    let parts = [
        rate(load.pods, "new pod", ""),
        rate(load.writes, "write", &share.unwrap_or_default()),
        rate(load.side_writes, "more write", " as side effects"),
        (load.bytes, format!("{} a day to etcd", size(load.bytes_per_day()))),
        rate(load.reads, "read", ""),
        (load.read_bytes, format!("{} a day in answers", size(86_400.0 * load.read_bytes))),
    ];
    parts.into_iter().filter(|(rate, _)| *rate > 0.0).map(|(_, text)| text).collect()
}

/// "Deployment shop/search and 2 more objects: fight by argocd-controller"
pub(super) fn subject(ranking: &Ranking, incident: &Incident) -> String {
    let (lead, managers) = (ranking.lead(incident), ranking.managers(incident));
    let others = match incident.objects - 1 {
        0 => String::new(),
        more => format!(" and {}", counted(more, "more object")),
    };
    let by = match managers.len() {
        0 => String::new(),
        1..=MAX_WRITERS => format!(" by {}", and_list(managers)),
        count => {
            let entries = ranking.entries_of(incident);
            let is_shared =
                |name: &&Arc<str>| entries.iter().all(|it| it.diagnosis.writers().contains(name));
            let shared = lead.writers().iter().filter(is_shared).take(MAX_WRITERS);
            let mut names = Vec::from_iter(shared.map(ToString::to_string));
            let noun = if names.is_empty() { "writer" } else { "other writer" };
            names.push(counted(count - names.len(), noun));
            format!(" by {}", and_list(names))
        }
    };
    format!("{}{others}: {}{by}", lead.object, lead.pattern.name())
}

pub(super) fn writer_name(writer: &Writer) -> &str {
    writer.name().or(writer.account()).map_or("unrecorded writer", |name| name)
}

/// Returns a line for each field that the write changed, or one that says what else it did.
pub(super) fn effects(written: &Written, labels: &Labels) -> Vec<String> {
    let mut lines = Vec::from_iter(written.changes.iter().map(|it| describe(it, labels)));
    if written.changes_left_out > 0 {
        lines.push(format!("and {}", counted(written.changes_left_out, "more field")));
    }
    if lines.is_empty() {
        lines.push(match written.action {
            Action::Updated => "changed nothing".into(),
            Action::Unstored => "changed nothing, and was not stored".into(),
            action => action.name().into(),
        });
    }
    if let Some(member) = &written.member {
        lines[0] = format!("{member}: {}", lines[0]);
    }
    lines
}

/// "spec.replicas: 5 → 2"
fn describe(change: &FieldChange, labels: &Labels) -> String {
    let field = &change.field;
    let Some([before, after]) = sides(change, labels) else { return format!("{field} changed") };
    let order = if change.is_reordering { ", in another order" } else { "" };
    format!("{field}: {before} → {after}{order}")
}

/// Returns the values before and after, if they were kept.
pub(super) fn sides(change: &FieldChange, labels: &Labels) -> Option<[String; 2]> {
    let (before, after) = change.values.as_ref()?;
    let side = |value: &Shown, place: usize| match change.revealed.as_ref().zip(labels.of(value)) {
        Some((texts, label)) => format!("{} (value {label})", texts[place]),
        None => labels.describe(value),
    };
    Some([side(before, 0), side(after, 1)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_keeps_two_figures_at_any_pace_and_leaves_out_what_it_lacks() {
        let slow = Load { writes: 1.0 / 3_600.0, bytes: 0.5, share: 0.000_123, ..Load::default() };
        assert_eq!(load(slow), "1 write an hour (0.012% of all), 43 kB a day to etcd");
        let hot = Load { writes: 20.57, pods: 0.5, bytes: 50_000.0, ..Load::default() };
        assert_eq!(load(hot), "30 new pods a minute, 1234 writes a minute, 4.3 GB a day to etcd");
        assert_eq!((load(Load::default()), rounded(0.0)), (String::new(), 0.0));
    }
}
