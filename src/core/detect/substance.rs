//! What a change amounts to: real news, or only another time, number or random token.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    core::fact::{Change, Effect},
    model::{
        noise::{Noise, is_epoch_near, is_timestamp, without_times},
        object::Quantity,
        shuffle::is_shuffle,
        time::Time,
    },
};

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
            [(Noise::Time, Self::Time), (Noise::Token, Self::Token), (Noise::Number, Self::Number)]
        {
            before = noise.mask(&before).into_owned();
            after = noise.mask(&after).into_owned();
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
    use crate::model::object::Path;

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
