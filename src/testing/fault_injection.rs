//! Injects seeded faults into a recording: wrong clocks, dropped watches, restarts and pauses.

use std::ops::Range;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scene::list_after;
use crate::model::time::Time;

const MINUTE: i64 = 60_000;
const JUMPS: [i64; 6] = [
    -400 * 1_440 * MINUTE,
    -60 * MINUTE,
    -7 * MINUTE,
    7 * MINUTE,
    60 * MINUTE,
    400 * 1_440 * MINUTE,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The clock is off by this many milliseconds for one event.
    Stray(i64),
    /// The clock is off by this many milliseconds from then on.
    ClockSet(i64),
    /// The events are missed, and a list follows.
    DroppedWatch,
    /// The events are missed, the clock is set by this many milliseconds, and a list follows.
    Restart(i64),
    /// The events arrive together with the last of them.
    Pause,
}

/// Faults in order, each with the events that it affects. An event comes before and after each.
pub(crate) type Plan = Vec<(Fault, Range<usize>)>;

pub(crate) fn time_of(event: &Value) -> Time {
    Time::parse(event["time"].as_str().unwrap()).unwrap()
}

/// Counts the events of a recording's initial list.
pub(crate) fn first_list(events: &[Value]) -> usize {
    events.iter().take_while(|event| event["type"] == "ADDED").count()
}

/// Picks one to three faults.
pub(crate) fn plan(name: &str, seed: u64, events: &[Value]) -> Plan {
    let mut state = seed;
    let mut below = |bound: usize| {
        state = xxh3_64_with_seed(name.as_bytes(), state);
        state as usize % bound
    };
    let (mut plan, mut from) = (Plan::new(), first_list(events) + 1);
    for left in (1..=1 + below(3)).rev() {
        let Some(room) = (events.len() - 1).checked_sub(from).filter(|room| *room > 0) else {
            break;
        };
        let start = from + below(room.div_ceil(left));
        let (jump, most) =
            (JUMPS[below(JUMPS.len())], (events.len() - 1 - start).min(events.len() / 3));
        let (fault, length) = match below(6) {
            0 => (Fault::Stray(jump), 1),
            1 => (Fault::ClockSet(jump), 1),
            2 => (Fault::DroppedWatch, 1 + below(most)),
            3 => (Fault::Restart(0), below(most)),
            4 => (Fault::Restart(jump), below(most)),
            _ => (Fault::Pause, 1 + below(most)),
        };
        plan.push((fault, start..start + length));
        from = start + length + 1;
    }
    plan
}

/// Returns what a recorder that uses the system clock would write under these faults.
pub(crate) fn recorded(events: &[Value], plan: &[(Fault, Range<usize>)]) -> String {
    let mut lines = String::new();
    let mut write = |events: &[Value], at: Option<Time>, offset: i64| {
        for mut event in events.iter().cloned() {
            let at = Time::from_millis(at.unwrap_or(time_of(&event)).millis() + offset);
            event["time"] = format!("{at:#}").into();
            lines += &format!("{event}\n");
        }
    };
    let (mut done, mut offset) = (0, 0);
    for (fault, range) in plan {
        write(&events[done..range.start], None, offset);
        let affected = &events[range.clone()];
        if let Fault::ClockSet(by) | Fault::Restart(by) = fault {
            offset += by;
        }
        match fault {
            Fault::Stray(by) => write(affected, None, offset + by),
            Fault::ClockSet(_) => write(affected, None, offset),
            Fault::DroppedWatch | Fault::Restart(_) => {
                write(&list_after(&events[..range.end]), None, offset)
            }
            Fault::Pause => write(affected, affected.last().map(time_of), offset),
        }
        done = range.end;
    }
    write(&events[done..], None, offset);
    lines
}
