//! Core.

pub(crate) mod detect;
pub(crate) mod diagnose;
pub(crate) mod engine;
pub(crate) mod fact;
pub(crate) mod hpa;
pub(crate) mod index;
