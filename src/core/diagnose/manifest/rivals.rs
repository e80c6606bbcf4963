//! Checks for a field or an object that something else keeps filling in or taking away.

use serde_json::Value;

use super::{Flaw, Setting};
use crate::{
    core::diagnose::{cause::Fit, contested, restless},
    model::{
        cause::Code,
        harmless::item_of,
        limits,
        manifest::Manifest,
        object::Path,
        pattern::Pattern,
        tool::{Declared, Fix},
    },
};

/// The annotations that ask for a `caBundle`, and who then fills it in.
const INJECTIONS: &[(&str, &str)] = &[
    ("cert-manager.io/inject-ca-from", "cert-manager"),
    ("cert-manager.io/inject-ca-from-secret", "cert-manager"),
    ("cert-manager.io/inject-apiserver-ca", "cert-manager"),
    ("service.beta.openshift.io/inject-cabundle", "OpenShift's service CA"),
];
/// A line break in base64, which controller-gen used to write. It is no certificate.
const PLACEHOLDER: &str = "Cg==";

pub(super) fn check(manifest: &Manifest, setting: &Setting<'_>) -> Option<Flaw> {
    aggregated_rules(manifest, setting)
        .or_else(|| placeholders(manifest, setting))
        .or_else(|| expiring_job(manifest))
}

fn aggregated_rules(manifest: &Manifest, setting: &Setting<'_>) -> Option<Flaw> {
    let (role, fields) = (&manifest.content, vec![Path::of(&["rules"])]);
    (manifest.id.kind.is("rbac.authorization.k8s.io", "ClusterRole")
        && role["aggregationRule"].is_object()
        && role["rules"].is_array()
        && !setting.ignores(manifest, &fields[0]))
    .then_some(())?;
    let fix =
        setting.give_up(manifest, &fields, Declared::Placeholder, contested::WITHOUT_RULES)?;
    let story =
        format!("{} sets rules, and so does clusterrole-aggregation-controller", manifest.file);
    let grounds = Fit::Certain.because(contested::AGGREGATED, fix)?;
    Some(Flaw::new(manifest, (Pattern::Fight, fields), story, (Code::AggregatedRules, grounds)))
}

/// Each `caBundle` of a webhook configuration, a CRD or an APIService, with its value.
fn bundles(manifest: &Manifest) -> Vec<(Path, &Value)> {
    let webhooks = Path::of(&["webhooks"]);
    let holders = match &*manifest.id.kind.group {
        "admissionregistration.k8s.io" => {
            let items = manifest.content["webhooks"].as_array().into_iter().flatten().enumerate();
            let holder = |(index, webhook): (usize, &Value)| {
                webhooks.join(item_of(&webhooks, index, webhook)).field("clientConfig")
            };
            items.take(limits::FIELDS).map(holder).collect()
        }
        "apiextensions.k8s.io" => {
            vec![Path::of(&["spec", "conversion", "webhook", "clientConfig"])]
        }
        "apiregistration.k8s.io" => vec![Path::of(&["spec"])],
        _ => Vec::new(),
    };
    let bundle = |holder: Path| {
        Some((holder.field("caBundle"), holder.value_in(&manifest.content)?.get("caBundle")?))
    };
    holders.into_iter().filter_map(bundle).collect()
}

fn placeholders(manifest: &Manifest, setting: &Setting<'_>) -> Option<Flaw> {
    let is_asked_for =
        |key: &str| manifest.annotation(key).is_some_and(|it| !matches!(it, "" | "false"));
    let injector = INJECTIONS.iter().find(|(key, _)| is_asked_for(key)).map(|(_, by)| *by);
    let is_reset = |(field, value): &(Path, &Value)| {
        (injector.is_some() || *value == PLACEHOLDER) && !setting.overlooks(manifest, field)
    };
    let fields =
        Vec::from_iter(bundles(manifest).into_iter().filter(is_reset).map(|(field, _)| field));
    let (who, first) = (injector.unwrap_or("an injector"), fields.first()?);
    let risk = format!("the field is empty until {who} fills it in again");
    let fix = setting.give_up(manifest, &fields, Declared::Placeholder, &risk)?;
    let story = format!("{} sets {first}, and so does {who}", manifest.file);
    let evidence = match injector {
        Some(who) => format!("{who} fills in this field, and each sync resets it."),
        None => format!(
            "{PLACEHOLDER} is no certificate, so something else must fill in this field, and each sync resets it."
        ),
    };
    let grounds = Fit::certain_if(injector.is_some()).because(evidence, fix)?;
    Some(Flaw::new(manifest, (Pattern::Fight, fields), story, (Code::InjectedField, grounds)))
}

fn expiring_job(manifest: &Manifest) -> Option<Flaw> {
    let fields = vec![Path::of(&["spec", "ttlSecondsAfterFinished"])];
    (manifest.id.kind.is("batch", "Job") && manifest.has(&fields[0])).then_some(())?;
    let fix = Fix::patching(
        "Make the Job a hook, or ",
        manifest.removal_of(&fields)?,
        restless::JOB_STAYS,
    );
    let grounds = Fit::Possible.because(restless::runs_again("a GitOps tool"), fix)?;
    let story = "it deletes itself when it is done, and is created again".into();
    Some(Flaw::new(manifest, (Pattern::Recreate, fields), story, (Code::ExpiringJob, grounds)))
}
