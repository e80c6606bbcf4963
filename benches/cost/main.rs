//! `make bench`: what a release binary costs, each figure beside its goal.

mod api_server;
mod audit;
#[path = "../../tests/page/browser.rs"]
mod browser;
mod deployment;
mod fights;
mod hostile;
mod meter;
mod page;
mod replay;
mod report;
mod scrape;
mod stream_server;
#[expect(dead_code, reason = "the tests use more of it than this does")]
#[path = "../../tests/support/mod.rs"]
mod support;
mod volume;
mod watchers;
mod webhook;
mod week;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

use report::Report;

type Part = fn(&Path, &mut Report);

const PARTS: [(&str, Part); 10] = [
    ("watchers", watchers::compare),
    ("throughput", volume::throughput),
    ("scale", volume::scale),
    ("audit", audit::replay),
    ("week", week::replay),
    ("scrape", scrape::in_a_storm),
    ("page", page::opening),
    ("hostile", hostile::replay),
    ("webhook", webhook::latency),
    ("apiserver", api_server::cost),
];

fn main() -> ExitCode {
    let names = PARTS.map(|(name, _)| name);
    // Cargo adds --bench.
    let mut args = env::args().skip(1).filter(|arg| arg != "--bench");
    let (binary, chosen) = (args.next().map(PathBuf::from), Vec::from_iter(args));
    let Some(binary) = binary.filter(|_| chosen.iter().all(|name| names.contains(&&**name))) else {
        eprintln!("usage: make bench [BINARY=FILE] [PARTS='{}']", names.join(" "));
        return ExitCode::from(2);
    };

    let mut report = Report::default();
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            println!("\n{name}");
            part(&binary, &mut report);
        }
    }
    report.exit_code()
}
