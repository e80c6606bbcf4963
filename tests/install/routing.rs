//! From a loop in a team's namespace to that team's receiver, with a real Prometheus and Alertmanager.

use std::time::Duration;

use serde_json::json;

use crate::{
    NEWEST,
    alerting::start_monitoring,
    chart::install,
    files::text,
    programs::{install_operator_crds, kubectl, run_deployment},
    support::{
        control_plane::ControlPlane,
        eventually,
        loops::{self, Actor},
    },
};

#[test]
fn each_team_gets_its_own_loop_and_the_notification_says_what_to_do() {
    let plane = ControlPlane::start(NEWEST);
    install_operator_crds(&plane);
    let values = json!({
        "config": {"teamFrom": ["team", "example.com/owner"]},
        "alerts": {"labels": {"team": "platform"}},
        "serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true},
    });
    install(&plane, "loopwatch", &values);
    ["shop", "blog", "bare"].iter().for_each(|name| plane.api.create_namespace(name));
    kubectl(&plane, &["label", "namespace", "shop", "blog", "team=payments"]);
    let replicas = [run_deployment(&plane, "loopwatch")];
    let monitoring = start_monitoring(&plane, &replicas);

    // The same writers and the same cause make these one incident.
    let (api, mut turns) =
        (plane.api.clone(), [("kustomize-controller", 2), ("autoscaler", 5)].into_iter().cycle());
    let _fights = Actor::every(Duration::from_millis(600), move || {
        let (manager, replicas) = turns.next().unwrap();
        for namespace in ["shop", "blog", "bare"] {
            let mut web = loops::deployment("web", replicas);
            let flux = json!({"kustomize.toolkit.fluxcd.io/name": namespace, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"});
            (web["metadata"]["namespace"], web["metadata"]["labels"]) = (namespace.into(), flux);
            if namespace == "blog" {
                web["metadata"]["annotations"] = json!({"example.com/owner": "content"});
            }
            api.apply(manager, &web).unwrap();
        }
    });

    let [shop, ..] = [("shop", "payments"), ("blog", "content"), ("bare", "platform")].map(
        |(namespace, team)| {
            let alert = eventually(team, || {
                monitoring.delivered(&[("alertname", "LoopwatchLoop"), ("namespace", namespace)])
            });
            assert_eq!([&alert["receiver"], &alert["labels"]["team"]], [team; 2], "{alert:#}");
            alert
        },
    );
    let summary = text(&shop["annotations"]["summary"]);
    for part in [
        "Deployment shop/web: ",
        "kustomize-controller",
        "autoscaler",
        " keep overwriting spec.replicas.",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
    let description = text(&shop["annotations"]["description"]);
    let starts = [
        "Harm: Pods keep being removed and added",
        "Declared in: Flux Kustomization \"flux-system/shop\"",
        "Changed before: kustomize-controller created Deployment shop/web ",
        "Cause (replicas-in-manifest): The replica count is declared by kustomize-controller",
        "First step: Suspend Flux Kustomization \"flux-system/shop\", as a stopgap: flux suspend kustomization -n flux-system -- shop",
        "Risk: no commit reaches any of its objects",
        "Undo: flux resume kustomization -n flux-system -- shop",
        "Fix: ",
        "Risk: ",
        "More: kubectl -n loopwatch exec deploy/loopwatch -- /loopwatch show ",
    ];
    let lines = Vec::from_iter(description.lines());
    let fits = lines.iter().zip(starts).all(|(line, start)| line.starts_with(start));
    assert!(fits && lines.len() == starts.len(), "{description}");
    assert_eq!(shop["annotations"].as_object().unwrap().len(), 2, "it has a link: {shop:#}");
}
