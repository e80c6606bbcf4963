//! Causes of a `noop` or a `silent` loop.
//!
//! Its diff is empty, so only the writer's intent can prove a cause. Without it, each rule says
//! whether the stored object allows its cause.

use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    intent::{self, Mismatch},
};
use crate::{
    core::store::ScaledObject,
    model::{
        cause::Code,
        harmless::is_harmless,
        limits,
        object::{Entry, LAST_APPLIED, Operation, Path, Segment},
        request::Target,
        text::{and_list, shell_word},
        tool::{Fix, Tool, argo_cd_knows},
    },
};

pub(super) const SAME_OBJECT: &str = "none, the stored object stays the same";
const MAX_LISTED: usize = 3;

impl Case<'_> {
    pub(super) fn own_entries(&self) -> impl Iterator<Item = &Entry<'_>> {
        self.object
            .entries
            .iter()
            .filter(|entry| self.managers.iter().any(|m| **m == *entry.manager))
    }

    /// How what the looping writer sends differs from the object, if that is known.
    pub(super) fn mismatches(&self) -> Option<Vec<Mismatch>> {
        if let Some(intent) = self.context.intent {
            return Some(intent.compare_with(&self.tree));
        }
        if self.repeat.trace.target() != Target::Object {
            // No manifest is behind it.
            return Some(Vec::new());
        }
        Some(intent::compare(&self.own_last_applied()?, &self.tree))
    }

    /// The last applied manifest, if it is the looping writer's.
    pub(super) fn own_last_applied(&self) -> Option<Value> {
        let annotation = Path::of(&["metadata", "annotations", LAST_APPLIED]);
        self.own_entries().find(|entry| entry.fields().claim(&annotation).is_some())?;
        self.object.last_applied()
    }

    /// Whether the tool brings both sides into one form before it compares.
    fn normalises(&self) -> bool {
        self.is_by_argo_cd() || self.is_resync()
    }

    /// The same, and it knows the types of this kind's fields.
    pub(super) fn normalises_values(&self) -> bool {
        self.normalises() && argo_cd_knows(&self.object.id.kind)
    }

    /// Whether the tool compares in a way that such a difference cannot be why it writes.
    pub(super) fn overlooks(&self, code: Code) -> bool {
        match code {
            Code::EmptyValue | Code::StringData | Code::StatusInManifest => self.normalises(),
            Code::QuantityForm => self.normalises_values(),
            _ => false,
        }
    }

    /// Whether the writer sends a manifest that loopwatch cannot see.
    pub(super) fn has_hidden_manifest(&self) -> bool {
        self.mismatches().is_none() && self.scaled_object().is_none()
    }

    /// Whether an audit log hides how the writer spells things, or what the server makes of them.
    fn hides_spelling(&self) -> bool {
        self.context.intent.is_some_and(|intent| !intent.is_verbatim || !intent.stored_is_known)
            && self.repeat.trace.target() == Target::Object
    }

    /// Whether an audit log gives only the object's name.
    pub(super) fn is_bare(&self) -> bool {
        self.object.parts.is_empty() && self.context.intent.is_none()
    }

    /// What KEDA builds this HPA from, if KEDA is the writer.
    pub(super) fn scaled_object(&self) -> Option<&ScaledObject> {
        self.writing_source().filter(|source| source.tool == Tool::KEDA)?;
        self.context.index.scaled_object(&self.object.controller()?)
    }

    pub(super) fn may_be_stored_as_v1(&self) -> bool {
        self.object.id.kind.is_hpa() && self.context.index.server.stores_hpas_as_v1 != Some(false)
    }

    /// Fields that the writer applies and the stored object lacks.
    pub(super) fn applied_but_missing(&self) -> Vec<Path> {
        let appliers = self.own_entries().filter(|entry| entry.operation == Operation::Apply);
        appliers.flat_map(|entry| entry.fields().missing_from(&self.tree)).collect()
    }

    pub(super) fn explain(&self) -> String {
        format!("loopwatch explain{} -f FILE", self.namespace_flag())
    }

    /// Tells the reader how to see the stored form.
    pub(super) fn how_to_check(&self) -> String {
        match self.writing_source().filter(|source| source.tool != Tool::KEDA) {
            Some(source) => format!("`{}` on the manifest of {source} settles it", self.explain()),
            None => format!(
                "comparing {} with `{}` settles it",
                self.manifest(),
                self.kubectl("get", " -o yaml")
            ),
        }
    }
}

pub(super) fn listed(paths: &[Path]) -> String {
    and_list(super::distinct(paths.iter().take(MAX_LISTED).map(Path::to_string).collect()))
}

pub(super) fn dry_run_drift(case: &Case<'_>) -> Option<Grounds> {
    let metrics = intent::metrics(&case.tree);
    // A manifest may be meant for Flux without having its marks yet.
    let is_applied = case.file().is_some()
        && case.sources.is_empty()
        && case.object.entries.iter().any(|entry| entry.operation == Operation::Apply);
    let by_flux = is_applied || case.managers.iter().any(|name| &**name == "kustomize-controller");
    if !by_flux
        || !case.may_be_stored_as_v1()
        || metrics.is_empty()
        || metrics.iter().any(intent::is_cpu_utilization)
    {
        return None;
    }
    let applied_as =
        case.own_entries().next().map_or(&*case.object.api_version, |entry| &entry.api_version);
    let release =
        if applied_as.contains("beta") { "kustomize-controller to 0.19" } else { "Flux to 0.39" };
    let command = match case.writing_source() {
        Some(source) => {
            let namespace = shell_word(source.namespace.as_deref().unwrap_or("flux-system"));
            format!(
                "flux diff kustomization -n {namespace} --path DIR -- {}",
                shell_word(&source.name)
            )
        }
        None => "flux diff kustomization".into(),
    };
    Fit::Possible.because(
        format!(
            "Before Kubernetes 1.27, a dry run of an HPA without a CPU utilization metric returns \
             its metrics twice, and Flux applies whatever its dry run shows as drifted; `{command}` \
             confirms it."
        ),
        Fix::new(
            format!("Upgrade {release} or later, or Kubernetes to 1.27 or later"),
            "that of the upgrade; until then the loop only wastes writes",
        )
        .with_check(command),
    )
}

pub(super) fn target_type(case: &Case<'_>) -> Option<Grounds> {
    let risk = "none if you change the type; renaming value to averageValue, or back, changes how it scales";
    let proven = case.mismatches().into_iter().flatten().find_map(|mismatch| match mismatch {
        Mismatch::TargetType { path, sent, stored } => Some((path, sent, stored)),
        _ => None,
    });
    if let Some((path, sent, stored)) = proven {
        return Fit::Certain.because(
            format!("{path} is sent as {sent}, and the server derives {stored} from the field beside it."),
            Fix::new(format!("Set that type to {stored} in {}", case.manifest()), risk),
        );
    }
    (case.has_hidden_manifest() && case.may_be_stored_as_v1()).then_some(())?;
    Fit::Possible.because(
        format!(
            "The server derives each target's type from the field that is set; {}.",
            case.how_to_check()
        ),
        Fix::new(
            format!("Make each target.type in {} match the stored one", case.manifest()),
            risk,
        ),
    )
}

pub(super) fn quantity_form(case: &Case<'_>) -> Option<Grounds> {
    let proven = case.mismatches().into_iter().flatten().find_map(|mismatch| match mismatch {
        Mismatch::QuantityForm { path, sent, stored } => Some((path, sent, stored)),
        _ => None,
    });
    if let Some((path, sent, stored)) = proven {
        return Fit::Certain.because(
            format!("{path} is sent as {sent} and stored as {stored}."),
            Fix::new(format!("Write it as \"{stored}\" in {}", case.manifest()), SAME_OBJECT),
        );
    }
    (case.has_hidden_manifest() || case.hides_spelling()).then_some(())?;
    let is_own = |(path, _): &(Path, &str)| {
        case.object.entries.is_empty()
            || case.own_entries().any(|entry| entry.fields().claim(path).is_some())
    };
    let mut amounts = Vec::new();
    if case.object.id.kind.is_core() {
        whole_amounts(&Path::of(&["spec"]), &case.tree["spec"], &mut amounts);
    }
    amounts.retain(|(path, text)| is_harmless(&case.object.id.kind, path, &(*text).into()));
    let (path, stored) = amounts.into_iter().take(limits::FIELDS).find(is_own)?;
    Fit::Possible.because(
        format!("{path} is stored as {stored}, which is what the server makes of {stored}000m or {stored}.0; {}.", case.how_to_check()),
        Fix::new(
            format!("Write each quantity in {} as it is stored", case.manifest()),
            SAME_OBJECT,
        ),
    )
}

/// The quantities without a unit. Those are what writers commonly spell in another way.
fn whole_amounts<'a>(path: &Path, value: &'a Value, found: &mut Vec<(Path, &'a str)>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| whole_amounts(&path.field(name), value, found))
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                whole_amounts(&path.join(Segment::Index(index)), item, found);
            }
        }
        Value::String(text) if text.parse::<u32>().is_ok() && intent::holds_quantities(path) => {
            found.push((path.clone(), text))
        }
        _ => {}
    }
}

pub(super) fn is_meant_to_be_stored(path: &Path) -> bool {
    !path.is_status()
        && !path.starts_with(&["stringData"])
        && path.last_name() != "creationTimestamp"
}

pub(super) fn empty_value(case: &Case<'_>) -> Option<Grounds> {
    let sent_empty = case.mismatches().map(|mismatches| {
        let path =
            |mismatch| if let Mismatch::EmptyValue(path) = mismatch { Some(path) } else { None };
        mismatches.into_iter().filter_map(path).collect()
    });
    let fit = Fit::certain_if(sent_empty.is_some());
    let mut paths: Vec<Path> = sent_empty.unwrap_or_else(|| case.applied_but_missing());
    paths.retain(is_meant_to_be_stored);
    (!paths.is_empty()).then_some(())?;
    fit.because(
        format!(
            "The server does not store {}, which is sent, as it drops empty values.",
            listed(&paths)
        ),
        Fix::new(
            format!("Remove the empty {} from {}", listed(&paths), case.manifest()),
            SAME_OBJECT,
        ),
    )
}

pub(super) fn string_data(case: &Case<'_>) -> Option<Grounds> {
    let sent = case.mismatches().is_some_and(|found| found.contains(&Mismatch::StringData));
    let applied = case.applied_but_missing().iter().any(|path| path.starts_with(&["stringData"]));
    // Newer servers see that it changes nothing.
    let loops = case.context.index.server.minor_version.is_none_or(|minor| minor < 25);
    ((sent || applied) && loops).then_some(())?;
    Fit::certain_if(sent).because(
        "The writer sends stringData, which the server stores under data.",
        Fix::new(format!("Use data, in base64, in {}", case.manifest()), SAME_OBJECT),
    )
}

pub(super) fn status_in_manifest(case: &Case<'_>) -> Option<Grounds> {
    let fix = Fix::new(
        format!("Remove status and creationTimestamp from {}", case.manifest()),
        SAME_OBJECT,
    );
    if let Some(mismatches) = case.mismatches() {
        mismatches.contains(&Mismatch::Status).then_some(())?;
        return Fit::Certain
            .because("The manifest carries a status, which the server discards.", fix);
    }
    // Old servers give an applier the status even when it sent none.
    let mut appliers =
        case.own_entries().filter(|e| e.operation == Operation::Apply && e.subresource.is_empty());
    appliers.find(|entry| entry.fields().claim(&Path::of(&["status"])).is_some())?;
    Fit::Possible
        .because("The applier owns the status, as it would if its manifest carried one.", fix)
}

pub(super) fn needless_write(case: &Case<'_>) -> Option<Grounds> {
    (!case.is_resync()).then_some(())?;
    Fit::Fallback.because(
        "The writer sends the object in another form than the server stores, or without comparing first.",
        Fix::new(format!("Send the stored form, or compare before writing. If there is a difference, {}", case.how_to_check()), SAME_OBJECT),
    )
}
