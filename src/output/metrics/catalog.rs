//! The name, type, labels and help of each metric.

use prometheus_client::metrics::MetricType;

#[derive(Debug)]
pub(super) struct Metric {
    /// A counter's name gets `_total` added.
    pub(super) name: &'static str,
    pub(super) kind: MetricType,
    pub(super) labels: &'static [&'static str],
    pub(super) help: &'static str,
}

pub(super) const FINDING: Metric = Metric {
    name: "loopwatch_finding",
    kind: MetricType::Gauge,
    labels: &["pattern", "group", "kind", "namespace", "name", "managers", "field", "cause"],
    help: "1 for each open finding.",
};
pub(super) const FINDING_HARM: Metric = Metric {
    name: "loopwatch_finding_harm",
    kind: MetricType::Gauge,
    labels: &["incident", "team", "pattern", "group", "kind", "namespace", "name"],
    help: "The harm of each open finding, from 1 to 6, with its incident and its team.",
};
pub(super) const FINDING_INFO: Metric = Metric {
    name: "loopwatch_finding_info",
    kind: MetricType::Gauge,
    labels: &[
        "pattern",
        "group",
        "kind",
        "namespace",
        "name",
        "what",
        "harm",
        "writer",
        "declared_in",
        "changed_before",
        "why",
        "more",
        "first_step",
        "risk",
        "undo",
        "fix",
        "fix_risk",
    ],
    help: "1 for each open finding, with the sentences of its alert.",
};
pub(super) const FINDING_LAST_REPEAT: Metric = Metric {
    name: "loopwatch_finding_last_repeat_timestamp_seconds",
    kind: MetricType::Gauge,
    labels: &["pattern", "group", "kind", "namespace", "name"],
    help: "When the loop of each open finding last repeated.",
};
pub(super) const INCIDENT_RANK: Metric = Metric {
    name: "loopwatch_incident_rank",
    kind: MetricType::Gauge,
    labels: &[
        "incident",
        "severity",
        "pattern",
        "group",
        "kind",
        "namespace",
        "name",
        "managers",
        "cause",
    ],
    help: "The place of each open incident, 1 for the worst, with the finding that leads it.",
};
pub(super) const INCIDENT_OBJECTS: Metric = Metric {
    name: "loopwatch_incident_objects",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "Objects that have an open finding in the incident.",
};
pub(super) const INCIDENT_PODS: Metric = Metric {
    name: "loopwatch_incident_pods_per_second",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "Pods that the incident has created.",
};
pub(super) const INCIDENT_WRITES: Metric = Metric {
    name: "loopwatch_incident_writes_per_second",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "Writes that are part of the incident, stored or not.",
};
pub(super) const INCIDENT_BYTES: Metric = Metric {
    name: "loopwatch_incident_stored_bytes_per_second",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "The size of the versions that the incident has stored, as JSON.",
};
pub(super) const INCIDENT_READS: Metric = Metric {
    name: "loopwatch_incident_reads_per_second",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "Reads that are part of the incident.",
};
pub(super) const INCIDENT_SHARE: Metric = Metric {
    name: "loopwatch_incident_write_ratio",
    kind: MetricType::Gauge,
    labels: &["incident"],
    help: "The share of the incident in all writes seen.",
};
pub(super) const SILENCES: Metric = Metric {
    name: "loopwatch_silences",
    kind: MetricType::Gauge,
    labels: &["state"],
    help: "Annotations and rules that silence loops. The state is active, ended or flawed.",
};
pub(super) const SILENCE_END: Metric = Metric {
    name: "loopwatch_silence_end_timestamp_seconds",
    kind: MetricType::Gauge,
    labels: &["state", "rule", "group", "kind", "namespace", "name", "patterns"],
    help: "When an annotation or a rule stops silencing loops, or +Inf.",
};
pub(super) const WRITES: Metric = Metric {
    name: "loopwatch_writes",
    kind: MetricType::Counter,
    labels: &["group", "resource", "manager", "change"],
    help: "Writes seen. The change is none, status, other, unstored or rejected.",
};
pub(super) const OBJECT_WRITES: Metric = Metric {
    name: "loopwatch_object_writes",
    kind: MetricType::Counter,
    labels: &["group", "kind", "namespace", "name", "manager"],
    help: "Writes to the busiest objects and to those with a finding.",
};
pub(super) const CLIENT_REQUESTS: Metric = Metric {
    name: "loopwatch_client_requests_per_second",
    kind: MetricType::Gauge,
    labels: &["account", "verb", "group", "resource", "subresource"],
    help: "The estimated request rate of each of the busiest clients.",
};
pub(super) const CLIENT_WASTED: Metric = Metric {
    name: "loopwatch_client_wasted_ratio",
    kind: MetricType::Gauge,
    labels: &["account", "verb", "group", "resource", "subresource"],
    help: "The share of those requests that is refused, is not stored, or reads what has not changed.",
};
pub(super) const CLIENT_BYTES: Metric = Metric {
    name: "loopwatch_client_response_bytes_per_second",
    kind: MetricType::Gauge,
    labels: &["account", "verb", "group", "resource", "subresource"],
    help: "The size of the answers to those requests, as they are sent.",
};
pub(super) const API_PATH_UP: Metric = Metric {
    name: "loopwatch_api_path_up",
    kind: MetricType::Gauge,
    labels: &["path"],
    help: "1 while the metrics, or the requests in flight, of the API server can be read.",
};
pub(super) const API_SERVERS: Metric = Metric {
    name: "loopwatch_api_servers",
    kind: MetricType::Gauge,
    labels: &[],
    help: "API servers whose metrics were read in the last round.",
};
pub(super) const SAMPLING: Metric = Metric {
    name: "loopwatch_sampling",
    kind: MetricType::Gauge,
    labels: &[],
    help: "1 while the requests in flight are being sampled.",
};
pub(super) const WATCH_UP: Metric = Metric {
    name: "loopwatch_watch_up",
    kind: MetricType::Gauge,
    labels: &["group", "resource"],
    help: "1 while the watch of a resource is current, 0 while loopwatch is blind to it.",
};
pub(super) const WATCH_FORBIDDEN: Metric = Metric {
    name: "loopwatch_watch_forbidden",
    kind: MetricType::Gauge,
    labels: &["group", "resource"],
    help: "1 for each resource that the account has never been permitted to watch.",
};
pub(super) const SOURCE_UP: Metric = Metric {
    name: "loopwatch_source_up",
    kind: MetricType::Gauge,
    labels: &["source"],
    help: "1 while the admission webhook or the audit log has sent something in the last minute.",
};
pub(super) const OBSERVATIONS_DROPPED: Metric = Metric {
    name: "loopwatch_observations_dropped",
    kind: MetricType::Counter,
    labels: &["source", "reason"],
    help: "Messages from the admission webhook or the audit log that were not examined.",
};
pub(super) const OBJECTS: Metric = Metric {
    name: "loopwatch_objects",
    kind: MetricType::Gauge,
    labels: &["group", "resource"],
    help: "Objects being watched.",
};
pub(super) const UNREADABLE: Metric = Metric {
    name: "loopwatch_unreadable_objects",
    kind: MetricType::Counter,
    labels: &["group", "resource"],
    help: "Object versions that could not be read and were skipped.",
};
pub(super) const SERIES_DROPPED: Metric = Metric {
    name: "loopwatch_series_dropped",
    kind: MetricType::Gauge,
    labels: &["metric"],
    help: "Series of a metric that its cap is leaving out or merging.",
};
pub(super) const LIMIT_REACHED: Metric = Metric {
    name: "loopwatch_limit_reached",
    kind: MetricType::Counter,
    labels: &["limit"],
    help: "Times that a limit kept a write from being examined in full, or dropped evidence or a finding.",
};
pub(super) const MISSED_CHANGES: Metric = Metric {
    name: "loopwatch_missed_changes",
    kind: MetricType::Counter,
    labels: &[],
    help: "Objects that a list after an interruption found changed, new or gone.",
};
pub(super) const PAUSED: Metric = Metric {
    name: "loopwatch_paused_seconds",
    kind: MetricType::Counter,
    labels: &[],
    help: "Time for which the process was frozen or starved.",
};
pub(super) const SAVE_FAILURES: Metric = Metric {
    name: "loopwatch_state_save_failures",
    kind: MetricType::Counter,
    labels: &[],
    help: "Saves of the state file that failed.",
};
pub(super) const LOG_LINES_DROPPED: Metric = Metric {
    name: "loopwatch_log_lines_dropped",
    kind: MetricType::Counter,
    labels: &[],
    help: "Log lines that were dropped because nothing read them in time.",
};
pub(super) const BUILD_INFO: Metric = Metric {
    name: "loopwatch_build_info",
    kind: MetricType::Gauge,
    labels: &["version"],
    help: "1, with the version of loopwatch.",
};
