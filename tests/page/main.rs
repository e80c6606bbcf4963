//! The page in Chromium, as a report and live on a real API server. Every test runs at a desktop's and a
//! phone's width, in light and in dark, and works the page by keyboard.

mod browser;
mod evidence;
mod health;
mod incidents;
mod live;
mod remedies;
mod safety;
#[expect(dead_code, unused_imports, reason = "the unit tests use the rest")]
#[path = "../../src/testing/scene/mod.rs"]
mod scene;
mod search;
mod stage;
mod states;
#[expect(dead_code, reason = "the cluster tests use more of it than these do")]
#[path = "../support/mod.rs"]
mod support;
mod user;

use stage::report_on;
