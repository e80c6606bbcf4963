//! Receives API requests live, from two feeds: the admission webhook, and an API server's audit log
//! (a file or its webhook backend).
//!
//! One thread only answers callers. Others parse the bodies and wait for the engine. A message that
//! does not fit into the queue between them is dropped and counted.

mod body_queue;
mod follow;
mod handler;
mod review;
mod tls;

use std::{
    io,
    net::TcpListener,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    thread,
};

use futures::future::join_all;
use tokio::runtime::Builder;

pub(crate) use self::{
    follow::{FollowError, Follower},
    tls::{Tls, TlsError},
};
use super::{call::CallRecord, cluster::Probe, request::RequestRecord};
use crate::model::feed::{Feed, Loss, Losses};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Unstored and rejected writes")]
#[command(group = clap::ArgGroup::new("listeners").args(["admission_listen", "audit_listen"]).multiple(true))]
pub(crate) struct FeedFlags {
    /// Serve /observe here, an admission webhook that allows everything. You register it
    #[arg(long, value_name = "ADDR", value_parser = listen_address, requires = "tls_cert_file")]
    pub(crate) admission_listen: Option<String>,
    /// Send this ConfigMap an empty patch every 15s, so that a quiet webhook is told from a dead one
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = Probe::parse, requires = "admission_listen")]
    pub(crate) admission_probe: Option<Probe>,
    /// Follow an API server's audit log from its end, through rotation. Repeat it for each server
    #[arg(long, value_name = "FILE")]
    pub(crate) audit_log: Vec<PathBuf>,
    /// Take the events of the API server's audit webhook backend here, with TLS if there is a certificate
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub(crate) audit_listen: Option<String>,
    /// The certificate of both listeners, in PEM. It is read again when it changes
    #[arg(long, value_name = "FILE", requires_all = ["tls_private_key_file", "listeners"])]
    tls_cert_file: Option<PathBuf>,
    /// Its key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,
    /// Take only callers with a client certificate from one of these authorities, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    client_ca_file: Option<PathBuf>,
}

pub(crate) fn listen_address(text: &str) -> Result<String, &'static str> {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    has_port.then(|| text.into()).ok_or("give a host and a port, such as 127.0.0.1:8080")
}

impl FeedFlags {
    pub(crate) fn has(&self, feed: Feed) -> bool {
        match feed {
            Feed::Admission => self.admission_listen.is_some(),
            Feed::Audit => self.audit_listen.is_some() || !self.audit_log.is_empty(),
            // It is asked, and does not call.
            Feed::Metrics => false,
        }
    }

    pub(crate) fn tls(&self) -> Result<Option<Tls>, TlsError> {
        let files = self.tls_cert_file.clone().zip(self.tls_private_key_file.clone());
        files.map(|(chain, key)| Tls::load(chain, key, self.client_ca_file.clone())).transpose()
    }
}

/// A batch of requests from a feed. An empty batch only shows that the feed works.
pub(crate) struct Delivery {
    pub(crate) feed: Feed,
    pub(crate) requests: Vec<RequestRecord>,
    pub(crate) reads: Vec<CallRecord>,
}

#[derive(Debug, Default)]
pub(crate) struct LossCounters {
    losses: [[AtomicU64; Loss::ALL.len()]; Feed::ALL.len()],
    failing_files: AtomicUsize,
}

impl LossCounters {
    pub(crate) fn count(&self, feed: Feed, loss: Loss) {
        self.losses[feed as usize][loss as usize].fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn of(&self, feed: Feed) -> Losses {
        self.losses[feed as usize].each_ref().map(|count| count.load(Ordering::Relaxed))
    }

    /// Whether all of the feed's files are readable. If one is not, the others do not prove it healthy.
    pub(crate) fn is_whole(&self, feed: Feed) -> bool {
        feed != Feed::Audit || self.failing_files.load(Ordering::Relaxed) == 0
    }
}

/// The feeds' link to the engine. `deliver` returns once the engine has taken the delivery.
#[derive(Clone)]
pub(crate) struct FeedSink {
    pub(crate) deliver: Arc<dyn Fn(Delivery) + Send + Sync>,
    pub(crate) loss_counters: Arc<LossCounters>,
}

/// Starts the feeds' threads, which run until the process ends.
pub(crate) fn start(
    listeners: Vec<(Feed, TcpListener)>,
    tls: Option<Tls>,
    files: Vec<Follower>,
    sink: &FeedSink,
) -> io::Result<()> {
    for file in files {
        let sink = sink.clone();
        thread::Builder::new().name("audit-log".into()).spawn(move || file.follow(&sink))?;
    }
    if listeners.is_empty() {
        return Ok(());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let acceptor = tls.map(Tls::keep_current).transpose()?;
    let serve = |(feed, socket): (Feed, TcpListener)| {
        let _context = runtime.enter();
        let queue = body_queue::start(feed, sink.clone())?;
        Ok(handler::serve(socket.try_into()?, acceptor.clone(), queue))
    };
    let servers: Vec<_> = listeners.into_iter().map(serve).collect::<io::Result<_>>()?;
    thread::Builder::new()
        .name("listener".into())
        .spawn(move || runtime.block_on(join_all(servers)))?;
    Ok(())
}
