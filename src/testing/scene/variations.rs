//! Changes to a recording that must not change its verdict. Every scene and every recording goes
//! through all of them, so that no one has to think of each twin.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{super::report_on, lines};

/// Managers whose names mean something to loopwatch.
pub(crate) const KNOWN: &str =
    "argocd-|helm|keda|kube|kustomize-|piped|vpa-|clusterrole-|autoscaler";
/// Keys whose meaning Kubernetes' conventions, a known tool or a built-in heartbeat fixes.
const FIXED_KEYS: &str = "^(type|status|phase|state|reason|message|lastTransitionTime|replicas|active|\
    name|kind|uid|namespace|apiVersion|manager|operation|time|key|value|ip|resourceVersion|\
    image|imageTag|tag|version|digest|chart|renewTime|optime|lastActiveTime)$|\\.(io|sh|dev|works)/";
/// It holds "state", "restart" and "hash", but not as words.
const MISLEADING: &str = "StatefulRestarterHashless";
const MINUTE: i64 = 60_000;

#[track_caller]
pub(crate) fn assert_verdict_survives(name: &str, recording: &str) {
    let events =
        Vec::from_iter(recording.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let clean = Outcome::of(&[&events]);
    if events[0].get("stage").is_some() {
        let watched = Outcome::of(&[&events, &as_recording(&events)]);
        return assert_eq!(watched.loops, clean.loops, "{name}, with a watch beside the log");
    }
    assert_eq!(Outcome::of(&[&renamed(&events)]).loops, clean.loops, "{name}, renamed");
    let late = Outcome::of(&[&delayed(&events)]).loops;
    // A loop whose writes leave no time is proven later, which may be past the recording's end.
    let is_dated = !as_audit_log(&events[stretch(&events, 70)]).is_empty();
    assert!(late == clean.loops || (late.is_empty() && !is_dated), "{name}, delayed: {late:?}");

    let interrupted = Outcome::of(&[&interrupted(&events)]);
    assert!(interrupted.loops.is_subset(&clean.loops), "{name}, interrupted: {interrupted:?}");
    assert!(interrupted.wait <= clean.wait * 5 / 4, "{name}: {interrupted:?} against {clean:?}");

    let mut logged = Outcome::of(&[&events, &as_audit_log(&events)]).loops;
    // The log's needless applies are a loop of their own.
    logged.retain(|it| it.0 != "silent" || clean.loops.contains(it));
    assert_eq!(logged, clean.loops, "{name}, with an audit log beside the watch");

    // A loop that is already slower than a requeue cannot be slowed down to one.
    let is_slow = clean.periods.first().is_some_and(|shortest| *shortest > MINUTE / 2);
    for requeue in [MINUTE / 2, MINUTE].into_iter().filter(|_| !is_slow) {
        let Some((whole, after_the_fix)) = fixed(&events, requeue) else { continue };
        let (whole, afresh) = (Outcome::of(&[&whole]), Outcome::of(&[&after_the_fix]));
        assert!(whole.open.is_subset(&afresh.open), "{name}, fixed: {whole:?} against {afresh:?}");
    }
}

#[derive(Debug)]
struct Outcome {
    /// Each finding's pattern and object.
    loops: BTreeSet<(String, String)>,
    /// Those that were open at the last event.
    open: BTreeSet<(String, String)>,
    /// The longest time from the last event until a finding closed.
    wait: i64,
    periods: BTreeSet<i64>,
}

impl Outcome {
    fn of(sources: &[&[Value]]) -> Self {
        let mut events = sources.concat();
        events.sort_by_key(time_of);
        let end = time_of(events.last().unwrap());
        // Only a later event lets the findings close.
        let metadata = json!({"name": "later", "managedFields": [{"manager": "clock"}]});
        let later = json!({"apiVersion": "v1", "kind": "Marker", "metadata": metadata});
        events.push(json!({"time": text_of(end + 600 * MINUTE), "type": "ADDED", "object": later}));
        let mut outcome = Self { loops: [].into(), open: [].into(), wait: 0, periods: [].into() };
        for finding in report_on(&lines(&events), None)["findings"].as_array().unwrap() {
            let pattern = finding["pattern"].as_str().unwrap();
            let it = (pattern.to_owned(), finding["object"]["name"].to_string());
            // An HPA's state lasts without a write, so the later event would prove any.
            if millis(&finding["opened_at"]) <= Some(end) {
                let wait = millis(&finding["closed_at"]).map_or(0, |at| at - end);
                outcome.open.extend((wait > 0).then(|| it.clone()));
                outcome.wait = outcome.wait.max(wait);
                let period = 1e3 * finding["period_seconds"].as_f64().unwrap();
                outcome.periods.insert(period as i64);
                outcome.loops.insert(it);
            }
        }
        outcome
    }
}

fn millis(time: &Value) -> Option<i64> {
    Some(time.as_str()?.parse::<jiff::Timestamp>().unwrap().as_millisecond())
}

fn text_of(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).unwrap().to_string()
}

/// A request comes after what a watch shows of it.
fn time_of(event: &Value) -> i64 {
    millis(&event["time"]).or(millis(&event["stageTimestamp"]).map(|at| at + 1)).unwrap()
}

fn id_of(object: &Value) -> String {
    format!("{}{}{}", object["kind"], object["metadata"]["namespace"], object["metadata"]["name"])
}

fn entries_of(event: &mut Value) -> impl Iterator<Item = &mut Value> {
    event["object"]["metadata"]
        .get_mut("managedFields")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

/// The events as they would have been at other times, by the recorder's clock and the server's.
pub(crate) fn retimed(events: &[Value], new_time: impl Fn(i64) -> i64) -> Vec<Value> {
    let mut stamps = BTreeMap::new();
    let retime = |mut event: Value| {
        let (at, id) = (time_of(&event), id_of(&event["object"]));
        event["time"] = text_of(new_time(at)).into();
        for entry in entries_of(&mut event) {
            let Some(stamp) = millis(&entry["time"]) else { continue };
            // A stamp counts whole seconds, so the event that brings it has the better time.
            let written_at = if (at - stamp).abs() < 2_000 { at } else { stamp };
            let key = (id.clone(), entry["manager"].to_string(), stamp);
            if written_at == at && stamps.get(&key).is_some_and(|last| new_time(at) - last >= 1_000)
            {
                stamps.remove(&key);
            }
            let stamp = stamps.entry(key).or_insert(new_time(written_at) / 1_000 * 1_000);
            entry["time"] = text_of(*stamp).into();
        }
        event
    };
    events.iter().cloned().map(retime).collect()
}

/// With other names for managers, containers and the keys that anyone may choose.
fn renamed(events: &[Value]) -> Vec<Value> {
    fn collect<'a>(value: &'a Value, keys: &mut BTreeSet<&'a str>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            keys.extend((inner.is_string() || inner.is_number()).then_some(&**key));
            collect(inner, keys);
        }
    }
    let (mut free, mut fixed) = (BTreeSet::new(), BTreeSet::new());
    for object in events.iter().map(|event| &event["object"]) {
        let version = object["apiVersion"].as_str().unwrap();
        let is_argo_cds = version.starts_with("argoproj.io/") && object["kind"] == "Application";
        let is_custom = version.contains('.')
            && !version.contains(".k8s.io")
            && !version.contains("keda")
            && !is_argo_cds;
        [&object["metadata"]["annotations"], &object["data"]]
            .into_iter()
            .for_each(|it| collect(it, &mut free));
        fixed.extend(object["metadata"].as_object().unwrap().keys().map(String::as_str));
        for section in [&object["spec"], &object["status"]] {
            collect(section, if is_custom { &mut free } else { &mut fixed });
        }
    }
    let [fixed_keys, known] = [FIXED_KEYS, KNOWN].map(|it| Regex::new(it).unwrap());
    let key = |found: &Captures<'_>| match &found[2] {
        key if free.contains(key) && !fixed.contains(key) && !fixed_keys.is_match(key) => {
            let (prefix, last) =
                key.rsplit_once('/').map_or((String::new(), key), |(a, b)| (format!("{a}/"), b));
            format!("\"{}{prefix}{}_{last}\":", &found[1], MISLEADING)
        }
        _ => found[0].into(),
    };
    let manager = |found: &Captures<'_>| match known.is_match(&found[1]) {
        true => found[0].into(),
        false => format!(r#""manager":"helmsman-{}""#, &found[1]),
    };
    let text = Regex::new(r#""((?:f:)?)([\w./-]+)":"#)
        .unwrap()
        .replace_all(&lines(events), key)
        .into_owned();
    let text = Regex::new(r#""manager":"([^"]+)""#).unwrap().replace_all(&text, manager);
    let text = Regex::new(r#"(\\?"name\\?":\\?")app(\\?")"#)
        .unwrap()
        .replace_all(&text, "${1}config-reloader$2");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The events in a stretch of up to an hour, which ends after this share of the recording.
fn stretch(events: &[Value], percent: usize) -> std::ops::Range<usize> {
    let end = events.len() * percent / 100;
    let is_earlier = |it: &Value| time_of(&events[end]) - time_of(it) > 60 * MINUTE;
    events[..end].partition_point(is_earlier).max(events.len() * 2 / 5).min(end)..end
}

/// The stream stalls, and what it held back arrives at once.
fn delayed(events: &[Value]) -> Vec<Value> {
    let (held, mut events) = (stretch(events, 70), events.to_vec());
    let arrival = events[held.end]["time"].clone();
    events[held].iter_mut().for_each(|event| event["time"] = arrival.clone());
    events
}

/// What a list gives right after these events.
pub(crate) fn list_after(events: &[Value]) -> Vec<Value> {
    let last = BTreeMap::from_iter(events.iter().map(|event| (id_of(&event["object"]), event)));
    let listed = |it: &Value| json!({"time": events[events.len() - 1]["time"], "type": "ADDED", "object": it["object"]});
    last.into_values().filter(|event| event["type"] != "DELETED").map(listed).collect()
}

/// The watch breaks shortly before the end, and lists again.
fn interrupted(events: &[Value]) -> Vec<Value> {
    let missed = stretch(events, 95);
    [&events[..missed.start], &list_after(&events[..missed.end]), &events[missed.end..]].concat()
}

/// If the loop is hot: its second half slowed down to a requeue, with the first half and without.
fn fixed(events: &[Value], requeue: i64) -> Option<(Vec<Value>, Vec<Value>)> {
    let half = events.len() / 2;
    let (fix, end) = (time_of(&events[half]), time_of(events.last()?));
    let mut writes = BTreeMap::<_, i64>::new();
    events[half..].iter().for_each(|it| *writes.entry(id_of(&it["object"])).or_default() += 1);
    let most = writes.into_values().max().filter(|most| *most >= 30)?;
    let gap = Some((end - fix) / most).filter(|gap| (1..=5_000).contains(gap))?;
    let slowed = retimed(events, |at| at.min(fix) + (at - fix).max(0) * requeue / gap);
    let afresh = [list_after(&slowed[..half]), slowed[half..].to_vec()].concat();
    Some((slowed, afresh))
}

fn request(at: &Value, verb: &str, manager: &str, subresource: &str, object: &Value) -> Value {
    let (group, version) =
        object["apiVersion"].as_str().unwrap().rsplit_once('/').unwrap_or(("", "v1"));
    let (kind, metadata) = (object["kind"].as_str().unwrap().to_lowercase(), &object["metadata"]);
    let resource = match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None => format!("{kind}{}s", if kind.ends_with('s') { "e" } else { "" }),
    };
    json!({
        "stage": "ResponseComplete", "stageTimestamp": at, "verb": verb,
        "user": {"username": manager}, "userAgent": manager,
        "objectRef": {
            "apiGroup": group, "apiVersion": version, "resource": resource, "subresource": subresource,
            "namespace": metadata["namespace"].as_str().unwrap_or_default(), "name": metadata["name"],
        },
        "responseStatus": {"code": 200}, "responseObject": object,
    })
}

/// The updates behind a recording. With each, its writer also applies a child without a change.
fn as_audit_log(events: &[Value]) -> Vec<Value> {
    let (mut log, mut last) = (Vec::new(), BTreeMap::new());
    for event in events {
        let (at, object) = (&event["time"], &event["object"]);
        let entries = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
        let Some(before) = last.insert(id_of(object), entries.clone()) else { continue };
        let is_new = |new: &&Value| {
            let same = |old: &Value| {
                ["manager", "subresource", "time"].iter().all(|key| old[key] == new[key])
            };
            !before.iter().any(same)
        };
        let Some(entry) = entries.iter().find(is_new).filter(|_| event["type"] == "MODIFIED")
        else {
            continue;
        };
        let [manager, subresource] =
            ["manager", "subresource"].map(|key| entry[key].as_str().unwrap_or_default());
        let (name, namespace) = (&object["metadata"]["name"], &object["metadata"]["namespace"]);
        let owner = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": name, "controller": true});
        let metadata = json!({"name": name, "namespace": namespace, "resourceVersion": "1", "ownerReferences": [owner]});
        let child = json!({"apiVersion": "example.com/v1", "kind": "Child", "metadata": metadata});
        log.push(request(at, "patch", manager, "", &child));
        log.extend(
            (subresource != "scale").then(|| request(at, "update", manager, subresource, object)),
        );
    }
    log
}

/// What a watch shows of the writes in an audit log that has the objects and their managedFields.
fn as_recording(log: &[Value]) -> Vec<Value> {
    let mut stored = BTreeMap::new();
    let event = |request: &Value| {
        let (at, object) = (&request["stageTimestamp"], &request["responseObject"]);
        let (resource, metadata) =
            (request["objectRef"]["resource"].to_string(), &object["metadata"]);
        if request["verb"] == "delete" {
            let object = stored.remove(&(resource, request["objectRef"]["name"].to_string()))?;
            return Some(json!({"time": at, "type": "DELETED", "object": object}));
        }
        (metadata["managedFields"].is_array() && metadata["name"].is_string()).then_some(())?;
        let kind = match stored.insert((resource, metadata["name"].to_string()), object.clone()) {
            None => "ADDED",
            Some(last) if last != *object => "MODIFIED",
            Some(_) => return None,
        };
        Some(json!({"time": at, "type": kind, "object": object}))
    };
    let is_accepted = |it: &&Value| {
        it["stage"] == "ResponseComplete" && it["responseStatus"]["code"].as_u64() < Some(300)
    };
    log.iter().filter(is_accepted).filter_map(event).collect()
}
