//! `loopwatch run`: starts the watches and the servers, and runs until a signal comes.

use std::{net::SocketAddr, path::PathBuf, pin::pin, time::Duration};

use futures::{FutureExt, future::OptionFuture};
use tokio::net::TcpListener;

use super::{
    driver::Driver,
    engine_thread::EngineThread,
    live,
    live_error::LiveError,
    runtime::block_on,
    server,
    signals::stop_signal,
    watchdog::{MAX_CLOSED, Outputs, Watchdog},
};
use crate::{
    model::{
        config::Config,
        feed::Feed,
        query::{Question, Wishes},
    },
    output::{events, finding_log::FindingLog, show_command::ShowCommand},
    source::{
        cluster::{Cluster, DiscoveryIntervals, Login, Selection, send_events},
        feed::{self, FeedFlags, FeedSink, Follower},
        file_limit::Share,
    },
};

/// The last save of the state may take this long. Kubernetes waits 30 seconds.
const LONGEST_STOP: Duration = Duration::from_secs(20);

pub(crate) struct Run {
    pub(crate) listen: String,
    pub(crate) ui_listen: Option<String>,
    /// The namespace and the name of the one that runs it.
    pub(crate) deployment: Option<(String, String)>,
    pub(crate) state_file: Option<PathBuf>,
    pub(crate) emit_events: bool,
    pub(crate) reads_metrics: bool,
    pub(crate) login: Login,
    pub(crate) selection: Selection,
    pub(crate) feeds: FeedFlags,
}

async fn listen(flag: &'static str, address: &str, share: Share) -> Result<TcpListener, LiveError> {
    share.reserve();
    let listener =
        match address.strip_prefix(':').and_then(|port| port.parse().ok()) {
            // The IPv6 wildcard takes IPv4 too, where the host has IPv6 at all.
            Some(port) => TcpListener::bind(
                &[SocketAddr::from(([0_u16; 8], port)), SocketAddr::from(([0_u8; 4], port))][..],
            )
            .await,
            None => TcpListener::bind(address).await,
        };
    listener.map_err(|source| LiveError::Listen { flag, address: address.into(), source })
}

async fn start_feeds(flags: &FeedFlags, sink: FeedSink) -> Result<(), LiveError> {
    let tls = flags.tls()?;
    let files = flags.audit_log.iter().cloned().map(Follower::open).collect::<Result<_, _>>()?;
    let mut listeners = Vec::new();
    for (feed, flag, address) in [
        (Feed::Admission, "--admission-listen", &flags.admission_listen),
        (Feed::Audit, "--audit-listen", &flags.audit_listen),
    ] {
        let Some(address) = address else { continue };
        let socket = listen(flag, address, Share::Feed).await?;
        let address = socket.local_addr()?;
        tracing::info!("listening for {} on {address}", feed.noun());
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(
                "audit events can hold secrets, and {flag} takes them without TLS. Give --tls-cert-file"
            );
        }
        listeners.push((feed, socket.into_std()?));
    }
    Ok(feed::start(listeners, tls, files, &sink)?)
}

impl Run {
    pub(crate) fn execute(self, config: Config) -> Result<(), LiveError> {
        block_on(self.watch(config))?
    }

    async fn watch(self, config: Config) -> Result<(), LiveError> {
        let Self { state_file, emit_events, login, selection, feeds, .. } = self;
        let mut stop = pin!(stop_signal(LONGEST_STOP)?);
        let metrics = listen("--listen", &self.listen, Share::Server).await?;
        // `show` is answered only on loopback.
        let own = metrics.local_addr()?.ip();
        let extra = (!own.is_loopback() && !own.is_unspecified())
            .then(|| listen("--listen", "127.0.0.1:0", Share::Server));
        let extra = OptionFuture::from(extra).await.transpose()?;
        let page = OptionFuture::from(
            self.ui_listen.as_ref().map(|address| listen("--ui-listen", address, Share::Server)),
        );
        let page = page.await.transpose()?;

        let (channels, news, look_up) = live::channels();
        let (event_queue, to_announce) = emit_events.then(events::channel).unzip();
        let show = ShowCommand::new(
            self.deployment.as_ref(),
            extra.as_ref().unwrap_or(&metrics).local_addr()?,
        );
        let outputs = Outputs { finding_log: Some(FindingLog::default()), event_queue, show };
        // Only the page shows verdicts.
        let question = page.is_some().then_some(Question::Busiest);
        let scrape_every = self.reads_metrics.then_some(config.timing.scrape_every);
        let driver = Driver::live(config, Wishes { question, ..Wishes::default() }, MAX_CLOSED);
        let mut watchdog = Watchdog::new(driver, selection.namespaces(), outputs, look_up);
        if let Some(path) = state_file {
            watchdog.keep_state_in(path)?;
        }
        let loss_counters = watchdog.expect_feeds(&feeds);
        if scrape_every.is_none() {
            watchdog.go_without_metrics();
        }
        let engine = EngineThread::start(watchdog, news)?;

        // The probes are answered from the start, however slow the API server is.
        let mut serving = format!("http://{}/metrics", metrics.local_addr()?);
        for socket in extra.into_iter().chain([metrics]) {
            tokio::spawn(server::serve(socket, server::routes(engine.clone())));
        }
        if let Some(page) = page {
            serving += &format!(" and a page at http://{}/", page.local_addr()?);
            tokio::spawn(server::serve(page, server::page_routes(engine.clone())));
        }
        start_feeds(&feeds, FeedSink { deliver: engine.deliverer(), loss_counters }).await?;
        let mut starting = pin!(async {
            let cluster = Cluster::connect(&login).await?;
            let connected_to = (cluster.context.clone(), cluster.version.clone());
            engine.ask(|watchdog| watchdog.connected_to = Some(connected_to)).await?;
            if let Some(findings) = to_announce {
                tokio::spawn(send_events(cluster.clone(), findings, events::event_for));
            }
            channels.start_watching(cluster.clone(), selection, DiscoveryIntervals::NORMAL, scrape_every).await?;
            if let Some(probe) = feeds.admission_probe {
                tokio::spawn(probe.run(cluster.clone()));
            }
            let Cluster { address, version, .. } = cluster;
            tracing::info!("loopwatch {} is connected to {address} (Kubernetes {version}) and serves {serving}", env!("CARGO_PKG_VERSION"));
            Ok::<_, LiveError>(())
        }.fuse());
        let mut ticks = live::ticks();
        loop {
            tokio::select! {
                _ = ticks.tick() => {
                    engine.ask(Watchdog::tick).await??;
                    // Both jobs walk all findings. Splitting them lets writes and probes in between.
                    engine.ask(Watchdog::save_state_when_due).await?;
                }
                started = &mut starting => started?,
                signal = &mut stop => {
                    tracing::info!("stopping on {signal}");
                    return Ok(engine.ask(Watchdog::save_state).await?);
                }
            }
        }
    }
}
