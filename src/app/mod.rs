//! Implements the commands, by joining the sources, the core and the outputs.

pub(crate) mod check;
pub(crate) mod config_file;
mod driver;
mod engine_thread;
pub(crate) mod explain;
pub(crate) mod hpa;
pub(crate) mod lint;
mod live;
pub(crate) mod live_error;
pub(crate) mod record;
pub(crate) mod replay;
pub(crate) mod run;
mod runtime;
pub(crate) mod scan;
#[cfg(test)]
mod secrecy_tests;
mod server;
pub(crate) mod show;
mod signals;
mod state;
#[cfg(test)]
mod tests;
pub(crate) mod top;
mod watchdog;
