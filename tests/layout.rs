//! Dependencies point one way, and each rule has a test.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use regex::Regex;
use walkdir::WalkDir;

/// Each module, and those that it may use. A name covers everything inside it.
const MAY_USE: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("source", &["model"]),
    ("core::hpa", &["model"]),
    ("core::fact", &["model"]),
    ("core::store", &["model", "core::fact"]),
    ("core::description", &["model::config::Timing", "model::pattern", "model::writer::Role"]),
    // A rule sees no object, name, path or time.
    (
        "core::rule",
        &["core::description", "model::config::Timing", "model::verdict", "model::writer::Role"],
    ),
    ("core::signal", &["model", "core::fact", "core::hpa", "core::description"]),
    ("core::traffic", &["model", "core::fact"]),
    (
        "core::describe",
        &[
            "model",
            "core::fact",
            "core::traffic",
            "core::signal",
            "core::description",
            "core::rule",
        ],
    ),
    (
        "core::verdicts",
        &["model", "core::signal", "core::description", "core::rule", "core::describe"],
    ),
    ("core::trail", &["model", "core::fact", "core::signal"]),
    (
        "core::finding",
        &[
            "model",
            "core::store",
            "core::signal",
            "core::description",
            "core::rule",
            "core::describe",
            "core::verdicts",
            "core::trail",
        ],
    ),
    (
        "core::diagnose",
        &[
            "model",
            "core::hpa",
            "core::fact",
            "core::store",
            "core::signal",
            "core::description",
            "core::describe",
        ],
    ),
    ("core::incident", &["model", "core::description"]),
    ("core::coverage", &["model"]),
    ("core::budget", &["model", "core"]),
    ("core::state", &["model", "core"]),
    ("core::view", &["model", "core"]),
    ("core::engine", &["model", "core"]),
    (
        "output",
        &["model", "core::hpa", "core::fact", "core::incident", "core::coverage", "core::view"],
    ),
    ("app", &["model", "source", "core", "output"]),
    ("cli", &["model", "source", "output", "app"]),
];

/// What does I/O or reads a clock.
const NOT_IN_THE_CORE: &str = r"\b(tokio|tracing|axum|fs|io|thread|env|process)::|\b(Instant|SystemTime)\b|Timestamp::now|\bClient(::|[,;>)}])";

struct File {
    module: Vec<String>,
    /// Without comments and tests.
    code: String,
}

impl File {
    fn new(path: &str, text: &str) -> Self {
        let module = path.trim_end_matches(".rs").split('/').filter(|step| *step != "mod");
        let (code, _) = text.split_once("#[cfg(test)]\nmod tests {").unwrap_or((text, ""));
        let code = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        Self { module: module.map(Into::into).collect(), code: Vec::from_iter(code).join("\n") }
    }

    fn name(&self) -> String {
        self.module.join("::")
    }

    /// The full path of everything that it names through `crate` or `super`.
    fn uses(&self) -> Vec<String> {
        let paths = Regex::new(r"\b(?:crate|super)::(?:\w+::)*(?:\{[^;]*\}|\w+|\*)").unwrap();
        let resolved = |path: String| {
            let mut full = self.module.clone();
            for step in path.split("::") {
                match step {
                    "crate" => full.clear(),
                    "super" => drop(full.pop()),
                    "self" => {}
                    name => full.push(name.into()),
                }
            }
            full.join("::")
        };
        paths
            .find_iter(&self.code)
            .flat_map(|found| spelled_out(found.as_str()))
            .map(resolved)
            .collect()
    }
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn spelled_out(tree: &str) -> Vec<String> {
    let (mut prefixes, mut paths) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).trim();
        if piece.ends_with('{') {
            prefixes.push(name);
        } else if !name.is_empty() {
            paths.push(prefixes.concat() + name);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn sources() -> Vec<File> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let paths =
        WalkDir::new(root).into_iter().map(|entry| entry.unwrap().path().display().to_string());
    let paths = paths.filter(|path| {
        path.ends_with(".rs") && !path.ends_with("tests.rs") && !path.contains("/rule/tests/")
    });
    let files =
        paths.map(|path| File::new(&path[root.len()..], &fs::read_to_string(&path).unwrap()));
    files
        .filter(|file| {
            !["lib", "main", "testing"].contains(&&*file.module[0]) && file.name() != "core"
        })
        .collect()
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

fn forbidden_uses(files: &[File]) -> Vec<String> {
    let mut forbidden = Vec::new();
    for file in files {
        let name = file.name();
        let (own, others) = MAY_USE
            .iter()
            .find(|(module, _)| is_within(&name, module))
            .unwrap_or_else(|| panic!("add {name} to MAY_USE"));
        let is_allowed =
            |path: &String| others.iter().chain([own]).any(|module| is_within(path, module));
        forbidden.extend(
            file.uses()
                .iter()
                .filter(|path| !is_allowed(path))
                .map(|path| format!("{name} uses {path}")),
        );
    }
    forbidden
}

/// The modules one level below the top that are part of a cycle, or lead into one.
fn cycles(files: &[File]) -> Vec<String> {
    let unit = |path: &str| Vec::from_iter(path.split("::").take(2)).join("::");
    let mut edges: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in files {
        let own = unit(&file.name());
        let used = file
            .uses()
            .iter()
            .map(|path| unit(path))
            .filter(|other| *other != own)
            .collect::<Vec<_>>();
        edges.entry(own).or_default().extend(used);
    }
    while let Some(leaf) =
        edges.iter().find(|(_, used)| used.iter().all(|other| !edges.contains_key(other)))
    {
        edges.remove(&leaf.0.clone());
    }
    edges.into_keys().collect()
}

#[test]
fn dependencies_point_one_way() {
    assert_eq!(forbidden_uses(&sources()), [""; 0]);
    assert_eq!(cycles(&sources()), [""; 0]);
}

#[test]
fn a_back_edge_is_noticed_however_it_is_written() {
    for code in [
        "use crate::core::rule::Repeat;",
        "use crate::{\n    core::{fact::Change, rule::{Repeat}},\n    model::time::Time,\n};",
        "fn f(_: super::super::rule::Repeat) {}",
    ] {
        let files = [File::new("core/signal/beat.rs", code)];
        assert_eq!(forbidden_uses(&files), ["core::signal::beat uses core::rule::Repeat"]);
    }
    let files = [
        File::new("model/tool/mod.rs", "use super::writer::Role;"),
        File::new("model/writer.rs", "use crate::model::tool;"),
    ];
    assert_eq!(cycles(&files), ["model::tool", "model::writer"]);
}

#[test]
fn the_core_does_no_io_and_reads_no_clock() {
    let impure = Regex::new(NOT_IN_THE_CORE).unwrap();
    let is_impure = |file: &&File| impure.is_match(&file.code);
    let layers =
        BTreeSet::from_iter(sources().iter().filter(is_impure).map(|file| file.module[0].clone()));
    assert_eq!(Vec::from_iter(layers), ["app", "cli", "output", "source"]);
}

#[test]
fn each_rule_has_a_scene_that_it_clears() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/core/rule/tests");
    let files = fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path()));
    let tests = String::from_iter(files.map(Result::unwrap));
    let rows = Regex::new(r"(?m)^\| `([a-z-]+)` \|").unwrap();
    let (_, table) = include_str!("../docs/reference.md").split_once("## Rules").unwrap();
    let rules = Vec::from_iter(rows.captures_iter(table).map(|row| row[1].to_owned()));
    let is_untested = |rule: &&String| !tests.contains(&format!("\"{rule}\""));
    assert_eq!(Vec::from_iter(rules.iter().filter(is_untested)), ["one-off"]);
}

/// kube-runtime's watcher is what the project is built on. No speed is worth a loop of our own.
#[test]
fn kube_runtimes_watcher_streams_the_objects() {
    let files_with = |pattern: &str| {
        let pattern = Regex::new(pattern).unwrap();
        Vec::from_iter(sources().iter().filter(|it| pattern.is_match(&it.code)).map(File::name))
    };
    let calls_it = r"(?s)use kube::\{[^;]*\bruntime::watcher\b.*[^.\w]watcher\(self\.api";
    assert_eq!(files_with(calls_it), ["source::cluster::collection"]);
    // No other file can open a watch, and this one reads none but the watcher's.
    assert_eq!(files_with(r"\bWatchParams\b|watch=true"), ["source::cluster::collection"]);
    assert_eq!(files_with(r"\bWatchEvent::|\brequest_events\b"), [""; 0]);
}
