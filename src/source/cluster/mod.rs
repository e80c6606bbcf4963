//! A live cluster: logging in, finding out what it serves, and watching it.

mod backoff;
mod census;
mod collection;
mod connect;
mod courier;
mod credentials;
mod discovery;
mod event_lines;
mod failure;
mod guard;
mod namespaces;
mod paging;
mod plugin;
mod probe;
mod proxy;
mod raw_object;
mod records;
mod selection;
#[cfg(test)]
mod stub_server;
mod supervisor;
mod survey;
mod tracer;
mod transport;
mod watch;

pub(crate) use census::{is_refused_cluster_wide, take_census};
pub(crate) use connect::{Cluster, ConnectError, Login};
pub(crate) use courier::send_events;
pub(crate) use probe::Probe;
pub(crate) use selection::{Selection, namespace_name};
pub(crate) use supervisor::{Pace, StartError, Supervisor};
pub(crate) use survey::{Survey, SurveyError};
pub(crate) use tracer::trace_writers;
