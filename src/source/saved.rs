//! Reads manifests, and objects that were saved with `kubectl get -o yaml` or `-o json`.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::model::text::yaml_slip;

pub(super) const MAX_BYTES: usize = 64 << 20;

/// These errors never quote the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SavedError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{0} is larger than the limit of 64 MiB")]
    TooLarge(PathBuf),
    #[error("{path}:{line}: {problem}")]
    Invalid { path: PathBuf, line: u64, problem: &'static str },
}

/// Returns the path itself or, for a folder, all YAML and JSON files under it that are not hidden.
pub(crate) fn files_under(path: &Path) -> Result<Vec<PathBuf>, SavedError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths: Result<Vec<_>, _> = entries.map(|entry| entry.map(DirEntry::into_path)).collect();
    let mut paths =
        paths.map_err(|error| SavedError::Read { path: path.into(), source: error.into() })?;
    let has_ending = |path: &Path, ending| {
        path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
    };
    paths.retain(|path| {
        path.is_file() && ["yaml", "yml", "json"].iter().any(|ending| has_ending(path, *ending))
    });
    Ok(paths)
}

/// Reads all objects in the file, with lists unpacked. `-` is standard input.
pub(crate) fn read(path: &Path) -> Result<Vec<Value>, SavedError> {
    let objects = documents(path, &read_text(path)?)?.into_iter().flat_map(unpack);
    Ok(objects.map(|(_, object)| object).collect())
}

pub(super) fn read_text(path: &Path) -> Result<String, SavedError> {
    text_of(path, super::open(path))
}

pub(super) fn text_of(path: &Path, input: io::Result<impl Read>) -> Result<String, SavedError> {
    let mut text = String::new();
    input
        .and_then(|input| input.take(MAX_BYTES as u64 + 1).read_to_string(&mut text))
        .map_err(|source| SavedError::Read { path: path.into(), source })?;
    if text.len() > MAX_BYTES { Err(SavedError::TooLarge(path.into())) } else { Ok(text) }
}

pub(super) fn documents(path: &Path, text: &str) -> Result<Vec<Value>, SavedError> {
    parse(text).map_err(|(line, problem)| SavedError::Invalid { path: path.into(), line, problem })
}

fn parse(text: &str) -> Result<Vec<Value>, (u64, &'static str)> {
    // JSON documents that follow each other, as `>>` leaves them, are not YAML.
    let line_at = |number: usize| text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    match serde_json::Deserializer::from_str(text).into_iter().collect() {
        Ok(documents) => return Ok(documents),
        // YAML would take the comment for a part of the next key.
        Err(error) if line_at(error.line()).trim_start().starts_with("//") => {
            return Err((error.line() as u64, "JSON has no comments; remove this one"));
        }
        Err(_) => {}
    }
    let strict = serde_saphyr::from_multiple_with_options(text, super::yaml_options());
    // Charts often repeat a label, and kubectl takes the last. At the top, it begins another object.
    let is_inner_repeat = |error: &serde_saphyr::Error| {
        matches!(error.without_snippet(), serde_saphyr::Error::DuplicateMappingKey { .. })
            && error.location().is_some_and(|place| place.column() > 1)
    };
    let documents = match strict {
        Err(error) if is_inner_repeat(&error) => {
            serde_saphyr::from_multiple_with_options(text, lenient_yaml())
        }
        documents => documents,
    };
    documents.map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        let problem = match error.without_snippet() {
            serde_saphyr::Error::DuplicateMappingKey { .. } => {
                "a key appears twice; put a line of --- between two objects"
            }
            _ if line_at(line as usize).contains("{{") => "this is a template; render it first",
            _ => "this is neither YAML nor JSON, or is cut off",
        };
        yaml_slip(text, line).unwrap_or((line, problem))
    })
}

pub(super) fn lenient_yaml() -> serde_saphyr::Options {
    let mut options = super::yaml_options();
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    options
}

/// The document or, for a list, its items. Each comes with the way to it from the top.
pub(super) fn unpack(mut document: Value) -> Vec<(Vec<String>, Value)> {
    let listed_kind =
        document["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    // A custom kind's name may end like that too.
    let listed_kind = listed_kind.filter(|_| document.get("items").is_some());
    let api_version = document["apiVersion"].clone();
    let items = if listed_kind.is_some() { document["items"].take() } else { document };
    let Value::Array(mut items) = items else { return vec![(Vec::new(), items)] };
    // The server's own lists leave the kind out of their items.
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        item.entry("kind").or_insert_with(|| listed_kind.clone().into());
        item.entry("apiVersion").or_insert_with(|| api_version.clone());
    }
    let steps =
        |n: usize| listed_kind.iter().map(|_| "items".into()).chain([n.to_string()]).collect();
    items.into_iter().enumerate().map(|(n, item)| (steps(n), item)).collect()
}
