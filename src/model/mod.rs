//! Plain data that every stage shares. It knows none of them.

pub(crate) mod cause;
pub(crate) mod config;
pub(crate) mod feed;
pub(crate) mod finding;
pub(crate) mod hpa;
pub(crate) mod limits;
pub(crate) mod noise;
pub(crate) mod object;
pub(crate) mod observation;
pub(crate) mod pattern;
pub(crate) mod query;
pub(crate) mod refusal;
pub(crate) mod request;
pub(crate) mod scope;
pub(crate) mod shown;
pub(crate) mod shuffle;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod tool;
pub(crate) mod verdict;
pub(crate) mod watch;
pub(crate) mod writer;
