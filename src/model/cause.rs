//! Why a loop goes on or an HPA has its size, and what to change.

use serde::{Deserialize, Serialize};

use super::tool::Fix;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code {
            $($variant,)*
        }

        impl Code {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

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
    HpaMetricOrder = "hpa-metric-order",
    HpaDryRunDrift = "hpa-dry-run-drift",
    EmptyValue = "empty-value",
    StringData = "string-data",
    HpaTargetType = "hpa-target-type",
    StatusInManifest = "status-in-manifest",
    QuantityForm = "quantity-form",
    ServerDefault = "server-default",
    DiscardedField = "discarded-field",
    FailingCondition = "failing-condition",
    NeedlessWrite = "needless-write",
    DeclaredTwice = "declared-twice",
    ReplicasInManifest = "replicas-in-manifest",
    SeveralAutoscalers = "several-autoscalers",
    AggregatedRules = "aggregated-rules",
    InjectedField = "injected-field",
    ErasedAnnotation = "erased-annotation",
    ErasedFinalizer = "erased-finalizer",
    TwoInstances = "two-instances",
    SelfUndo = "self-undo",
    ContestedField = "contested-field",
    KedaIdleReplicas = "keda-idle-replicas",
    EarlyScaleDown = "early-scale-down",
    UnstableOrder = "unstable-order",
    StatusStamp = "status-stamp",
    GeneratedValue = "generated-value",
    FrequentRestart = "frequent-restart",
    RetryRecord = "retry-record",
    OwnRecord = "own-record",
    EndlessAppend = "endless-append",
    PrunedChild = "pruned-child",
    ExpiringJob = "expiring-job",
    RepeatedDeletion = "repeated-deletion",
    EvictedPods = "evicted-pods",
    RejectedPods = "rejected-pods",
    FailedMembers = "failed-members",
    OrphanedMembers = "orphaned-members",
    DeletedMembers = "deleted-members",
    UnusedMembers = "unused-members",
    StaleWrite = "stale-write",
    ApplyConflict = "apply-conflict",
    AlreadyExists = "already-exists",
    MissingObject = "missing-object",
    ImmutableField = "immutable-field",
    InvalidObject = "invalid-object",
    QuotaExceeded = "quota-exceeded",
    AdmissionDenied = "admission-denied",
    WebhookUnavailable = "webhook-unavailable",
    MissingPermission = "missing-permission",
    NamespaceTerminating = "namespace-terminating",
    ObjectTooLarge = "object-too-large",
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
