//! `loopwatch scan`: watches for a while, then reports.

use std::{pin::pin, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::Instant;

use super::{
    Exit, ReportFormat,
    live::{self, LiveError},
    runtime::block_on,
    watchdog::{Outlets, Watchdog},
};
use crate::{
    model::{config::Config, text::counted, time::roughly},
    output::{logging, report::Report},
    source::cluster::{Cluster, Login, Selection},
};

/// The repeats that prove the quick patterns, and the writes that prove the others.
const FEW: u32 = 5;
const MANY: u32 = 12;

#[derive(Debug, clap::Args)]
pub(super) struct Scan {
    /// How long to watch, such as 90s or 1h. Ctrl-C reports sooner
    #[arg(long = "for", value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    duration: Duration,
    #[command(flatten)]
    format: ReportFormat,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
}

impl Scan {
    pub(super) fn execute(self, config: Config) -> Result<Exit, LiveError> {
        logging::warn_on_stderr();
        let format = self.format;
        Ok(format.print(&block_on(self.watch(config))??)?)
    }

    async fn watch(self, config: Config) -> Result<Report, LiveError> {
        let cluster = Cluster::connect(&self.login).await?;
        let selection = self.selection.or_in(cluster.default_namespace());
        let timing = config.timing;
        let (channels, mut news, look_up) = live::channels();
        let outlets = Outlets { journal: None, announcer: None, keeps_closed: true };
        let mut watchdog = Watchdog::new(config, selection.namespace.clone(), outlets, look_up);
        channels.start_watching(cluster, selection).await?;

        // It draws only on a terminal.
        let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is valid");
        let bar = ProgressBar::new(self.duration.as_secs()).with_style(style);
        let (mut stop, mut ticks) = (pin!(live::stop_signal()?), live::ticks());
        // The time counts once the lists are done, since no write is seen before.
        let mut began: Option<Instant> = None;
        let watched =
            |began: Option<Instant>| began.map(|began| began.elapsed()).unwrap_or_default();
        while began.is_none() || watched(began) < self.duration {
            tokio::select! {
                Some(news) = news.recv() => watchdog.hear(news),
                _ = &mut stop => break,
                _ = ticks.tick() => {
                    bar.suspend(|| watchdog.tick())?;
                    began = began.or_else(|| watchdog.coverage.is_ready().then(Instant::now));
                    if began.is_none() && watchdog.coverage.is_blind() {
                        return Err(LiveError::NothingWatched);
                    }
                    bar.set_position(watched(began).as_secs());
                    let left = roughly(self.duration.saturating_sub(watched(began)));
                    bar.set_message(format!("{left} left, {} so far", counted(watchdog.open_findings(), "finding")));
                }
            }
        }
        bar.finish_and_clear();

        let watched = watched(began);
        let mut report = watchdog.report(&format!("over {}", roughly(watched)));
        report.notes.push(if watched <= timing.burst {
            format!("That is too short to prove any loop, which takes more than {}.", roughly(timing.burst))
        } else {
            format!(
                "It may have missed a loop that repeats less often than every {}, or every {} for churn, growth and flapping{}.",
                roughly(watched / FEW),
                roughly(watched / MANY),
                if watched <= timing.status_burst + timing.hot { ", and one writer's loop inside a status" } else { "" },
            )
        });
        Ok(report)
    }
}
