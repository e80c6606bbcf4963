use serde_json::json;

use super::*;
use crate::testing::*;

/// One request about an object that `applier` has applied and `updater` has updated.
struct Sent {
    feed: Feed,
    second: i64,
    manager: Manager,
    known: Known,
    versions: [&'static str; 2],
}

fn logged(manager: &str, known: Known, versions: [&'static str; 2]) -> Sent {
    Sent {
        feed: Feed::Audit,
        second: 0,
        manager: Manager::OfClient(manager.into()),
        known,
        versions,
    }
}

fn reviewed(manager: Manager) -> Sent {
    Sent { feed: Feed::Admission, manager, ..logged("", Known::Everything, ["", "7"]) }
}

fn take(requests: &mut Requests, sent: Sent, elsewhere: Option<&str>) -> (Writer, Fate) {
    let entries = json!([{"manager": "applier", "operation": "Apply"}, {"manager": "updater", "operation": "Update"}]);
    let text = json!({"metadata": {"name": "web", "resourceVersion": sent.versions[1], "managedFields": entries}}).to_string();
    let is_review = sent.feed == Feed::Admission;
    let request = Request {
        feed: sent.feed,
        at: at(sent.second),
        verb: if is_review { Verb::UpdateOrPatch } else { Verb::Update },
        manager: &sent.manager,
        user: "account",
        target: Target::Object,
        sent_version: sent.versions[0],
        body: None,
        answer: if is_review { &Answer::Unstored } else { &Answer::Accepted },
        object: &document(&text),
        known: sent.known,
        others: crate::model::request::Others::Watched,
    };
    requests.take(&request, elsewhere.map(Arc::from).as_ref())
}

fn fates<const N: usize>(all: [Sent; N]) -> [Fate; N] {
    let mut requests = Requests::default();
    all.map(|sent| take(&mut requests, sent, None).1)
}

fn not_stored(manager: &str, verb: Verb) -> Fate {
    Fate::NotStored(by(manager), Attempt { verb, target: Target::Object })
}

#[test]
fn an_answer_with_the_same_version_was_not_stored_and_an_older_one_is_out_of_order() {
    let requests = [("a", ["6", "7"]), ("b", ["", "7"]), ("a", ["7", "9"]), ("b", ["", "8"])];
    assert_eq!(
        fates(requests.map(|(manager, versions)| logged(manager, Known::Everything, versions))),
        [Fate::Stored, not_stored("b", Verb::Update), Fate::Stored, Fate::Unknown]
    );
}

#[test]
fn an_older_version_that_another_request_has_stored_was_not_stored_again() {
    let requests = [("a", ["", "7"]), ("a", ["", "8"]), ("b", ["", "7"])];
    assert_eq!(
        fates(requests.map(|(manager, versions)| logged(manager, Known::Everything, versions))),
        [Fate::Stored, Fate::Stored, not_stored("b", Verb::Update)]
    );
}

#[test]
fn without_answers_a_version_that_is_sent_twice_shows_that_the_first_was_not_stored() {
    let requests = [("a", "7"), ("b", "7"), ("a", "8"), ("a", "")];
    assert_eq!(
        fates(requests.map(|(manager, sent)| logged(manager, Known::Name, [sent, ""]))),
        [Fate::Unknown, not_stored("a", Verb::Update), Fate::Unknown, Fate::Unknown]
    );
}

#[test]
fn each_unstored_write_counts_once_whichever_feed_is_first_and_whichever_fails() {
    let (hook, log) = (Feed::Admission, Feed::Audit);
    let sightings =
        [(hook, 0), (hook, 1), (log, 0), (log, 1), (log, 2), (hook, 2), (hook, 3), (log, 900)];
    let fates = fates(sightings.map(|(feed, second)| match feed {
        Feed::Admission => Sent { second, ..reviewed(Manager::Unknown) },
        _ => Sent { second, ..logged("a", Known::Everything, ["7", "7"]) },
    }));
    assert_eq!(
        fates.map(|fate| fate == Fate::Copy),
        [false, false, true, true, false, true, false, false]
    );
}

#[test]
fn a_review_gets_a_manager_and_a_verb_only_on_evidence() {
    let stated = |name: &str| reviewed(Manager::Stated(name.into()));
    assert_eq!(
        fates([stated("applier"), stated("updater")]),
        [not_stored("applier", Verb::Patch), not_stored("updater", Verb::UpdateOrPatch)]
    );
    let name = |before: Option<Sent>, elsewhere| {
        let mut requests = Requests::default();
        before.map(|sent| take(&mut requests, sent, None));
        take(&mut requests, reviewed(Manager::Unknown), elsewhere).0.name().map(ToString::to_string)
    };
    let audited = || logged("client", Known::Name, ["", ""]);
    assert_eq!(name(Some(audited()), None).as_deref(), Some("client"));
    assert_eq!(name(None, Some("updater")).as_deref(), Some("updater"));
    // Another tool under the same account, and a name that has never written this object.
    assert_eq!(
        name(Some(Sent { manager: Manager::Stated("kubectl".into()), ..audited() }), None),
        None
    );
    assert_eq!(name(None, Some("stranger")), None);
}
