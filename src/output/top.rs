//! What `loopwatch top` prints.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use anstyle::Style;
use serde_json::{Value, json};

use super::{
    clients::{lines, lost, to_json},
    impact::{rounded, size},
    json::{SCHEMA, workload},
    omissions,
};
use crate::model::{
    identity::Workload,
    text::{counted, printable},
    time::roughly,
    traffic::{Access, ClientRate},
};

const HEADER: Style = Style::new().bold();

pub(crate) struct Top {
    pub(crate) clients: Vec<ClientRate>,
    pub(crate) workloads: BTreeMap<Arc<str>, Vec<Workload>>,
    pub(crate) access: Access,
    pub(crate) servers: usize,
    /// The time that the rates cover.
    pub(crate) window: Duration,
    pub(crate) dropped_rows: u64,
}

impl Top {
    fn notes(&self) -> Vec<String> {
        let all = self.clients.iter().filter_map(|it| it.per_second).fold(0.0, |a, b| a + b);
        let bytes =
            self.clients.iter().filter_map(|it| it.bytes_per_second).fold(0.0, |a, b| a + b);
        let mut summary = format!(
            "{} requests and {} of answers a second over {}, on {}.",
            rounded(all),
            size(bytes),
            roughly(self.window),
            counted(self.servers, "API server")
        );
        if self.access.samples.is_ok() {
            summary += " Each client's share is estimated; ~ marks a rough one.";
        }
        let dropped = omissions::dropped_rows(self.dropped_rows);
        let notes = [
            self.access.counters.is_ok().then_some(summary),
            lost(&self.access),
            self.access.counters.is_err().then(|| "The clients are in the order of how often they were seen, which favours slow requests.".into()),
            (self.dropped_rows > 0).then_some(dropped),
        ];
        notes.into_iter().flatten().collect()
    }

    /// Writes at most `most` clients. With a `width`, longer rows are cut off.
    pub(crate) fn write(&self, out: &mut impl Write, most: usize, width: usize) -> io::Result<()> {
        let notable = self.clients.iter().filter(|it| it.is_notable());
        let shown = Vec::from_iter(notable.take(most).cloned());
        for (line, n) in lines(&shown, Some(&self.workloads)).iter().zip(0..) {
            let style = if n == 0 { HEADER } else { Style::new() };
            writeln!(out, "{style}{}{style:#}", String::from_iter(line.chars().take(width)))?;
        }
        if shown.len() < self.clients.len() {
            let quieter = counted(self.clients.len() - shown.len(), "quieter row");
            writeln!(out, "-o json adds {quieter}.")?;
        }
        writeln!(out)?;
        self.notes().iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
    }

    pub(crate) fn to_json(&self) -> Value {
        let client = |client: &ClientRate| {
            let mut value = to_json(client);
            let found = client.account.as_ref().and_then(|account| self.workloads.get(account));
            value["workloads"] = found.into_iter().flatten().map(workload).collect();
            value
        };
        json!({
            "schema": SCHEMA,
            "seconds": self.window.as_secs_f64().round() as u64,
            "servers": self.servers,
            "clients": self.clients.iter().map(client).collect::<Value>(),
            "notes": self.notes(),
        })
    }
}
