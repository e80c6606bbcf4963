//! What the page offers to copy is a YAML file or one command, in which cluster text stays text.

use std::process::Command;

use regex::Regex;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::{loopwatch, recordings::unzipped, scene::*};

/// The causes in a report, as the page's script gets them.
fn causes_on_page(log: &str) -> Vec<Value> {
    let html = loopwatch(&["replay", "-o", "html", "-"], log.as_bytes()).stdout;
    let data = Regex::new(r#"<script[^>]*application/json[^>]*>([^<]*)"#).unwrap();
    let data: Value = serde_json::from_str(&data.captures(&html).unwrap()[1]).unwrap();
    let details = data["details"].as_object().unwrap().values();
    details.flat_map(|finding| finding["causes"].as_array().unwrap().clone()).collect()
}

fn file_of(cause: &Value) -> Option<Value> {
    let lines = cause["setting"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
    (!text.is_empty()).then(|| serde_saphyr::from_str(&text).expect(&text))
}

/// The arguments that a shell gives to the command. It can find no program, and must run nothing else.
fn arguments_of(cause: &Value) -> Option<Vec<String>> {
    let command = cause["command"].as_str()?;
    let stand_ins = r#"PATH=/nonexistent; kubectl() { printf '%s\0' "$@"; }; loopwatch() { kubectl "$@"; }; helm() { kubectl "$@"; }"#;
    let output =
        Command::new("sh").args(["-c", &format!("{stand_ins}; {command}")]).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    let stdout = String::from_utf8(output.stdout).unwrap();
    let arguments = Vec::from_iter(stdout.split_terminator('\0').map(str::to_owned));
    assert_eq!(arguments, shlex::split(command).unwrap()[1..], "{command}");
    assert!(cause["instruction"].as_str().unwrap().contains(&format!("`{command}`")), "{cause:#}");
    Some(arguments)
}

#[test]
fn each_samples_fix_is_a_file_or_one_command() {
    let folder = |name| WalkDir::new(format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR")));
    let files = ["recordings", "field", "audit"].into_iter().flat_map(folder);
    let paths = files.map(|file| file.unwrap().path().display().to_string());
    let samples = paths.filter(|path| path.ends_with(".gz") && !path.contains("/quiet-"));
    let causes = Vec::from_iter(samples.flat_map(|path| causes_on_page(&unzipped(&path))));
    let files = Vec::from_iter(causes.iter().filter_map(file_of));
    assert!(files.len() > 10 && files.iter().all(Value::is_object), "{files:#?}");
    let commands = Vec::from_iter(causes.iter().filter_map(arguments_of));
    assert!(commands.len() > 4 && commands.iter().any(|it| it[0] == "delete"), "{commands:#?}");
}

const NAMES: [&str; 4] = [
    "x'; echo $HOME `echo a` #",
    "-o=a: [b, \"c\"] !d",
    "a\necho b\n",
    "\"a\": \u{202e}\u{2028}\u{85}b",
];

#[test]
fn a_name_stays_one_argument_and_a_manager_cannot_add_a_command() {
    for name in NAMES {
        let widget = Object::named("example.com/v1", "Widget", name);
        let level = |n: usize, _| json!({"spec": {"level": 3 * n}});
        let causes = causes_on_page(&steadily(widget, "`kubectl delete pods --all`", 2.0, level));
        let arguments = arguments_of(&causes[0]).unwrap();
        assert_eq!(arguments[..7], ["get", "-n", "shop", "--watch", "-o", "yaml", "--"]);
        assert_eq!(arguments.len(), 8);
        let is_printable = name.chars().all(|c| c.is_ascii() && !c.is_control());
        assert!(!is_printable || arguments[7] == format!("widget.v1.example.com/{name}"));
    }
}

#[test]
fn a_name_stays_one_value_in_a_file() {
    for name in NAMES {
        let marks = json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "shop"}}});
        let mut widget = Object::new("example.com/v1", "Widget", name, "argocd-controller", marks);
        for (n, at) in beats(14, 30.0) {
            widget.update(
                at,
                ["argocd-controller", "sizer"][n % 2],
                json!({"spec": {"size": n % 2}}),
            );
        }
        let file = file_of(&causes_on_page(&recording(&[&widget]))[0]).unwrap();
        assert_eq!(file["spec"]["ignoreDifferences"][0]["name"], name);
    }
}
