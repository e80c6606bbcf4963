//! The Prometheus metrics. They are read off the current state at each scrape, so a series is
//! gone as soon as its finding, object or resource is.

mod catalog;
mod clients;
mod family;
mod incidents;
mod info;
mod silences;
#[cfg(test)]
mod tests;

use std::{fmt, sync::Arc, thread};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, text},
    metrics::MetricType,
    registry::Registry,
};

use self::{
    catalog::*,
    family::{Family, Number},
};
use super::show_command::ShowCommand;
use crate::{
    core::{
        coverage::{Coverage, Health, Omission},
        fact::{Busiest, ObjectCount},
        incident::Ranking,
        view::View,
    },
    model::{
        config::Severities, feed::Loss, finding::Finding, object::ObjectId, silence::Silenced,
        time::Time,
    },
};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The metrics at one moment. Taking it is quick; the slower encoding can run on another thread.
#[derive(Debug)]
pub(crate) struct Snapshot {
    findings: Vec<Finding>,
    severities: Severities,
    silences: Vec<Silenced>,
    object_counts: Vec<Arc<ObjectCount>>,
    show: ShowCommand,
    now: Time,
    findings_dropped: usize,
    managers_dropped: usize,
    clients_dropped: usize,
    families: Vec<Family>,
}

impl Snapshot {
    pub(crate) fn take(
        engine: View<'_>,
        coverage: &Coverage,
        failed_saves: u64,
        show: ShowCommand,
        now: Time,
    ) -> Self {
        let mut families = vec![
            LIMIT_REACHED.with(
                engine.limits_reached().map(|(limit, count)| (vec![limit.label().into()], count)),
            ),
            MISSED_CHANGES.with([(Vec::new(), engine.missed_changes())]),
            PAUSED.with([(Vec::new(), coverage.omissions.total(Omission::Pause) / 1_000)]),
            SAVE_FAILURES.with([(Vec::new(), failed_saves)]),
            LOG_LINES_DROPPED.with([(Vec::new(), super::logging::dropped_lines())]),
            BUILD_INFO.with([(vec![env!("CARGO_PKG_VERSION").into()], 1)]),
        ];
        families.extend(by_resource(engine, coverage));
        families.extend(by_feed(coverage));
        let (clients, clients_dropped) = clients::families(engine, coverage);
        families.extend(clients);
        Self {
            findings: engine.findings().cloned().collect(),
            severities: engine.severities().clone(),
            silences: engine.silences(),
            object_counts: engine.counts().object_counts(),
            show,
            now,
            findings_dropped: engine.crowded_out(),
            managers_dropped: engine.counts().merged_series(),
            clients_dropped,
            families,
        }
    }

    pub(crate) fn encode(self) -> Result<String, fmt::Error> {
        let metrics = self.families.iter().map(|family| family.metric).chain([&OBJECT_WRITES]);
        let counters: Vec<_> = metrics.filter(|m| matches!(m.kind, MetricType::Counter)).collect();
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self));
        let mut text = String::new();
        text::encode_registry(&mut text, &registry)?;
        // The library writes OpenMetrics. The classic format, which promtool and every scraper
        // read, describes a counter under its full name.
        for Metric { name, .. } in counters {
            for line in ["HELP", "TYPE"] {
                let start = format!("\n# {line} {name} ");
                if let Some(at) = memchr::memmem::find(text.as_bytes(), start.as_bytes()) {
                    text.insert_str(at + start.trim_end().len(), "_total");
                }
            }
        }
        Ok(text)
    }

    /// The series that a storm has many of. Returns how many sentences and counts are left out.
    fn encode_by_object(
        &self,
        encoder: &mut DescriptorEncoder<'_>,
    ) -> Result<[usize; 2], fmt::Error> {
        let mut family = FINDING.describe(encoder)?;
        for Finding { diagnosis, .. } in &self.findings {
            let ObjectId { kind, namespace, .. } = &diagnosis.object;
            let (name, managers) = (diagnosis.object.shown_name(), diagnosis.writers().join(","));
            let field = diagnosis.main_field();
            let (pattern, cause) = (diagnosis.pattern.name(), diagnosis.cause_code());
            let values =
                [pattern, &kind.group, &kind.name, namespace, name, &managers, &field, cause];
            family.print(&values, Number::Count(1))?;
        }
        let gravest = incidents::gravest(&self.findings);
        incidents::encode_harms(&gravest, &mut FINDING_HARM.describe(encoder)?)?;
        let untold = info::encode(gravest, &self.show, &mut FINDING_INFO.describe(encoder)?)?;
        self.encode_last_repeats(encoder)?;
        let mut family = OBJECT_WRITES.describe(encoder)?;
        let looping = self.findings.iter().map(|finding| &finding.diagnosis.object);
        let busiest = Busiest::among(self.object_counts.clone(), self.now, looping);
        for count in &busiest.counts {
            let ObjectId { kind, namespace, name, .. } = &count.object;
            for (manager, writes) in &count.writes.counts {
                let values = [&*kind.group, &kind.name, namespace, name, manager];
                family.print(&values, Number::Count(*writes))?;
            }
        }
        Ok([untold, busiest.series_left_out])
    }

    /// An object's findings of one pattern give one series, with the latest of their repeats.
    fn encode_last_repeats(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let mut family = FINDING_LAST_REPEAT.describe(encoder)?;
        for of_object in self.findings.chunk_by(|a, b| a.diagnosis.object == b.diagnosis.object) {
            for finding in of_object.iter().filter(|it| it.diagnosis.pattern.is_loop()) {
                let (pattern, id @ ObjectId { kind, namespace, .. }) =
                    (finding.diagnosis.pattern, &finding.diagnosis.object);
                let alike = of_object.iter().filter(|other| other.diagnosis.pattern == pattern);
                let last =
                    alike.map(|it| it.last_repeat_at).fold(finding.last_repeat_at, Time::max);
                let values = [pattern.name(), &kind.group, &kind.name, namespace, id.shown_name()];
                family.print(&values, Number::Count(last.millis() as u64 / 1_000))?;
            }
        }
        Ok(())
    }
}

fn by_resource(engine: View<'_>, coverage: &Coverage) -> [Family; 5] {
    let [mut writes, mut up, mut forbidden, mut objects, mut unreadable] =
        [(); 5].map(|()| Vec::new());
    for (kind, plural) in coverage.counted() {
        for (manager, extent, count) in engine.counts().of_kind(kind) {
            let labels = [&*kind.group, plural, manager, extent.label()];
            writes.push((labels.map(Arc::from).into(), count));
        }
    }
    for watched in coverage.watched() {
        let kind = &watched.resource.kind;
        let labels: Vec<Arc<str>> =
            vec![(*kind.group).into(), watched.resource.plural.as_str().into()];
        let was_never_permitted = matches!(
            watched.health,
            Health::NotPermitted | Health::ForbiddenIn { is_fault: false, .. }
        );
        if was_never_permitted {
            forbidden.push((labels.clone(), 1));
        }
        if watched.health == Health::NotPermitted {
            continue;
        }
        if watched.unreadable > 0 {
            unreadable.push((labels.clone(), watched.unreadable));
        }
        objects.push((labels.clone(), engine.object_count(kind) as u64));
        up.push((labels, u64::from(watched.health == Health::Up || was_never_permitted)));
    }
    for (resource, group) in
        coverage.missing.iter().map(|name| name.split_once('.').unwrap_or((name, "")))
    {
        up.push((vec![group.into(), resource.into()], 0));
    }
    [
        WRITES.with(writes),
        WATCH_UP.with(up),
        WATCH_FORBIDDEN.with(forbidden),
        OBJECTS.with(objects),
        UNREADABLE.with(unreadable),
    ]
}

fn by_feed(coverage: &Coverage) -> [Family; 2] {
    let up = coverage.feeds.iter().map(|fed| (vec![fed.feed.label().into()], fed.is_up.into()));
    let dropped = coverage.feeds.iter().flat_map(|fed| {
        Loss::ALL.map(|loss| {
            (vec![fed.feed.label().into(), loss.label().into()], fed.losses[loss as usize])
        })
    });
    [SOURCE_UP.with(up), OBSERVATIONS_DROPPED.with(dropped)]
}

impl Collector for Snapshot {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let rank =
            || incidents::families(&Ranking::of(self.findings.iter().cloned(), &self.severities));
        // In a storm, both take long.
        let (left_out, ranking) = thread::scope(|scope| {
            let ranking = scope.spawn(rank);
            (self.encode_by_object(&mut encoder), ranking.join())
        });
        let (ranked, unranked) = ranking.map_err(|_| fmt::Error)?;
        let (silences, unlisted) = silences::families(&self.silences);
        let [untold, uncounted] = left_out?;
        let dropped = [
            (FINDING_INFO.name, untold),
            (INCIDENT_RANK.name, unranked),
            (SILENCE_END.name, unlisted),
            (CLIENT_REQUESTS.name, self.clients_dropped),
            ("loopwatch_finding", self.findings_dropped),
            ("loopwatch_writes_total", self.managers_dropped),
            ("loopwatch_object_writes_total", uncounted),
        ];
        let dropped =
            SERIES_DROPPED.with(dropped.map(|(metric, count)| (vec![metric.into()], count as u64)));
        let mut families = self.families.iter().chain(&ranked).chain(&silences).chain([&dropped]);
        families.try_for_each(|family| family.print(&mut encoder))
    }
}
