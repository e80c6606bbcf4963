//! A user's wish not to hear of some loops, for good or until a date.

use jiff::{
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::{
    object::ObjectId,
    pattern::Pattern,
    text::{nearest, shortened},
    time::Time,
};

pub(crate) const ANNOTATION: &str = "loopwatch/ignore";
const MAX_QUOTED_BYTES: usize = 40;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Silence {
    pub(crate) patterns: Vec<Pattern>,
    /// The first moment at which it no longer holds.
    pub(crate) until: Option<Time>,
    pub(crate) flaw: Option<Flaw>,
}

/// Why an annotation or a rule, or a part of it, cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("it is empty. Give true, patterns or an end date")]
    Empty,
    #[error("\"{0}\" has no start to count from. Give the last day, as YYYY-MM-DD")]
    Duration(String),
    #[error("\"{0}\" is no date. Give the last day, as YYYY-MM-DD")]
    Date(String),
    #[error("\"{word}\" is neither true, a date nor a pattern such as {meant}")]
    Word { word: String, meant: &'static str },
    #[error("a {} finding is never matched by its field. Remove the key field", .0.name())]
    Fieldless(Pattern),
    #[error("a {} finding names no writer. Remove the key manager", .0.name())]
    Writerless(Pattern),
    #[error("no namespace can be called \"{0}\": they have lower-case letters, digits and dashes")]
    Namespace(String),
    #[error("no name ends as \"{0}\" does")]
    Name(String),
    #[error(
        "the cluster has no kind \"{0}\". Give it as in the column KIND of `kubectl api-resources`"
    )]
    Kind(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Force {
    /// It has a flaw. What is left of it may hold all the same.
    Flawed,
    Active,
    Ended,
}

impl Force {
    pub(crate) const ALL: [Self; 3] = [Self::Flawed, Self::Active, Self::Ended];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Flawed => "flawed",
            Self::Active => "active",
            Self::Ended => "ended",
        }
    }
}

/// Where a silence is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Silencer {
    /// The config's rules count from 1. `keys` says what it matches.
    Rule {
        number: usize,
        keys: String,
        reason: Option<String>,
    },
    Annotation(ObjectId),
}

/// A silence as it stands at some time.
#[derive(Clone, Debug)]
pub(crate) struct Silenced {
    pub(crate) by: Silencer,
    pub(crate) silence: Silence,
    pub(crate) force: Force,
}

impl Silence {
    /// Reads the annotation: `true` or patterns, an end date, or both. `None` for `false`.
    pub(crate) fn parse(value: &str) -> Option<Self> {
        let words = value.split(|c: char| c == ',' || c.is_whitespace());
        let words = words.map(|word| word.trim_matches(['"', '\'', '“', '”']));
        let mut words = words.filter(|word| !word.is_empty() && *word != "until").peekable();
        if words.peek().is_none() {
            return Some(Self { flaw: Some(Flaw::Empty), ..Self::default() });
        }
        let (mut silence, mut named) = (Self::default(), [false; Pattern::ALL.len()]);
        for word in words {
            if word.eq_ignore_ascii_case("false") {
                return None;
            } else if word.eq_ignore_ascii_case("true") {
                named.fill(true);
            } else if let Some(pattern) = Pattern::named(word) {
                named[pattern as usize] = true;
            } else if !word.starts_with(|c: char| c.is_ascii_digit()) {
                let word = quoted(word);
                let meant = nearest(&word, Pattern::ALL.map(Pattern::name)).unwrap_or_default();
                silence.flaw.get_or_insert(Flaw::Word { word, meant });
            } else {
                match end_of(word) {
                    Ok(end) => silence.until = Some(silence.until.map_or(end, |at| at.min(end))),
                    // It was meant to end, so it must not hold for good.
                    Err(flaw) => return Some(Self { flaw: Some(flaw), ..Self::default() }),
                }
            }
        }
        // A misspelt pattern beside a date must not widen it to all of them.
        let is_bare_date = silence.flaw.is_none() && !named.contains(&true);
        let is_named = |pattern: &Pattern| is_bare_date || named[*pattern as usize];
        silence.patterns = Pattern::ALL.into_iter().filter(is_named).collect();
        Some(silence)
    }

    pub(crate) fn has_ended(&self, now: Time) -> bool {
        self.until.is_some_and(|end| end <= now)
    }

    pub(crate) fn patterns_at(&self, now: Time) -> &[Pattern] {
        if self.has_ended(now) { &[] } else { &self.patterns }
    }

    pub(crate) fn force(&self, now: Time) -> Force {
        match self.flaw {
            _ if self.has_ended(now) => Force::Ended,
            Some(_) => Force::Flawed,
            None => Force::Active,
        }
    }
}

/// A day counts to its end. Without a zone, it is UTC.
pub(crate) fn end_of(text: &str) -> Result<Time, Flaw> {
    let civil = || match text.contains(':') {
        true => text.parse::<DateTime>().ok(),
        false => Some(text.parse::<Date>().ok()?.tomorrow().ok()?.into()),
    };
    let in_utc = || Some(TimeZone::UTC.to_timestamp(civil()?).ok()?.into());
    Time::parse(text).or_else(in_utc).ok_or_else(|| match humantime::parse_duration(text) {
        Ok(_) => Flaw::Duration(quoted(text)),
        Err(_) => Flaw::Date(quoted(text)),
    })
}

fn quoted(word: &str) -> String {
    shortened(word.into(), MAX_QUOTED_BYTES)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn read(value: &str) -> (usize, String, String) {
        let Silence { patterns, until, flaw } = Silence::parse(value).unwrap();
        let until = until.map(|end| end.to_string()).unwrap_or_default();
        (patterns.len(), until, flaw.map(|flaw| flaw.to_string()).unwrap_or_default())
    }

    #[test]
    fn a_value_is_read_as_users_type_it() {
        const ALL: usize = Pattern::ALL.len();
        for (value, patterns, until) in [
            ("True", ALL, ""),
            ("noop, Churn", 2, ""),
            ("2027-01-15", ALL, "2027-01-16T00:00:00Z"),
            (" \"2027-01-15\"\r\n", ALL, "2027-01-16T00:00:00Z"),
            ("fight until 2027-01-15", 1, "2027-01-16T00:00:00Z"),
            ("2027-01-15T08:00:00+02:00,noop", 1, "2027-01-15T06:00:00Z"),
            ("2027-01-15T08:00", ALL, "2027-01-15T08:00:00Z"),
        ] {
            assert_eq!(read(value), (patterns, until.into(), String::new()), "{value}");
        }
        assert_eq!(Silence::parse("false"), None);
    }

    #[test]
    fn what_cannot_work_is_named_and_silences_nothing() {
        for (value, patterns, flaw) in [
            ("7d", 0, "no start"),
            ("15.01.2027", 0, "no date"),
            ("2027-02-30", 0, "no date"),
            ("yes", 0, "neither true"),
            ("no-op,2027-01-15", 0, "such as noop"),
            ("noop,7d", 0, "no start"),
            ("true until 2027-01-32", 0, "no date"),
            ("noop,chrun", 1, "such as churn"),
            (" ", 0, "empty"),
        ] {
            let found = read(value);
            assert!(found.0 == patterns && found.2.contains(flaw), "{value}: {found:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_silences_something_or_has_a_flaw(value in "((noop|true|until|7d|9999-12-31|2027-01-1[0-9]|.{0,4})[, ]?){0,4}") {
            let silence = Silence::parse(&value).unwrap();
            prop_assert!(!silence.patterns.is_empty() || silence.flaw.is_some());
        }
    }
}
