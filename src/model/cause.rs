//! Why a loop goes on or an HPA has its size, and what to change.

use serde::{Deserialize, Serialize};

use super::tool::Fix;

macro_rules! codes {
    ($($(#[doc = $meaning:literal])? $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code {
            $($variant,)*
        }

        impl Code {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The sentence for the manual. The reasons for an HPA's size have a page of their own.
            pub(crate) fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("" $(, $meaning)?),)*
                }
            }

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

// The names are in metrics, JSON and state files, so they never change.
codes! {
    /// Before 1.27 the server stores the CPU utilization metric last.
    HpaMetricOrder = "hpa-metric-order",
    /// A dry run returns an HPA's metrics twice, so Flux sees drift.
    HpaDryRunDrift = "hpa-dry-run-drift",
    /// The server drops `{}` and `[]`.
    EmptyValue = "empty-value",
    /// A Secret's `stringData` is stored as `data`.
    StringData = "string-data",
    /// The server derives `target.type` from the field that is set.
    HpaTargetType = "hpa-target-type",
    /// The manifest carries a status.
    StatusInManifest = "status-in-manifest",
    /// The writer sends `1000m`, and the server stores `1`.
    QuantityForm = "quantity-form",
    /// The writer leaves out a field that the server fills in, and takes that for a difference.
    ServerDefault = "server-default",
    /// The server drops a field that is sent, or a webhook replaces it.
    DiscardedField = "discarded-field",
    /// The writer reports the same failure with each retry, as KEDA does for a missing target.
    FailingCondition = "failing-condition",
    /// Argo CD or Flux applies the object again and again, and each time finds that it differs.
    NeverInSync = "never-in-sync",
    /// The writer sends the object without comparing it first.
    NeedlessWrite = "needless-write",
    /// Two Kustomizations, applications or tools declare one object.
    DeclaredTwice = "declared-twice",
    /// A manifest pins `spec.replicas` under an autoscaler.
    ReplicasInManifest = "replicas-in-manifest",
    /// Two autoscalers share a target.
    SeveralAutoscalers = "several-autoscalers",
    /// A manifest sets `rules` on an aggregated ClusterRole.
    AggregatedRules = "aggregated-rules",
    /// A manifest resets a field that an injector fills in, such as `caBundle`.
    InjectedField = "injected-field",
    /// An update drops another writer's annotation or label.
    ErasedAnnotation = "erased-annotation",
    /// An update drops another writer's finalizer.
    ErasedFinalizer = "erased-finalizer",
    /// Two installations of one program disagree.
    TwoInstances = "two-instances",
    /// One writer resets a field and restores it.
    SelfUndo = "self-undo",
    /// Two writers want different values.
    ContestedField = "contested-field",
    /// KEDA's `idleReplicaCount` is above 0 and below the HPA's minimum.
    KedaIdleReplicas = "keda-idle-replicas",
    /// The smaller size cannot carry the load.
    EarlyScaleDown = "early-scale-down",
    /// The writer iterates over a hash map.
    UnstableOrder = "unstable-order",
    /// A write to the status wakes its own controller.
    StatusStamp = "status-stamp",
    /// A template or a controller uses a random value or the clock.
    GeneratedValue = "generated-value",
    /// Restarts are asked for more often than every ten minutes.
    FrequentRestart = "frequent-restart",
    /// A controller counts its retries in an annotation, or dates one while it reports a failure.
    RetryRecord = "retry-record",
    /// A controller's record of what it applied is never the same, or it notes a resourceVersion or a generation.
    OwnRecord = "own-record",
    /// The writer appends to its own output.
    EndlessAppend = "endless-append",
    /// An operator copies Argo CD's tracking label or annotation to a child without an owner, which Argo CD prunes.
    PrunedChild = "pruned-child",
    /// A declared Job deletes itself when it is done, and the GitOps tool creates it again.
    ExpiringJob = "expiring-job",
    /// A hook is deleted and made again for each sync or upgrade, as when a failed one is retried.
    RetriedHook = "retried-hook",
    /// Something keeps deleting the object.
    RepeatedDeletion = "repeated-deletion",
    /// The node evicts each pod.
    EvictedPods = "evicted-pods",
    /// The node refuses each pod, as with `OutOfcpu`.
    RejectedPods = "rejected-pods",
    /// Each member fails for another reason.
    FailedMembers = "failed-members",
    /// Each member loses a label, and so its owner.
    OrphanedMembers = "orphaned-members",
    /// Each member is deleted young, by a pool that overshoots, a descheduler or a taint.
    DeletedMembers = "deleted-members",
    /// The creator does not recognise what it has made.
    UnusedMembers = "unused-members",
    /// A controller records the same Event with each pass, every few seconds.
    EventFlood = "event-flood",
    /// A Helm release is upgraded again and again with the same chart and values.
    RepeatedUpgrade = "repeated-upgrade",
    /// The client gets an object from the server each time, and not from a cache.
    UncachedGet = "uncached-get",
    /// The client lists again and again, where it could watch.
    RepeatedList = "repeated-list",
    /// The client's watch ends at once, and it starts another.
    RestartedWatch = "restarted-watch",
    /// The client retries a continue token or a resourceVersion that has expired.
    ExpiredList = "expired-list",
    /// The client keeps asking which APIs the server has.
    RepeatedDiscovery = "repeated-discovery",
    /// The writer sends an old resourceVersion.
    StaleWrite = "stale-write",
    /// An apply would take a field from another manager.
    ApplyConflict = "apply-conflict",
    /// The writer does not find an object that exists.
    AlreadyExists = "already-exists",
    /// The object, or something that it needs, does not exist.
    MissingObject = "missing-object",
    /// The write changes what is fixed at creation.
    ImmutableField = "immutable-field",
    /// The write fails validation.
    InvalidObject = "invalid-object",
    /// A ResourceQuota does not allow it.
    QuotaExceeded = "quota-exceeded",
    /// A webhook, a policy, Pod Security or a LimitRange denies it.
    AdmissionDenied = "admission-denied",
    /// A webhook that must see the write does not answer.
    WebhookUnavailable = "webhook-unavailable",
    /// RBAC forbids it.
    MissingPermission = "missing-permission",
    /// The namespace is being deleted.
    NamespaceTerminating = "namespace-terminating",
    /// The object or its annotations are over the limit.
    ObjectTooLarge = "object-too-large",
    /// Only a number changes, or the log has no known reason for a refusal.
    Unexplained = "unexplained",
    // Of HPAs alone.
    MissingTarget = "missing-target",
    ScaleRefused = "scale-refused",
    MissingRequest = "missing-request",
    MetricUnavailable = "metric-unavailable",
    SelectorOverlap = "selector-overlap",
    MissingSamples = "missing-samples",
    RememberedSpike = "remembered-spike",
    RolloutSurge = "rollout-surge",
    AtMaximum = "at-maximum",
    Stabilizing = "stabilizing",
    OtherMetric = "other-metric",
    Rounding = "rounding",
}

impl Code {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub(crate) code: Code,
    pub(crate) certain: bool,
    /// A sentence.
    pub(crate) evidence: String,
    pub(crate) fix: Fix,
}

impl Cause {
    pub(crate) fn heading(&self) -> &'static str {
        if self.certain { "Cause" } else { "Possible cause" }
    }
}
