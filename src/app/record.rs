//! `loopwatch record`: writes the watch stream, without its secrets, to standard output.

use std::{
    io::{self, Write},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    live::{self, Clock},
    live_error::LiveError,
    runtime::block_on,
    signals::stop_signal,
};
use crate::{
    core::coverage::Coverage,
    model::{
        object::ObjectText,
        watch::{Event, News, Resource, Server},
    },
    output::{console::print_stderr, coverage, logging, redact::Redactor},
    source::cluster::{Cluster, DiscoveryIntervals, Login, Selection},
};

const REVEALS: &str = "values are replaced, but the recording still shows names, labels, keys, managers, \
                       images, counts, states, times, and the length and line breaks of each value";

/// On a signal, the reader of the output gets this long to take the current line.
const LONGEST_STOP: Duration = Duration::from_secs(5);

pub(crate) struct Record {
    pub(crate) duration: Option<Duration>,
    pub(crate) login: Login,
    pub(crate) selection: Selection,
}

impl Record {
    pub(crate) fn execute(self) -> Result<(), LiveError> {
        logging::warn_on_stderr();
        match block_on(self.record())? {
            Err(LiveError::System(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result,
        }
    }

    async fn record(self) -> Result<(), LiveError> {
        let cluster = Cluster::connect(&self.login).await?;
        let selection = self.selection.or_in(cluster.default_namespace());
        let mut watched = Coverage::new(selection.namespaces());
        let (channels, mut news, _) = live::channels();
        channels.start_watching(cluster, selection, DiscoveryIntervals::NORMAL, None).await?;
        print_stderr("note", REVEALS);

        let mut recorder =
            Recorder { clock: Clock::start(), redactor: Redactor::default(), server: None };
        let (mut stop, mut ticks) = (pin!(stop_signal(LONGEST_STOP)?), live::ticks());
        let mut end = pin!(tokio::time::sleep(self.duration.unwrap_or(Duration::MAX)));
        loop {
            tokio::select! {
                Some(news) = news.recv() => {
                    coverage::log(&watched.hear(&news, recorder.clock.now()), &watched);
                    recorder.hear(news)?;
                }
                _ = ticks.tick() => coverage::log_due(&mut watched, recorder.clock.now())?,
                _ = &mut stop => return Ok(()),
                () = &mut end => return Ok(()),
            }
        }
    }
}

struct Recorder {
    clock: Clock,
    redactor: Redactor,
    /// The server's description, which is written with the next event.
    server: Option<Server>,
}

impl Recorder {
    fn hear(&mut self, news: News) -> io::Result<()> {
        match news {
            News::Server(server) => self.server = Some(server),
            News::Of(resource, event) | News::OfHpaEvents(resource, event) => match event {
                Event::Listed(object) => self.write("ADDED", &resource, &object)?,
                Event::Written(object) => self.write("MODIFIED", &resource, &object)?,
                Event::Deleted(object) => self.write("DELETED", &resource, &object)?,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, kind: &str, resource: &Arc<Resource>, raw: &ObjectText) -> io::Result<()> {
        let Ok(object @ Value::Object(_)) = serde_json::from_str(raw.as_str()) else {
            print_stderr(
                "warning",
                format!("one of {} is nested too deeply to be recorded", resource.name()),
            );
            return Ok(());
        };
        let (mut object, now) = (resource.typed(object), self.clock.now());
        self.redactor.redact(&mut object, now);
        let mut line = json!({"time": format!("{now:#}"), "type": kind, "object": object});
        if let Some(server) = self.server.take() {
            line["server"] = json!(server);
        }
        // Standard output is flushed at each line, so a recording that is killed is whole.
        writeln!(io::stdout(), "{line}")
    }
}
