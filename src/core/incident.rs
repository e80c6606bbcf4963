//! Findings that are alike but for their objects. This is the only place that groups them.

use std::{collections::BTreeMap, sync::Arc};

use crate::model::{
    finding::Diagnosis,
    object::{Kind, Path},
    pattern::Pattern,
};

/// From this many findings on, an incident is a storm.
const STORM_SIZE: usize = 6;

/// What the findings of one incident have in common. The alert for storms groups
/// `loopwatch_finding` by the labels that hold these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IncidentKey {
    pub(crate) pattern: &'static str,
    pub(crate) kind: Arc<Kind>,
    pub(crate) managers: Vec<Arc<str>>,
    pub(crate) cause: &'static str,
}

impl IncidentKey {
    pub(crate) fn of(diagnosis: &Diagnosis) -> Self {
        Self {
            pattern: diagnosis.pattern.name(),
            kind: diagnosis.object.kind.clone(),
            managers: diagnosis.managers.clone(),
            cause: diagnosis.cause_code(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Incident {
    pub(crate) key: Arc<IncidentKey>,
    /// Its findings now, and at the most.
    pub(crate) size: usize,
    pub(crate) peak: usize,
}

impl Incident {
    /// A storm stays one until its last finding has gone.
    pub(crate) fn is_storm(&self) -> bool {
        self.peak >= STORM_SIZE
    }
}

#[derive(Debug, Default)]
pub(crate) struct Incidents(BTreeMap<Arc<IncidentKey>, Incident>);

impl Incidents {
    /// Returns the incident with the finding in it.
    pub(crate) fn add(&mut self, diagnosis: &Diagnosis) -> Incident {
        let new = |key: &Arc<IncidentKey>| Incident { key: key.clone(), size: 0, peak: 0 };
        let incident = self.0.entry(IncidentKey::of(diagnosis).into()).or_insert_with_key(new);
        incident.size += 1;
        incident.peak = incident.peak.max(incident.size);
        incident.clone()
    }

    /// Returns what is left of the finding's incident.
    pub(crate) fn remove(&mut self, diagnosis: &Diagnosis) -> Option<Incident> {
        let key = IncidentKey::of(diagnosis);
        let incident = self.0.get_mut(&key)?;
        incident.size -= 1;
        if incident.size == 0 { self.0.remove(&key) } else { Some(incident.clone()) }
    }

    pub(crate) fn of(&self, diagnosis: &Diagnosis) -> Option<&Incident> {
        self.0.get(&IncidentKey::of(diagnosis))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Incident> {
        self.0.values()
    }
}

/// How much a loop of this kind hurts, for ranking.
pub(crate) fn harm(Diagnosis { pattern, fields, .. }: &Diagnosis) -> u8 {
    match pattern {
        _ if fields.iter().any(Path::restarts_pods) => 4,
        _ if fields.iter().any(Path::is_replicas) => 3,
        Pattern::Runaway | Pattern::Blind | Pattern::Recreate => 3,
        Pattern::Fight | Pattern::Growth => 2,
        Pattern::Flapping | Pattern::Reorder | Pattern::Churn => 1,
        Pattern::Noop | Pattern::Silent | Pattern::Stuck => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn only_findings_with_the_same_writers_share_an_incident() {
        let mut incidents = Incidents::default();
        let sizes = [("a", "keda"), ("b", "flux"), ("c", "keda")]
            .map(|(name, manager)| incidents.add(&diagnosis(name, manager)).size);
        assert_eq!((sizes, incidents.iter().count()), ([1, 1, 2], 2));
    }

    #[test]
    fn a_storm_lasts_until_its_last_finding_has_gone() {
        let (mut incidents, alike) = (Incidents::default(), diagnosis("a", "keda"));
        let rising = Vec::from_iter((0..STORM_SIZE).map(|_| incidents.add(&alike).is_storm()));
        assert_eq!(rising.iter().position(|is_storm| *is_storm), Some(STORM_SIZE - 1));
        assert!((0..STORM_SIZE).all(|_| incidents.remove(&alike).unwrap().is_storm()));
        assert!(!incidents.add(&alike).is_storm());
    }

    #[test]
    fn the_alert_groups_by_the_same_key_from_the_same_size() {
        // A new part of the key stops this from compiling.
        let IncidentKey { pattern: _, kind: _, managers: _, cause: _ } =
            IncidentKey::of(&diagnosis("a", "keda"));
        let rules = include_str!("../../manifests/chart/files/rules/loops.yaml");
        assert!(rules.contains(r#"$incident := "cluster, group, kind, pattern, managers, cause""#));
        assert!(
            include_str!("../../manifests/chart/values.yaml")
                .contains(&format!("stormSize: {STORM_SIZE}\n"))
        );
    }
}
