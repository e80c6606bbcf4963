//! Replays objects that are shaped to cost the most, within what an API server stores.

use std::{fs, path::Path};

use tempfile::NamedTempFile;

use crate::{
    replay::{Replay, time_at},
    report::{Goal, Report},
};

/// The manifests' limit is 512 MiB. The rest is for the cluster's ordinary objects.
const MEBIBYTES: f64 = 350.0;
/// The liveness probe waits for ten.
const SECONDS_A_WRITE: f64 = 1.0;

struct Shape {
    name: &'static str,
    /// Objects that are written in turn, in one namespace.
    objects: usize,
    /// How often that happens, each time to new objects.
    waves: usize,
    writes: i64,
    /// The object's sections, around a value that flips between 0 and 1.
    content: fn(i64) -> String,
    /// The `fieldsV1` of each manager. The times of all move with each write.
    managers: fn() -> Vec<String>,
}

const ONE_OBJECT: Shape = Shape {
    name: "",
    objects: 1,
    waves: 1,
    writes: 14,
    content: |_| String::new(),
    managers: || vec!["{}".into()],
};

const SHAPES: [Shape; 11] = [
    Shape {
        name: "60,000 fields under a 500 kB key",
        content: |v| format!(r#""spec":{{"a":{{"{}":{}}}}}"#, "k".repeat(500_000), keys(60_000, v)),
        ..ONE_OBJECT
    },
    Shape {
        name: "100,000 fields, 30 levels down",
        content: |v| format!(r#""spec":{}"#, nested(30, &keys(100_000, v))),
        ..ONE_OBJECT
    },
    Shape {
        name: "180,000 maps in a list",
        content: |v| {
            let maps = list(180_000 - v as usize, |_| r#"{"a":0}"#.into());
            format!(r#""spec":{{"a":[{maps}]}}"#)
        },
        ..ONE_OBJECT
    },
    Shape {
        name: "90,000 maps at the top",
        content: |v| list(90_000, |n| format!(r#""{n}":{{"a":{v}}}"#)),
        ..ONE_OBJECT
    },
    Shape {
        name: "30,000 maps, which are still parsed",
        content: |v| {
            let maps = list(30_000 - v as usize, |_| r#"{"a":0}"#.into());
            format!(r#""spec":{{"a":[{maps}]}}"#)
        },
        ..ONE_OBJECT
    },
    Shape {
        name: "10,000 owned items that change",
        content: items,
        managers: || vec![owned_items(), "{}".into()],
        ..ONE_OBJECT
    },
    Shape {
        name: "10,000 owned items that do not",
        content: |_| items(0),
        managers: || vec![owned_items()],
        ..ONE_OBJECT
    },
    Shape {
        name: "500 texts of 1 MB",
        objects: 500,
        writes: 2,
        content: |v| format!(r#""data":{{"a":"{}"}}"#, v.to_string().repeat(1_000_000)),
        ..ONE_OBJECT
    },
    Shape {
        name: "2,000 objects of 2,000 keys",
        objects: 2_000,
        writes: 2,
        content: |v| format!(r#""data":{}"#, keys(2_000, v)),
        ..ONE_OBJECT
    },
    Shape {
        name: "1,000 fights over 64 deep fields",
        objects: 50,
        waves: 20,
        content: |v| format!(r#""spec":{}"#, nested(30, &keys(64, v))),
        ..ONE_OBJECT
    },
    Shape {
        name: "17,000 fights in a status",
        objects: 17_000,
        writes: 18,
        content: |v| format!(r#""status":{{"home":"{}"}}"#, ["east", "west"][v as usize]),
        ..ONE_OBJECT
    },
];

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(",")
}

fn keys(count: usize, value: i64) -> String {
    format!("{{{}}}", list(count, |n| format!(r#""{n}":{value}"#)))
}

fn items(value: i64) -> String {
    let items = list(10_000, |n| format!(r#"{{"name":"{n}","a":{value}}}"#));
    format!(r#""spec":{{"a":[{items}]}}"#)
}

fn owned_items() -> String {
    let items = list(10_000, |n| format!(r#""k:{{\"name\":\"{n}\"}}":{{"f:a":{{}}}}"#));
    format!(r#"{{"f:spec":{{"f:a":{{{items}}}}}}}"#)
}

fn nested(levels: usize, inner: &str) -> String {
    format!("{}{inner}{}", r#"{"a":"#.repeat(levels), "}".repeat(levels))
}

pub(crate) fn replay(binary: &Path, report: &mut Report) {
    let (mut most_memory, mut slowest_write) = (0.0_f64, 0.0_f64);
    let config = NamedTempFile::new().unwrap();
    fs::write(&config, "timing: {closeAfter: 1d}").unwrap();
    for shape in &SHAPES {
        let mut replay = Replay::start(binary, &["--config", config.path().to_str().unwrap()]);
        let writes = shape.send_to(&mut replay);
        let meter = replay.caught_up();
        let (mebibytes, seconds) = (meter.peak_mebibytes(), meter.cpu_seconds() / writes);
        println!(
            "  {:<38}{mebibytes:>5.0} MiB{:>9.2} ms a write   {}",
            shape.name,
            seconds * 1e3,
            replay.finish()
        );
        (most_memory, slowest_write) = (most_memory.max(mebibytes), slowest_write.max(seconds));
    }
    report.figure("MiB for the worst shape", most_memory, Goal::AtMost(MEBIBYTES));
    report.figure("seconds a write for the worst", slowest_write, Goal::AtMost(SECONDS_A_WRITE));
}

impl Shape {
    /// Returns the number of writes.
    fn send_to(&self, replay: &mut Replay) -> f64 {
        let (contents, managers) = ([0, 1].map(self.content), (self.managers)());
        for wave in 0..self.waves {
            for write in 0..self.writes {
                let time = time_at((wave as i64 * self.writes + write) * 10_000);
                let content = &contents[write as usize % 2];
                let entries = list(managers.len(), |n| {
                    let owned = &managers[n];
                    format!(
                        r#"{{"manager":"m{n}","operation":"Apply","time":"{time}","fieldsV1":{owned}}}"#
                    )
                });
                for number in 0..self.objects {
                    let object = format!(
                        r#"{{"apiVersion":"example.com/v1","kind":"Widget","metadata":{{"name":"w-{wave}-{number}","namespace":"noisy","managedFields":[{entries}]}},{content}}}"#
                    );
                    replay.send(&time, "MODIFIED", &object);
                }
            }
        }
        (self.waves * self.objects) as f64 * self.writes as f64
    }
}
