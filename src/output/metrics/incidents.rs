//! The series that rank incidents, give their load, and tie each finding to one.

use std::{fmt, sync::Arc};

use super::{
    catalog::*,
    family::{Family, Number, Printer},
};
use crate::{
    core::incident::{Incident, Ranking},
    model::{finding::Finding, harm::Load, object::ObjectId},
};

const MAX_INCIDENTS: usize = 200;

/// `findings` has those of one object together. Of several of one pattern, the gravest stands for all.
pub(super) fn gravest(findings: &[Finding]) -> Vec<&Finding> {
    let by_object = findings.chunk_by(|a, b| a.diagnosis.object == b.diagnosis.object);
    let gravest = by_object.flat_map(|of_object| {
        of_object.iter().filter(|finding| {
            let alike =
                of_object.iter().filter(|it| it.diagnosis.pattern == finding.diagnosis.pattern);
            alike.max_by_key(|it| it.harm()).is_some_and(|gravest| gravest.id == finding.id)
        })
    });
    gravest.collect()
}

pub(super) fn encode_harms(findings: &[&Finding], family: &mut Printer<'_>) -> fmt::Result {
    for finding in findings {
        let (pattern, id @ ObjectId { kind, namespace, .. }) =
            (finding.diagnosis.pattern.name(), &finding.diagnosis.object);
        let (incident, team) =
            (&finding.incident.to_string(), finding.team.as_deref().unwrap_or(""));
        let values = [incident, team, pattern, &kind.group, &kind.name, namespace, id.shown_name()];
        family.print(&values, Number::Count(finding.harm().grade().into()))?;
    }
    Ok(())
}

/// Also returns how many incidents are left out.
pub(super) fn families(ranking: &Ranking) -> ([Family; 7], usize) {
    let listed = || ranking.incidents.iter().take(MAX_INCIDENTS);
    let id = |incident: &Incident| vec![Arc::from(incident.id.to_string())];
    let ranks = listed().zip(1..).map(|(incident, place)| {
        let lead = ranking.lead(incident);
        let ObjectId { kind, namespace, .. } = &lead.object;
        let (severity, managers) = (ranking.severity(incident), &lead.writers().join(","));
        let labels = [
            severity,
            lead.pattern.name(),
            &kind.group,
            &kind.name,
            namespace,
            lead.object.shown_name(),
            managers,
            lead.cause_code(),
        ];
        (id(incident).into_iter().chain(labels.map(Arc::from)).collect(), place)
    });
    let load = |metric: &'static Metric, of: fn(Load) -> f64| {
        metric.with_measures(listed().map(|incident| (id(incident), of(incident.load))))
    };
    let families = [
        INCIDENT_RANK.with(ranks),
        INCIDENT_OBJECTS.with(listed().map(|incident| (id(incident), incident.objects as u64))),
        load(&INCIDENT_PODS, |load| load.pods),
        load(&INCIDENT_WRITES, |load| load.writes),
        load(&INCIDENT_BYTES, |load| load.bytes),
        load(&INCIDENT_READS, |load| load.reads),
        load(&INCIDENT_SHARE, |load| load.share),
    ];
    (families, ranking.incidents.len().saturating_sub(MAX_INCIDENTS))
}
