use std::sync::atomic::{AtomicBool, Ordering};

use tokio::time::timeout_at;

use super::*;
use crate::source::cluster::stub_server::{
    LIFETIME, collections, event, page, pods, status, watch_of,
};

/// Collects the events that a watch sends within this time.
async fn told(
    collections: Vec<Collection>,
    label: fn(Arc<Resource>, Event) -> News,
    time: Duration,
) -> Vec<String> {
    let ((news, mut heard), (stale_groups, _)) = (mpsc::channel(9), mpsc::channel(9));
    let (resource, list_slots) = (pods(), Arc::new(Semaphore::new(1)));
    let watch =
        Watch { collections, resource, lifetime: LIFETIME, label, news, stale_groups, list_slots };
    tokio::spawn(watch.run());
    let (end, mut told) = (Instant::now() + time, Vec::new());
    while let Ok(Some(News::Of(_, event))) = timeout_at(end, heard.recv()).await {
        told.push(match event {
            Event::Synced { forbidden_in } => format!("Synced {}", forbidden_in.join(",")),
            Event::Written(_) => "Written".into(),
            other => format!("{other:?}"),
        });
    }
    told
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_panics_is_blind_and_starts_over() {
    static HAS_PANICKED: AtomicBool = AtomicBool::new(false);
    let collections = collections(&[], |target| match target.contains("watch=true") {
        true => watch_of(event("ADDED", 2)),
        false => page(&[], ""),
    });
    let label = |resource, event| {
        assert!(!matches!(event, Event::Written(_)) || HAS_PANICKED.swap(true, Ordering::Relaxed));
        News::Of(resource, event)
    };
    assert_eq!(
        told(collections, label, LIFETIME / 2).await,
        ["Listing", "Synced ", "Failed(Panicked)", "Listing", "Synced ", "Written"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_namespace_costs_only_itself_while_it_is_forbidden() {
    let start = Instant::now();
    let collections = collections(&["a", "b", "c"], move |target| {
        let (is_watch, seconds) = (target.contains("watch=true"), start.elapsed().as_secs());
        match target.split('/').nth(4).unwrap() {
            "b" if seconds < 70 => status(403),
            "c" if seconds > 10 && is_watch => status(403),
            "a" if is_watch && seconds < 70 => watch_of(event("MODIFIED", 2)),
            _ if is_watch => watch_of(String::new()),
            _ => page(&[], ""),
        }
    });
    let mut told = told(collections, News::Of, Duration::from_mins(10)).await;
    // Both come when the watches are renewed.
    told[3..5].sort();
    assert_eq!(
        told,
        ["Listing", "Synced b", "Written", "Synced b,c", "Written", "Listing", "Synced c"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_is_forbidden_in_every_namespace_has_failed() {
    let told = told(collections(&["a", "b"], |_| status(403)), News::Of, Duration::from_secs(1));
    assert_eq!(told.await, ["Listing", "Failed(Forbidden)"]);
}
