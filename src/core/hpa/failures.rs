//! Reasons why an HPA cannot compute its size, or cannot keep it.

use super::reason::{Case, Grounds};
use crate::model::{
    hpa::{Measure, Metric},
    text::{and_list, shell_word},
    tool::Fix,
};

const RESUMES: &str = "the HPA then acts at once on its readings, so the size may jump";

impl Case<'_> {
    fn failed_with(&self, reason: &str) -> Option<&str> {
        self.hpa
            .failure()
            .filter(|failure| failure.reason.starts_with(reason))
            .map(|failure| failure.message.as_str())
    }

    fn cannot_read_target(&self) -> bool {
        self.target_error().is_some() || self.around.target_is_missing
    }

    fn target_error(&self) -> Option<&str> {
        self.failed_with("FailedGetScale").or_else(|| self.failed_with("InvalidSelector"))
    }

    fn update_error(&self) -> Option<&str> {
        let failed = self
            .hpa
            .condition("AbleToScale", false)
            .filter(|able| able.reason == "FailedUpdateScale");
        failed.map(|able| able.message.as_str())
    }

    /// The metrics that the controller tried to read and could not.
    fn failing_metrics(&self) -> Vec<&Metric> {
        let tried = self.failed_with("FailedGet").is_some()
            || self.failed_with("InvalidMetricSourceType").is_some()
            // A size outside the limits is corrected without reading any metric.
            || (self.hpa.condition("ScalingActive", true).is_some() && !self.working.proposals.is_empty());
        self.hpa
            .metrics
            .iter()
            .filter(|metric| tried && metric.reading.is_none() && !self.cannot_read_target())
            .collect()
    }

    /// The controller's latest complaint about a metric.
    fn metric_error(&self) -> Option<&str> {
        let mut warnings = self.around.events.iter().flatten().rev();
        let from_event = || {
            warnings
                .find(|event| event.reason.ends_with("Metric"))
                .map(|event| event.message.as_str())
        };
        self.failed_with("FailedGet").or_else(from_event)
    }

    /// A pod and its container that have no request for the metric's resource.
    fn lacks_request(&self, metric: &Metric) -> Option<(&str, &str)> {
        let mut pods = self.pods().filter(|_| metric.measure == Measure::Utilization);
        pods.find_map(|pod| Some((pod.name.as_str(), pod.request(metric).err()?)))
    }

    fn complains_of_request(&self, metric: &Metric) -> bool {
        let complaints =
            [format!("missing request for {}", metric.name), "missing pod-level request".into()];
        let complains = |error: &str| complaints.iter().any(|complaint| error.contains(complaint));
        metric.measure == Measure::Utilization && self.metric_error().is_some_and(complains)
    }
}

fn quoted(error: &str) -> &str {
    error
        .trim_start_matches("the HPA was unable to compute the replica count: ")
        .trim_end_matches('.')
}

pub(super) fn missing_target(case: &Case<'_>) -> Option<Grounds> {
    let is_not_found =
        |error: &str| error.contains("not found") || error.contains("no matches for kind");
    let error = case.target_error().or(case.update_error().filter(|error| is_not_found(error)));
    (error.is_some() || case.around.target_is_missing).then_some(())?;
    Some(Grounds {
        certain: error.is_some_and(is_not_found) || case.around.target_is_missing,
        brief: format!("cannot scale {}/{}", case.hpa.target.kind, case.hpa.target.name),
        evidence: format!(
            "{} cannot be scaled: {}.",
            case.target(),
            error.map_or("it does not exist", quoted)
        ),
        fix: Fix::new(
            format!(
                "Correct the apiVersion, kind and name of scaleTargetRef in {}, or delete that autoscaler",
                case.hpa.place()
            ),
            RESUMES,
        ),
    })
}

pub(super) fn scale_refused(case: &Case<'_>) -> Option<Grounds> {
    // A conflict is tried again at the next pass.
    let error = case.update_error().filter(|error| {
        !error.contains("the object has been modified")
            && !error.contains("Operation cannot be fulfilled")
    })?;
    missing_target(case).is_none().then(|| Grounds {
        certain: !error.is_empty(),
        brief: "its new size is refused".into(),
        evidence: format!("The controller could not update the size of {}: {}.", case.target(), if error.is_empty() { "it gives no reason" } else { quoted(error) }),
        fix: Fix::new("Let the controller update the target's scale; look for an admission policy or a quota that refuses it", RESUMES),
    })
}

pub(super) fn several_autoscalers(case: &Case<'_>) -> Option<Grounds> {
    let other_hpas = &case.around.other_hpas;
    let evidence = match case.failed_with("AmbiguousSelector") {
        Some(error) if other_hpas.is_empty() => {
            format!("The controller has stopped it: {}.", quoted(error))
        }
        None if other_hpas.is_empty() => return None,
        stopped => {
            let effect = if stopped.is_some() {
                "so the controller has stopped them"
            } else {
                "so they overrule each other"
            };
            format!("{} is also scaled by {}, {effect}.", case.target(), and_list(other_hpas))
        }
    };
    Some(Grounds {
        certain: true,
        brief: "shares its pods with another HPA".into(),
        evidence,
        fix: Fix::new(
            "Keep one autoscaler for these pods and give it all the metrics; a ScaledObject makes an HPA of its own",
            "the workload then follows whichever metric asks for the most pods",
        ),
    })
}

pub(super) fn missing_request(case: &Case<'_>) -> Option<Grounds> {
    // Old controllers leave the last readings in place after a failure.
    let suspects = case
        .hpa
        .metrics
        .iter()
        .filter(|metric| metric.reading.is_none() || case.failed_with("FailedGet").is_some());
    let mut suspects =
        suspects.filter(|_| !case.cannot_read_target() && !case.hpa.is_scaled_to_zero());
    let metric = suspects
        .find(|metric| case.lacks_request(metric).is_some() || case.complains_of_request(metric))?;
    let resource = &metric.name;
    let (who, evidence) = match case.lacks_request(metric) {
        Some((pod, container)) => {
            let evidence = format!(
                "Container {container} of pod {pod} has no {resource} request, and utilization is a share of all requests."
            );
            (format!("container {container}"), evidence)
        }
        None => (
            "each container".into(),
            format!("The controller reports: {}.", quoted(case.metric_error()?)),
        ),
    };
    Some(Grounds {
        certain: true,
        brief: format!("a container has no {resource} request"),
        evidence,
        fix: Fix::new(
            format!(
                "Set resources.requests.{resource} on {who}, or use a ContainerResource metric for the main container"
            ),
            "the pods restart, and the new request lowers their utilization",
        ),
    })
}

pub(super) fn metric_unavailable(case: &Case<'_>) -> Option<Grounds> {
    let mut failing = case.failing_metrics();
    failing.retain(|metric| {
        case.lacks_request(metric).is_none() && !case.complains_of_request(metric)
    });
    let failure = case
        .hpa
        .failure()
        .filter(|failure| failure.reason != "AmbiguousSelector" && !case.cannot_read_target());
    if failing.is_empty() && (failure.is_none() || missing_request(case).is_some()) {
        return None;
    }
    let names = if failing.is_empty() {
        "a metric".into()
    } else {
        and_list(failing.iter().map(|metric| metric.title()))
    };
    let error = case.metric_error().or(failure.map(|failure| failure.message.as_str()));
    let error = (error.filter(|error| !error.is_empty()))
        .map(|error| format!(" The controller reports: {}.", quoted(error)))
        .unwrap_or_default();
    let check = match failing.first() {
        Some(metric) if metric.is_resource() => {
            format!("kubectl top pods -n {}", shell_word(&case.hpa.id.namespace))
        }
        _ => "kubectl get apiservices".into(),
    };
    Some(Grounds {
        certain: true,
        brief: format!("no reading for {names}"),
        evidence: format!(
            "There is no reading for {names}, and one failing metric blocks every scale-down.{error}"
        ),
        fix: Fix::new(
            format!(
                "Repair the metric's source, starting with `{check}`, or remove it from {}",
                case.hpa.place()
            ),
            RESUMES,
        )
        .with_command(check),
    })
}

pub(super) fn replicas_in_manifest(case: &Case<'_>) -> Option<Grounds> {
    let target = case.around.target.as_ref();
    let rescales = case.rescales();
    let last_size = rescales.last().map_or(case.hpa.desired, |rescale| rescale.size);
    // A rescale takes the field from its owner, so whoever owns it afterwards has taken it back.
    let taken_back = target.and_then(|target| {
        let (manager, wrote_at) = target.declarer.as_ref()?;
        let size = target.wanted.filter(|size| *size != last_size && *size > 0)?;
        (*wrote_at >= case.hpa.last_scaled_at?).then(|| {
            format!("{manager} set the replicas to {size} after the HPA had scaled to {last_size}.")
        })
    });
    // The HPA cannot scale to one size twice running unless someone changed it in between.
    let repeated = || {
        let (last, earlier) = rescales.split_last()?;
        let alone = earlier
            .iter()
            .all(|other| other.size == last.size || other.event.last_at < last.event.first_at);
        (alone
            && last.event.count > 2
            && case.hpa.scaled_object.is_none()
            && case.around.other_hpas.is_empty())
        .then(|| {
            format!(
                "The HPA scaled to {} {} times running, so something else keeps changing the size.",
                last.size, last.event.count
            )
        })
    };
    let risk = "deleting replicas from a manifest can drop the workload to one pod until the HPA's next pass";
    let fix = match target.and_then(|target| target.release.clone()) {
        Some(fix) => fix.risking(risk),
        None => Fix::new(
            format!(
                "Have the tool that applies {} ignore spec.replicas, then remove it from the manifest",
                case.target()
            ),
            risk,
        ),
    };
    Some(Grounds {
        certain: taken_back.is_some(),
        brief: "another writer sets the replicas".into(),
        evidence: taken_back.or_else(repeated)?,
        fix,
    })
}
