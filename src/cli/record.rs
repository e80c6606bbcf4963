//! `loopwatch record`: writes the watch stream, without its secrets, to standard output.

use std::{
    io::{self, Write},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    Exit, complain,
    live::{self, Clock, LiveError},
    runtime::block_on,
};
use crate::{
    model::{
        observation::Server,
        watch::{Event, News, ObjectText, Resource},
    },
    output::{coverage::Coverage, logging, redact::Redactor},
    source::cluster::{Cluster, Login, Selection},
};

const REVEALS: &str = "values are replaced, but the recording still shows names, labels, keys, managers, \
                       images, counts, times, and the length and line breaks of each value";

#[derive(Debug, clap::Args)]
pub(super) struct Record {
    /// How long to record, such as 90s or 1h [default: until Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
}

impl Record {
    pub(super) fn execute(self) -> Result<Exit, LiveError> {
        logging::warn_on_stderr();
        match block_on(self.record())? {
            Err(LiveError::System(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(Exit::Clean)
            }
            result => result.map(|()| Exit::Clean),
        }
    }

    async fn record(self) -> Result<(), LiveError> {
        let cluster = Cluster::connect(&self.login).await?;
        let selection = self.selection.or_in(cluster.default_namespace());
        let mut coverage = Coverage::new(selection.namespace.clone());
        let (channels, mut news, _) = live::channels();
        channels.start_watching(cluster, selection).await?;
        complain("note", REVEALS);

        let mut recorder =
            Recorder { clock: Clock::start(), redactor: Redactor::default(), server: None };
        let (mut stop, mut ticks) = (pin!(live::stop_signal()?), live::ticks());
        let mut end = pin!(tokio::time::sleep(self.duration.unwrap_or(Duration::MAX)));
        loop {
            tokio::select! {
                Some(news) = news.recv() => {
                    coverage.hear(&news, recorder.clock.now());
                    recorder.hear(news)?;
                }
                _ = ticks.tick() => coverage.report(recorder.clock.now())?,
                _ = &mut stop => return Ok(()),
                () = &mut end => return Ok(()),
            }
        }
    }
}

struct Recorder {
    clock: Clock,
    redactor: Redactor,
    /// It goes out with the next event.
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
        let Ok(object @ Value::Object(_)) = serde_json::from_str(&raw.0) else {
            complain(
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
