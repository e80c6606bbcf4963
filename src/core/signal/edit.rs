//! What a change amounts to: real news, or only another time, number or random token.

use std::{borrow::Cow, ops::Range, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use foldhash::HashSet;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    core::fact::{Change, Effect},
    model::{
        noise::{Noise, counts_up, has_a_time, is_epoch_near, is_timestamp, without_times},
        object::{Kind, Path, Quantity},
        shown::Shown,
        shuffle::{BREAKS, is_shuffle},
        time::Time,
        words::has_word,
    },
};

/// A smaller number can be the same as a resourceVersion by chance.
const NO_COINCIDENCE: u64 = 1_000;

/// A change to one field, measured.
#[derive(Debug)]
pub(crate) struct Edit {
    kind: Arc<Kind>,
    pub(crate) change: Change,
    /// The change's own, or a reorder where only the times in a text hid one.
    pub(crate) effect: Effect,
    pub(crate) difference: Difference,
    /// It is the resourceVersion that this very write has made out of date.
    pub(crate) is_own_version: bool,
    /// A rule excuses its writer, so it counts only if someone else undoes it.
    pub(crate) is_excused: bool,
}

impl Edit {
    pub(crate) fn of(
        kind: &Arc<Kind>,
        change: Change,
        at: Time,
        versions: &Range<u64>,
        is_excused: bool,
    ) -> Self {
        let number = change.after.as_u64().filter(|number| *number >= NO_COINCIDENCE);
        let is_own_version =
            !versions.is_empty() && as_version(&change).or(number) == Some(versions.start);
        Self {
            kind: kind.clone(),
            effect: effect(kind, &change),
            is_own_version,
            difference: if is_own_version || holds_a_version(&change, versions) {
                Difference::Version
            } else {
                Difference::of(&change, at)
            },
            change,
            is_excused,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.change.path
    }

    pub(super) fn new_value(&self) -> Shown {
        Shown::of(&self.kind, self.path(), &self.change.after)
    }

    /// Whether this is a count or a measure in a status: `3`, `"250m"`, `"2/3"`, `"40% done"`.
    /// Two addresses differ only in their digits too, but are none.
    pub(crate) fn is_reading(&self) -> bool {
        let is_measure = |value: &Value| {
            let is_phrase = |text: &str| text.contains([' ', '/', '%']) && !text.contains("//");
            Quantity::from_json(value).is_some() || value.as_str().is_some_and(is_phrase)
        };
        let Change { path, before, after, .. } = &self.change;
        path.is_status()
            && self.difference == Difference::Number
            && (is_measure(before) || is_measure(after))
    }

    /// Whether it is a number that has gone up by one, or a text with such a number.
    pub(crate) fn counts_up(&self) -> bool {
        self.difference == Difference::Number
            && counts_up(&self.change.before.to_string(), &self.change.after.to_string())
    }

    /// Whether it is a text that lists amounts, such as the sum of some pods' requests.
    pub(crate) fn is_tally(&self) -> bool {
        let lists_amounts = |text: &str| {
            serde_json::from_str::<serde_json::Map<_, _>>(text)
                .is_ok_and(|map| map.values().all(|amount| Quantity::from_json(amount).is_some()))
        };
        self.difference == Difference::Number
            && self.change.after.as_str().is_some_and(lists_amounts)
    }

    /// Whether a list or a text has dropped its oldest entry for a new one, at either end.
    pub(crate) fn slides(&self) -> bool {
        fn slid<T: PartialEq>(old: &[T], new: &[T]) -> bool {
            old.len() > 2
                && old.len() == new.len()
                && [(old, new), (new, old)].iter().any(|(a, b)| b.starts_with(&a[1..]))
        }
        match (&self.change.before, &self.change.after) {
            (Value::Array(old), Value::Array(new)) => slid(old, new),
            (Value::String(old), Value::String(new)) => {
                let [old, new] = [old, new].map(|text| {
                    Vec::from_iter(text.split(BREAKS).filter(|entry| !entry.is_empty()))
                });
                slid(&old, &new)
            }
            _ => false,
        }
    }

    /// Whether a list has only gained or only lost entries, and kept some.
    pub(crate) fn only_resizes(&self) -> bool {
        let lists = self.change.before.as_array().zip(self.change.after.as_array());
        lists.is_some_and(|(old, new)| {
            let [old, new] =
                [old, new].map(|list| list.iter().map(fingerprint).collect::<HashSet<_>>());
            !old.is_disjoint(&new) && (old.is_subset(&new) || new.is_subset(&old))
        })
    }

    /// Whether it is a load balancer's address, or an IP address or a URL that replaces another.
    pub(crate) fn is_address(&self) -> bool {
        let is_address = |text: &str| {
            text.parse::<std::net::IpAddr>().is_ok() || text.contains("://") && !text.contains(' ')
        };
        let Change { path, before, after, .. } = &self.change;
        path.starts_with(&["status", "loadBalancer"])
            || (!before.is_null() && after.as_str().is_some_and(is_address))
    }

    /// Whether the field has another value now, and not the same in another order or with a new date.
    pub(crate) fn is_turn(&self) -> bool {
        let Change { path, before, after, .. } = &self.change;
        let is_redated = self.difference == Difference::Time
            && (path.is_status() || fingerprint(before) == fingerprint(after));
        self.effect != Effect::Reordered && !is_redated
    }

    pub(crate) fn holds_a_time(&self) -> bool {
        has_a_time(&self.change.after.to_string())
    }
}

/// In what the old and the new value differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Difference {
    /// Only times differ.
    Time,
    /// Only random-looking tokens differ, such as a request id in a message.
    Token,
    /// It is a resourceVersion, which is new with every write, whatever that says.
    Version,
    /// Only numbers differ.
    Number,
    News,
}

impl Difference {
    fn of(change: &Change, now: Time) -> Self {
        let (before, after) = (&change.before, &change.after);
        if is_epoch_near(after, now) && Quantity::from_json(before).is_some() {
            return Self::Time;
        }
        let is_amount = |value: &Value| value.is_null() || Quantity::from_json(value).is_some();
        if is_amount(before) && is_amount(after) {
            return Self::Number;
        }
        let (mut before, mut after) = (before.to_string(), after.to_string());
        for (noise, difference) in
            [(Noise::Time, Self::Time), (Noise::Token, Self::Token), (Noise::Number, Self::Number)]
        {
            before = noise.mask(&before).into_owned();
            after = noise.mask(&after).into_owned();
            if before == after {
                return difference;
            }
        }
        Self::News
    }
}

/// A resourceVersion is a text of digits.
fn as_version(Change { before, after, .. }: &Change) -> Option<u64> {
    after.as_str()?.parse().ok().filter(|_| !before.is_null())
}

/// The object's own last version, or one that another object has been given since.
fn holds_a_version(change: &Change, versions: &Range<u64>) -> bool {
    let is_named =
        || ["resource", "version"].iter().all(|word| has_word(change.path.last_name(), &[word]));
    let is_amount = change.after.is_number() && change.before.is_number();
    (is_amount && is_named())
        || as_version(change).is_some_and(|version| versions.contains(&version) || is_named())
}

/// Shuffled lines are a reorder even under a header that gives the time, or in a Secret's base64.
fn effect(kind: &Kind, change: &Change) -> Effect {
    let is_encoded = kind.is_secret() && change.path.starts_with(&["data"]);
    let lines = |value: &Value| {
        let text = match value.as_str()? {
            text if is_encoded => {
                String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?.into()
            }
            text => Cow::from(text),
        };
        text.contains('\n').then(|| without_times(&text).into_owned())
    };
    match lines(&change.before).zip(lines(&change.after)) {
        Some((before, after)) if is_shuffle(&before, &after) => Effect::Reordered,
        _ => change.effect,
    }
}

/// A hash that is too short to single out a secret, since it is saved in the state file.
pub(super) fn short_hash(text: &str) -> u32 {
    (xxh3_64(text.as_bytes()) >> 40) as u32
}

/// The values before and after. Times inside a hidden one count only if nothing else has changed.
pub(crate) fn shown_values(kind: &Kind, Change { path, before, after, .. }: &Change) -> [Shown; 2] {
    let [old, new] = [before, after].map(|value| Shown::of(kind, path, value));
    if old.hidden_bytes().or(new.hidden_bytes()).is_none() {
        return [old, new];
    }
    let prints = match [before, after].map(fingerprint) {
        [old, new] if old == new => [before, after].map(|value| short_hash(&value.to_string())),
        prints => prints,
    };
    [old.with_print(|| prints[0]), new.with_print(|| prints[1])]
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
    use crate::testing::*;

    #[test]
    fn changes_are_told_apart_by_what_differs() {
        let cases = [
            (
                json!("at 2026-12-01T09:00:00Z"),
                json!("at 2026-12-01T09:00:07.25Z"),
                Difference::Time,
            ),
            (json!(1_800_000_000), json!(1_800_000_005), Difference::Time),
            (json!("id 0f3c5a7e9b1d2c4e"), json!("id 77aa00bb11cc22dd"), Difference::Token),
            (json!("900m"), json!("1Gi"), Difference::Number),
            (json!(null), json!(3), Difference::Number),
            (json!("9 of 20 done"), json!("10 of 20 done"), Difference::Number),
            (json!("Ready"), json!("Failed"), Difference::News),
        ];
        for (before, after, expected) in cases {
            let change = Change { path: Path::default(), effect: Effect::Replaced, before, after };
            let now = Time::from_millis(1_800_000_005_000);
            assert_eq!(Difference::of(&change, now), expected, "{change:?}");
        }
    }

    #[test]
    fn a_plain_number_is_a_version_only_if_it_is_the_objects_last() {
        for (number, versions, expected) in [
            (52_000, 52_000..52_009, Difference::Version),
            (52_004, 52_000..52_009, Difference::Number),
            (12, 12..13, Difference::Number),
        ] {
            let change = edit("status.seen", 1.into(), number.into()).change;
            assert_eq!(
                Edit::of(&Arc::default(), change, at(1_800_000_000), &versions, false).difference,
                expected,
                "{number}"
            );
        }
    }

    #[test]
    fn readings_are_amounts_in_a_status() {
        let is_reading =
            |path, before: &str, after: &str| edit(path, before.into(), after.into()).is_reading();
        assert!(is_reading("status.ready", "2/3", "3/3") && is_reading("status.cpu", "90m", "1"));
        assert!(
            !is_reading("status.ip", "192.0.2.1", "192.0.2.2") && !is_reading("spec.cpu", "1", "2")
        );
    }

    #[test]
    fn a_new_date_or_order_is_no_turn() {
        let is_turn =
            |before: &str, after: &str| edit("data.a", before.into(), after.into()).is_turn();
        assert!(is_turn("left at 09:00:00", "right at 09:00:05"));
        assert!(!is_turn("left at 09:00:00", "left at 09:00:05"));
        assert!(!is_turn("# 09:00:00\na\nb", "# 09:00:05\nb\na"));
    }
}
