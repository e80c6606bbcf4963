//! `loopwatch top`: shows which clients load the API server.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal, Write},
    pin::pin,
    time::Duration,
};

use rustix::termios::tcgetwinsize;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{live::Clock, live_error::LiveError, runtime::block_on, signals::stop_signal};
use crate::{
    core::traffic::Estimator,
    model::traffic::{Access, Scraped},
    output::{clients, console::print, json, logging, top::Top as Table},
    source::cluster::{Cluster, Login, Pace, Sampler, WorkloadFinder},
};

/// Someone is waiting, so it asks far more often than the watchdog does.
const PACE: Pace = Pace { scrape_every: Duration::from_secs(3), dumps_per_second: 50.0 };
const DEFAULT_LENGTH: Duration = Duration::from_secs(10);
/// A live table's rates cover this long.
const LIVE_WINDOW: Duration = Duration::from_secs(30);
/// The text has this many clients, and their workloads are looked up for this long.
const MAX_ROWS: usize = 25;
const LONGEST_LOOK_UP: Duration = Duration::from_secs(5);
const LONGEST_STOP: Duration = Duration::from_secs(10);
/// Moves the cursor to the top, and erases what is below it.
const CLEAR: &str = "\x1b[H\x1b[J";

pub(crate) struct Top {
    pub(crate) duration: Option<Duration>,
    pub(crate) as_json: bool,
    pub(crate) login: Login,
}

impl Top {
    pub(crate) fn execute(self) -> Result<(), LiveError> {
        logging::warn_on_stderr();
        block_on(self.watch())?
    }

    async fn watch(self) -> Result<(), LiveError> {
        let is_live = !self.as_json && io::stdout().is_terminal();
        let length = self.duration.or((!is_live).then_some(DEFAULT_LENGTH));
        let cluster = Cluster::connect(&self.login).await?;
        let (mut sampler, mut finder) =
            (Sampler::new(&cluster, PACE), WorkloadFinder::new(&cluster));
        let (_always, mut wanted) = watch::channel(true);
        let Scraped { access, servers, .. } = sampler.next(&mut wanted, None).await;
        if access.counters.is_err() && access.samples.is_err() {
            return Err(unreadable(&access));
        }

        let (clock, mut estimator) = (Clock::start(), Estimator::default());
        let (end, window) = (length.map(|it| Instant::now() + it), length.unwrap_or(LIVE_WINDOW));
        let (clients, workloads) = (Vec::new(), BTreeMap::new());
        let mut table =
            Table { clients, workloads, access, servers, window: Duration::ZERO, dropped_rows: 0 };
        let mut stop = pin!(stop_signal(LONGEST_STOP)?);
        while end.is_none_or(|end| Instant::now() < end) {
            let scraped = tokio::select! {
                scraped = sampler.next(&mut wanted, end) => scraped,
                _ = &mut stop => break,
            };
            if let Some(period) = &scraped.period {
                estimator.add(clock.now(), period, window);
                (table.clients, table.window) =
                    (estimator.rows(), window.min(table.window + period.length));
            }
            (table.access, table.servers) = (scraped.access, scraped.servers);
            table.dropped_rows += scraped.dropped_rows;
            if is_live {
                draw(&table)?;
                find_workloads(&mut table, &mut finder).await;
                draw(&table)?;
            }
        }
        if is_live {
            return Ok(());
        } else if table.clients.is_empty() && table.access.counters.is_err() {
            return Err(unreadable(&table.access));
        }
        find_workloads(&mut table, &mut finder).await;
        Ok(print(|out| match self.as_json {
            true => writeln!(out, "{}", json::to_text(&table.to_json())),
            false => table.write(out, MAX_ROWS, usize::MAX),
        })?)
    }
}

fn unreadable(access: &Access) -> LiveError {
    LiveError::NoTraffic(clients::lost(access).unwrap_or_default())
}

async fn find_workloads(table: &mut Table, finder: &mut WorkloadFinder) {
    let Table { clients, workloads, .. } = table;
    let look_up = async {
        for account in clients.iter().take(MAX_ROWS).filter_map(|it| it.account.as_ref()) {
            if !workloads.contains_key(account) {
                workloads.insert(account.clone(), finder.workloads_of(account).await);
            }
        }
    };
    // The rest are looked up with the next table.
    timeout(LONGEST_LOOK_UP, look_up).await.ok();
}

fn draw(table: &Table) -> io::Result<()> {
    const NOTES_LINES: u16 = 8;
    let size = tcgetwinsize(io::stdout()).ok().filter(|it| it.ws_row > 0 && it.ws_col > 0);
    let rows = size.map_or(MAX_ROWS, |it| it.ws_row.saturating_sub(NOTES_LINES).max(1).into());
    // With NO_COLOR, `print` would strip this too.
    write!(io::stdout(), "{CLEAR}")?;
    print(|out| table.write(out, rows, size.map_or(usize::MAX, |it| it.ws_col.into())))
}
