//! Tests the watchdog through outages, pauses and restarts, with a clock that the test moves.

use std::{collections::BTreeMap, fs, io::Read, time::Duration};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::*;
use crate::{
    app::live::{self, Channels},
    core::coverage::Fed,
    model::{
        config::Config,
        feed::{Feed, Loss},
        hpa::Hpa,
        object::Kind,
        query::Wishes,
        time::Time,
    },
    output::{events, json},
    testing::{
        fault_injection::time_of,
        scene::{Object, beats, failing, lifetime, recording},
        seconds,
    },
};

/// A tick is shorter than what counts as a pause.
const TICK: Duration = Duration::from_secs(2);

pub(in crate::app) struct Harness {
    watchdog: Watchdog,
    look_ups: mpsc::UnboundedReceiver<Box<Hpa>>,
    resources: BTreeMap<Arc<Kind>, Arc<Resource>>,
    folder: TempDir,
    /// The true time, and by how many milliseconds the system's clock and the process's are ahead of it.
    now: Time,
    wall_offset: i64,
    own_offset: i64,
}

fn process() -> (Watchdog, mpsc::UnboundedReceiver<Box<Hpa>>) {
    let (Channels { hpas, .. }, _, look_ups) = live::channels();
    let driver = Driver::live(Config::default(), Wishes::default(), MAX_CLOSED);
    let outputs = Outputs::default();
    (Watchdog::new(driver, Namespaces::default(), outputs, look_ups), hpas)
}

impl Harness {
    /// Starts at the time of the first event, with a watch for each of the events' kinds.
    pub(in crate::app) fn start(events: &[Value]) -> Self {
        let resource = |event: &Value| {
            let text = |key: &str| event["object"][key].as_str().unwrap();
            let kind = Kind::from_api_version(text("apiVersion"), text("kind"));
            let resource = Resource {
                kind: kind.clone(),
                plural: text("kind").to_lowercase() + "s",
                api_version: text("apiVersion").into(),
                namespaced: true,
                aliases: Vec::new(),
                storage_hash: None,
            };
            (kind, Arc::new(resource))
        };
        let ((watchdog, look_ups), folder) = (process(), tempfile::tempdir().unwrap());
        let (resources, now) = (events.iter().map(resource).collect(), time_of(&events[0]));
        let mut harness =
            Self { watchdog, look_ups, resources, folder, now, wall_offset: 0, own_offset: 0 };
        harness.boot();
        harness
    }

    fn boot(&mut self) {
        self.own_offset = self.wall_offset;
        self.skip_to(self.now);
        self.watchdog.keep_state_in(self.folder.path().join("state")).unwrap();
        self.tell(|| Event::Announced { named: true, was_watched_in: Vec::new() });
        self.watchdog.hear(News::Discovered);
    }

    fn tell(&mut self, event: impl Fn() -> Event) {
        for resource in self.resources.values() {
            self.watchdog.hear(News::Of(resource.clone(), event()));
        }
    }

    /// Moves the clock without a tick.
    pub(in crate::app) fn skip_to(&mut self, at: Time) {
        self.now = at.max(self.now);
        let [own, wall] =
            [self.own_offset, self.wall_offset].map(|by| Time::from_millis(self.now.millis() + by));
        self.watchdog.clock = Clock::Stopped { own, wall };
    }

    pub(in crate::app) fn run_until(&mut self, at: Time) {
        loop {
            self.watchdog.tick().unwrap();
            while let Ok(hpa) = self.look_ups.try_recv() {
                self.watchdog.hear(News::LookedUp(hpa.id, Box::default()));
            }
            if self.now >= at {
                return;
            }
            self.skip_to(self.now.plus(TICK).min(at));
        }
    }

    /// The system's clock at the last start, plus the time since.
    pub(in crate::app) fn own_time(&self) -> Time {
        Time::from_millis(self.now.millis() + self.own_offset)
    }

    pub(in crate::app) fn set_clock(&mut self, by_millis: i64) {
        self.wall_offset += by_millis;
        self.skip_to(self.now);
    }

    /// Saves the state, and starts a new process at `at`.
    pub(in crate::app) fn restart(&mut self, at: Time) {
        self.watchdog.save_state();
        (self.watchdog, self.look_ups) = process();
        self.now = at.max(self.now);
        self.boot();
    }

    pub(in crate::app) fn lose_watches(&mut self) {
        self.tell(|| Event::Failed(Failure::Expired));
    }

    /// Lists the objects of these events.
    pub(in crate::app) fn list(&mut self, events: &[Value]) {
        self.tell(|| Event::Listing);
        for text in events.iter().map(|event| event["object"].to_string()) {
            self.watchdog.observe(Observation::Listed(&Document::parse(&text, None).unwrap()));
        }
        self.tell(|| Event::Synced { forbidden_in: Vec::new() });
    }

    pub(in crate::app) fn deliver(&mut self, event: &Value) {
        let text = event["object"].to_string();
        let object = Document::parse(&text, None).unwrap();
        self.watchdog.observe(match event["type"] == "DELETED" {
            true => Observation::Deleted(&object),
            false => Observation::Written(&object),
        });
    }

    pub(in crate::app) fn play(&mut self, events: &[Value]) {
        for event in events {
            self.run_until(time_of(event));
            self.deliver(event);
        }
    }

    pub(in crate::app) fn report(&mut self) -> Value {
        self.run_until(self.now);
        json::report(&self.watchdog.live_report().ranked())
    }

    pub(in crate::app) fn view(&self) -> View<'_> {
        self.watchdog.view()
    }

    /// Returns the state file and all that `run` logs, sends and serves, each with its name.
    pub(in crate::app) fn outputs(&mut self) -> Vec<(&'static str, String)> {
        self.watchdog.save_state();
        let file = fs::read(self.folder.path().join("state")).unwrap();
        let mut state = Vec::new();
        GzDecoder::new(file.splitn(2, |byte| *byte == b'\n').nth(1).unwrap())
            .read_to_end(&mut state)
            .unwrap();
        let view = self.watchdog.view();
        let events = view.findings().map(|finding| json!(events::event_for(finding)).to_string());
        let log = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().json().with_writer(log.reopen().unwrap());
        tracing::subscriber::with_default(subscriber.finish(), || {
            view.findings().for_each(|it| {
                Line::Opened(it.clone()).log(view.severities(), &Default::default())
            });
        });
        vec![
            ("state file", String::from_utf8_lossy(&state).into()),
            ("Events", events.collect()),
            ("log", fs::read_to_string(log.path()).unwrap()),
            ("metrics", self.watchdog.metrics().encode().unwrap()),
            ("live report", self.report().to_string()),
        ]
    }

    /// Returns the notes after the first, which only counts the findings.
    fn notes(&mut self) -> Vec<String> {
        let notes: Vec<String> = serde_json::from_value(self.report()["notes"].take()).unwrap();
        notes[1..].into()
    }

    #[track_caller]
    fn assert_notes(&mut self, starts: &[&str]) {
        let notes = self.notes();
        let fits = notes.iter().zip(starts).all(|(note, start)| note.starts_with(start));
        assert!(fits && notes.len() == starts.len(), "{notes:#?}");
    }

    fn metric(&self, name: &str) -> String {
        let metrics = self.watchdog.metrics().encode().unwrap();
        let line = metrics.lines().find(|line| line.starts_with(name)).unwrap();
        line.rsplit(' ').next().unwrap().into()
    }
}

fn events_of(object: &Object) -> Vec<Value> {
    recording(&[object]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Returns a harness that has seen `seen` events of a `noop` with a write a minute, and all events.
fn noop_after(seen: usize) -> (Harness, Vec<Value>) {
    let mut widget = Object::widget(json!({}));
    beats(12, 60.0).for_each(|(_, at)| widget.update(at, "syncer", json!({})));
    let events = events_of(&widget);
    let mut harness = Harness::start(&events);
    harness.list(&events[..1]);
    harness.play(&events[1..seen]);
    (harness, events)
}

#[test]
fn a_state_that_was_saved_while_the_clock_was_ahead_dates_nothing_in_the_future() {
    for seen in [4, 8] {
        let (mut harness, events) = noop_after(1);
        harness.set_clock(86_400_000);
        harness.restart(harness.now);
        harness.list(&events[..1]);
        harness.play(&events[1..seen]);
        harness.set_clock(-86_400_000);
        harness.restart(harness.now);
        harness.list(&events[seen - 1..seen]);
        harness.play(&events[seen..]);
        let findings = harness.report()["findings"].take();
        let undisturbed = noop_after(events.len()).0.report()["findings"].take();
        for key in ["first_write_at", "last_write_at", "last_writes", "repeats", "closed_at"] {
            assert_eq!(findings[0][key], undisturbed[0][key], "{key}");
        }
        assert_eq!(findings[0]["opened_at"], "2026-12-01T09:05:00Z");
        assert!(harness.notes()[0].contains("from a state dated 24h ahead of the clock"));
    }
}

#[test]
fn a_wall_clock_that_has_moved_is_noted_for_as_long_as_it_has() {
    let (mut harness, _) = noop_after(2);
    harness.set_clock(59_000);
    harness.assert_notes(&[]);
    harness.set_clock(3_541_000);
    harness.assert_notes(&["The system clock is 60m ahead of loopwatch's own"]);
    harness.set_clock(-4_200_000);
    harness.assert_notes(&["The system clock is 10m behind loopwatch's own"]);
    harness.set_clock(600_000);
    harness.assert_notes(&[]);
}

#[test]
fn a_pause_is_counted_and_ages_from_a_gap_into_a_note() {
    let (mut harness, _) = noop_after(2);
    harness.skip_to(harness.now.plus(seconds(4)));
    harness.assert_notes(&[]);
    harness.skip_to(harness.now.plus(seconds(600)));
    harness.assert_notes(&["loopwatch was paused for 10m in all"]);
    assert_eq!(harness.metric("loopwatch_paused_seconds_total"), "600");
    assert_eq!(harness.watchdog.live_report().rest.gaps.len(), 1);

    harness.run_until(harness.now.plus(Duration::from_mins(76)));
    assert!(harness.notes()[0].ends_with("That happened at 2026-12-01T09:11:04Z."));
    assert_eq!(harness.watchdog.live_report().rest.gaps, []);
}

#[test]
fn an_outage_keeps_its_resources_in_the_footnote_and_its_missed_writes_after_recovery() {
    let (mut harness, events) = noop_after(3);
    harness.lose_watches();
    harness.run_until(time_of(&events[5]));
    let footnote = harness.report()["notes"][0].to_string();
    assert!(footnote.contains("in 2 writes to 1 resource in all namespaces"), "{footnote}");
    harness.list(&events[2..3]);
    harness.assert_notes(&["A watch had to list again. It found no change"]);

    harness.lose_watches();
    harness.list(&events[5..6]);
    harness
        .assert_notes(&["Writes were missed while a watch was interrupted: lists found 1 object"]);
    assert_eq!(harness.metric("loopwatch_missed_changes_total"), "1");
}

#[test]
fn unreadable_objects_and_dropped_messages_are_in_the_report() {
    let (mut harness, _) = noop_after(2);
    let (now, coverage) = (harness.now, &mut harness.watchdog.coverage);
    coverage.unreadable(&Kind::new("", "Unwatched"));
    coverage.feeds.push(Fed::new(Feed::Audit, now));
    harness.watchdog.feeds.loss_counters.count(Feed::Audit, Loss::Overload);
    harness.watchdog.observe(Observation::Heard(Feed::Audit));
    harness.assert_notes(&[
        "It dropped 1 message from the audit log: they came faster",
        "1 object version could not be read",
    ]);
}

#[test]
fn time_in_which_an_hpa_was_not_seen_does_not_prove_it_blind() {
    let events = events_of(&lifetime([failing()]));
    let interruptions: [fn(&mut Harness, Time); 3] =
        [Harness::restart, Harness::skip_to, |harness, until| {
            harness.lose_watches();
            harness.run_until(until);
        }];
    for interrupt in interruptions {
        let mut harness = Harness::start(&events);
        harness.list(&events[..1]);
        harness.play(&events[1..3]);
        interrupt(&mut harness, time_of(&events[12]));
        harness.list(&events[12..13]);
        let found = [13, 15].map(|event| {
            harness.run_until(time_of(&events[event]).minus(seconds(10)));
            harness.report()["findings"].as_array().unwrap().len()
        });
        assert_eq!(found, [0, 1]);
    }
}
