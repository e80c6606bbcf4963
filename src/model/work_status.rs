//! What an object's status says about the work that it was made for.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{
    harmless::is_harmless,
    object::{Document, Path},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WorkStatus {
    /// It has not started, or its status does not tell.
    Waiting,
    Working,
    Done,
    /// With its reason.
    Failed(Option<Arc<str>>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
}

const OF_STATUS: &[&str] = &["status", "reason"];
const OF_CONDITION: &[&str] = &["status", "conditions", "reason"];

impl Document<'_> {
    fn reason(&self, field: &[&str], reason: &str) -> Option<Arc<str>> {
        let may_show = is_harmless(&self.id.kind, &Path::of(field), &reason.into());
        (!reason.is_empty()).then(|| if may_show { reason } else { "a hidden reason" }.into())
    }

    fn conditions(&self, status: &str) -> Vec<Condition> {
        let mut conditions: Vec<Condition> = self.get("status", "conditions").unwrap_or_default();
        conditions.retain(|condition| condition.status == status);
        conditions
    }

    /// Goes by the words that Pods and Jobs use, which most custom kinds have taken over.
    pub(crate) fn work_status(&self) -> WorkStatus {
        let word = |key| self.get::<String>("status", key);
        let nested = || {
            let part = self.section("status").find(|part| part.place()[1].ends_with("State"))?;
            Some(serde_json::from_str::<Value>(part.text).ok()?["state"].as_str()?.to_owned())
        };
        let phase = word("phase").or_else(|| word("state")).or_else(nested).unwrap_or_default();
        match &*phase.to_lowercase() {
            "failed" | "error" => {
                return WorkStatus::Failed(
                    word("reason").and_then(|reason| self.reason(OF_STATUS, &reason)),
                );
            }
            "succeeded" | "completed" | "complete" | "successful" => return WorkStatus::Done,
            "running" | "active" | "bound" | "ready" => return WorkStatus::Working,
            _ if self.id.kind.is_pod() => return WorkStatus::Waiting,
            _ => {}
        }
        let conditions = self.conditions("True");
        let holding = |types: &[&str]| {
            conditions.iter().find(|condition| types.contains(&&*condition.r#type))
        };
        if let Some(failed) = holding(&["Failed"]) {
            WorkStatus::Failed(self.reason(OF_CONDITION, &failed.reason))
        } else if holding(&["Complete", "Completed", "Succeeded"]).is_some() {
            WorkStatus::Done
        } else if holding(&["Ready", "Available"]).is_some()
            || self.get("status", "active").is_some_and(|pods: u64| pods > 0)
        {
            WorkStatus::Working
        } else {
            WorkStatus::Waiting
        }
    }

    /// Why Kubernetes ends a pod, such as `PreemptionByScheduler`, or why something else is not ready.
    pub(crate) fn trouble(&self) -> Option<Arc<str>> {
        let condition = if self.id.kind.is_pod() {
            self.conditions("True")
                .into_iter()
                .find(|condition| condition.r#type == "DisruptionTarget")
        } else {
            // Ready only sums up the others.
            self.conditions("False").into_iter().min_by_key(|condition| condition.r#type == "Ready")
        };
        self.reason(OF_CONDITION, &condition?.reason)
    }

    /// The condition which says that its controller fails, such as `Ready=False (TargetMissing)`.
    /// Others are false in good health too, as `Active` is on a ScaledObject at zero.
    pub(crate) fn failure(&self) -> Option<String> {
        let failing = [
            ("True", &["Stalled", "Failed", "Error", "Degraded"][..]),
            ("False", &["Synced", "Reconciled", "Ready", "Available", "Healthy"]),
        ];
        failing.into_iter().find_map(|(status, types)| {
            let mut conditions = self.conditions(status).into_iter();
            let Condition { r#type, reason, .. } =
                conditions.find(|condition| types.contains(&&*condition.r#type))?;
            let reason = self.reason(OF_CONDITION, &reason).map(|reason| format!(" ({reason})"));
            Some(format!("{type}={status}{}", reason.unwrap_or_default()))
        })
    }

    pub(crate) fn is_being_deleted(&self) -> bool {
        self.get::<String>("metadata", "deletionTimestamp").is_some()
    }

    /// It is being deleted, and no finalizer holds it.
    pub(crate) fn is_let_go(&self) -> bool {
        self.is_being_deleted()
            && self.get::<Vec<String>>("metadata", "finalizers").is_none_or(|held| held.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::document;

    #[test]
    fn phases_and_conditions_give_the_work_status_and_a_reason_is_shown_only_on_proof() {
        let condition = |kind, status| json!({"conditions": [{"type": kind, "status": status, "reason": "Quota"}]});
        for (status, expected) in [
            (
                json!({"phase": "Failed", "reason": "QuotaExceeded"}),
                WorkStatus::Failed(Some("QuotaExceeded".into())),
            ),
            (
                json!({"state": "error", "reason": "Hunter2"}),
                WorkStatus::Failed(Some("a hidden reason".into())),
            ),
            (condition("Failed", "True"), WorkStatus::Failed(Some("Quota".into()))),
            (condition("Complete", "True"), WorkStatus::Done),
            (condition("Ready", "False"), WorkStatus::Waiting),
            (json!({"active": 2}), WorkStatus::Working),
            (json!({"phase": 7, "conditions": "none"}), WorkStatus::Waiting),
        ] {
            assert_eq!(
                document(&json!({"metadata": {"name": "a"}, "status": status}).to_string())
                    .work_status(),
                expected
            );
        }
    }
}
