use serde_json::json;

use super::*;

/// `field` is a kind, a space, and a path with dots.
fn is_shown(field: &str, value: &Value) -> bool {
    let (kind, path) = field.split_once(' ').unwrap();
    let (name, group) = kind.split_once('.').unwrap_or((kind, ""));
    is_harmless(&Kind::new(group, name), &Path::of(&Vec::from_iter(path.split('.'))), value)
}

const IMAGE: &str = "Deployment.apps spec.template.spec.containers.image";

#[test]
fn counts_states_and_images_stay_readable() {
    let digest = format!("registry.test:5000/team/app@sha256:{}", "0f".repeat(32));
    for (field, value) in [
        ("Widget.a.test status.phase", json!("WaitingForPods")),
        ("Widget.a.test status.sync.outcome", json!("COMPLETED")),
        ("Widget.a.test status.step", json!("TLSReady")),
        ("Widget.a.test status.step", json!("In Progress")),
        ("Widget.a.test status.step", json!("backing-off")),
        ("Widget.a.test status.conditions.reason", json!("ScaledObjectCheckFailed")),
        ("Widget.a.test status.conditions.reason", json!("DoesNotExist")),
        ("Widget.a.test status.sync.status", json!("OutOfSync")),
        ("Widget.a.test status.shards.lag", json!(12)),
        ("Widget.a.test status.retries", json!(731_904)),
        ("Widget.a.test status.observedGeneration", json!(731_904)),
        ("Widget.a.test spec.replicas", json!(2_000)),
        ("Widget.a.test spec.resources.memory", json!("2048Mi")),
        ("Widget.a.test spec.paused", json!(true)),
        ("Widget.a.test spec.syncedAt", json!("2026-12-01T09:00:00Z")),
        ("Widget.a.test spec.image", json!("registry.test/app:build-7")),
        ("Widget.a.test spec.image", json!("nginx:1.27")),
        ("Widget.a.test spec.image", json!(digest)),
        ("Widget.a.test metadata.labels.team", json!("shop")),
        ("Widget.a.test spec.image", json!("postgres:16")),
        ("Widget.a.test spec.image", json!("nginx:1.27-alpine")),
        ("Widget.a.test spec.memory", json!("1.5Gi")),
        ("Widget.a.test status.retry_count", json!(731_904)),
        (
            "HorizontalPodAutoscaler.autoscaling spec.metrics.external.metric.name",
            json!("dd@shop:queue"),
        ),
        (IMAGE, json!("busybox")),
        ("CronJob.batch spec.jobTemplate.spec.template.spec.containers.image", json!("app:7c1d")),
        ("Pod status.reason", json!("OutOfnvidia.com/gpu")),
        ("Pod spec.containers.resources.limits.memory", json!("1073741824")),
        ("Service status.loadBalancer.ingress.hostname", json!("lb.example.com")),
        ("HorizontalPodAutoscaler.autoscaling spec.metrics.external.target.value", json!("50000")),
    ] {
        assert!(is_shown(field, &value), "{value} in {field}");
    }
}

#[test]
fn neither_a_name_nor_a_look_is_proof() {
    for (field, value) in [
        ("Widget.a.test status.password", json!(731_904)),
        ("Widget.a.test status.pin", json!("7319")),
        ("Widget.a.test status.account", json!(731_904)),
        ("Widget.a.test status.login.count", json!(731_904)),
        ("Widget.a.test status.retries", json!("hunter2")),
        ("Widget.a.test status.recovery", json!("PurpleDancingOtter")),
        ("Widget.a.test status.phase", json!("Swordfish")),
        ("Widget.a.test status.step", json!("RunningHorse")),
        ("Widget.a.test status.step", json!("secret")),
        ("Widget.a.test status.step", json!("Ready2")),
        ("Widget.a.test status.conditions.reason", json!("Swordfish")),
        ("Widget.a.test status.credentials.hostname", json!("swordfish")),
        ("Widget.a.test status.credentials.status", json!("swordfish")),
        ("Widget.a.test spec.port", json!(731_904)),
        ("Widget.a.test spec.pin", json!(731)),
        ("Widget.a.test spec.code", json!("73:19:04")),
        ("Widget.a.test spec.serviceAccountName", json!("swordfish")),
        ("Widget.a.test spec.image", json!("admin:hunter2")),
        ("Widget.a.test spec.image", json!("https://me:hunter2@registry.test/app:1")),
        ("Widget.a.test spec.values.image", json!("registry.test/app:1")),
        ("Widget.a.test spec.metrics.external.metric.name", json!("swordfish")),
        ("Widget.a.test spec.selector.matchLabels.a", json!("swordfish")),
        ("Deployment.a.test spec.template.spec.containers.image", json!("swordfish")),
        (IMAGE, json!("me:hunter2@registry.test/app:1")),
        ("ConfigMap data.replicas", json!("3")),
    ] {
        assert!(!is_shown(field, &value), "{value} in {field}");
    }
}

#[test]
fn the_hpa_controllers_own_words_are_kept() {
    let selector = "&LabelSelector{MatchLabels:map[string]string{scaledobject.keda.sh/name: api,},MatchExpressions:[]LabelSelectorRequirement{},}";
    for message in [
        "New size: 4; reason: cpu resource utilization (percentage of request) above target",
        &format!("New size: 4; reason: external metric s0-queue({selector}) above target"),
        "New size: 2; reason: All metrics below target",
        "New size: 2; reason:",
        "unable to get external metric shop/job:queue:rate5m/nil: no metrics returned from external metrics API",
        "failed to get external metric pubsub.example.com|subscription|backlog: unable to get external metric shop/dd@shop:queue/nil: no metrics returned from external metrics API",
        "the HPA was unable to compute the replica count: failed to get cpu utilization: missing request for cpu in container proxy of Pod web-1",
        "invalid metrics (1 invalid out of 2), first error is: failed to get cpu resource metric value: failed to get cpu utilization: unable to get metrics for resource cpu: unable to fetch metrics from resource metrics API: the server is currently unable to handle the request (get pods.metrics.k8s.io)",
        &format!(
            "unable to get external metric shop/s0-queue/{selector}: no metrics returned from external metrics API"
        ),
        r#"the HPA controller was unable to get the target's current scale: deployments/scale.apps "web" not found"#,
        "pods by selector app=web are controlled by multiple HPAs: [shop/a shop/b]",
    ] {
        assert_eq!(known_part(message), message);
    }
}

#[test]
fn of_an_adapters_error_only_fixed_phrases_are_kept() {
    let own = "unable to get external metric shop/queue/nil: unable to fetch metrics from external metrics API";
    for (error, shown) in [
        ("password: s3cret", "(hidden text)"),
        ("passwd=s3cret Password={a;s3cret} password='a s3cret'", "(hidden text)"),
        (
            "dial me:s3cret@db:5432: connection refused",
            "(hidden text that says: connection refused)",
        ),
        (r#"token "s3cret" not found"#, "(hidden text that says: not found)"),
        ("missing request for s3cret", "(hidden text)"),
    ] {
        let known = known_part(&format!("{own}: {error}"));
        assert_eq!(known, format!("{own} {shown}"));
        assert_eq!(known_part(&known), known);
    }
}
