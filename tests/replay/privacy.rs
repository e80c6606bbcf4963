//! Values that may be secret, and names that may be hostile, in the reports.

use serde_json::{Value, json};

use crate::{loopwatch, scene::*};

const PLANTED: &str = "7357";

/// The places where secrets hide, each as a kind and a patch that puts a value there.
fn hiding_places(value: &Value) -> [(&'static str, Value); 11] {
    let container =
        |fields: Value| json!({"spec": {"template": {"spec": {"containers": [fields]}}}});
    [
        ("Secret", json!({"data": {"image": value}})),
        ("ConfigMap", json!({"data": {"replicas": value}})),
        (
            "Deployment",
            container(json!({"name": "app", "env": [{"name": "TOKEN", "value": value}]})),
        ),
        ("Deployment", container(json!({"name": "app", "args": ["--token", value]}))),
        ("HelmRelease", json!({"spec": {"values": {"image": value, "users": [{"name": value}]}}})),
        (
            "Application",
            json!({"spec": {"source": {"helm": {"parameters": [{"name": "pin", "value": value}]}}}}),
        ),
        ("HelmChart", json!({"spec": {"set": {"image": value}}})),
        ("Widget", json!({"spec": {"extraEnv": {"image": value}}})),
        ("Widget", json!({"spec": {"password": value}})),
        ("Widget", annotation("example.com/image", value.clone())),
        (
            "Widget",
            annotation(
                "kubectl.kubernetes.io/last-applied-configuration",
                json!({"data": value}).to_string(),
            ),
        ),
    ]
}

#[test]
fn planted_values_reach_no_report() {
    let loops: [fn(usize) -> Value; 5] = [
        |n| format!("{PLANTED}-{}", ["a", "b"][n % 2]).into(),
        |n| format!("{PLANTED}{}", n % 2).parse::<u32>().unwrap().into(),
        |n| format!("{PLANTED}-{}", random_text(n)).into(),
        |n| PLANTED.repeat(n).into(),
        |n| [format!("{PLANTED}\nb"), format!("b\n{PLANTED}")][n % 2].clone().into(),
    ];
    for value in loops {
        for place in 0..hiding_places(&Value::Null).len() {
            let (kind, content) = hiding_places(&value(0))[place].clone();
            let mut object = Object::new("v1", kind, "vault", "helm", content);
            beats(30, 1.0).for_each(|(n, at)| {
                object.update(at, "operator", hiding_places(&value(n))[place].1.clone())
            });
            let recording = recording(&[&object]) + &format!("{{\"type\": {PLANTED}}}\n");
            for format in ["text", "json", "html", "junit"] {
                let args = ["replay", "-o", format, "--why", &format!("{kind}/vault"), "-"];
                let run = loopwatch(&args, recording.as_bytes());
                assert_eq!(run.code, 1, "no loop in place {place} with {}", value(1));
                assert!(!(run.stdout.clone() + &run.stderr).contains(PLANTED), "{}", run.stdout);
            }
        }
    }
}

#[test]
fn hostile_names_stay_text() {
    let name = "x'; rm -rf ~ #\n\u{1b}[2J";
    let mut role = Object::new("rbac.authorization.k8s.io/v1", "Role", name, "helm", json!({}));
    beats(6, 60.0).for_each(|(_, at)| role.apply(at, "a\"b\\c}\u{202e}", json!({})));
    let report = loopwatch(&["replay", "-"], recording(&[&role]).as_bytes()).stdout;
    assert!(report.contains(r"noop on Role shop/x'; rm -rf ~ #\n\u{1b}[2J"), "{report}");
    assert!(!report.contains(['\u{1b}', '\u{202e}']));

    let mut role = Object::new("v1", "Role", name, "helm", json!({}));
    beats(6, 60.0).for_each(|(_, at)| role.update(at, "syncer", json!({})));
    let finding = expect(&[&role], "noop", &["syncer"]);
    let command = finding["causes"][0]["fix"].as_str().unwrap().split('`').nth(1).unwrap();
    assert_eq!(shlex::split(command).unwrap().last().unwrap(), r"role/x'; rm -rf ~ #\n\u{1b}[2J");
}

#[test]
fn an_error_message_in_place_of_a_reason_is_not_shown() {
    let mut widget = Object::widget(json!({}));
    for (n, at) in beats(14, 30.0) {
        let side = ["left", "right"][n % 2];
        widget.update(
            at,
            side,
            json!({"status": {"reason": format!("postgres://{side}:{PLANTED}@db")}}),
        );
    }
    assert!(!expect(&[&widget], "fight", &["left", "right"]).to_string().contains(PLANTED));
}
