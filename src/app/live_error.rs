//! The errors that end a command that watches a cluster.

use std::io;

use super::{config_file::ConfigError, engine_thread::EngineGone, state::StateError};
use crate::{
    output::coverage::NothingPermitted,
    source::{
        cluster::{ConnectError, StartError},
        feed::{FollowError, TlsError},
    },
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum LiveError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("cannot listen on {address}: {source}. Choose another address with {flag}")]
    Listen { flag: &'static str, address: String, source: io::Error },
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    AuditLog(#[from] FollowError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Permission(#[from] NothingPermitted),
    #[error(transparent)]
    StateFile(#[from] StateError),
    #[error(transparent)]
    Engine(#[from] EngineGone),
    #[error("no kind could be watched, so there is nothing to report")]
    NothingWatched,
    #[error("{0}")]
    NoTraffic(String),
    #[error(transparent)]
    System(#[from] io::Error),
}
