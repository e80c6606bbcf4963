//! loopwatch finds Kubernetes controllers that are stuck in update loops.
//!
//! ```text
//! source ─Observation─▶ fact ─▶ signal ─▶ verdict ─▶ finding ─▶ incident ─▶ output
//!                       └───────────────────── core ──────────────────────┘
//! ```
//!
//! The product is the command; `docs/architecture.md` follows a write through the code.

mod app;
mod cli;
mod core;
mod model;
mod output;
mod source;
#[cfg(test)]
mod testing;

pub use cli::main;
