//! How a list, a map or a text changes in size.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Trace,
    edit::{Edit, fingerprint},
    series::{Series, SeriesLimits},
};
use crate::{
    core::fact::{Change, Effect},
    model::{
        noise::{has_a_time, has_an_epoch, without_times},
        object::Path,
        shown::Shown,
        time::Time,
        writer::Writer,
    },
};

/// What one write did to one list, map or text.
#[derive(Debug, PartialEq)]
pub(crate) struct Resize {
    pub(crate) path: Path,
    pub(crate) gained: i64,
    /// Before and after, where the value is known as a whole.
    sizes: Option<(usize, usize)>,
    /// It is a list without keys, and has more entries now.
    pub(crate) appends: bool,
    /// What was added was already there.
    pub(crate) is_copy: bool,
    /// What was added holds a time, or cannot be told from the rest, as in a compressed text.
    pub(crate) may_be_a_sample: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gain {
    pub(crate) writer: Writer,
    /// The new size, where the value is known as a whole.
    pub(crate) bytes: Option<usize>,
    pub(crate) is_copy: bool,
}

pub(crate) struct Growth {
    pub(crate) trace: Trace,
    pub(crate) adds_copies: bool,
}

impl Growth {
    pub(crate) fn measure(
        series: &mut Series<Gain>,
        resize: &Resize,
        at: Time,
        writer: &Writer,
        limits: SeriesLimits,
    ) -> Self {
        // A write that is not in the series may have made it smaller in between.
        let has_shrunk = |last: &Gain| {
            last.bytes.zip(resize.sizes).is_some_and(|(last, (before, _))| before < last)
        };
        if series.latest(1).any(has_shrunk) {
            series.clear();
        }
        let bytes = resize.sizes.map(|(_, after)| after);
        series.push(at, Gain { writer: writer.clone(), bytes, is_copy: resize.is_copy }, limits);
        // The first entries cannot be copies yet.
        let adds_copies = series.latest(limits.count / 2).all(|gain| gain.is_copy);
        let trace = series.trace(limits, |gain| (&gain.writer, gain.bytes.map(Shown::sized)));
        Self { trace, adds_copies }
    }
}

/// Keys and items that come or go count toward what holds them.
pub(crate) fn resizes(edits: &[Edit]) -> Vec<Resize> {
    let mut resizes: Vec<Resize> = Vec::new();
    for Edit { change, is_excused, .. } in edits {
        let (before, after) = (size(&change.before), size(&change.after));
        // What an excused edit takes away is gone all the same.
        if *is_excused && after >= before {
            continue;
        }
        let (path, sizes) = match change.effect {
            Effect::Added | Effect::Removed => (change.path.parent(), None),
            Effect::Replaced if !change.after.is_number() => {
                (change.path.clone(), Some((before, after)))
            }
            _ => continue,
        };
        let gained = after as i64 - before as i64;
        match resizes.iter_mut().find(|known| known.path == path) {
            Some(known) => known.gained += gained,
            None => resizes.push(Resize {
                path,
                gained,
                sizes,
                appends: entries(&change.after) > entries(&change.before),
                is_copy: gained > 0 && appends_a_copy(change),
                may_be_a_sample: gained > 0 && may_be_a_sample(change),
            }),
        }
    }
    resizes
}

fn entries(value: &Value) -> usize {
    value.as_array().map_or(0, Vec::len)
}

fn size(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::String(text) => text.len() + 1,
        other => other.to_string().len(),
    }
}

fn may_be_a_sample(change: &Change) -> bool {
    let text = change.after.to_string();
    has_a_time(&text) || has_an_epoch(&text) || is_encoded_anew(change)
}

/// One unbroken text, which no longer begins or ends as it did.
fn is_encoded_anew(change: &Change) -> bool {
    let texts = change.before.as_str().zip(change.after.as_str());
    texts.is_some_and(|(before, after)| {
        !after.starts_with(before)
            && !after.ends_with(before)
            && !after.contains([' ', ',', '\n', '\\'])
    })
}

fn appends_a_copy(change: &Change) -> bool {
    match (&change.before, &change.after) {
        (Value::Array(before), Value::Array(after)) => {
            // There is one condition of each type, whatever its message.
            let is_conditions = change.path.last_name() == "conditions";
            let identity =
                |item: &Value| fingerprint(if is_conditions { &item["type"] } else { item });
            let distinct =
                |items: &[Value]| items.iter().map(identity).collect::<HashSet<_>>().len();
            after.len() > before.len() && distinct(after) == distinct(before)
        }
        (Value::String(before), Value::String(after)) => {
            let (before, after) = (without_times(before), without_times(after));
            let added = after.strip_prefix(&*before).or_else(|| after.strip_suffix(&*before));
            // A progress bar gains one mark at a time.
            added.is_some_and(|added| added.len() > 2 && before.contains(added))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    #[test]
    fn keys_count_toward_their_map_and_numbers_have_no_size() {
        let edits = [
            edit("data.new", Value::Null, "12345".into()),
            edit("data.old", "12".into(), Value::Null),
            edit("spec.count", 9.into(), 10.into()),
        ];
        let path = Path::of(&["data"]);
        assert_eq!(
            resizes(&edits),
            [Resize {
                path,
                gained: 3,
                sizes: None,
                appends: false,
                is_copy: false,
                may_be_a_sample: false
            }]
        );
    }

    #[test]
    fn a_copy_is_what_was_there_already() {
        let ready = |message| json!({"type": "Ready", "message": message});
        for (path, before, after, expected) in [
            ("spec.args", json!(["-v"]), json!(["-v", "-v"]), true),
            ("spec.args", json!(["-v"]), json!(["-v", "-q"]), false),
            ("status.conditions", json!([ready("a")]), json!([ready("a"), ready("b")]), true),
            ("data.log", json!("09:00:00 up;"), json!("09:00:00 up;09:00:07 up;"), true),
            ("status.bar", json!("##"), json!("###"), false),
        ] {
            assert_eq!(resizes(&[edit(path, before, after)])[0].is_copy, expected, "{path}");
        }
    }

    #[test]
    fn a_value_that_shrank_unseen_starts_over() {
        let mut series = Series::default();
        let counts = [(0, 1, 2), (1, 2, 3), (2, 1, 4)].map(|(second, before, after)| {
            let edit = edit("data.log", "x".repeat(before).into(), "x".repeat(after).into());
            Growth::measure(&mut series, &resizes(&[edit])[0], at(second), &by("a"), limits(5))
                .trace
                .count
        });
        assert_eq!(counts, [1, 2, 1]);
    }
}
