use axum::body::Body;
use futures::stream;
use http::Response;
use proptest::prelude::*;
use tokio::{
    runtime::Builder,
    time::{advance, sleep},
};

use super::*;
use crate::source::cluster::{
    event_lines::MAX_EVENT_BYTES,
    stub_server::{LIFETIME, collections, event, page, status, streamed, watch_of},
};

/// The stub server gives this answer once the first watch is over.
const LAST_ANSWER: Failure = Failure::Refused(418);

fn paused<T>(work: impl Future<Output = T>) -> T {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}

/// Returns the versions from a watch that is first read after `pause`, and its first failure.
fn watch(answer: impl FnOnce() -> Response<Body>, pause: Duration) -> (Vec<String>, Failure) {
    paused(async {
        let mut answers = [page(&[], ""), answer()].into_iter();
        let collections = collections(&[], move |_| answers.next().unwrap_or(status(418)));
        let (mut watcher, mut versions) = (collections[0].watcher(9, LIFETIME), Vec::new());
        assert!(watcher.next_listed().await.unwrap().is_none());
        watcher.open().await.unwrap();
        advance(pause).await;
        loop {
            match watcher.changes().next().await.unwrap() {
                Ok(Event::Written(object) | Event::Deleted(object)) => {
                    versions.push(object.in_metadata("resourceVersion").unwrap_or_default().into());
                }
                other => return (versions, other.unwrap_err()),
            }
        }
    })
}

#[test]
fn each_way_in_which_a_watch_ends_comes_after_the_changes_before_it() {
    let expired = r#"{"type":"ERROR","object":{"code":410}}"#.to_owned() + "\n";
    let cut = &event("ADDED", 2)[..40];
    for (rest, expected) in [
        (String::new(), LAST_ANSWER),
        (cut.into(), LAST_ANSWER),
        (format!("{cut}\n"), Failure::Garbled),
        (expired + &event("ADDED", 2), Failure::Expired),
        (event("PATCHED", 2), Failure::Garbled),
        ("<html>\n".into(), Failure::Garbled),
        ("x".repeat(MAX_EVENT_BYTES + 1), Failure::TooLarge),
    ] {
        let ending = watch(|| watch_of(event("ADDED", 1) + &rest), Duration::ZERO);
        assert_eq!(ending, (vec!["1".into()], expected), "{:.50}", rest);
    }
}

#[test]
fn keys_may_come_in_any_order_and_a_bookmark_needs_no_kind() {
    let lines = [
        r#"{"object": {"metadata": {"resourceVersion": "1"}}, "type": "ADDED"}"#,
        r#"{"object": {"metadata": {"resourceVersion": "2"}}, "type": "BOOKMARK"}"#,
        &event("DELETED", 3),
    ];
    let ending = watch(|| watch_of(lines.join("\n")), Duration::ZERO);
    assert_eq!(ending, (vec!["1".into(), "3".into()], LAST_ANSWER));
}

#[test]
fn after_an_error_in_the_stream_the_watch_is_not_open_until_it_is_sent_again() {
    paused(async {
        let error = r#"{"type":"ERROR","object":{"code":503}}"#.to_owned() + "\n";
        let mut answers = [page(&[], ""), watch_of(event("ADDED", 2) + &error)].into_iter();
        let collections = collections(&[], move |_| answers.next().unwrap_or(status(418)));
        let mut watcher = collections[0].watcher(9, LIFETIME);
        watcher.next_listed().await.unwrap();
        let failure = watcher.changes().skip(1).next().await.unwrap().unwrap_err();
        assert_eq!((failure, watcher.open().await), (Failure::Refused(503), Err(LAST_ANSWER)));
    });
}

#[test]
fn a_watch_that_outlasts_its_timeout_hangs_whether_it_is_silent_or_sends_blank_lines() {
    let blank_lines = || stream::repeat(()).then(|()| sleep(LIFETIME / 9)).map(|()| b"\n".into());
    let hung = (Vec::new(), Failure::Hung);
    assert_eq!(watch(|| streamed(stream::pending()), Duration::ZERO), hung);
    assert_eq!(watch(|| streamed(blank_lines()), Duration::ZERO), hung);
}

#[test]
fn the_backlog_of_a_long_pause_is_not_taken_for_news() {
    let late = || stream::once(sleep(LIFETIME / 9)).map(|()| event("MODIFIED", 1).into());
    let after = |pause| watch(|| streamed(late()), pause);
    assert_eq!(after(LIFETIME / 2), (vec!["1".into()], LAST_ANSWER));
    assert_eq!(after(LIFETIME * 2), (Vec::new(), Failure::Expired));
}

#[test]
fn an_object_without_a_version_costs_a_list_only_if_the_watch_must_go_on_from_it() {
    let odd = r#"{"type":"ADDED","object":[]}"#.to_owned() + "\n";
    let ending = |text: String| watch(|| watch_of(text), Duration::ZERO);
    assert_eq!(
        ending(odd.clone() + &event("ADDED", 2)),
        (vec!["".into(), "2".into()], LAST_ANSWER)
    );
    assert_eq!(ending(odd), (vec!["".into()], Failure::Garbled));
}

/// Counts a list's objects until it ends or fails. `nth_page` gives names and a continue token.
fn list(nth_page: fn(usize) -> (Vec<String>, String)) -> (usize, Option<Failure>) {
    paused(async {
        let mut pages = (0..).map(nth_page).map(|(names, token)| page(&names, &token));
        let collections = collections(&[], move |_| pages.next().unwrap());
        let (mut watcher, mut count) = (collections[0].watcher(9, LIFETIME), 0);
        loop {
            match watcher.next_listed().await {
                Ok(Some(_)) => count += 1,
                end => return (count, end.err()),
            }
            advance(Duration::from_secs(1)).await;
        }
    })
}

#[test]
fn a_list_that_never_ends_fails_and_a_long_one_does_not() {
    let endless = Some(Failure::EndlessList);
    assert_eq!(list(|n| (vec![format!("p{n}")], "a".into())), (2, endless.clone()));
    assert_eq!(list(|n| (vec![format!("p{n}")], format!("t{}", n % 2))), (3, endless.clone()));
    assert_eq!(list(|n| (vec!["same".into()], format!("t{n}"))), (1, endless.clone()));
    assert_eq!(list(|n| (Vec::new(), format!("t{n}"))), (0, endless.clone()));
    assert_eq!(list(|n| (vec![format!("p{n}")], format!("t{n}"))), (901, endless));
    let sparse = |n| {
        let names = Vec::from_iter((n % 50 == 0).then(|| format!("p{n}")));
        (names, if n < 500 { format!("t{n}") } else { String::new() })
    };
    assert_eq!(list(sparse), (11, None));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_stream_may_be_cut_into_pieces_anywhere(length in 1..300_usize) {
        let lines = [event("ADDED", 1).replace("Pod", "Pöd"), event("BOOKMARK", 2), "\r\n".into(), event("DELETED", 3)];
        let pieces = Vec::from_iter(lines.concat().as_bytes().chunks(length).map(Vec::from));
        let answer = || streamed(stream::iter(pieces).chain(stream::pending()));
        prop_assert_eq!(watch(answer, Duration::ZERO), (vec!["1".into(), "3".into()], Failure::Hung));
    }
}
