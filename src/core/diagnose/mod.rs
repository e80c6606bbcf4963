//! Works out where a looping object is declared, why it loops, and what to change.

mod autoscaler;
mod by_product;
mod cause;
mod checksum;
mod contested;
mod correction;
mod fresh;
mod inquiry;
mod intent;
mod manifest;
mod metric_order;
mod prior;
mod reads;
mod refused;
mod restless;
mod resync;
mod scaling;
mod spawned;
mod stopgap;
mod story;
mod unchanged;
mod unstored;
mod withdrawn;

use std::sync::Arc;

pub(crate) use autoscaler::diagnose_hpa;
#[cfg(test)]
pub(crate) use cause::patterns_of;
pub(crate) use inquiry::inquire;
pub(crate) use intent::Intent;
pub(crate) use manifest::{Flaw, InCluster, Setting, check_manifests, compare_renders, target_of};
pub(crate) use prior::changes_before;
use serde_json::Value;
pub(crate) use spawned::diagnose_family;
pub(crate) use withdrawn::withdraw_harmful_fixes;

use super::{
    describe::Repeat,
    description::Sign,
    fact::Requests,
    signal::{Detail, Streak},
    store::{Index, Scaler},
};
use crate::model::{
    cause::Cause,
    finding::Diagnosis,
    object::{Document, Operation, Path},
    pattern::Pattern,
    text::{and_list, shell_word},
    tool::{Conflict, Fix, Source, Tool},
    writer::{Role, Writer},
};

/// More possible writers than this are no lead.
const MAX_SUSPECTS: usize = 3;

/// What is known around a loop.
pub(crate) struct Context<'a> {
    pub(crate) index: &'a Index,
    /// The sources whose marks took turns on the object.
    pub(crate) declarers: &'a [Source],
    /// The readings at which the object's HPA last scaled it up.
    pub(crate) last_rise: Option<&'a str>,
    pub(crate) intent: Option<&'a Intent<'a>>,
    pub(crate) requests: Option<&'a Requests>,
    pub(crate) refusals: &'a [Streak],
}

impl<'a> Context<'a> {
    pub(crate) fn of(index: &'a Index) -> Self {
        Self { index, declarers: &[], last_rise: None, intent: None, requests: None, refusals: &[] }
    }
}

/// A proven loop, as the rules for its causes see it.
struct Case<'a> {
    repeat: &'a Repeat,
    object: &'a Document<'a>,
    context: &'a Context<'a>,
    tree: Value,
    managers: Vec<Arc<str>>,
    suspects: Vec<Arc<str>>,
    sources: Vec<Source>,
}

/// `repeat` proves the loop; `fields` are all the fields that take part in it.
pub(crate) fn diagnose(
    repeat: &Repeat,
    fields: Vec<Path>,
    object: &Document<'_>,
    context: &Context<'_>,
) -> Diagnosis {
    let case = Case::new(repeat, object, context);
    let (story, causes) = (story::tell(&case), cause::find(&case));
    let fields = match repeat.pattern {
        _ if repeat.trace.volume.is_some() => Vec::new(),
        Pattern::Silent => unstored::fields(&case, &causes),
        Pattern::Rejected => {
            case.answer().map(|refusal| refusal.fields.clone()).unwrap_or_default()
        }
        _ => fields,
    };
    let stopgap = stopgap::find(&case, &causes);
    Diagnosis { stopgap, brief: story::brief(&case), ..case.conclude(story, causes, fields) }
}

fn distinct<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

fn suspects(
    repeat: &Repeat,
    object: &Document<'_>,
    managers: &[Arc<str>],
    sources: &[Source],
) -> Vec<Arc<str>> {
    if let Some(volume) = &repeat.trace.volume {
        return volume.suspects.clone();
    }
    let writers = || repeat.trace.sides.iter().map(|side| &side.writer);
    let mut names: Vec<&str> = writers().filter_map(Writer::suspected_name).collect();
    let gitops = sources.iter().filter(|source| source.is_gitops()).filter_map(Source::manager);
    let is_new = |name: &&str| !managers.iter().any(|manager| **manager == **name);
    if repeat.pattern == Pattern::Recreate {
        // A deletion has no author, but a GitOps tool prunes.
        names.extend(gitops.filter(|_| repeat.trace.sides.iter().all(|side| side.value.is_none())));
    } else if writers().any(|writer| matches!(writer, Writer::Unknown | Writer::Account { .. })) {
        // Only an update can write without a trace, and whoever does has likely left one before.
        let subresource =
            if repeat.is_in_status() { "status" } else { repeat.trace.target().subresource() };
        let updaters = object.entries.iter().filter(|entry| {
            entry.is_writer()
                && entry.operation == Operation::Update
                && entry.subresource == subresource
                && match Role::of(&entry.manager, object) {
                    // It empties the endpoints of a Service that selects no pod.
                    Role::BuiltIn => object.id.kind.is_endpoints(),
                    role => role != Role::Command,
                }
        });
        // Where the account is known, only a manager that it is named after has a claim.
        let fits = |name: &&str| {
            writers().any(|writer| writer.account().is_none_or(|account| account.contains(name)))
        };
        let updaters = updaters.map(|entry| &*entry.manager).filter(is_new).filter(fits);
        let updaters = distinct(updaters.collect());
        if object.entries.is_empty() {
            names.extend(gitops);
        } else if updaters.len() <= MAX_SUSPECTS {
            names.extend(updaters);
        }
    }
    names.retain(is_new);
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(Arc::from).collect()
}

impl<'a> Case<'a> {
    fn new(repeat: &'a Repeat, object: &'a Document<'a>, context: &'a Context<'a>) -> Self {
        let managers = repeat.managers();
        let mut sources =
            Source::all_of(object, &managers.iter().map(|name| &**name).collect::<Vec<_>>());
        if repeat.field.as_ref().is_some_and(Path::is_replicas)
            && repeat.trace.sides.iter().all(|s| s.writer.autoscales())
        {
            // The workload's own manifest has no part in it.
            sources.splice(
                ..0,
                context.index.hpas_of(&object.id).filter_map(|hpa| hpa.source.clone()),
            );
        }
        if repeat.pattern == Pattern::Recreate {
            // A mark that an operator has copied matters only to a tool that prunes by it.
            let writes = |source: &Source| {
                object.entries.iter().any(|entry| source.writes_as(&entry.manager, object))
            };
            sources.retain(|source| {
                !source.is_gitops() || writes(source) || object.entries.is_empty()
            });
            sources.extend(context.index.pruner_of(object));
        }
        sources.extend_from_slice(context.declarers);
        let sources = distinct(sources);
        let suspects = suspects(repeat, object, &managers, &sources);
        let tree =
            context.intent.and_then(Intent::guess_at_stored).unwrap_or_else(|| object.tree());
        Self { repeat, object, context, tree, managers, suspects, sources }
    }

    fn conclude(self, story: String, causes: Vec<Cause>, fields: Vec<Path>) -> Diagnosis {
        let mut users = Vec::from_iter(self.writers().filter_map(Writer::account).cloned());
        // A watch does not show the account.
        let is_unsettled = |writer: &&Writer| {
            !self.repeat.pattern.is_unstored()
                && (writer.account().is_none() || writer.shares_its_name())
        };
        for name in self.writers().filter(is_unsettled).filter_map(Writer::name) {
            users.extend(
                self.context.requests.iter().flat_map(|all| all.accounts_of(name)).cloned(),
            );
        }
        users.retain(|user| !user.is_empty());
        users.sort();
        users.dedup();
        let diagnosis = Diagnosis {
            restarts_pods: false,
            pattern: self.repeat.pattern,
            object: self.object.id.clone(),
            members: None,
            route: self.repeat.trace.volume.as_ref().map(|volume| volume.route.clone()),
            api_version: self.object.api_version.clone(),
            uid: self.object.uid.clone(),
            users,
            managers: self.managers,
            suspects: self.suspects,
            sources: self.sources,
            fields,
            brief: None,
            story,
            causes,
            stopgap: None,
        };
        let restarts_pods = self.repeat.description.has(Sign::ReplacesPods)
            || (diagnosis.changes_a_template() && self.object.has_pod_template());
        Diagnosis { restarts_pods, ..diagnosis }
    }

    fn field(&self) -> Option<&Path> {
        self.repeat.field.as_ref()
    }

    fn detail(&self) -> &Detail {
        &self.repeat.trace.detail
    }

    fn has(&self, sign: Sign) -> bool {
        self.repeat.description.has(sign)
    }

    fn is_in_pod_template(&self) -> bool {
        self.field().is_some_and(Path::is_in_template) && self.object.has_pod_template()
    }

    fn restart_note(&self) -> &'static str {
        if self.is_in_pod_template() { " Each change restarts the pods." } else { "" }
    }

    /// A kubectl command about the object.
    fn kubectl(&self, verb: &str, flags: &str) -> String {
        let id = &self.object.id;
        let resource = match self.object.api_version.split_once('/') {
            Some((group, version)) => format!("{}.{version}.{group}", id.kind.name),
            None => id.kind.name.to_string(),
        };
        let slash = if id.name.is_empty() { "" } else { "/" };
        let object = shell_word(&format!("{}{slash}{}", resource.to_lowercase(), id.name));
        format!("kubectl {verb}{}{flags} -- {object}", self.namespace_flag())
    }

    fn namespace_flag(&self) -> String {
        match &*self.object.id.namespace {
            "" => String::new(),
            namespace => format!(" -n {}", shell_word(namespace)),
        }
    }

    fn writers(&self) -> impl Iterator<Item = &Writer> {
        self.repeat.trace.sides.iter().map(|side| &side.writer)
    }

    /// The proven writers that pass `test`, in a sentence.
    fn names_where(&self, test: impl Fn(&Writer) -> bool) -> Option<String> {
        let names = distinct(self.writers().filter(|w| test(w)).filter_map(Writer::name).collect());
        (!names.is_empty()).then(|| and_list(names))
    }

    /// All proven writers in a sentence, or else the account.
    fn who(&self) -> String {
        let account = || Some(self.writers().find_map(Writer::account)?.to_string());
        self.names_where(|_| true).or_else(account).unwrap_or_else(|| "the writer".into())
    }

    fn hpas(&self) -> Vec<&Scaler> {
        self.context.index.hpas_of(&self.object.id).collect()
    }

    /// The source whose tool is one of the loop's writers.
    fn writing_source(&self) -> Option<&Source> {
        let writes =
            |source: &&Source| self.managers.iter().any(|m| source.writes_as(m, self.object));
        self.sources
            .iter()
            .filter(|source| source.tool != Tool::KEDA || self.object.id.kind.is_hpa())
            .find(writes)
    }

    fn is_by_argo_cd(&self) -> bool {
        self.writing_source().is_some_and(|source| source.tool == Tool::ARGO_CD)
    }

    /// What makes the source's tool leave the field alone, if anything does.
    fn release_from(&self, source: &Source, field: &Path, conflict: Conflict) -> Option<Fix> {
        let setup = self.context.index.setup_of(source, &self.object.id);
        source.release(self.object, field, conflict, setup)
    }

    /// The manifest's file, in `lint` and `explain`.
    fn file(&self) -> Option<&str> {
        self.context.intent?.file
    }

    /// Where the writer's own idea of the object comes from, to follow "in".
    fn manifest(&self) -> String {
        if let Some(file) = self.file() {
            return file.into();
        }
        match self.writing_source() {
            Some(source) => format!("the manifest of {source}"),
            None => format!("what {} sends", self.who()),
        }
    }
}
