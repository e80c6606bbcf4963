//! Tests that a secret in a looping field, at any path of any kind, reaches no output.

use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use super::watchdog::tests::Harness;
use crate::{
    model::harm::Severity,
    output::{format::Format, json, junit, page, redact::Redactor, terminal},
    testing::{
        fault_injection::time_of,
        replayed,
        scene::{Object, beats, recording},
        seeded,
    },
};

const KNOWN_KINDS: &[&str] = &[
    "apps/v1 Deployment",
    "autoscaling/v2 HorizontalPodAutoscaler",
    "keda.sh/v1alpha1 ScaledObject",
    "v1 Node",
    "v1 Pod",
    "v1 Service",
];
/// No field of these below the metadata is known, but for `spec.replicas` and a status's counts.
const OTHER_KINDS: &[&str] = &[
    "argoproj.io/v1alpha1 AnalysisTemplate",
    "example.com/v1 Deployment",
    "example.com/v1 HorizontalPodAutoscaler",
    "v1 ConfigMap",
    "v1 Secret",
];
/// Places and keys that look harmless. `[]` is a list.
const PLACES: &[&str] = &[
    "aggregationRule",
    "data",
    "involvedObject",
    "metadata.annotations",
    "spec.behavior",
    "spec.containers.[]",
    "spec.metrics.[]",
    "spec.metrics.[].external.metric",
    "spec.scaleTargetRef",
    "spec.selector",
    "spec.selector.matchLabels",
    "spec.template.metadata.labels",
    "spec.template.spec.containers.[]",
    "spec.template.spec.containers.[].env.[]",
    "spec.triggers.[]",
    "spec.values",
    "spec",
    "status.conditions.[]",
    "status.currentMetrics.[]",
    "status.loadBalancer.ingress.[]",
    "status",
];
const KEYS: &[&str] = &[
    "cpu",
    "hostname",
    "image",
    "ip",
    "message",
    "name",
    "password",
    "phase",
    "port",
    "reason",
    "state",
    "status",
    "storageClassName",
    "type",
    "value",
    "weight",
];

/// The shapes of a secret. Each has a constant substring that the tests search for.
#[derive(Clone, Copy, Debug)]
enum Secret {
    Url,
    Login,
    Setting,
    Word,
    Phrase,
    Number,
}

impl Secret {
    const ALL: &[Self] =
        &[Self::Url, Self::Login, Self::Setting, Self::Word, Self::Phrase, Self::Number];

    fn mark(self) -> &'static str {
        if let Self::Number = self { "731904" } else { "Otter" }
    }

    fn value(self, turn: usize) -> Value {
        let word = ["Purple", "Silver"][turn % 2];
        match self {
            Self::Url => format!("https://me:{word}Otter@db.test/app:1").into(),
            Self::Login => format!("me:{word}Otter@db.test:5432/app").into(),
            Self::Setting => format!("failed: password={word}Otter").into(),
            Self::Word => format!("{word}Otter2").into(),
            Self::Phrase => format!("{word}RunningOtter").into(),
            Self::Number => (7_319_040 + turn % 2).into(),
        }
    }

    /// Whether the secret looks like a name or an amount, so that only its field gives it away.
    fn is_bare(self) -> bool {
        matches!(self, Self::Word | Self::Phrase | Self::Number)
    }
}

fn planted(path: &[&str], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, key| match *key {
        "[]" => json!([inner]),
        key => json!({key: inner}),
    })
}

fn outputs(kind: &str, path: &[&str], secret: Secret) -> Vec<(&'static str, String)> {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let mut object = Object::new(api_version, kind, "vault", "helm", json!({}));
    for (turn, at) in beats(16, 20.0) {
        object.update(at, ["left", "right"][turn % 2], planted(path, secret.value(turn)));
    }
    let recording = recording(&[&object]);
    let events = Vec::from_iter(recording.lines().map(|it| serde_json::from_str(it).unwrap()));
    let mut harness = Harness::start(&events);
    harness.list(&events[..1]);
    harness.play(&events[1..]);

    let (report, mut text) = (replayed(&recording, Some(&format!("{kind}/vault"))), Vec::new());
    terminal::write(&mut text, &report).unwrap();
    let mut ticket = Vec::new();
    Format::Markdown.write(&mut ticket, &report, Severity::Info).unwrap();
    let mut redactor = Redactor::default();
    let recorded = events.iter().map(|event: &Value| {
        let mut object = event["object"].clone();
        redactor.redact(&mut object, time_of(event));
        object.to_string()
    });
    let mut outputs = harness.outputs();
    outputs.extend([
        ("text", String::from_utf8(text).unwrap()),
        ("JSON", json::report(&report).to_string()),
        ("page", page::file(&report)),
        ("ticket", String::from_utf8(ticket).unwrap()),
        ("JUnit", junit::render(&report, Severity::Info)),
        ("recording", recorded.collect()),
    ]);
    outputs
}

#[test]
fn a_value_that_may_be_shown_is_found_in_each_output_that_has_values() {
    let outputs = outputs("v1 ConfigMap", &["metadata", "labels", "team"], Secret::Word);
    let lacking = outputs.iter().filter(|(_, text)| !text.contains(Secret::Word.mark()));
    assert_eq!(Vec::from_iter(lacking.map(|(name, _)| *name)), ["metrics"]);
}

#[test]
fn no_field_in_which_a_known_kind_takes_secrets_is_known() {
    let of_pod = [
        "containers.[].env.[].value",
        "containers.[].args.[]",
        "containers.[].command.[]",
        "containers.[].livenessProbe.exec.command.[]",
        "containers.[].livenessProbe.httpGet.httpHeaders.[].value",
        "containers.[].livenessProbe.httpGet.path",
        "volumes.[].csi.volumeAttributes.name",
        "volumes.[].flexVolume.options.name",
    ];
    let in_pods = of_pod.into_iter().flat_map(|path| {
        [
            ("v1 Pod", format!("spec.{path}")),
            ("apps/v1 Deployment", format!("spec.template.spec.{path}")),
        ]
    });
    let elsewhere = [
        ("apps/v1 Deployment", "spec.template.metadata.annotations.name"),
        ("autoscaling/v2 HorizontalPodAutoscaler", "status.conditions.[].message"),
        ("keda.sh/v1alpha1 ScaledObject", "spec.triggers.[].metadata.password"),
        ("keda.sh/v1alpha1 ScaledObject", "status.conditions.[].reason"),
        ("v1 Pod", "status.containerStatuses.[].state.terminated.message"),
    ];
    for (kind, path) in in_pods.chain(elsewhere.map(|(kind, path)| (kind, path.into()))) {
        for secret in [Secret::Word, Secret::Number] {
            for (name, text) in outputs(kind, &Vec::from_iter(path.split('.')), secret) {
                assert!(!text.contains(secret.mark()), "{path} is in the {name}");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, ..seeded() })]

    #[test]
    fn a_planted_secret_reaches_no_output(
        kind in select([KNOWN_KINDS, OTHER_KINDS].concat()),
        place in select(PLACES),
        keys in prop::collection::vec(prop_oneof![3 => select(KEYS).prop_map(String::from), 1 => "x[a-zA-Z]{1,8}"], 1..4),
        secret in select(Secret::ALL),
    ) {
        let mut path = Vec::from_iter(place.split('.').chain(keys.iter().map(String::as_str)));
        if secret.is_bare() && KNOWN_KINDS.contains(&kind) {
            path.extend(["login", "password"]);
        }
        let mut outputs = outputs(kind, &path, secret);
        // Like the key of a map, the name of a list's item is a part of the path to what loops.
        if secret.is_bare() && matches!(path[..], [.., "[]", "name" | "type"]) {
            outputs.retain(|(name, _)| *name == "recording");
        }
        for (name, text) in &outputs {
            prop_assert!(!text.contains(secret.mark()), "{path:?} is in the {name}");
        }
    }
}
