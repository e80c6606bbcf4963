//! Connects to a live cluster, discovers its resources, and watches them.

mod access_check;
mod backoff;
mod collection;
mod connect;
mod credentials;
mod discovery;
mod event_lines;
mod event_recorder;
mod failure;
mod guard;
mod namespaces;
mod object_reader;
mod paging;
mod plugin;
mod probe;
mod proxy;
mod raw_object;
mod selection;
mod status_poller;
#[cfg(test)]
mod stub_server;
mod supervisor;
mod traffic;
mod transport;
mod watch;
mod workload_cache;
mod writer_lookup;

pub(crate) use access_check::{check_access, is_refused_cluster_wide};
pub(crate) use connect::{Cluster, ConnectError, Login};
pub(crate) use event_recorder::send_events;
pub(crate) use object_reader::{ObjectReader, ReadError};
pub(crate) use probe::Probe;
pub(crate) use selection::{Selection, namespace_name};
pub(crate) use status_poller::{Polled, poll_statuses};
pub(crate) use supervisor::{DiscoveryIntervals, StartError, Supervisor};
pub(crate) use traffic::{Pace, Sampler};
pub(crate) use workload_cache::WorkloadFinder;
pub(crate) use writer_lookup::look_up_writers;
