//! loopwatch finds Kubernetes controllers that are stuck in update loops.
//!
//! ```text
//! source ─Observation─▶ write ─Write─▶ detect ─Repeat─▶ diagnose ─Finding─▶ output
//!                       └─────────────────── engine ──────────────────┘
//! ```
//!
//! The product is the command; `docs/architecture.md` follows a write through the code.

mod cli;
mod core;
mod model;
mod output;
mod source;
#[cfg(test)]
mod testing;

pub use cli::main;
