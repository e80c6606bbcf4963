//! The image, the chart, the plain manifests, the alerts and the dashboard, on real servers.

mod admission;
mod agreement;
mod alerting;
mod chart;
mod files;
mod image;
mod links;
mod monitoring;
mod own_kinds;
mod paging;
mod pod;
mod programs;
mod release;
mod routing;
mod rules;
#[expect(dead_code, reason = "the cluster tests use more of it than these do")]
#[path = "../support/mod.rs"]
mod support;

const NEWEST: &str = "1.34.3";
