//! The contents of a report from `scan`, `replay`, `explain` or the live page, before formatting.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{gaps::Gap, wording};
use crate::{
    core::incident::{Entry, Likeness, Ranking, Storms},
    model::{
        config::Severities,
        finding::Finding,
        harm::Severity,
        object::ObjectId,
        query::FindingQuery,
        silence::Silenced,
        text::counted,
        time::Time,
        traffic::ClientRate,
        verdict::{Candidate, FieldVerdict, ObjectVerdicts, Verdict},
        watch::Resource,
    },
};

/// Text and JSON name this many of the candidates.
const FOREMOST_CANDIDATES: usize = 20;

/// One finding, or a storm of them.
pub(super) struct Card<'a> {
    pub(super) example: &'a Entry,
    /// The storm in words, and its objects.
    pub(super) storm: Option<(String, Vec<String>)>,
}

/// The verdicts on the busiest objects that have no finding, or on those that the user named.
pub(crate) struct Why {
    pub(crate) is_named: bool,
    pub(crate) objects: Vec<ObjectVerdicts>,
}

impl Why {
    pub(super) fn heading(&self) -> &'static str {
        if self.is_named { "Verdicts" } else { "Busiest objects without a finding" }
    }

    /// In a list of objects, one field stands for all that got the same verdict, and a field that
    /// had one healthy write is left out beside others.
    pub(super) fn verdicts_on<'a>(&self, object: &'a ObjectVerdicts) -> Vec<&'a FieldVerdict> {
        let mut shown: Vec<&FieldVerdict> = Vec::new();
        for field in &object.verdicts {
            let is_slight = field.writes == 1 && matches!(field.verdict, Verdict::Healthy(_));
            let adds_nothing = |other: &&FieldVerdict| {
                other.verdict == field.verdict || (is_slight && other.writes > 1)
            };
            if self.is_named || !shown.iter().any(adds_nothing) {
                shown.push(field);
            }
        }
        shown
    }
}

/// The cluster that a report is about, as far as that is known.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub(crate) cluster: Option<String>,
    /// "v1.34.3", or from a recording "1.34".
    pub(crate) version: Option<String>,
    /// The resources that are watched now, and where: "in all namespaces". A replay has neither.
    pub(crate) watched: Vec<Arc<Resource>>,
    pub(crate) place: String,
}

impl Origin {
    pub(super) fn cluster_and_version(&self) -> String {
        let cluster = self.cluster.as_deref().unwrap_or("not named");
        let version = self.version.as_deref().unwrap_or("of unknown version");
        format!("{cluster}, with Kubernetes {version}")
    }
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) origin: Origin,
    pub(super) ranking: Ranking,
    /// Things that repeat but are not proven, the most repeated first.
    pub(crate) candidates: Vec<Candidate>,
    /// The verdicts, if `--why` or the page asks for them.
    pub(crate) why: Option<Why>,
    /// The time that the report shows. A report on manifests has none.
    pub(crate) now: Option<Time>,
    pub(crate) busiest_writers: Vec<(Arc<str>, u64)>,
    pub(crate) busiest_objects: Vec<(ObjectId, u64)>,
    /// The busiest, by their requests of every verb.
    pub(crate) clients: Vec<ClientRate>,
    pub(crate) silences: Vec<Silenced>,
    /// What was looked at: "67 events over 21m".
    pub(crate) basis: String,
    /// How many of a log's records were not judged, by reason. A note has them in words.
    pub(crate) skipped: BTreeMap<&'static str, usize>,
    pub(crate) gaps: Vec<Gap>,
    /// The loops that cannot be seen although nothing has failed, in sentences.
    pub(crate) blind_spots: Vec<String>,
    /// What else may have been missed, or is left out, in sentences.
    pub(crate) notes: Vec<String>,
    /// The gaps and notes that also go to standard error, for users who check only the exit code.
    pub(crate) warnings: Vec<String>,
    /// Sentences on what the command was asked to look at and could not.
    pub(crate) unseen: Vec<String>,
    /// How the command that a scan ran has failed, or why the scan did not run its course.
    pub(crate) failure: Option<String>,
}

/// A report before its findings are ranked, which in a storm takes too long for the engine's thread.
pub(crate) struct Draft {
    pub(crate) findings: Vec<Finding>,
    pub(crate) severities: Severities,
    pub(crate) rest: Report,
}

impl Draft {
    /// Keeps only the findings that are asked for, and what may have been missed.
    pub(crate) fn about(mut self, query: &FindingQuery) -> Option<Self> {
        self.findings.retain(|finding| query.matches(finding));
        let Report { origin, now, basis, gaps, .. } = self.rest;
        self.rest = Report { origin, now, basis, gaps, ..Report::default() };
        Some(self).filter(|it| !it.findings.is_empty())
    }

    pub(crate) fn ranked(self) -> Report {
        Report { ranking: Ranking::of(self.findings, &self.severities), ..self.rest }
    }
}

impl Report {
    pub(crate) fn of(
        entries: impl IntoIterator<Item = impl Into<Entry>>,
        severities: &Severities,
    ) -> Self {
        Self { ranking: Ranking::of(entries, severities), ..Self::default() }
    }

    pub(crate) fn reaches(&self, least: Severity) -> bool {
        self.ranking.reaching(least).any(|(_, reaches)| reaches)
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &String> {
        self.failure.iter().chain(&self.unseen)
    }

    pub(super) fn foremost_candidates(&self) -> impl ExactSizeIterator<Item = &Candidate> {
        self.candidates.iter().take(FOREMOST_CANDIDATES)
    }

    /// "2 findings in 67 events over 21m.", then the gaps and the notes.
    pub(super) fn all_notes(&self) -> Vec<String> {
        let found = match self.ranking.entries.len() {
            0 => "No findings".into(),
            count => counted(count, "finding"),
        };
        let others = self.gaps.iter().map(Gap::with_times);
        let others = others.chain(self.notes.iter().chain(&self.blind_spots).cloned());
        let more = self.candidates.len().saturating_sub(FOREMOST_CANDIDATES);
        let unnamed = (more > 0).then(|| format!("{more} more objects are suspicious."));
        [format!("{found} in {}.", self.basis)].into_iter().chain(others).chain(unnamed).collect()
    }

    /// Returns a card for each finding. A storm gets one card, in the place of its worst finding.
    pub(super) fn cards(&self) -> Vec<Card<'_>> {
        // Each manifest needs its own fix.
        let storms = Storms::among(
            self.ranking.entries.iter().filter_map(|entry| entry.finding.as_ref()),
            None,
        );
        let (mut firsts, mut objects) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for entry in &self.ranking.entries {
            let storm = storms.get(&Likeness::of(&entry.diagnosis));
            if storm.is_none_or(|key| !objects.contains_key(key)) {
                firsts.push((entry, storm));
            }
            if let Some(key) = storm {
                objects.entry(key).or_default().insert(&entry.diagnosis.object);
            }
        }
        let told = |key: &Arc<Likeness>| {
            (
                wording::storm(key, objects[key].len()),
                objects[key].iter().map(|id| id.qualified_name()).collect(),
            )
        };
        firsts
            .into_iter()
            .map(|(example, storm)| Card { example, storm: storm.map(told) })
            .collect()
    }

    /// Returns each entry's id. A loop that came back gets the time of its return as a suffix.
    pub(super) fn ids(&self) -> Vec<String> {
        let opened =
            |entry: &Entry| entry.finding.as_ref().map(|finding| (finding.opened_at, finding.id));
        let mut by_age = Vec::from_iter(self.ranking.entries.iter().enumerate());
        by_age.sort_by_key(|(_, entry)| opened(entry));
        let (mut ids, mut taken) = (vec![String::new(); by_age.len()], BTreeSet::new());
        for (place, entry) in by_age {
            let id = entry.diagnosis.public_id();
            let mark = opened(entry).map_or(place as i64, |(at, _)| at.millis());
            ids[place] = if taken.insert(id.clone()) { id } else { format!("{id}-{mark}") };
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{
            pattern::Pattern,
            verdict::{Lack, Lately, Reason},
        },
        output::{json, page, terminal},
        testing::*,
    };

    fn text_of(report: &Report) -> String {
        terminal::abridged(report, usize::MAX)
    }

    #[test]
    fn a_storm_is_one_card_in_text_and_all_its_findings_in_json() {
        let report = |alike: u64| {
            let findings = (1..=alike).map(|id| finding(id, "keda")).chain([finding(9, "flux")]);
            Report::of(findings, &Severities::default())
        };
        assert_eq!((report(5).cards().len(), report(6).cards().len()), (6, 2));
        let text = text_of(&report(6));
        assert!(
            text.contains("\nstorm: noop on 6 Node objects, written by keda")
                && text.contains("1, 2, 3, 4, 5, 6\n"),
            "{text}"
        );
        assert_eq!(json::report(&report(6))["findings"].as_array().unwrap().len(), 7);
    }

    #[test]
    fn manifests_are_never_a_storm() {
        let manifests = (0..9).map(|n| diagnosis(&n.to_string(), "keda"));
        assert_eq!(Report::of(manifests, &Severities::default()).cards().len(), 9);
    }

    fn with_why(is_named: bool) -> Report {
        let healthy = Verdict::Healthy(Reason {
            rule: "last-check",
            says: "holds the time of the last check",
        });
        let candidate =
            Verdict::Candidate(Pattern::Fight, Lack::Repeats { seen: 3, needed: 5, of: "returns" });
        let verdicts =
            [("spec.mode", candidate), ("status.<b>\u{1b}", healthy), ("status.other", healthy)]
                .map(|(field, verdict)| FieldVerdict {
                    field: Some(field.into()),
                    verdict,
                    writes: 7,
                    lately: Lately::Every(seconds(180)),
                });
        let object = ObjectVerdicts {
            object: diagnosis("a", "keda").object,
            writes: 21,
            is_deleted: false,
            verdicts: verdicts.into(),
        };
        let why = Some(Why { is_named, objects: vec![object] });
        Report { why, basis: "21 events".into(), ..Report::default() }
    }

    #[test]
    fn a_list_gives_each_reason_once_and_a_named_object_gives_every_field() {
        let lines = [
            "Busiest objects without a finding",
            "       21  Node a",
            "           candidate: 3 of 5 returns, toward fight in spec.mode",
            r"           healthy: status.<b>\u{1b} holds the time of the last check, every 3m (last-check)",
        ];
        assert_eq!(text_of(&with_why(false)), lines.join("\n") + "\n\nNo findings in 21 events.\n");
        assert!(text_of(&with_why(true)).contains("healthy: status.other holds"));
    }

    #[test]
    fn reasons_are_text_in_the_page_and_fields_in_json() {
        assert!(page::file(&with_why(false)).contains(r"status.\u003cb>\\u{1b} holds the time"));
        let verdicts = &json::report(&with_why(false))["why"][0]["verdicts"];
        assert_eq!(
            [&verdicts[0]["pattern"], &verdicts[2]["rule"], &verdicts[2]["field"]],
            ["fight", "last-check", "status.other"]
        );
        assert!(json::report(&Report::default()).get("why").is_none());
    }
}
