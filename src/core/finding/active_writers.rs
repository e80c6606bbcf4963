//! Whether the writers that a finding names all still take part, and where it ends if one does not.

use std::{sync::Arc, time::Duration};

use super::Open;
use crate::{
    core::signal::Trace,
    model::{config::Timing, finding::Finding, time::Time},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ActiveWriters {
    /// For each manager, the last write and the longest pause.
    managers: Vec<(Time, Duration)>,
    /// The manager that has missed its turn, and the finding as it stood at its last write. By the
    /// time that it has left for certain, the others' writes have taken the place of its own.
    absence: Option<Box<(usize, Finding)>>,
}

impl ActiveWriters {
    pub(super) fn discount(&mut self, unseen: Duration, now: Time) {
        self.managers.iter_mut().for_each(|(last, _)| *last = last.plus(unseen).min(now));
    }
}

impl Open {
    /// Notes these writes, and tells whether one of its managers no longer takes part in the loop.
    pub(super) fn has_lost_a_writer(
        &mut self,
        Trace { marks, beat, .. }: &Trace,
        now: Time,
        timing: &Timing,
    ) -> bool {
        let (managers, since) = (&self.finding.diagnosis.managers, self.quiet_from());
        let present = &mut self.active_writers.managers;
        present.resize(managers.len(), (since, Duration::ZERO));
        let round = beat.period().max(self.finding.period) * managers.len() as u32;
        let mut has_left = false;
        for (manager, (last, longest_gap)) in managers.iter().zip(present.iter_mut()) {
            let all = self.finding.marks.iter().chain(marks.iter());
            let mut own = Vec::from_iter(
                all.filter(|mark| mark.writer.name() == Some(manager)).map(|mark| mark.at),
            );
            own.sort_unstable();
            *last = own.last().map_or(*last, |at| (*at).max(*last));
            *longest_gap =
                own.windows(2).map(|pair| pair[1].since(pair[0])).fold(*longest_gap, Duration::max);
            has_left |= now.since(*last) > timing.quiet_time_to_close(round.max(*longest_gap));
        }
        let longest_away = present.iter().map(|(last, _)| *last).zip(0..).min();
        let overdue = longest_away.filter(|(last, _)| now.since(*last) > round);
        self.active_writers.absence = overdue.map(|(last, manager)| {
            let known = self.active_writers.absence.take().filter(|absence| absence.0 == manager);
            known.unwrap_or_else(|| Box::new((manager, self.as_it_stood_at(last))))
        });
        has_left
    }

    fn as_it_stood_at(&self, end: Time) -> Finding {
        let mut finding = self.finding.clone();
        let (earlier, later) =
            self.beat.times().split_at(self.beat.times().partition_point(|at| *at <= end));
        finding.repeats = finding.repeats.saturating_sub(later.len());
        finding.last_repeat_at = earlier.last().copied().unwrap_or(end);
        finding.marks = finding.marks.iter().filter(|mark| mark.at <= end).cloned().collect();
        Arc::make_mut(&mut finding.history).writes.retain(|written| written.at <= end);
        finding.load.span = finding.load.span.map(|(first, last)| (first.min(end), last.min(end)));
        finding
    }

    /// Parts the loop at the last write of the manager that has left. The finding keeps what came
    /// before, and the trace, from which the next one opens, what came after.
    pub(super) fn hand_over(&mut self, trace: &mut Trace) {
        let Some((_, past)) = self.active_writers.absence.take().map(|absence| *absence) else {
            return;
        };
        if let Some((_, end)) = past.load.span {
            trace.begin_after(end, self.finding.repeats.saturating_sub(past.repeats));
        }
        let Finding { incident, identities, restarts, .. } = self.finding.clone();
        self.finding = Finding { incident, identities, restarts, ..past };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::{
        report_on,
        scene::{Object, beats, recording},
    };

    /// Forty rounds among `before`, then sixty among `after`. Returns the closed finding and the open one.
    fn handed_over(period: f64, before: &[&str], after: &[&str]) -> [Value; 2] {
        let mut map = Object::named("v1", "ConfigMap", "shared");
        for (round, at) in beats(100, period) {
            for (writer, turn) in (if round < 40 { before } else { after }).iter().zip(0..) {
                let at = at + period * f64::from(turn) / 4.0;
                map.update(at, writer, json!({"data": {"owner": writer}}));
            }
        }
        let findings = report_on(&recording(&[&map]), None)["findings"].take();
        let [open, closed] = serde_json::from_value(findings).unwrap();
        [closed, open]
    }

    #[test]
    fn each_finding_has_only_the_writes_and_repeats_of_its_own_writers_at_any_pace() {
        let casts = [(&["a", "b"][..], &["a", "c"][..]), (&["a", "b", "c"], &["a", "c"])];
        for (period, (before, after)) in
            [4.0, 20.0, 600.0].into_iter().flat_map(|period| casts.map(|cast| (period, cast)))
        {
            let [closed, open] = handed_over(period, before, after);
            assert_eq!([&closed["managers"], &open["managers"]], [&json!(before), &json!(after)]);
            let writers = closed["last_writes"].as_array().unwrap().iter().map(|it| &it["manager"]);
            let expected = before.iter().cycle().skip(2).take(6);
            assert_eq!(json!(Vec::from_iter(writers)), json!(Vec::from_iter(expected)), "{period}");
            assert!(
                closed["last_write_at"].as_str().unwrap()
                    <= open["first_write_at"].as_str().unwrap()
            );
            // The round that is cut in two counts for neither.
            let repeats = [&closed, &open].map(|finding| finding["repeats"].as_u64().unwrap());
            assert!(matches!(repeats, [39 | 40, 59 | 60]), "{repeats:?} at {period}, {before:?}");
        }
    }
}
