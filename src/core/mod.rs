//! The way of a write: store, fact, signal, description, rule, finding, incident. `engine` leads it along.
//!
//! The core is synchronous, does no I/O and reads no clock, so a live cluster, a replay and a test
//! run the same code.

pub(crate) mod budget;
pub(crate) mod coverage;
pub(crate) mod describe;
pub(crate) mod description;
pub(crate) mod diagnose;
pub(crate) mod engine;
pub(crate) mod fact;
pub(crate) mod finding;
pub(crate) mod hpa;
pub(crate) mod incident;
pub(crate) mod rule;
pub(crate) mod signal;
pub(crate) mod state;
pub(crate) mod store;
pub(crate) mod traffic;
pub(crate) mod trail;
pub(crate) mod verdicts;
pub(crate) mod view;
