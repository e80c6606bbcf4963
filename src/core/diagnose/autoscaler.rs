//! Explains an HPA's lasting trouble.

use crate::{
    core::{
        hpa::explain,
        signal::Sizing,
        store::{Index, Scaler, StoredHpa},
    },
    model::{
        cause::{Cause, Code},
        finding::Diagnosis,
        hpa::{Hpa, Surroundings},
        object::Kind,
        pattern::Pattern,
        text::shell_word,
        time::Time,
        tool::Fix,
    },
};

pub(crate) fn diagnose_hpa(
    symptom: Pattern,
    stored: &StoredHpa,
    sizing: &Sizing,
    mut around: Surroundings,
    index: &Index,
    now: Time,
) -> Diagnosis {
    let hpa = &stored.hpa;
    let kind = Kind::from_api_version(&hpa.target.api_version, &hpa.target.kind);
    let target = hpa.id.neighbour(kind, &hpa.target.name);
    around.other_hpas =
        index.hpas_of(&target).filter(|other| other.id != hpa.id).map(Scaler::describe).collect();
    around.events = (!sizing.events.is_empty()).then(|| sizing.events.clone());
    let declared_in = match hpa.scaled_object {
        Some(_) => index.scaled_object(&hpa.patch().target).and_then(|it| it.declared_in.clone()),
        None => stored.sources.first().cloned(),
    };
    let explanation = explain(Hpa { declared_in, ..hpa.clone() }, around, Some(now));
    let story = match symptom {
        Pattern::Blind => {
            let since = sizing.failing_since.unwrap_or(now);
            format!("it has been unable to compute how many pods to run since {since}")
        }
        Pattern::Runaway => {
            let sizes: Vec<_> = sizing.climb.iter().map(ToString::to_string).collect();
            format!("it keeps growing ({} pods) with {}", sizes.join(", "), hpa.readings())
        }
        _ => format!(
            "it has stayed at {} pods since {}, though {} calls for {}",
            hpa.desired,
            sizing.oversized_since.unwrap_or(now),
            hpa.readings(),
            explanation.working.plain_size(hpa).unwrap_or(hpa.min),
        ),
    };
    let brief = match symptom {
        Pattern::Blind => "it cannot compute how many pods to run",
        Pattern::Runaway => "it keeps growing while its metrics are at or under target",
        _ => "it stays well above the size that its metrics ask for",
    };
    let troubles = explanation.reasons.iter().filter(|reason| !reason.is_by_design());
    let mut causes = Vec::from_iter(troubles.map(Cause::from));
    if causes.is_empty() {
        causes.push(unexplained(hpa));
    }
    Diagnosis {
        pattern: symptom,
        object: hpa.id.clone(),
        members: None,
        route: None,
        api_version: stored.api_version.clone(),
        uid: stored.uid.clone(),
        managers: Vec::new(),
        suspects: Vec::new(),
        users: Vec::new(),
        sources: stored.sources.clone(),
        fields: Vec::new(),
        restarts_pods: false,
        brief: Some(brief.into()),
        story,
        causes,
        stopgap: None,
    }
}

fn unexplained(hpa: &Hpa) -> Cause {
    let [namespace, name] = [&hpa.id.namespace, &hpa.id.name].map(|word| shell_word(word));
    let command = format!("loopwatch hpa -n {namespace} -- {name}");
    Cause {
        code: Code::Unexplained,
        certain: false,
        evidence: "Its pods and Events show no reason. The controller may run with another tolerance, or not at all.".into(),
        fix: Fix::new(format!("Run `{command}`, and check kube-controller-manager's log and flags"), "none").with_command(command),
    }
}
