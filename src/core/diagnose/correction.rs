//! The patch to a manifest that removes a cause, where a manifest is what the writer sends.

use serde_json::Value;

use super::{
    Case,
    intent::{self, Mismatch},
};
use crate::model::{
    cause::Code,
    harmless::is_harmless,
    object::{Kind, Path, Segment},
    tool::Patch,
};

impl Case<'_> {
    /// One without edits. `None` if neither a file nor a GitOps tool is behind the writes.
    fn manifest_patch(&self) -> Option<Patch> {
        let declared_in = self.writing_source().filter(|source| source.is_gitops());
        let mut patch = Patch::of(self.object.id.clone(), declared_in.cloned());
        patch.file = self.file().map(Into::into);
        (patch.file.is_some() || declared_in.is_some()).then_some(patch)
    }

    /// Null if it is not known. A request may have only a part of it.
    fn whole_manifest(&self) -> Value {
        let file = self.context.intent.filter(|intent| intent.file.is_some());
        file.map(|intent| intent.sent().clone())
            .or_else(|| self.own_last_applied())
            .unwrap_or_default()
    }
}

/// Whether every value in it may be shown.
fn is_all_harmless(kind: &Kind, path: &Path, value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().all(|(name, value)| is_all_harmless(kind, &path.field(name), value))
        }
        Value::Array(items) => {
            items.iter().all(|item| is_all_harmless(kind, &path.join(Segment::Index(0)), item))
        }
        _ => is_harmless(kind, path, value),
    }
}

pub(super) fn of(code: Code, case: &Case<'_>) -> Option<Patch> {
    let (patch, kind) = (case.manifest_patch()?, &case.object.id.kind);
    let (manifest, mismatches) = (case.whole_manifest(), case.mismatches().unwrap_or_default());
    let metrics = Path::of(&["spec", "metrics"]);
    let as_stored = |path: Path| Some((path.clone(), path.value_in(&case.tree)?.clone()));
    let removed = |paths: Vec<Path>| Vec::from_iter(paths.into_iter().map(|it| (it, Value::Null)));
    let rewritten = mismatches.iter().filter(|it| it.cause() == Some(code));
    let rewritten = Vec::from_iter(rewritten.filter_map(Mismatch::rewritten_field));
    let edits = match code {
        Code::HpaMetricOrder | Code::HpaTargetType | Code::QuantityForm => {
            let mut edits = Vec::from_iter(rewritten.into_iter().filter_map(as_stored));
            // The positions of an HPA's metrics are not those of the manifest, so the list goes as
            // a whole. It is the manifest's, which may have changes that are yet to be applied.
            if edits.iter().any(|(path, _)| path.is_within(&metrics)) {
                let mut sorted = intent::as_stored_in_v1(&manifest);
                for (path, value) in
                    edits.extract_if(.., |it| it.0.is_within(&metrics)).filter(|it| it.0 != metrics)
                {
                    let pointer = path.pointer_in(&sorted)?;
                    *sorted.pointer_mut(&pointer)? = value;
                }
                edits.push((metrics.clone(), metrics.value_in(&sorted)?.clone()));
            }
            edits.retain(|(path, value)| is_all_harmless(kind, path, value));
            edits
        }
        Code::EmptyValue | Code::StatusInManifest => removed(rewritten),
        _ if mismatches.contains(&Mismatch::MetricOrder) => return None,
        Code::DiscardedField => {
            let mut paths = case.discarded().1;
            paths.retain(|path| path.value_in(&case.tree).is_none());
            removed(paths)
        }
        Code::ServerDefault => {
            let edits = case.defaults().1.into_iter().filter_map(as_stored);
            edits.filter(|(path, value)| case.is_known_default(path, value)).collect()
        }
        Code::ExpiringJob => removed(vec![Path::of(&["spec", "ttlSecondsAfterFinished"])]),
        // In the cluster, the tool's own setting comes first.
        Code::InjectedField if patch.file.is_some() => {
            removed(Vec::from_iter(case.field().filter(|it| case.is_left_to_others(it)).cloned()))
        }
        _ => return None,
    };
    (!edits.is_empty()).then_some(())?;
    // The stored positions will do, since the patch checks each item's name.
    let manifest = if manifest.is_null() { &case.tree } else { &manifest };
    edits.into_iter().try_fold(patch, |patch, (path, value)| patch.set_in(manifest, &path, value))
}
