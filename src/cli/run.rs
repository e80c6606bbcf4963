//! `loopwatch run`: starts the watches and the servers, and runs until a signal comes.

use std::{net::SocketAddr, path::PathBuf, pin::pin};

use axum::Router;
use futures::FutureExt;
use tokio::{net::TcpListener, sync::mpsc};

use super::{
    Exit,
    live::{self, LiveError},
    runtime::block_on,
    watchdog::{Outlets, Watchdog},
};
use crate::{
    model::config::{Config, ConfigError},
    output::{events, journal::Journal, logging::Logging, server},
    source::cluster::{Cluster, Login, Selection},
};

#[derive(Debug, clap::Args)]
pub(super) struct Run {
    /// Where to serve /metrics, /livez and /readyz; :8080 means every interface
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = listen_address)]
    listen: String,
    /// Also serve a page of the findings here, and /findings.json. It has no login
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    ui_listen: Option<String>,
    /// Keep open findings and the evidence so far in this file, so that they survive a restart
    #[arg(long, value_name = "FILE")]
    state_file: Option<PathBuf>,
    /// Also create a Kubernetes Event about each finding, which `kubectl describe` shows
    #[arg(long)]
    emit_events: bool,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    logging: Logging,
}

fn listen_address(text: &str) -> Result<String, &'static str> {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    has_port.then(|| text.into()).ok_or("give a host and a port, such as 127.0.0.1:8080")
}

async fn serve(flag: &'static str, address: &str, routes: Router) -> Result<SocketAddr, LiveError> {
    let listener =
        match address.strip_prefix(':').and_then(|port| port.parse().ok()) {
            // The IPv6 wildcard takes IPv4 too, where the host has IPv6 at all.
            Some(port) => TcpListener::bind(
                &[SocketAddr::from(([0_u16; 8], port)), SocketAddr::from(([0_u8; 4], port))][..],
            )
            .await,
            None => TcpListener::bind(address).await,
        };
    let listener =
        listener.map_err(|source| LiveError::Listen { flag, address: address.into(), source })?;
    let bound = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}

impl Run {
    pub(super) fn execute(self, config: Result<Config, ConfigError>) -> Exit {
        self.logging.start();
        match config.map_err(LiveError::from).and_then(|config| block_on(self.watch(config))?) {
            Ok(()) => Exit::Clean,
            Err(error) => {
                tracing::error!("{error}");
                Exit::Failed
            }
        }
    }

    async fn watch(self, config: Config) -> Result<(), LiveError> {
        let Self { listen, ui_listen, state_file, emit_events, login, selection, .. } = self;
        let mut stop = pin!(live::stop_signal()?);
        let (ask, mut questions) = mpsc::channel(64);
        let mut serving = format!(
            "http://{}/metrics",
            serve("--listen", &listen, server::routes(ask.clone())).await?
        );
        if let Some(address) = &ui_listen {
            serving += &format!(
                " and a page at http://{}/",
                serve("--ui-listen", address, server::page_routes(ask)).await?
            );
        }
        let (channels, mut news, look_up) = live::channels();
        let (announcer, courier) = emit_events.then(events::channel).unzip();
        let outlets = Outlets {
            journal: Some(Journal::default()),
            announcer,
            keeps_closed: ui_listen.is_some(),
        };
        let mut watchdog = Watchdog::new(config, selection.namespace.clone(), outlets, look_up);

        if let Some(path) = state_file {
            watchdog.keep_state_in(path)?;
        }

        // The probes are answered from the start, however slow the API server is.
        let mut starting = pin!(async {
            let cluster = Cluster::connect(&login).await?;
            if let Some(courier) = courier {
                tokio::spawn(courier.run(cluster.clone()));
            }
            channels.start_watching(cluster.clone(), selection).await?;
            let Cluster { address, version, .. } = cluster;
            tracing::info!("loopwatch {} is connected to {address} (Kubernetes {version}) and serves {serving}", env!("CARGO_PKG_VERSION"));
            Ok::<_, LiveError>(())
        }.fuse());
        let mut ticks = live::ticks();
        loop {
            tokio::select! {
                Some(news) = news.recv() => watchdog.hear(news),
                Some(question) = questions.recv() => watchdog.answer(question),
                _ = ticks.tick() => watchdog.tick()?,
                started = &mut starting => started?,
                signal = &mut stop => {
                    tracing::info!("stopping on {signal}");
                    watchdog.save_state();
                    return Ok(());
                }
            }
        }
    }
}
