//! Moves a saved state back in time, for a clock that is now behind the one that dated it.

use std::{ops::Range, sync::Arc};

use ciborium::Value;

use super::records;
use crate::{core::state::Memory, model::time::Time};

/// The years 2001 to 9999 in milliseconds. No count, size or short hash is this large.
const TIMES: Range<i64> = 1_000_000_000_000..253_000_000_000_000;

/// The same state, as if it had been saved no later than `now`. All distances stay.
pub(crate) fn no_later_than(now: Time, memory: Memory) -> Memory {
    if memory.now <= now {
        return memory;
    }
    let mut redated = Memory::default();
    for mut value in records::of(&memory).flat_map(|record| Value::serialized(&record)) {
        move_times(&mut value, now.millis() - memory.now.millis());
        value.deserialized().into_iter().for_each(|record| records::add(record, &mut redated));
    }
    // These times are the API server's, so they were right.
    for ((_, moved), (_, saved)) in redated.sizings.iter_mut().zip(&memory.sizings) {
        let moved = Arc::make_mut(moved);
        (moved.last_scaled_at, moved.events) = (saved.last_scaled_at, saved.events.clone());
    }
    redated
}

fn move_times(value: &mut Value, by: i64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| move_times(item, by)),
        Value::Map(pairs) => {
            let others = pairs.iter_mut().filter(|(key, _)| key.as_text() != Some("incident"));
            others.for_each(|(_, value)| move_times(value, by));
        }
        Value::Integer(number) => {
            if let Some(time) = i64::try_from(*number).ok().filter(|it| TIMES.contains(it)) {
                *number = (time + by).into();
            }
        }
        _ => {}
    }
}
