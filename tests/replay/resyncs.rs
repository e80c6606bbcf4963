//! A sync that never converges, as Argo CD's Application and Flux's Events tell of it.

use serde_json::{Value, json};

use crate::{findings_in, loopwatch, scene::*};

const ARGO_CD: &str = "argocd-controller";
const FLUX: &str = "kustomize-controller";
/// When Argo CD self-heals by default.
const BACKOFF: [f64; 8] = [10.0, 12.0, 18.0, 36.0, 90.0, 252.0, 552.0, 852.0];

fn application() -> Object {
    let spec = json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}});
    Object::new("argoproj.io/v1alpha1", "Application", "shop", "kubectl-create", spec)
}

/// The application's writes for one self-heal of the Widget. `count` is its own, which is null before 2.13.
fn heal(application: &mut Object, at: f64, count: Value, is_synced_after: bool) {
    let widget = |status| json!([{"group": "example.com", "kind": "Widget", "namespace": "shop", "name": "thing", "status": status}]);
    let sync = json!({"autoHealAttemptsCount": count, "resources": [{"group": "example.com", "kind": "Widget", "name": "thing"}]});
    let state = json!({
        "phase": "Succeeded", "startedAt": timestamp(at.floor()), "finishedAt": timestamp(at.floor()),
        "operation": {"initiatedBy": {"automated": true}, "sync": sync},
    });
    let by = "argocd-application-controller";
    application.update(
        at + 0.3,
        by,
        json!({"status": {"operationState": state, "resources": widget("OutOfSync")}}),
    );
    let status = if is_synced_after { "Synced" } else { "OutOfSync" };
    let compared = json!({"reconciledAt": timestamp(at.floor()), "resources": widget(status), "sync": {"status": status}});
    application.update(at + 1.5, by, json!({"status": compared}));
}

/// Its status is written once more, as a watch would show of most objects.
fn widget(tool: &str, mut marks: Value) -> Object {
    marks["spec"] = json!({"size": 1});
    let mut widget = Object::new("example.com/v1", "Widget", "thing", tool, marks);
    widget.update(15.0, "operator", json!({"status": {"ready": true}}));
    widget
}

fn of_argo_cd() -> Object {
    widget(
        ARGO_CD,
        annotation("argocd.argoproj.io/tracking-id", "shop:example.com/Widget:shop/thing"),
    )
}

fn verdicts(found: &[Value]) -> Vec<String> {
    let parts = |it: &Value| {
        [&it["pattern"], &it["object"]["name"], &it["causes"][0]["code"], &it["repeats"]]
            .map(Value::to_string)
    };
    found.iter().map(|it| parts(it).join(" ").replace('"', "")).collect()
}

#[test]
fn self_heals_that_store_nothing_are_one_finding_on_the_object_at_any_pace() {
    let steady = Vec::from_iter(beats(40, 5.0).map(|(_, at)| at + 5.0));
    for (times, has_count) in [(&BACKOFF[..], true), (&steady, true), (&steady, false)] {
        let mut application = application();
        for (at, count) in times.iter().zip(1..) {
            heal(&mut application, *at, has_count.then_some(count).into(), false);
        }
        let found = findings_in(&recording(&[&application, &of_argo_cd()]));
        assert_eq!(verdicts(&found), [format!("silent thing never-in-sync {}", times.len())]);
        assert_eq!(found[0]["managers"], json!([ARGO_CD]));
        assert!(
            seconds(&found[0]["opened_at"]) < 100.0 && found[0]["closed_at"].is_null(),
            "{:#}",
            found[0]
        );
        assert!(seconds(&found[0]["last_write_at"]) >= times[times.len() - 1]);
    }
}

#[test]
fn the_finding_closes_within_a_gap_that_follows_the_last_sync() {
    let (mut application, mut widget) = (application(), of_argo_cd());
    for (at, count) in BACKOFF.iter().zip(1..) {
        heal(&mut application, *at, count.into(), false);
    }
    widget.update(3000.0, "operator", json!({"status": {"ready": false}}));
    let found = findings_in(&recording(&[&application, &widget]));
    assert!(seconds(&found[0]["closed_at"]) < 2100.0, "{:#}", found[0]);
}

#[test]
fn self_heals_that_each_undo_a_persons_edit_are_none_however_high_the_count() {
    let (mut application, mut widget) = (application(), of_argo_cd());
    for (at, count) in irregular_times(7).into_iter().zip(20..) {
        widget.update(at - 200.0, "kubectl-edit", json!({"spec": {"size": count}}));
        widget.update(at, ARGO_CD, json!({"spec": {"size": 1}}));
        heal(&mut application, at, count.into(), true);
    }
    assert_eq!(verdicts(&findings_in(&recording(&[&application, &widget]))), [""; 0]);
    // Nor in another cluster, where only the application is seen.
    assert_eq!(verdicts(&findings_in(&recording(&[&application]))), [""; 0]);
}

#[test]
fn an_object_that_is_not_seen_is_named_in_a_finding_on_its_application() {
    let mut application = application();
    BACKOFF
        .iter()
        .zip(1..)
        .for_each(|(at, count)| heal(&mut application, *at, count.into(), false));
    // One of that name in this cluster, which is not the application's.
    let namesake = widget("helm", json!({}));
    let found = findings_in(&recording(&[&application, &namesake]));
    assert_eq!(verdicts(&found), ["churn shop never-in-sync 8"]);
    assert!(found[0]["summary"].as_str().unwrap().contains("Widget shop/thing"));
}

#[test]
fn a_fight_that_the_watch_shows_gets_no_second_finding_on_the_application() {
    let (mut application, mut widget) = (application(), of_argo_cd());
    for (count, at) in beats(60, 4.0) {
        widget.update(at + 17.0, "sizer", json!({"spec": {"size": 2}}));
        widget.update(at + 18.0, ARGO_CD, json!({"spec": {"size": 1}}));
        heal(&mut application, at + 18.0, (count + 1).into(), count % 2 == 0);
    }
    let found = findings_in(&recording(&[&application, &widget]));
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["pattern"])), ["fight"]);
}

/// Flux reports every ten minutes that it has configured the Widget.
fn by_flux(
    mut each: impl FnMut(usize, f64, &mut Object, &mut Object),
    is_seen: bool,
) -> Vec<String> {
    let version = "kustomize.toolkit.fluxcd.io/v1";
    let mut kustomization = Object::new(version, "Kustomization", "apps", "flux", json!({}));
    let labels = json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "shop"});
    let mut widget = widget(FLUX, json!({"metadata": {"labels": labels}}));
    let content = json!({
        "involvedObject": {"apiVersion": version, "kind": "Kustomization", "namespace": "shop", "name": "apps"},
        "type": "Normal", "reason": "Progressing", "message": "Widget/shop/thing configured",
        "firstTimestamp": timestamp(0.0),
    });
    let mut event = Object::new("v1", "Event", "apps.1", FLUX, content);
    for (n, at) in beats(8, 600.0).map(|(n, at)| (n, at + 600.0)) {
        each(n, at, &mut kustomization, &mut widget);
        event.update(at + 0.5, FLUX, json!({"count": n + 2, "lastTimestamp": timestamp(at)}));
        widget.update(at + 5.0, "operator", json!({"status": {"checked": timestamp(at)}}));
    }
    let objects =
        Vec::from_iter([&kustomization, &event].into_iter().chain(is_seen.then_some(&widget)));
    let found =
        loopwatch(&["replay", "-o", "json", "-"], recording(&objects).as_bytes()).findings();
    verdicts(&found).iter().map(|it| it.rsplit_once(' ').unwrap().0.into()).collect()
}

#[test]
fn flux_applies_in_vain_unless_something_is_stored_or_there_is_a_commit() {
    let commit = |n: usize, at: f64, kustomization: &mut Object, widget: &mut Object| {
        kustomization.update(
            at - 1.0,
            FLUX,
            json!({"status": {"lastAttemptedRevision": format!("main@sha1:{n}")}}),
        );
        widget.apply(at, FLUX, json!({"spec": {"image": format!("registry.example/app:1.{n}")}}));
    };
    assert_eq!(by_flux(|_, _, _, _| (), true), ["silent thing never-in-sync"]);
    assert_eq!(by_flux(|_, _, _, _| (), false), ["churn apps never-in-sync"]);
    assert_eq!([by_flux(commit, true), by_flux(commit, false)], [[""; 0]; 2]);
}
