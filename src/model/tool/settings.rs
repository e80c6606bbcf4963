//! What an Argo CD application, a Flux Kustomization or a HelmRelease says about how it syncs.

use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{IgnoreRule, Patch, Source, Tool, patch::ListState, table};
use crate::model::{
    harmless::is_sync_option,
    limits,
    object::{Document, ObjectId, Path},
};

pub(super) const SYNC_OPTIONS: &[&str] = &["spec", "syncPolicy", "syncOptions"];
pub(super) const RESPECT: &str = "RespectIgnoreDifferences=true";
const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";

#[derive(Clone, Debug)]
pub(crate) struct SyncSettings {
    pub(crate) id: ObjectId,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    pub(crate) tool: Tool,
    /// What declares the application or the Kustomization itself.
    pub(crate) declared_in: Option<Source>,
    pub(super) rules: Vec<IgnoreRule>,
    pub(super) rule_list: ListState,
    /// A hash of the revision and the settings that Flux last tried.
    pub(crate) inputs: u64,

    // The rest is Argo CD's.
    pub(super) option_list: ListState,
    /// `None` if one of them may not be shown, or a recording has replaced it.
    pub(crate) options: Option<Vec<String>>,
    pub(crate) self_heals: bool,
    pub(crate) applies_server_side: bool,
    /// It compares with a dry run, and so knows what the server drops and fills in.
    pub(crate) diffs_server_side: bool,
    /// A failed sync is being retried, and has no limit for that.
    pub(crate) retries_for_ever: bool,
}

/// Where the tool keeps its [`IgnoreRule`]s.
pub(super) fn rule_list_of(tool: &Tool) -> &'static [&'static str] {
    match tool {
        tool if *tool == Tool::ARGO_CD => &["spec", "ignoreDifferences"],
        tool if *tool == Tool::FLUX_HELM_RELEASE => &["spec", "driftDetection", "ignore"],
        _ => &["spec", "ignore"],
    }
}

impl SyncSettings {
    /// `None` for any other kind.
    pub(crate) fn of(object: &Document<'_>) -> Option<Self> {
        let tool = table::tool_with_kind(&object.id.kind)?.clone();
        let part = |section, key| object.get::<Value>(section, key).unwrap_or_default();
        let list = rule_list_of(&tool);
        let tree = json!({"spec": {list[1]: part("spec", list[1]), "syncPolicy": part("spec", "syncPolicy")}});
        let entries = Path::of(list).value_in(&tree).and_then(Value::as_array);
        let read = if tool == Tool::ARGO_CD { IgnoreRule::of_argo_cd } else { IgnoreRule::of_flux };
        let policy = &tree["spec"]["syncPolicy"];
        let options = || policy["syncOptions"].as_array().into_iter().flatten();
        let has_option = |option: &str| options().any(|it| it == option);
        let legible =
            |option: &Value| option.as_str().filter(|it| is_sync_option(it)).map(Into::into);
        let inputs = ["lastAttemptedRevision", "lastAttemptedConfigDigest", "observedGeneration"]
            .map(|key| part("status", key).to_string());
        Some(Self {
            id: object.id.clone(),
            api_version: limits::name(&object.api_version).into(),
            uid: limits::name(&object.uid).into(),
            declared_in: Source::first_of(object),
            rules: entries.into_iter().flatten().take(limits::FIELDS).map(read).collect(),
            rule_list: ListState::of(list, &tree),
            inputs: xxh3_64(inputs.concat().as_bytes()),
            option_list: ListState::of(SYNC_OPTIONS, &tree),
            options: options().take(limits::FIELDS).map(legible).collect(),
            self_heals: policy["automated"]["selfHeal"] == true
                && policy["automated"]["enabled"] != false,
            applies_server_side: has_option("ServerSideApply=true"),
            diffs_server_side: object
                .annotation(COMPARE_OPTIONS)
                .is_some_and(|options| options.contains("ServerSideDiff=true")),
            retries_for_ever: policy["retry"]["limit"].as_i64().is_some_and(i64::is_negative)
                && is_retrying(object),
            tool,
        })
    }

    /// How the objects that it declares name it.
    pub(crate) fn source(&self) -> Source {
        Source::named_by(&self.id, self.tool.clone())
    }

    /// One without edits.
    pub(crate) fn patch(&self) -> Patch {
        Patch::of(self.id.clone(), self.declared_in.clone())
    }

    pub(super) fn respects_rules(&self) -> Option<bool> {
        Some(self.options.as_ref()?.iter().any(|it| it == RESPECT))
    }

    pub(crate) fn ignores(&self, id: &ObjectId, field: &Path) -> bool {
        self.rules.iter().any(|rule| rule.covers(id, field))
    }
}

fn is_retrying(application: &Document<'_>) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Operation {
        phase: String,
        retry_count: u64,
    }
    let operation = application.get::<Operation>("status", "operationState");
    operation.is_some_and(|it| it.phase == "Running" && it.retry_count > 0)
}

/// What the cluster has shown of the tool that a fix is for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Setup<'a> {
    pub(crate) settings: Option<&'a SyncSettings>,
    /// The Kustomization's CRD has `spec.ignore`, as it does from kustomize-controller 1.9.
    pub(crate) flux_can_ignore: bool,
}
