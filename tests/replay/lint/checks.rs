//! What each check finds, and what it passes.

use super::*;

const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/manifests");

#[test]
fn each_check_names_its_line_and_passes_the_sound_twin() {
    let plain = || hpa("web", json!({}));
    let role = |rules: Value| {
        object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "a",
            json!({"aggregationRule": {}, "rules": rules}),
        )
    };
    let job = object("batch/v1", "Job", "a", json!({"spec": {"ttlSecondsAfterFinished": 60}}));
    let service =
        |spec: Value| object("apiregistration.k8s.io/v1", "APIService", "a", json!({"spec": spec}));
    let injected = |spec| annotated(service(spec), "cert-manager.io/inject-ca-from", "a/b");
    let adopting = json!({"advanced": {"horizontalPodAutoscalerConfig": {"name": "web"}}});
    let cases = [
        (
            PINNED,
            vec![web(2), plain()],
            vec![object("apps/v1", "Deployment", "web", json!({})), plain()],
        ),
        (
            PINNED,
            vec![in_namespace(web(2), "a"), plain()],
            vec![in_namespace(web(2), "a"), in_namespace(plain(), "b")],
        ),
        (
            PINNED,
            vec![web(2), hpa("web", json!({"minReplicas": 9}))],
            vec![web(9), hpa("web", json!({"minReplicas": 9}))],
        ),
        (
            "replicas-in-manifest at replicas: 0",
            vec![web(0), scaled_object(json!({}))],
            vec![web(0), plain()],
        ),
        (
            "several-autoscalers at scaleTargetRef:",
            vec![plain(), scaled_object(json!({}))],
            vec![plain(), scaled_object(adopting)],
        ),
        (
            "keda-idle-replicas at idleReplicaCount: 1",
            vec![scaled_object(json!({"idleReplicaCount": 1, "minReplicaCount": 3}))],
            vec![scaled_object(json!({"idleReplicaCount": 0, "minReplicaCount": 3}))],
        ),
        ("aggregated-rules at rules: []", vec![role(json!([]))], vec![role(Value::Null)]),
        (
            "expiring-job at ttlSecondsAfterFinished: 60",
            vec![job.clone()],
            vec![annotated(job, "helm.sh/hook", "pre-install")],
        ),
        (
            "injected-field at caBundle: \"\"",
            vec![injected(json!({"caBundle": ""}))],
            vec![injected(json!({}))],
        ),
        (
            "injected-field at caBundle: Cg==",
            vec![service(json!({"caBundle": "Cg=="}))],
            vec![service(json!({"caBundle": "YWJj"}))],
        ),
        (
            "declared-twice at name: web",
            vec![web(1), web(2)],
            vec![in_namespace(web(1), "a"), in_namespace(web(2), "b")],
        ),
    ];
    for (expected, looping, sound) in cases {
        assert_eq!(linted(&looping, &[]), [expected]);
        assert_eq!(linted(&sound, &[]), SOUND, "{expected}");
    }
}

#[test]
fn an_hpas_form_loops_only_on_some_versions_and_harmless_forms_pass_on_all() {
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}});
    let queue = |target: Value| json!({"type": "External", "external": {"metric": {"name": "q"}, "target": target}});
    let sound = queue(json!({"type": "Value", "value": "1000m"}));
    let cases = [
        (
            json!({"metrics": [cpu, sound]}),
            "hpa-metric-order at metrics:",
            ["1.26", "v1.27.3-eks-1"],
        ),
        (
            json!({"metrics": [queue(json!({"type": "AverageValue", "value": "1"})), cpu]}),
            "hpa-target-type at type: AverageValue",
            ["1.25+", "1.34"],
        ),
        (
            json!({"behavior": {"scaleUp": {"tolerance": "50m"}}}),
            "discarded-field at tolerance: 50m",
            ["1.34", "1.35"],
        ),
    ];
    for (spec, expected, [older, newer]) in cases {
        let manifests = [hpa("web", spec)];
        assert_eq!(linted(&manifests, &["--kubernetes-version", older]), [expected]);
        assert_eq!(linted(&manifests, &["--kubernetes-version", newer]), SOUND);
        assert_eq!(linted(&manifests, &[]), SOUND);
    }
    let container = json!({"name": "a", "env": [], "resources": {"limits": {"cpu": "1000m"}}});
    let content = json!({"spec": {"template": {"spec": {"containers": [container], "nodeSelector": {}}}}, "status": {"replicas": 1}});
    let harmless = [
        object("apps/v1", "Deployment", "web", content),
        hpa("web", json!({"metrics": [sound, cpu]})),
    ];
    assert_eq!(linted(&harmless, &["--kubernetes-version", "1.18"]), SOUND);
}

#[test]
fn the_demos_manifests_are_found_on_its_server_and_pointed_out_without_a_version() {
    let run = loopwatch(&["lint", "-o", "json", "--kubernetes-version", "1.25", "-f", DEMO], b"");
    assert_eq!(
        found(&run, |file| fs::read_to_string(file).unwrap()),
        [
            "hpa-dry-run-drift at metrics:",
            "hpa-metric-order at metrics:",
            "hpa-metric-order at triggers:"
        ]
    );
    let newest = loopwatch(&["lint", "-f", DEMO], b"");
    assert!(newest.code == 0 && newest.stdout.contains("An older server gives 3 more findings"));
}

#[test]
fn what_ignores_the_field_is_honoured_and_what_ignores_another_is_not() {
    type Ignoring = fn(&str) -> Value;
    fn of_argo_cd(pointer: &str) -> Value {
        json!({"ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": [pointer]}]})
    }
    let ways: [Ignoring; 5] = [
        |pointer| application("a", of_argo_cd(pointer)),
        |pointer| {
            object(
                "argoproj.io/v1alpha1",
                "ApplicationSet",
                "a",
                json!({"spec": {"template": {"spec": of_argo_cd(pointer)}}}),
            )
        },
        |pointer| {
            let key = "resource.customizations.ignoreDifferences.apps_Deployment";
            object(
                "v1",
                "ConfigMap",
                "argocd-cm",
                json!({"data": {key: format!("jsonPointers: [{pointer}]")}}),
            )
        },
        |pointer| {
            object(
                "kustomize.toolkit.fluxcd.io/v1",
                "Kustomization",
                "a",
                json!({"spec": {"ignore": [{"paths": [pointer]}]}}),
            )
        },
        |pointer| {
            object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "a",
                json!({"spec": {"driftDetection": {"ignore": [{"paths": [pointer]}]}}}),
            )
        },
    ];
    for way in ways {
        assert_eq!(linted(&[web(2), hpa("web", json!({})), way("/spec/replicas")], &[]), SOUND);
        assert_eq!(linted(&[web(2), hpa("web", json!({})), way("/spec/paused")], &[]), [PINNED]);
    }
    for (key, value) in
        [("loopwatch/ignore", "fight"), ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent")]
    {
        assert_eq!(linted(&[annotated(web(2), key, value), hpa("web", json!({}))], &[]), SOUND);
    }
}
