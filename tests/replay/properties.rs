//! Verdicts depend on what the writes do, not on names, exact times or what else goes on.

use std::collections::BTreeMap;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::{
    findings_in,
    recordings::{self, sorted},
    scene::*,
};

/// Managers whose names mean something to loopwatch. All others are renamed.
pub(crate) const KNOWN: [&str; 11] = [
    "argocd-application-controller",
    "kube-apiserver",
    "kubelet",
    "argocd-controller",
    "clusterrole-aggregation-controller",
    "helm",
    "helm-operator",
    "keda",
    "kube-controller-manager",
    "kubectl-client-side-apply",
    "kustomize-controller",
];

/// Loops that are loops only when hot, or only when promptly undone.
const RATE_BOUND: [&str; 4] =
    ["status-timestamp", "hpa-flapping", "keda-against-hpa", "replicas-gitops"];

#[derive(Debug)]
struct Variation {
    suffix: String,
    stretch: f64,
    /// Each gap between events is changed by up to a fifth.
    jitter: Vec<f64>,
    bystander_every: usize,
}

fn variation() -> impl Strategy<Value = Variation> {
    ("[a-z]{1,8}", 1.0..4.0, prop::collection::vec(0.8..1.2, 17), 1..5_usize).prop_map(
        |(suffix, stretch, jitter, bystander_every)| Variation {
            suffix,
            stretch,
            jitter,
            bystander_every,
        },
    )
}

impl Variation {
    fn manager(&self, name: &str) -> String {
        if KNOWN.contains(&name) {
            name.into()
        } else {
            format!(
                "{}-{}",
                self.suffix,
                random_text(name.len() * 256 + usize::from(name.as_bytes()[0]))
            )
        }
    }

    fn apply(&self, name: &str, is_loop: bool) -> String {
        let events: Vec<Value> = recordings::text(name)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let millis = |event: &Value| {
            event["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
        };
        let longest_gap =
            events.windows(2).map(|pair| millis(&pair[1]) - millis(&pair[0])).max().unwrap();
        // Slowing anything down keeps it within the promised hour.
        let stretch = if is_loop && RATE_BOUND.contains(&name) {
            1.0
        } else {
            self.stretch.min(1.8e6 / longest_gap as f64).max(1.0)
        };
        let (mut last, mut now, mut times) = (millis(&events[0]), 0.0, BTreeMap::new());
        for (n, at) in events.iter().map(millis).enumerate() {
            now += (at - std::mem::replace(&mut last, at)) as f64
                * stretch
                * self.jitter[n % self.jitter.len()];
            times.insert(at, millis(&events[0]) + now as i64);
        }
        let events = retimed(&events, |at| times.get(&at).copied().unwrap_or(at));
        let (mut lines, mut rounds) = (String::new(), BTreeMap::new());
        for (n, mut event) in events.into_iter().enumerate() {
            for entry in event["object"]["metadata"]["managedFields"].as_array_mut().unwrap() {
                entry["manager"] = self.manager(entry["manager"].as_str().unwrap()).into();
            }
            let round = rounds.entry(event["object"]["metadata"]["uid"].to_string()).or_insert(0);
            lines += &format!("{}\n", with_bystander(&event, *round));
            if n % self.bystander_every == 0 && event["type"] != "DELETED" {
                *round += 1;
                event["type"] = "MODIFIED".into();
                event["object"]["metadata"]["resourceVersion"] = format!("bystander-{n}").into();
                lines += &format!("{}\n", with_bystander(&event, *round));
            }
        }
        lines
    }
}

/// Adds a number that a third manager reports in the object's status.
fn with_bystander(event: &Value, round: usize) -> Value {
    let mut event = event.clone();
    if round == 0 {
        return event;
    }
    event["object"]["status"]["sightings"] = round.into();
    let entry = json!({
        "manager": "bystander", "operation": "Update", "time": timestamp(1e6 + round as f64),
        "fieldsV1": {"f:status": {"f:sightings": {}}},
    });
    event["object"]["metadata"]["managedFields"].as_array_mut().unwrap().push(entry);
    event
}

/// Renames an object wherever its name stands whole: in references and tracking ids too.
fn rename(recording: &str, name: &str, new_name: &str) -> String {
    ["\"name\":\"{}\"", "\\\"name\\\":\\\"{}\\\"", "/{}\""]
        .iter()
        .fold(recording.into(), |text, form| {
            text.replace(&form.replace("{}", name), &form.replace("{}", new_name))
        })
}

proptest! {
    #![proptest_config(Config { cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn verdicts_survive_other_names_periods_jitter_and_bystanders(variation in variation()) {
        for (name, case) in recordings::cases() {
            let expected = &case["finding"];
            let recording = variation.apply(&name, !expected.is_null());
            let Some(object) = expected["name"].as_str() else {
                prop_assert_eq!(findings_in(&recording), [] as [Value; 0], "{}", name);
                continue;
            };
            let new_name = format!("{}-0", variation.suffix);
            let found = findings_in(&rename(&recording, object, &new_name));
            prop_assert_eq!(found.len(), 1, "{}: {:#?}", name, found);
            let managers = sorted(&expected["managers"]).iter().map(|name| variation.manager(name)).collect();
            prop_assert!(expected["pattern"].as_array().unwrap().contains(&found[0]["pattern"]), "{}", name);
            prop_assert_eq!(sorted(&found[0]["managers"]), sorted(&managers), "{}", name);
            prop_assert_eq!(&found[0]["object"]["name"], &json!(new_name));
            if let Some(cause) = expected.get("cause") {
                prop_assert_eq!(&found[0]["causes"][0]["code"], cause, "{}", name);
            }
        }
    }
}
