//! An HPA's settings and status, read from any of its API versions.

use serde_json::{Value, json};

use super::{
    count_of, items_of,
    metric::{self, Metric},
    text_of, time_of,
};
use crate::model::{
    harmless::known_part,
    limits,
    object::{Document, Kind, ObjectId, Quantity},
    text::and_list,
    time::Time,
    tool::{Patch, Source},
};

/// The controller's defaults. Its flags can change them, which no API shows.
const TOLERANCE: f64 = 0.1;
const SCALE_DOWN_WINDOW: i64 = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TargetRef {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) name: String,
}

impl TargetRef {
    pub(crate) fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    kind: String,
    holds: bool,
    pub(crate) reason: String,
    /// Kept only for a failure.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Policy {
    Pods(i64),
    Percent(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Select {
    LargestChange,
    SmallestChange,
    Disabled,
}

/// One direction of `behavior`.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub(crate) window_seconds: i64,
    pub(crate) tolerance: f64,
    pub(crate) select: Select,
    pub(crate) policies: Vec<Policy>,
}

#[derive(Clone, Debug)]
pub(crate) struct Hpa {
    pub(crate) id: ObjectId,
    pub(crate) target: TargetRef,
    pub(crate) min: i64,
    pub(crate) max: i64,
    pub(crate) metrics: Vec<Metric>,
    /// The size when the readings were taken, before any rescale that they led to.
    pub(crate) current: i64,
    pub(crate) desired: i64,
    pub(crate) created_at: Option<Time>,
    pub(crate) last_scaled_at: Option<Time>,
    pub(crate) scaled_object: Option<String>,
    /// What declares it or its ScaledObject. Only a fix needs that, so [`Self::read`] leaves it out.
    pub(crate) declared_in: Option<Source>,
    pub(crate) has_behavior: bool,
    pub(crate) up: Rules,
    pub(crate) down: Rules,
    pub(crate) conditions: Vec<Condition>,
}

impl Hpa {
    pub(crate) fn read_with_source(object: &Value) -> Option<Self> {
        let (hpa, text) = (Self::read(object)?, object.to_string());
        let source = Document::parse(&text, None).ok().and_then(|it| Source::first_of(&it));
        let declared_in = source.filter(|_| hpa.scaled_object.is_none());
        Some(Self { declared_in, ..hpa })
    }

    /// `None` unless it has a name, a target and a maximum.
    pub(crate) fn read(object: &Value) -> Option<Self> {
        let (metadata, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
        // autoscaling/v1 keeps in annotations what it has no fields for.
        let field_or_annotation = |field: &Value, name: &str| {
            let text =
                metadata["annotations"][format!("autoscaling.alpha.kubernetes.io/{name}")].as_str();
            let annotated =
                text.filter(|_| field.is_null()).and_then(|text| serde_json::from_str(text).ok());
            annotated.unwrap_or_else(|| field.clone())
        };
        let cpu = |key: &str, percent: &Value| json!({"resource": {"name": "cpu", key: {"averageUtilization": percent}}});
        let mut specs = items_of(&field_or_annotation(&spec["metrics"], "metrics")).to_vec();
        match &spec["targetCPUUtilizationPercentage"] {
            Value::Null if specs.is_empty() => specs.push(cpu("target", &80.into())),
            Value::Null => {}
            percent => specs.push(cpu("target", percent)),
        }
        let mut readings =
            items_of(&field_or_annotation(&status["currentMetrics"], "current-metrics")).to_vec();
        readings.extend(
            status.get("currentCPUUtilizationPercentage").map(|percent| cpu("current", percent)),
        );

        let behavior = field_or_annotation(&spec["behavior"], "behavior");
        let target = &spec["scaleTargetRef"];
        let owner = items_of(&metadata["ownerReferences"])
            .iter()
            .find(|owner| owner["kind"] == "ScaledObject");
        Some(Self {
            id: ObjectId::new(
                Kind::new("autoscaling", "HorizontalPodAutoscaler"),
                &text_of(&metadata["namespace"]),
                metadata["name"].as_str()?,
            ),
            target: TargetRef {
                api_version: text_of(&target["apiVersion"]),
                kind: limits::name(target["kind"].as_str()?).into(),
                name: limits::name(target["name"].as_str()?).into(),
            },
            min: count_of(&spec["minReplicas"]).unwrap_or(1),
            max: count_of(&spec["maxReplicas"])?,
            metrics: metric::pair(&specs, &readings),
            current: count_of(&status["currentReplicas"]).unwrap_or(0),
            desired: count_of(&status["desiredReplicas"]).unwrap_or(0),
            created_at: time_of(&metadata["creationTimestamp"]),
            last_scaled_at: time_of(&status["lastScaleTime"]),
            scaled_object: owner.map(|owner| text_of(&owner["name"])),
            declared_in: None,
            has_behavior: behavior.is_object(),
            up: Rules::read(
                member(&behavior, "scaleUp"),
                0,
                &[Policy::Pods(4), Policy::Percent(100)],
            ),
            down: Rules::read(
                member(&behavior, "scaleDown"),
                SCALE_DOWN_WINDOW,
                &[Policy::Percent(100)],
            ),
            conditions: items_of(&field_or_annotation(&status["conditions"], "conditions"))
                .iter()
                .take(limits::FIELDS)
                .map(Condition::read)
                .collect(),
        })
    }

    /// The condition of this type, if it has this status.
    pub(crate) fn condition(&self, kind: &str, holds: bool) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind && condition.holds == holds)
    }

    pub(crate) fn has_reason(&self, kind: &str, holds: bool, reason: &str) -> bool {
        self.condition(kind, holds).is_some_and(|condition| condition.reason == reason)
    }

    pub(crate) fn has_conditions(&self) -> bool {
        !self.conditions.is_empty()
    }

    pub(crate) fn has_run(&self) -> bool {
        self.has_conditions() || self.current > 0
    }

    pub(crate) fn is_scaled_to_zero(&self) -> bool {
        self.failure().is_none() && self.has_conditions() && self.current == 0 && self.desired == 0
    }

    /// Someone else took the target to zero, and nothing is known that would wake it. An HPA that
    /// went there by itself goes on reading its metrics, and KEDA wakes its own targets.
    pub(crate) fn is_disabled(&self) -> bool {
        self.has_reason("ScalingActive", false, "ScalingDisabled")
            && self.condition("ScaledToZero", true).is_none()
            && self.scaled_object.is_none()
    }

    /// The condition that says why the controller cannot compute a size. An early failure leaves
    /// the later conditions stale, so the first one counts.
    pub(crate) fn failure(&self) -> Option<&Condition> {
        let no_target =
            self.condition("AbleToScale", false).filter(|c| c.reason == "FailedGetScale");
        no_target.or_else(|| {
            self.condition("ScalingActive", false).filter(|c| c.reason != "ScalingDisabled")
        })
    }

    /// Whether the controller says that a stabilisation window or a policy restrains it.
    pub(crate) fn is_held_back(&self) -> bool {
        self.condition("AbleToScale", true).is_some_and(|able| able.reason.ends_with("Stabilized"))
            || self
                .condition("ScalingLimited", true)
                .is_some_and(|limited| limited.reason.ends_with("Limit"))
    }

    /// "cpu at 20%/40%", for each metric.
    pub(crate) fn readings(&self) -> String {
        and_list(self.metrics.iter().map(Metric::in_words))
    }

    pub(crate) fn within_limits(&self, size: i64) -> i64 {
        size.max(self.min).min(self.max)
    }

    /// One without edits, for the object in which its settings are changed.
    pub(crate) fn patch(&self) -> Patch {
        let scaled_object = |name: &String| self.id.neighbour(Kind::scaled_object(), name);
        let target = self.scaled_object.as_ref().map_or_else(|| self.id.clone(), scaled_object);
        Patch::of(target, self.declared_in.clone())
    }

    /// That object, to follow "in".
    pub(crate) fn place(&self) -> String {
        self.patch().place()
    }
}

/// Adds to the `behavior` of an HPA, or to the one that a ScaledObject gives its HPA.
pub(crate) fn with_behavior(patch: Patch, behavior: Value) -> Patch {
    match patch.target.kind.is_scaled_object() {
        true => {
            patch.set(&["spec", "advanced", "horizontalPodAutoscalerConfig", "behavior"], behavior)
        }
        false => patch.set(&["spec", "behavior"], behavior),
    }
}

/// The keys in v1's behavior annotation are capitalised.
fn member<'a>(object: &'a Value, key: &str) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    members
        .find(|(name, _)| name.eq_ignore_ascii_case(key))
        .map_or(&Value::Null, |(_, value)| value)
}

impl Rules {
    fn read(rules: &Value, default_window: i64, default_policies: &[Policy]) -> Self {
        let policy = |policy: &Value| {
            let value = count_of(member(policy, "value"))?;
            Some(if member(policy, "type") == "Pods" {
                Policy::Pods(value)
            } else {
                Policy::Percent(value)
            })
        };
        let policies: Vec<_> = items_of(member(rules, "policies"))
            .iter()
            .take(limits::FIELDS)
            .filter_map(policy)
            .collect();
        Self {
            window_seconds: count_of(member(rules, "stabilizationWindowSeconds"))
                .unwrap_or(default_window),
            tolerance: Quantity::from_json(member(rules, "tolerance"))
                .map_or(TOLERANCE, |share| share.millis() as f64 / 1000.0),
            select: match member(rules, "selectPolicy").as_str() {
                Some("Disabled") => Select::Disabled,
                Some("Min") => Select::SmallestChange,
                _ => Select::LargestChange,
            },
            policies: if policies.is_empty() { default_policies.into() } else { policies },
        }
    }
}

impl Condition {
    fn read(condition: &Value) -> Self {
        let (kind, holds) = (
            text_of(&condition["type"]),
            condition["status"] == "True" || condition["status"] == true,
        );
        let failed = !holds && kind != "ScalingLimited";
        let message = condition["message"].as_str().filter(|_| failed).map(known_part);
        Self {
            kind,
            holds,
            reason: text_of(&condition["reason"]),
            message: message.unwrap_or_default(),
        }
    }
}
