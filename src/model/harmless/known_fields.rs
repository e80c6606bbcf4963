//! The fields that hold no secret, by the definition of their API.
//!
//! A path leaves out list items. `a|b` is either name, and `*` is any.

use super::Form::{self, Amount, Any, HpaMessage, Image, MetricName, Name, Names, SyncOption};
use crate::model::{
    object::{Kind, Path},
    words::words,
};

type Fields = &'static [(&'static str, Form)];

/// Every kind has this metadata, and follows these conventions if it has such a field.
const OF_ANY_KIND: Fields = &[
    ("apiVersion|kind", Name),
    ("metadata.name|generateName", Any),
    ("metadata.namespace|uid|resourceVersion|finalizers", Name),
    ("metadata.generation|deletionGracePeriodSeconds", Amount),
    ("metadata.labels.*", Name),
    ("metadata.ownerReferences.name", Any),
    ("metadata.ownerReferences.apiVersion|kind|uid", Name),
    ("metadata.managedFields.manager", Any),
    ("metadata.managedFields.operation|subresource|apiVersion|fieldsType", Name),
    ("spec.replicas", Amount),
    ("status.conditions.observedGeneration", Amount),
];

/// What the key of a count ends in, at the top of a status.
const COUNTS: &[&str] = &[
    "attempts",
    "count",
    "counter",
    "failures",
    "generation",
    "replicas",
    "restarts",
    "retries",
    "total",
];

/// They say which tool declares an object, or what loopwatch is to ignore.
const ANNOTATIONS: &[&str] = &[
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/tracking-id",
    "helm.sh/hook",
    "loopwatch/ignore",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    "pipecd.dev/application",
    "pipecd.dev/managed-by",
];

const POD: Fields = &[
    ("metadata.labels.*", Name),
    ("spec.containers|initContainers|ephemeralContainers.image", Image),
    ("spec.containers|initContainers|ephemeralContainers.name|imagePullPolicy", Name),
    ("spec.containers|initContainers.env.name", Name),
    ("spec.containers|initContainers.env.valueFrom.configMapKeyRef|secretKeyRef.name", Name),
    ("spec.containers|initContainers.envFrom.configMapRef|secretRef.name", Name),
    ("spec.containers|initContainers.volumeMounts.name|mountPath", Name),
    ("spec.containers|initContainers.resources.requests|limits.*", Amount),
    ("spec.containers|initContainers.ports.containerPort", Amount),
    ("spec.containers|initContainers.ports.name|protocol", Name),
    ("spec.containers|initContainers.*.httpGet|tcpSocket|grpc.port", Amount),
    ("spec.resources.requests|limits.*", Amount),
    ("spec.volumes|imagePullSecrets.name", Name),
    ("spec.volumes.configMap|secret.name|secretName", Name),
    ("spec.tolerations.key|operator|effect", Name),
    ("spec.topologySpreadConstraints.topologyKey", Name),
    ("spec.priorityClassName|serviceAccountName", Name),
];
const POD_STATUS: Fields = &[
    ("status.reason", Name),
    ("status.podIPs|hostIPs.ip", Name),
    ("status.containerStatuses|initContainerStatuses.name", Name),
    ("status.containerStatuses|initContainerStatuses.image", Image),
    ("status.containerStatuses|initContainerStatuses.restartCount", Amount),
    ("status.containerStatuses|initContainerStatuses.state|lastState.*.reason", Name),
];
const WORKLOAD: Fields = &[
    ("spec.selector.matchLabels.*", Name),
    ("spec.selector.matchExpressions.key|operator|values", Name),
    ("spec.parallelism|completions", Amount),
    ("spec.volumeClaimTemplates.spec.resources.requests.storage", Amount),
    ("spec.volumeClaimTemplates.spec.storageClassName", Name),
    ("status.active|ready|succeeded|failed", Amount),
    ("status.currentNumberScheduled|desiredNumberScheduled|updatedNumberScheduled", Amount),
    ("status.numberAvailable|numberReady|numberUnavailable", Amount),
];
const CRON_JOB: Fields = &[("status.active.name", Name)];
const CONDITIONS: Fields = &[("status.conditions.type|reason", Name)];
const LOAD_BALANCER: Fields = &[("status.loadBalancer.ingress.ip|hostname", Name)];
const SERVICE: Fields = &[("spec.selector.*", Name), ("spec.ports.targetPort|nodePort", Amount)];
const PORTS: Fields = &[("ports.name|protocol", Name), ("ports.port", Amount)];
const NODE: Fields = &[("spec.taints.key|effect", Name), ("status.addresses.type", Name)];
const INGRESS: Fields = &[("spec.ingressClassName", Name)];
const VOLUME: Fields = &[
    ("spec.storageClassName", Name),
    ("spec.resources.requests.storage", Amount),
    ("spec|status.capacity.storage", Amount),
];
const CAPACITY: Fields = &[
    ("spec|status.hard|used|capacity|allocatable.*", Amount),
    ("spec.limits.min|max|default|defaultRequest.*", Amount),
];
const WEBHOOKS: Fields =
    &[("webhooks.name|failurePolicy", Name), ("webhooks.clientConfig.service.port", Amount)];
const CLUSTER_ROLE: Fields = &[("aggregationRule.clusterRoleSelectors.matchLabels.*", Name)];
const SECRET: Fields = &[("type", Name)];
const EVENT: Fields = &[
    ("involvedObject|regarding.apiVersion|kind|namespace|name|uid", Name),
    ("reason|type|reportingComponent|reportingController", Name),
    ("count|deprecatedCount", Amount),
    ("series.count", Amount),
    ("message|note", HpaMessage),
];

/// In every API version. The annotations of autoscaling/v1 hold the same as JSON.
const HPA: Fields = &[
    ("spec.scaleTargetRef.apiVersion|kind|name", Name),
    ("spec.minReplicas|maxReplicas|targetCPUUtilizationPercentage", Amount),
    ("status.currentCPUUtilizationPercentage", Amount),
    ("status.conditions.message", HpaMessage),
];
const METRIC: Fields = &[
    ("type", Name),
    ("*.name|container", Name),
    ("*.metricName", MetricName),
    ("*.metric.name", MetricName),
    ("*.metric.selector.matchLabels.*", Name),
    ("*.metricSelector|selector.matchLabels.*", Name),
    ("*.describedObject|target.apiVersion|kind|name|type", Name),
    ("*.target|current.value|averageValue|averageUtilization", Amount),
    ("*.targetValue|targetAverageValue|targetAverageUtilization|averageValue", Amount),
    ("*.currentValue|currentAverageValue|currentAverageUtilization", Amount),
];
/// The annotation has its keys in capitals.
const BEHAVIOR: Fields = &[
    ("*.stabilizationWindowSeconds|StabilizationWindowSeconds|tolerance|Tolerance", Amount),
    ("*.selectPolicy|SelectPolicy", Name),
    ("*.policies|Policies.type|Type", Name),
    ("*.policies|Policies.value|Value|periodSeconds|PeriodSeconds", Amount),
];
const SCALED_OBJECT: Fields = &[
    ("spec.scaleTargetRef.apiVersion|kind|name", Name),
    ("spec.idleReplicaCount|minReplicaCount|maxReplicaCount", Amount),
    ("status.conditions.type", Name),
    ("spec.triggers.type|metricType", Name),
    ("spec.triggers.metadata.type|containerName", Name),
];
/// How it syncs, and which objects it has synced.
const APPLICATION: Fields = &[
    ("spec.syncPolicy.syncOptions", SyncOption),
    ("spec.ignoreDifferences.group|kind|namespace|name|jsonPointers|managedFieldsManagers", Name),
    ("status.resources.group|kind|namespace|name", Name),
    ("status.operationState.operation.sync.resources.group|kind|namespace|name", Name),
    ("status.operationState.syncResult.resources.group|kind|namespace|name", Name),
    ("status.operationState.operation.sync.autoHealAttemptsCount", Amount),
];

/// Each table of a kind, after the place at which its paths begin.
fn tables_of(kind: &Kind) -> &'static [(&'static str, Fields)] {
    match (&*kind.group, &*kind.name) {
        ("", "Pod") => &[("", POD), ("", POD_STATUS), ("", CONDITIONS)],
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("argoproj.io", "Rollout")
        | ("batch", "Job")
        | ("", "ReplicationController") => {
            &[("spec.template", POD), ("", WORKLOAD), ("", CONDITIONS)]
        }
        ("batch", "CronJob") => &[
            ("spec.jobTemplate.spec.template", POD),
            ("spec.jobTemplate", WORKLOAD),
            ("", CRON_JOB),
        ],
        ("", "Service") => &[("", SERVICE), ("spec", PORTS), ("", LOAD_BALANCER)],
        ("", "Endpoints") => &[("subsets", PORTS)],
        ("discovery.k8s.io", "EndpointSlice") => &[("", PORTS)],
        ("networking.k8s.io" | "extensions", "Ingress") => &[("", INGRESS), ("", LOAD_BALANCER)],
        ("", "PersistentVolume" | "PersistentVolumeClaim") => &[("", VOLUME)],
        ("", "Node") => &[("", NODE), ("", CAPACITY), ("", CONDITIONS)],
        ("", "ResourceQuota" | "LimitRange") => &[("", CAPACITY)],
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => &[("", WEBHOOKS)],
        ("rbac.authorization.k8s.io", "ClusterRole") => &[("", CLUSTER_ROLE)],
        ("", "Secret") => &[("", SECRET)],
        ("" | "events.k8s.io", "Event") => &[("", EVENT)],
        ("autoscaling", "HorizontalPodAutoscaler") => &[
            ("", HPA),
            ("", CONDITIONS),
            ("spec|status.metrics|currentMetrics", METRIC),
            ("spec.behavior", BEHAVIOR),
        ],
        ("argoproj.io", "Application") => &[("", APPLICATION)],
        ("keda.sh", "ScaledObject") => &[
            ("", SCALED_OBJECT),
            ("spec.advanced.horizontalPodAutoscalerConfig.behavior", BEHAVIOR),
        ],
        _ => &[],
    }
}

pub(super) fn form_of(kind: &Kind, path: &Path) -> Option<Form> {
    let names = Vec::from_iter(path.names());
    match names[..] {
        ["metadata", "annotations", key] => return ANNOTATIONS.contains(&key).then_some(Names),
        ["status", key] if is_count(key) => return Some(Amount),
        _ => {}
    }
    let mut tables = [("", OF_ANY_KIND)].iter().chain(tables_of(kind));
    tables.find_map(|(place, fields)| {
        let is_it =
            |field| matches(place.split_terminator('.').chain(str::split(field, '.')), &names);
        fields.iter().find(|(field, _)| is_it(field)).map(|(_, form)| *form)
    })
}

/// By its last word: `readyReplicas` is one, and `account` is not.
fn is_count(key: &str) -> bool {
    let last_word = words(key).last().unwrap_or_default();
    COUNTS.iter().any(|count| count.eq_ignore_ascii_case(last_word))
}

fn matches<'a>(mut steps: impl Iterator<Item = &'a str>, names: &[&str]) -> bool {
    let fits = |name: &str, step: &str| step == "*" || step.split('|').any(|choice| choice == name);
    names.iter().all(|name| steps.next().is_some_and(|step| fits(name, step)))
        && steps.next().is_none()
}
