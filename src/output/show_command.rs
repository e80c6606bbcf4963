//! The command by which the reader of a log line or an alert gets a finding in full.

use std::{
    fmt,
    net::{Ipv4Addr, SocketAddr},
};

use crate::model::{finding::Diagnosis, text::shell_word};

/// So much of an id is as good as unique.
const SHORT_ID: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct ShowCommand(String);

impl ShowCommand {
    pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

    /// `deployment` is the namespace and the name of the one that runs it.
    pub(crate) fn new(deployment: Option<&(String, String)>, mut address: SocketAddr) -> Self {
        let program = deployment.map_or("loopwatch".into(), |(namespace, name)| {
            format!("kubectl -n {namespace} exec deploy/{name} -- /loopwatch")
        });
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self(match address.to_string() {
            usual if usual == Self::DEFAULT_ADDRESS => format!("{program} show"),
            other => format!("{program} show --from {}", shell_word(&other)),
        })
    }

    pub(super) fn about(&self, diagnosis: &Diagnosis) -> String {
        format!("{self} {}", &diagnosis.public_id()[..SHORT_ID])
    }
}

impl Default for ShowCommand {
    fn default() -> Self {
        Self("loopwatch show".into())
    }
}

impl fmt::Display for ShowCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
