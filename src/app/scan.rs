//! `loopwatch scan`: watches for a while, or around a command, then reports.

mod child;
mod extension;
mod scan_coverage;

use std::{pin::pin, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, Interval};

pub(crate) use self::child::Command;
use self::{
    extension::{DEFAULT_LENGTH, Extension},
    scan_coverage::ScanCoverage,
};
use super::{
    driver::Driver,
    engine_thread::EngineThread,
    live,
    live_error::LiveError,
    runtime::block_on,
    signals::stop_signal,
    watchdog::{MAX_CLOSED, Outputs, Watchdog},
};
use crate::{
    core::coverage::Health,
    model::{
        config::{Config, Timing},
        query::Wishes,
        text::counted,
        time::roughly,
    },
    output::{logging, report::Report},
    source::cluster::{Cluster, DiscoveryIntervals, Login, Selection, is_refused_cluster_wide},
};

/// A command is not started if its watches are not current by then.
const LONGEST_START: Duration = Duration::from_mins(2);
/// A command's last writes take a moment to arrive.
const SHORTEST_WAIT_AFTER_COMMAND: Duration = Duration::from_secs(1);
/// The report waits this long for the workloads behind its writers.
const LONGEST_INQUIRY: Duration = Duration::from_secs(15);
/// After a signal, the command's stop and the look-up of workloads may take this long.
const LONGEST_STOP: Duration = Duration::from_secs(40);

pub(crate) struct Scan {
    /// The scan's length. The default is [`DEFAULT_LENGTH`] plus any [`Extension`].
    pub(crate) duration: Option<Duration>,
    pub(crate) command: Option<Command>,
    pub(crate) wishes: Wishes,
    pub(crate) reads_metrics: bool,
    pub(crate) login: Login,
    pub(crate) selection: Selection,
}

/// The state of the watches and findings at one tick.
struct Status {
    is_ready: bool,
    is_settled: bool,
    is_blind: bool,
    /// A watch that the scan needs has failed.
    has_failed_watch: bool,
    /// A watch that the scan needs was refused, so waiting will not help.
    is_refused: bool,
    findings: usize,
    open_inquiries: usize,
}

impl Status {
    fn of(watchdog: &Watchdog, has_command: bool) -> Self {
        let coverage = &watchdog.coverage;
        let shortfall = || coverage.shortfall(has_command).map(|watched| &watched.health);
        Self {
            is_ready: coverage.is_ready(),
            is_settled: coverage.is_settled(),
            is_blind: coverage.is_blind(),
            has_failed_watch: shortfall().any(|it| *it != Health::Starting),
            is_refused: shortfall().any(Health::is_refused),
            findings: watchdog.view().findings().count(),
            open_inquiries: watchdog.open_inquiries,
        }
    }
}

struct RunningScan<S> {
    engine: EngineThread,
    /// The scan runs a command, whose custom kinds must be watched even if they are not named.
    has_command: bool,
    stop: S,
    stopped_by: Option<&'static str>,
    ticks: Interval,
    bar: ProgressBar,
    /// When the lists finished. No write is seen before that.
    began: Option<Instant>,
    /// How long a needed watch has been down since `began`.
    blind_for: Duration,
    ticked_at: Instant,
}

impl Scan {
    pub(crate) fn execute(self, config: Config) -> Result<Report, LiveError> {
        logging::warn_on_stderr();
        block_on(self.watch(config))?
    }

    async fn watch(self, config: Config) -> Result<Report, LiveError> {
        let Self { duration, command, wishes, reads_metrics, login, selection } = self;
        let cluster = Cluster::connect(&login).await?;
        let selection = selection.or_in(cluster.default_namespace());
        let (timing, has_command) = (config.timing, command.is_some());
        let (channels, news, look_ups) = live::channels();
        let driver = Driver::live(config, wishes, MAX_CLOSED);
        let mut watchdog =
            Watchdog::new(driver, selection.namespaces(), Outputs::default(), look_ups);
        watchdog.connected_to = Some((cluster.context.clone(), cluster.version.clone()));
        let engine = EngineThread::start(watchdog, news)?;
        let intervals =
            if has_command { DiscoveryIntervals::FAST } else { DiscoveryIntervals::NORMAL };
        let scrape_every = reads_metrics.then_some(timing.scrape_every);
        channels.start_watching(cluster.clone(), selection, intervals, scrape_every).await?;

        let stop = pin!(stop_signal(LONGEST_STOP)?);
        let mut scan = RunningScan {
            engine,
            has_command,
            stop,
            stopped_by: None,
            ticks: live::ticks(),
            bar: ProgressBar::hidden(),
            began: None,
            blind_for: Duration::ZERO,
            ticked_at: Instant::now(),
        };
        scan.wait_for_lists().await?;
        let failure = match command {
            Some(command) => scan.run(&command, &login).await?.err(),
            None => None,
        };
        let length = duration.unwrap_or(DEFAULT_LENGTH);
        scan.watch_for(if has_command { length.max(SHORTEST_WAIT_AFTER_COMMAND) } else { length })
            .await?;
        let awaited_proofs = duration.is_none() && scan.wait_for_hot_candidates().await?;
        scan.bar.finish_and_clear();
        let cut_short = scan.stopped_by.filter(|_| has_command);
        let mut report = scan.report(&cluster, timing, awaited_proofs).await?;
        report.failure =
            failure.or(cut_short.map(|signal| format!("The scan was cut short by {signal}.")));
        Ok(report)
    }
}

impl<S: Future<Output = &'static str> + Unpin> RunningScan<S> {
    /// Waits for the next tick. Returns `None` once a signal has come.
    async fn tick(&mut self) -> Result<Option<Status>, LiveError> {
        if self.stopped_by.is_none() {
            tokio::select! {
                signal = &mut self.stop => self.stopped_by = Some(signal),
                _ = self.ticks.tick() => return self.status().await.map(Some),
            }
        }
        Ok(None)
    }

    async fn status(&mut self) -> Result<Status, LiveError> {
        let (bar, has_command) = (self.bar.clone(), self.has_command);
        let tick = move |watchdog: &mut Watchdog| {
            bar.suspend(|| watchdog.tick()).map(|()| Status::of(watchdog, has_command))
        };
        let status = self.engine.ask(tick).await??;
        let passed = std::mem::replace(&mut self.ticked_at, Instant::now()).elapsed();
        if status.has_failed_watch && self.began.is_some() {
            self.blind_for += passed;
        }
        Ok(status)
    }

    /// Waits for the initial lists. Leaves `began` empty if the command must not start.
    async fn wait_for_lists(&mut self) -> Result<(), LiveError> {
        let deadline = Instant::now() + LONGEST_START;
        while let Some(status) = self.tick().await? {
            // The command may well install the only kind that is named.
            let is_current = status.is_settled && !status.has_failed_watch;
            let may_begin = if self.has_command { is_current } else { status.is_ready };
            if may_begin {
                self.began = Some(Instant::now());
                break;
            } else if !self.has_command && status.is_blind {
                return Err(LiveError::NothingWatched);
            } else if self.has_command
                && ((status.is_settled && status.is_refused) || Instant::now() > deadline)
            {
                break;
            }
        }
        Ok(())
    }

    /// Runs the command. The inner error is a sentence about its failure.
    async fn run(
        &mut self,
        command: &Command,
        login: &Login,
    ) -> Result<Result<(), String>, LiveError> {
        let child = match self.began {
            Some(_) => command.start(login.kubeconfig_file()),
            None => Err("The command was not started, as the watches were not current.".into()),
        };
        let mut child = match child {
            Ok(child) => child,
            Err(failure) => {
                self.began = None;
                return Ok(Err(failure));
            }
        };
        while self.tick().await?.is_some() {
            if let Some(outcome) = child.outcome() {
                return Ok(outcome);
            }
        }
        let failure = child.stop(self.stopped_by.unwrap_or_default()).await;
        self.engine.ask(Watchdog::ignore_next_pause).await?;
        Ok(Err(failure))
    }

    async fn watch_for(&mut self, duration: Duration) -> Result<(), LiveError> {
        // The bar is drawn only on a terminal.
        let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is valid");
        self.bar = ProgressBar::new(duration.as_secs()).with_style(style);
        let from = Instant::now();
        while self.began.is_some()
            && from.elapsed() < duration
            && let Some(status) = self.tick().await?
        {
            let left = roughly(duration.saturating_sub(from.elapsed()));
            self.bar.set_position(from.elapsed().as_secs());
            self.bar.set_message(format!(
                "{left} left, {} so far",
                counted(status.findings, "finding")
            ));
        }
        Ok(())
    }

    /// Extends the scan until hot candidates are judged. Returns `false` if it was cut short.
    async fn wait_for_hot_candidates(&mut self) -> Result<bool, LiveError> {
        let mut extension = self.engine.ask(|watchdog| Extension::start(watchdog.view())).await?;
        while self.began.is_some() && self.tick().await?.is_some() {
            let undecided;
            let update = |watchdog: &mut Watchdog| (extension.update(watchdog.view()), extension);
            (undecided, extension) = self.engine.ask(update).await?;
            if undecided == 0 {
                return Ok(true);
            }
            self.bar.set_message(format!("still judging {}", counted(undecided, "hot object")));
        }
        Ok(false)
    }

    async fn report(
        mut self,
        cluster: &Cluster,
        timing: Timing,
        awaited_proofs: bool,
    ) -> Result<Report, LiveError> {
        let deadline = Instant::now() + LONGEST_INQUIRY;
        while self.status().await?.open_inquiries > 0 && Instant::now() < deadline {
            self.ticks.tick().await;
        }
        let resource_to_probe =
            self.engine.ask(|watchdog| scan_coverage::resource_to_probe(watchdog)).await?;
        let scan_coverage = ScanCoverage {
            has_command: self.has_command,
            watched: self.began.map(|began| began.elapsed()).unwrap_or_default(),
            blind_for: self.blind_for,
            has_local_role: match resource_to_probe {
                Some(resource) => is_refused_cluster_wide(cluster, &resource).await,
                None => false,
            },
            timing,
            awaited_proofs,
        };
        Ok(self.engine.ask(move |watchdog| scan_coverage.report(watchdog)).await?)
    }
}
