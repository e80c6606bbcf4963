//! How often the sampler asks, against a stand-in and a clock that the test moves.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use http::{Request, Response};
use kube::client::Body;
use tokio::time::sleep;

use super::*;
use crate::{
    model::traffic::{DUMP_PATH, METRICS_PATH},
    testing::seconds,
};

/// What the stand-in does with a request.
#[derive(Clone, Copy)]
struct Answer {
    code: u16,
    takes: Duration,
    /// When the server that answers began to count its ten lists a second.
    started: u64,
}

const PROMPT: Answer = Answer { code: 200, takes: Duration::from_millis(1), started: 0 };

#[derive(Default)]
struct Run {
    scraped: Vec<Scraped>,
    scrapes: usize,
    dumps: usize,
}

/// Runs for ten minutes. `answer` gets the path and the seconds since the start.
async fn run(wants_samples: bool, answer: fn(&str, u64) -> Answer) -> Run {
    let (began, asked) = (Instant::now(), Arc::new(Mutex::new(Run::default())));
    let log = asked.clone();
    let server = tower::service_fn(move |request: Request<Body>| {
        let (path, now) = (request.uri().path(), began.elapsed());
        let Answer { code, takes, started } = answer(path, now.as_secs());
        let text = if path == METRICS_PATH {
            log.lock().unwrap().scrapes += 1;
            let lists = 10.0 * (now.as_secs_f64() - started as f64);
            format!(
                "process_start_time_seconds {}\napiserver_request_total{{code=\"200\",resource=\"pods\",verb=\"LIST\"}} {lists}",
                started + 1
            )
        } else {
            log.lock().unwrap().dumps += 1;
            format!(
                "ArriveTime, UserName, Verb, APIPath, Namespace, Name, Resource, SubResource\n2027-01-04T09:00:00Z, own, get, {DUMP_PATH}, , , , "
            )
        };
        async move {
            sleep(takes).await;
            let response = Response::builder().status(code).header("retry-after", "120");
            Ok::<_, Infallible>(response.body(Body::from(text.into_bytes())).unwrap())
        }
    });
    let (client, address, version) = (Client::new(server, ""), String::new(), String::new());
    let pace = Pace { scrape_every: seconds(20), dumps_per_second: 20.0 };
    let mut sampler =
        Sampler::new(&Cluster { client, address, version, context: None, acts_as: None }, pace);
    let ((_wishes, mut wanted), mut scraped) = (watch::channel(wants_samples), Vec::new());
    while began.elapsed() < seconds(600) {
        scraped.push(sampler.next(&mut wanted, None).await);
    }
    let Run { scrapes, dumps, .. } = *asked.lock().unwrap();
    Run { scraped, scrapes, dumps }
}

#[tokio::test(start_paused = true)]
async fn it_samples_only_when_that_is_wanted() {
    let [quiet, busy] = [run(false, |_, _| PROMPT).await, run(true, |_, _| PROMPT).await];
    assert_eq!((quiet.dumps, quiet.scrapes), (1, 41));
    assert!((10_000..12_500).contains(&busy.dumps), "{}", busy.dumps);
}

#[tokio::test(start_paused = true)]
async fn a_slow_server_is_asked_less() {
    let slow = |_: &str, now| Answer { takes: seconds(4 * u64::from(now > 1)), ..PROMPT };
    let Run { scrapes, dumps, .. } = run(true, slow).await;
    assert!(scrapes < 25 && dumps < 100, "{scrapes} scrapes and {dumps} dumps");
}

#[tokio::test(start_paused = true)]
async fn a_server_that_throttles_or_forbids_is_hardly_asked() {
    let throttled = run(true, |_, _| Answer { code: 429, ..PROMPT }).await;
    let forbidden = run(true, |_, _| Answer { code: 403, ..PROMPT }).await;
    for Run { scraped, scrapes, dumps } in [throttled, forbidden] {
        assert!(scrapes <= 7 && dumps <= 7, "{scrapes} scrapes and {dumps} dumps");
        assert!(scraped.iter().all(|it| it.access.counters.is_err() && it.period.is_none()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_begins_to_throttle_is_not_asked_again_before_its_time() {
    let run =
        run(false, |_, now| Answer { code: if now < 10 { 200 } else { 429 }, ..PROMPT }).await;
    // Six to look for other servers, and then one at 20 seconds, and after 120, 240 and 300 more.
    assert_eq!(run.scrapes, 6 + 4);
}

#[tokio::test(start_paused = true)]
async fn a_path_that_is_granted_later_is_noticed() {
    let run =
        run(true, |_, now| Answer { code: if now < 100 { 403 } else { 200 }, ..PROMPT }).await;
    assert_eq!(run.scraped[0].access.forbidden(), [METRICS_PATH, DUMP_PATH]);
    let last = run.scraped.last().and_then(|it| it.period.as_ref());
    assert!(last.is_some_and(|it| it.sample.is_some() && !it.rates.is_empty()));
}

#[tokio::test(start_paused = true)]
async fn a_restart_costs_one_period_and_gives_no_false_rate() {
    let run =
        run(false, |_, now| Answer { started: if now < 290 { 0 } else { 290 }, ..PROMPT }).await;
    let periods = Vec::from_iter(run.scraped.iter().filter_map(|it| it.period.as_ref()));
    assert_eq!(periods.len(), run.scraped.len() - 2);
    let rates = periods.iter().map(|it| it.rates.values().map(|it| it.total()).sum::<f64>());
    assert!(rates.into_iter().all(|rate| (rate - 10.0).abs() < 0.1));
    assert!(run.scraped.iter().all(|it| it.servers == 1));
}
