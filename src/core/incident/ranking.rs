//! Puts incidents in order, the most harmful first, and sums up the load of each.

use std::{cmp::Reverse, collections::BTreeSet, ops::Range, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{Likeness, Storms, own_incident};
use crate::model::{
    config::Severities,
    finding::{Diagnosis, Finding, IncidentId},
    harm::{Harm, Load, Severity},
    manifest::Location,
};

/// A diagnosis, and the loop behind it unless it comes from a manifest.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) diagnosis: Arc<Diagnosis>,
    pub(crate) finding: Option<Finding>,
    /// In the manifest.
    pub(crate) location: Option<Location>,
}

impl From<Finding> for Entry {
    fn from(finding: Finding) -> Self {
        Self { diagnosis: finding.diagnosis.clone(), finding: Some(finding), location: None }
    }
}

impl From<Diagnosis> for Entry {
    fn from(diagnosis: Diagnosis) -> Self {
        Self { diagnosis: Arc::new(diagnosis), finding: None, location: None }
    }
}

impl Entry {
    pub(crate) fn summary(&self) -> String {
        self.finding.as_ref().map_or_else(|| format!("{}.", self.diagnosis.story), Finding::summary)
    }

    pub(crate) fn incident(&self) -> IncidentId {
        self.finding.as_ref().map_or_else(|| own_incident(&self.diagnosis), |it| it.incident)
    }

    pub(crate) fn harm(&self) -> Harm {
        self.finding.as_ref().map_or_else(|| self.diagnosis.harm(), Finding::harm)
    }

    fn load(&self) -> Load {
        self.finding.as_ref().map(|finding| finding.load).unwrap_or_default()
    }

    fn is_closed(&self) -> bool {
        self.finding.as_ref().is_some_and(|finding| finding.closed.is_some())
    }
}

#[derive(Debug)]
pub(crate) struct Incident {
    pub(crate) id: IncidentId,
    /// Where its entries are in the ranking. The first of them leads it.
    pub(crate) entries: Range<usize>,
    pub(crate) is_open: bool,
    /// These four are of its open findings, if it has any.
    pub(crate) harm: Harm,
    pub(crate) objects: usize,
    pub(crate) load: Load,
    pub(crate) disturbs_pods: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Ranking {
    pub(crate) incidents: Vec<Incident>,
    /// Those of the first incident, then those of the second, and so on.
    pub(crate) entries: Vec<Entry>,
    pub(crate) severities: Severities,
}

impl Ranking {
    pub(crate) fn of(
        entries: impl IntoIterator<Item = impl Into<Entry>>,
        severities: &Severities,
    ) -> Self {
        let entries = Vec::from_iter(entries.into_iter().map(Into::<Entry>::into));
        let storms_among = |counts: fn(&&Entry) -> bool| {
            let loops = entries.iter().filter(counts).filter(|it| it.diagnosis.pattern.is_loop());
            Storms::among(loops.filter_map(|it| it.finding.as_ref()), severities.storm_size)
        };
        let open_storms = storms_among(|it| !it.is_closed());
        let past_storms = entries.iter().any(Entry::is_closed).then(|| storms_among(|_| true));
        // As in the alerts, a storm takes the place of its findings.
        let harm_of = |entry: &Entry| {
            let storms = past_storms.as_ref().filter(|_| entry.is_closed()).unwrap_or(&open_storms);
            let is_in_one = !storms.is_empty() && storms.contains(&Likeness::of(&entry.diagnosis));
            if is_in_one && entry.finding.is_some() { Harm::Storm } else { entry.harm() }
        };
        let mut groups: HashMap<IncidentId, Vec<Entry>> = HashMap::default();
        for entry in entries {
            groups.entry(entry.incident()).or_default().push(entry);
        }
        let summed_up = |(id, mut entries): (IncidentId, Vec<Entry>)| {
            entries.sort_by_cached_key(|it| {
                let harm = harm_of(it);
                let harm = (severities.level(harm), harm, it.harm(), load_of(it.load()));
                (it.is_closed(), Reverse(harm), it.diagnosis.object.clone())
            });
            // An alert stays on its object, and the load keeps changing. So the oldest leads among
            // those that the alert rules take for equals.
            let weight = |it: &Entry| {
                let harm = harm_of(it);
                (it.is_closed(), severities.level(harm), harm == Harm::Storm, it.harm().grade())
            };
            let most = weight(&entries[0]);
            let equals = entries.iter().take_while(|it| weight(it) == most).enumerate();
            let oldest =
                equals.min_by_key(|(_, it)| it.finding.as_ref().map(|it| (it.opened_at, it.id)));
            let lead = oldest.map_or(0, |(place, _)| place);
            entries[..=lead].rotate_right(1);
            (Incident::of(id, &entries, harm_of(&entries[0])), entries)
        };
        let mut groups = Vec::from_iter(groups.into_iter().map(summed_up));
        groups.sort_by_cached_key(|(it, entries)| {
            let gravity = (it.is_open, severities.level(it.harm), it.disturbs_pods);
            let harm = (gravity, load_of(it.load), it.harm);
            (Reverse(harm), entries[0].diagnosis.object.clone(), it.id)
        });
        let mut ranking = Self { severities: severities.clone(), ..Self::default() };
        for (incident, entries) in groups {
            let start = ranking.entries.len();
            ranking.incidents.push(Incident { entries: start..start + entries.len(), ..incident });
            ranking.entries.extend(entries);
        }
        ranking
    }

    pub(crate) fn entries_of(&self, incident: &Incident) -> &[Entry] {
        &self.entries[incident.entries.clone()]
    }

    pub(crate) fn lead(&self, incident: &Incident) -> &Diagnosis {
        &self.entries[incident.entries.start].diagnosis
    }

    pub(crate) fn severity(&self, incident: &Incident) -> &str {
        self.severities.word(incident.harm)
    }

    /// Each entry, and whether its severity or its incident's reaches `least`. A finding that has
    /// closed counts too, though its incident may go on with a milder one.
    pub(crate) fn reaching(&self, least: Severity) -> impl Iterator<Item = (&Entry, bool)> {
        let reaches = move |harm| self.severities.level(harm) >= least;
        self.incidents.iter().flat_map(move |incident| {
            let entries = self.entries_of(incident).iter();
            entries.map(move |entry| (entry, reaches(incident.harm) || reaches(entry.harm())))
        })
    }

    pub(crate) fn has_known_start(&self, incident: &Incident) -> bool {
        Finding::have_known_start(self.entries_of(incident).iter().flat_map(|it| &it.finding))
    }

    /// The proven writers of its findings.
    pub(crate) fn managers(&self, incident: &Incident) -> BTreeSet<&str> {
        let diagnoses = self.entries_of(incident).iter().map(|entry| &entry.diagnosis);
        diagnoses.flat_map(|it| it.writers()).map(|name| &**name).collect()
    }
}

/// Floats that are not negative sort as their bits do.
fn load_of(load: Load) -> [u64; 2] {
    [load.pods, load.weight()].map(f64::to_bits)
}

impl Incident {
    /// `entries` are in order, and there is at least one.
    fn of(id: IncidentId, entries: &[Entry], harm: Harm) -> Self {
        let is_open = !entries[0].is_closed();
        let current = Vec::from_iter(entries.iter().filter(|it| it.is_closed() != is_open));
        // A loop that closed and came back has one load, not two.
        let mut loops = HashSet::default();
        let counted = current.iter().filter(|it| is_open || loops.insert(it.diagnosis.public_id()));
        let load = counted.map(|it| it.load()).fold(Load::default(), Load::plus);
        let disturbs_pods = |entry: &&Entry| match entry.harm() {
            Harm::PodRestarts | Harm::ReplicaFight | Harm::AutoscalerRunaway => true,
            _ => entry.diagnosis.makes_pods() && entry.diagnosis.watched_kind().is_pod(),
        };
        Self {
            id,
            entries: 0..0,
            is_open,
            harm,
            objects: HashSet::from_iter(current.iter().map(|it| &it.diagnosis.object)).len(),
            disturbs_pods: load.pods > 0.0 || current.iter().any(disturbs_pods),
            load: entries.iter().map(Entry::load).fold(load, Load::spanning),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{config::Config, finding::Ending, object::Path, pattern::Pattern},
        testing::*,
    };

    fn looping(id: u64, incident: u64, field: &str, writes: f64) -> Finding {
        let fields = vec![Path::of(&Vec::from_iter(field.split('.')))];
        let diagnosis = diagnosis(&id.to_string(), &incident.to_string());
        Finding {
            diagnosis: Diagnosis { pattern: Pattern::Fight, fields, ..diagnosis }.into(),
            incident: IncidentId(incident),
            load: Load { writes, is_hot: writes >= 0.2, ..Load::default() },
            ..finding(id, "")
        }
    }

    fn order(findings: &[Finding], config: &str) -> Vec<String> {
        let ranking = Ranking::of(findings.to_vec(), &Config::parse(config).unwrap().severity);
        let line =
            |it: &Incident| format!("{} {} {}", it.id.0, ranking.severity(it), it.load.writes);
        ranking.incidents.iter().map(line).collect()
    }

    #[test]
    fn open_ones_come_first_then_the_grave_then_those_that_disturb_pods_then_the_busy() {
        let closed = Some((at(9), Ending::Stopped));
        let findings = [
            Finding { closed, ..looping(1, 1, "spec.template.spec.a", 9.0) },
            looping(2, 2, "data.a", 0.125),
            looping(3, 3, "data.a", 3.0),
            looping(4, 4, "data.a", 2.0),
            looping(5, 4, "data.a", 2.0),
            Finding { closed, ..looping(6, 4, "data.a", 2.0) },
            looping(7, 7, "spec.replicas", 0.0625),
        ];
        let usual =
            ["7 warning 0.0625", "4 warning 4", "3 warning 3", "2 info 0.125", "1 warning 9"];
        assert_eq!(order(&findings, ""), usual);
        assert_eq!(order(&findings, "severity: {slowLoop: page}")[0], "2 page 0.125");
    }

    #[test]
    fn the_gravest_severity_leads_an_incident_whatever_its_harm() {
        let findings =
            [looping(1, 1, "spec.template.spec.a", 1.0), looping(2, 1, "spec.replicas", 1.0)];
        assert_eq!(order(&findings, "severity: {replicaFight: critical}"), ["1 critical 2"]);
    }

    #[test]
    fn the_oldest_of_equally_harmful_findings_leads_whatever_their_load_or_name() {
        let opened = |id, second, field, writes| Finding {
            opened_at: at(second),
            ..looping(id, 1, field, writes)
        };
        let names = |findings: &[Finding]| {
            let ranking = Ranking::of(findings.to_vec(), &Severities::default());
            Vec::from_iter(ranking.entries.iter().map(|it| it.diagnosis.object.name.to_string()))
        };
        let [old, young, busy] = [(3, 0, 1.0), (1, 5, 1.0), (2, 9, 7.0)]
            .map(|(id, second, writes)| opened(id, second, "data.a", writes));
        assert_eq!(names(&[young.clone(), busy.clone(), old.clone()]), ["3", "2", "1"]);
        assert_eq!(names(&[old.clone(), opened(4, 9, "spec.replicas", 1.0)]), ["4", "3"]);
        assert_eq!(
            names(&[Finding { closed: Some((at(9), Ending::Stopped)), ..old }, busy, young]),
            ["1", "2", "3"]
        );
        // The writes of one batch have one time.
        assert_eq!(
            names(&[opened(10, 0, "data.a", 2.0), opened(9, 0, "data.a", 1.0)]),
            ["9", "10"]
        );
    }

    #[test]
    fn slow_loops_become_a_warning_as_a_storm() {
        let alike = |count| Vec::from_iter((0..count).map(|id| looping(id, 1, "data.a", 0.125)));
        assert_eq!(
            [order(&alike(5), ""), order(&alike(6), "")],
            [["1 info 0.625"], ["1 warning 0.75"]]
        );
        assert_eq!(order(&alike(3), "severity: {stormSize: 3}"), ["1 warning 0.375"]);
    }
}
