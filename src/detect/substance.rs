//! What a change amounts to: real news, or only another time, number or random token.

use std::{borrow::Cow, sync::LazyLock, time::Duration};

use regex::Regex;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    object::Quantity,
    time::Time,
    write::{Change, Effect, is_shuffle},
};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// RFC 3339, Go's default format, and a bare time of day.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"([0-9]{4}-[0-9]{2}-[0-9]{2}[T _])?[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?",
        r"(Z| ?[+-][0-9]{2}:?[0-9]{2})?( UTC)?( m=[+-][0-9.]+)?",
    ))
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+(\.[0-9]+)?"));
/// UUIDs, and long runs of hex digits or of digits and capitals.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-f]{16,}|[0-9A-Z]{16,}")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Substance {
    /// Only times differ.
    Time,
    /// Only random-looking tokens differ, such as a request id in a message.
    Token,
    /// Only numbers differ.
    Number,
    News,
}

impl Substance {
    pub(super) fn of(change: &Change, now: Time) -> Self {
        let (before, after) = (&change.before, &change.after);
        if is_epoch_near(after, now) && Quantity::from_json(before).is_some() {
            return Self::Time;
        }
        let is_amount = |value: &Value| value.is_null() || Quantity::from_json(value).is_some();
        if is_amount(before) && is_amount(after) {
            return Self::Number;
        }
        let (mut before, mut after) = (before.to_string(), after.to_string());
        for (noise, substance) in
            [(&TIMESTAMP, Self::Time), (&TOKEN, Self::Token), (&NUMBER, Self::Number)]
        {
            before = noise.replace_all(&before, "#").into_owned();
            after = noise.replace_all(&after, "#").into_owned();
            if before == after {
                return substance;
            }
        }
        Self::News
    }
}

/// Shuffled lines are a reorder even under a header that gives the time.
pub(super) fn effect(change: &Change) -> Effect {
    let texts = change
        .before
        .as_str()
        .zip(change.after.as_str())
        .filter(|(before, _)| before.contains('\n'));
    match texts.map(|(before, after)| (without_times(before), without_times(after))) {
        Some((before, after)) if is_shuffle(&before, &after) => Effect::Reordered,
        _ => change.effect,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Noise {
    Time,
    Token,
    Number,
}

/// Cuts a text into its times, random tokens and free-standing numbers, and the wording between.
pub(crate) fn split_noise(text: &str) -> Vec<(Option<Noise>, &str)> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"(?<time>{})|(?-u:\b)(?:(?<token>{})|{})(?-u:\b)",
            *TIMESTAMP, *TOKEN, *NUMBER
        ))
    });
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in ANY.captures_iter(text) {
        let named = [("time", Noise::Time), ("token", Noise::Token)]
            .into_iter()
            .find(|(name, _)| found.name(name).is_some());
        let span = found.get_match();
        pieces.extend([
            (None, &text[done..span.start()]),
            (Some(named.map_or(Noise::Number, |(_, noise)| noise)), span.as_str()),
        ]);
        done = span.end();
    }
    pieces.push((None, &text[done..]));
    pieces
}

/// Whether the value is about now in Unix seconds, milliseconds, microseconds or nanoseconds.
pub(crate) fn is_epoch_near(value: &Value, now: Time) -> bool {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let is_near =
        |millis: f64| Time::from_millis(millis as i64).distance(now) <= Duration::from_hours(1);
    number.is_some_and(|number| [1e3, 1.0, 1e-3, 1e-6].iter().any(|scale| is_near(number * scale)))
}

pub(super) fn is_timestamp(text: &str) -> bool {
    TIMESTAMP.find(text).is_some_and(|found| found.len() == text.len())
}

pub(super) fn without_times(text: &str) -> Cow<'_, str> {
    TIMESTAMP.replace_all(text, "#")
}

/// A hash that is too short to single out a secret, since it is saved in the state file.
pub(super) fn short_hash(text: &str) -> u32 {
    (xxh3_64(text.as_bytes()) >> 40) as u32
}

/// Tells whether a value has returned. Times inside it are left out; a bare time is kept.
pub(super) fn fingerprint(value: &Value) -> u32 {
    match value.as_str() {
        Some(text) if is_timestamp(text) => short_hash(text),
        _ => short_hash(&without_times(&value.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{object::Path, write::Effect};

    #[test]
    fn changes_are_told_apart_by_what_differs() {
        let cases = [
            (
                json!("at 2026-12-01T09:00:00Z"),
                json!("at 2026-12-01T09:00:07.25Z"),
                Substance::Time,
            ),
            (json!(1_800_000_000), json!(1_800_000_005), Substance::Time),
            (json!("id 0f3c5a7e9b1d2c4e"), json!("id 77aa00bb11cc22dd"), Substance::Token),
            (json!("900m"), json!("1Gi"), Substance::Number),
            (json!(null), json!(3), Substance::Number),
            (json!("9 of 20 done"), json!("10 of 20 done"), Substance::Number),
            (json!("Ready"), json!("Failed"), Substance::News),
        ];
        for (before, after, expected) in cases {
            let change = Change { path: Path::default(), effect: Effect::Replaced, before, after };
            let now = Time::from_millis(1_800_000_005_000);
            assert_eq!(Substance::of(&change, now), expected, "{change:?}");
        }
    }
}
