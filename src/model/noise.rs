//! The pieces of a value that change without being news: times, random tokens and numbers.

use std::{borrow::Cow, sync::LazyLock, time::Duration};

use regex::Regex;
use serde_json::Value;

use super::time::Time;

pub(crate) fn pattern(source: &str) -> Regex {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Noise {
    Time,
    Token,
    Number,
}

impl Noise {
    /// The text with a placeholder for each piece of this noise.
    pub(crate) fn mask(self, text: &str) -> Cow<'_, str> {
        let pattern = match self {
            Self::Time => &TIMESTAMP,
            Self::Token => &TOKEN,
            Self::Number => &NUMBER,
        };
        pattern.replace_all(text, "#")
    }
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

/// Finds in JSON the whole numbers whose key has this ending, in any case.
pub(crate) fn number_under(ending: &str) -> Regex {
    pattern(&format!(r#"(?i-u:{ending})":\s*([0-9]+)"#))
}

/// Where the end of a name begins that is a UUID, a time, or letters that spell nothing.
pub(crate) fn made_up_part(name: &str) -> Option<usize> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"-([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{9,}|[0-9a-f]{5,}|[0-9b-df-hj-np-tv-xz]{5,})$",
        )
    });
    let ending = ENDING.find(name)?;
    // A shorter number is a count or a port.
    let is_count = ending.len() < 10 && ending.as_str()[1..].parse::<u32>().is_ok();
    (!is_count).then_some(ending.start() + 1)
}

/// Whether the texts differ in one number alone, which has gone up by one.
pub(crate) fn counts_up(before: &str, after: &str) -> bool {
    let (before, after) = (without_times(before), without_times(after));
    let pairs = NUMBER.find_iter(&before).zip(NUMBER.find_iter(&after));
    let mut moved =
        pairs.map(|(old, new)| [old.as_str(), new.as_str()]).filter(|[old, new]| old != new);
    let is_next = |pair: [&str; 2]| matches!(pair.map(str::parse::<u64>), [Ok(old), Ok(new)] if old.checked_add(1) == Some(new));
    moved.next().is_some_and(is_next) && moved.next().is_none()
}

/// Whether two texts differ only in one long run of letters and digits, which has the same length in
/// both. A row of such values is generated, since real names and messages vary in length.
pub(crate) fn is_random_pair(before: &str, after: &str) -> bool {
    const SHORTEST: usize = 12;
    let pairs = || before.bytes().zip(after.bytes());
    let differs = |(old, new): (u8, u8)| old != new;
    let run = pairs().position(differs).zip(pairs().rposition(differs));
    run.filter(|_| before.len() == after.len()).is_some_and(|(first, last)| {
        let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte);
        last - first >= SHORTEST - 1 && after.as_bytes()[first..=last].iter().all(is_token)
    })
}

/// Whether the value is about now in Unix seconds, milliseconds, microseconds or nanoseconds.
pub(crate) fn is_epoch_near(value: &Value, now: Time) -> bool {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let is_near =
        |millis: f64| Time::from_millis(millis as i64).distance(now) <= Duration::from_hours(1);
    number.is_some_and(|number| [1e3, 1.0, 1e-3, 1e-6].iter().any(|scale| is_near(number * scale)))
}

pub(crate) fn has_a_time(text: &str) -> bool {
    TIMESTAMP.is_match(text)
}

/// Whether a number in the text has as many digits as a Unix time in seconds or milliseconds.
pub(crate) fn has_an_epoch(text: &str) -> bool {
    NUMBER.find_iter(text).any(|number| matches!(number.len(), 10 | 13))
}

pub(crate) fn is_timestamp(text: &str) -> bool {
    TIMESTAMP.find(text).is_some_and(|found| found.len() == text.len())
}

pub(crate) fn without_times(text: &str) -> Cow<'_, str> {
    Noise::Time.mask(text)
}
