//! Compares a manifest with its stored object or, without a cluster, with what a server would store.
//! It stages the loop that would follow, and diagnoses it with the usual rules.

use super::{Flaw, Setting};
use crate::{
    core::{
        describe::Repeat,
        diagnose::{
            Case, Context, Intent,
            cause::{self, Fit},
            intent::{self, Mismatch},
            unstored,
        },
        signal::{Side, Trace},
    },
    model::{
        cause::{Cause, Code},
        finding::Diagnosis,
        manifest::Manifest,
        object::{Document, Entry, Operation, Path},
        pattern::Pattern,
        tool::{Fix, Source, SyncSettings, Tool},
        writer::{Role, Writer},
    },
};

/// From this version on, the server keeps an HPA's `tolerance` unless it is told not to.
const KEEPS_TOLERANCE: u32 = 35;

struct Stage<'a> {
    manifest: &'a Manifest,
    object: &'a Document<'a>,
    context: Context<'a>,
    applier: Writer,
}

/// With `has_rival`, its fight is already reported.
pub(super) fn check(manifest: &Manifest, setting: &Setting<'_>, has_rival: bool) -> Vec<Flaw> {
    let is_beta = manifest.content["apiVersion"].as_str().is_some_and(|it| it.contains("beta"));
    let is_old = setting.index.server.stores_hpas_as_v1.unwrap_or(is_beta);
    let foreseen = (manifest.id.kind.is_hpa() && is_old)
        .then(|| intent::as_stored_in_v1(&manifest.content).to_string());
    let gated = manifest.stored.is_none().then(|| tolerance(manifest, setting)).flatten();
    let text = manifest.stored.as_deref().or(foreseen.as_deref());
    let Some(object) = text.and_then(|text| Document::parse(text, None).ok()) else {
        return gated.into_iter().collect();
    };
    let object = &object.with_id(&manifest.id);
    let schema =
        setting.cluster.schemas.get(&(manifest.id.kind.clone(), object.api_version.clone()));
    let intent = Intent::of_file(&manifest.content, &manifest.file, schema);
    let settings = setting.settings_of(manifest);
    let declarers = Vec::from_iter(settings.iter().map(|it| it.source()));
    let source = Source::first_of(object).or(declarers.first().cloned());
    let name = source.as_ref().and_then(Source::manager).unwrap_or("the applier");
    let declarers = if manifest.id.kind.is_crd() { &declarers[..] } else { &[] };
    let context = Context { intent: Some(&intent), declarers, ..Context::of(setting.index) };
    let stage = Stage { manifest, object, context, applier: Writer::named(name, Role::GitOps) };

    let mismatches = intent::compare(&manifest.content, &object.tree());
    let is_new = |(field, _): &(Path, Writer)| !has_rival && !setting.overlooks(manifest, field);
    let fights = contested(&mismatches, object).into_iter().filter(is_new);
    let fights = fights.filter_map(|(field, rival)| stage.fight(field, rival));
    let rewrites = stage.rewrites(&settings, |field| setting.ignores(manifest, field));
    fights.chain(rewrites).chain(gated).collect()
}

impl Stage<'_> {
    fn repeat(&self, pattern: Pattern, field: Option<Path>, rival: Option<Writer>) -> Repeat {
        let writers = [self.applier.clone()].into_iter().chain(rival);
        let sides = writers.map(|writer| Side { writer, value: None }).collect();
        Repeat::unmeasured(pattern, field, Trace { sides, ..Trace::default() })
    }

    /// No write has been seen, so no writer is proven.
    fn flaw(
        &self,
        case: Case<'_>,
        story: String,
        causes: Vec<Cause>,
        fields: Vec<Path>,
    ) -> Option<Flaw> {
        let has_written = |name: &str| self.object.entries.iter().any(|it| it.manager == name);
        let suspects = case.managers.iter().filter(|name| has_written(name)).cloned().collect();
        let diagnosis = case.conclude(story, Some(causes).filter(|it| !it.is_empty())?, fields);
        Some(Flaw::of(self.manifest, Diagnosis { managers: Vec::new(), suspects, ..diagnosis }))
    }

    fn fight(&self, field: Path, rival: Writer) -> Option<Flaw> {
        let story = format!("{} sets {field}, and so does {}", self.manifest.file, rival.name()?);
        let repeat = self.repeat(Pattern::Fight, Some(field.clone()), Some(rival));
        let case = Case::new(&repeat, self.object, &self.context);
        let causes = cause::find(&case);
        self.flaw(case, story, causes, vec![field])
    }

    fn rewrites(
        &self,
        settings: &[&SyncSettings],
        is_ignored: impl Fn(&Path) -> bool,
    ) -> Option<Flaw> {
        let repeat = self.repeat(Pattern::Silent, None, None);
        let case = Case::new(&repeat, self.object, &self.context);
        let fields_of = |cause: &Cause| match cause.code {
            Code::HpaDryRunDrift => vec![Path::of(&["spec", "metrics"])],
            Code::StringData => vec![Path::of(&["stringData"])],
            _ => unstored::fields(&case, std::slice::from_ref(cause)),
        };
        let mut causes = cause::of_manifest(&case);
        causes.retain(|it| {
            self.loops(it.code, &case, settings) && !fields_of(it).iter().all(&is_ignored)
        });
        let fields = super::super::distinct(causes.iter().flat_map(fields_of).collect());
        let is_unstored =
            |it: &Cause| matches!(it.code, Code::DiscardedField | Code::ServerDefault);
        let pattern = if causes.iter().all(is_unstored) { Pattern::Silent } else { Pattern::Noop };
        let story = format!("the server does not store {} as it is written", self.manifest.file);
        let mut flaw = self.flaw(case, story, causes, fields)?;
        flaw.diagnosis.pattern = pattern;
        Some(flaw)
    }

    /// Whether such a difference makes this tool sync again, or this server store each apply.
    fn loops(&self, code: Code, case: &Case<'_>, settings: &[&SyncSettings]) -> bool {
        let is_before =
            |minor| self.context.index.server.minor_version.is_some_and(|it| it < minor);
        let is_by_pipecd = case.sources.iter().any(|it| it.tool == Tool::PIPECD);
        let is_applied = self.object.entries.iter().any(|it| it.operation == Operation::Apply);
        match code {
            // A dry run rewrites, drops and fills in the same.
            _ if settings.iter().any(|it| it.diffs_server_side) => false,
            Code::DiscardedField | Code::ServerDefault => case.is_by_argo_cd(),
            // That API version came after the fix.
            Code::HpaDryRunDrift => !settings.iter().any(|it| it.api_version.ends_with("/v1")),
            Code::HpaMetricOrder | Code::HpaTargetType => true,
            _ if self.manifest.stored.is_none() => false,
            _ if is_by_pipecd || case.may_be_stored_as_v1() || case.is_by_argo_cd() => true,
            Code::EmptyValue => is_applied && is_before(31),
            _ => is_before(25),
        }
    }
}

/// The fields that the manifest would keep taking from a controller. Any other difference is a
/// change that waits to be applied.
fn contested(mismatches: &[Mismatch], object: &Document<'_>) -> Vec<(Path, Writer)> {
    let own = object.entries.iter().filter(|entry| entry.subresource.is_empty());
    let largest = own.max_by_key(|entry| entry.fields_text().len());
    let is_controller = |entry: &&Entry<'_>| {
        entry.is_writer()
            && Role::of(&entry.manager, object) == Role::Controller
            && largest.is_some_and(|main| main.manager != entry.manager)
    };
    let rival = |mismatch: &Mismatch| {
        let Mismatch::Differs(path) = mismatch else { return None };
        let mut controllers = object.entries.iter().filter(is_controller);
        let owner = controllers.find(|entry| entry.fields().claim(path).is_some())?;
        Some((path.clone(), Writer::proven(owner, object)))
    };
    mismatches.iter().filter_map(rival).collect()
}

fn tolerance(manifest: &Manifest, setting: &Setting<'_>) -> Option<Flaw> {
    setting
        .index
        .server
        .minor_version
        .filter(|it| *it < KEEPS_TOLERANCE && manifest.id.kind.is_hpa())?;
    let sees_it = |it: &&SyncSettings| it.tool == Tool::ARGO_CD && !it.diffs_server_side;
    setting.settings_of(manifest).iter().all(sees_it).then_some(())?;
    let fields =
        ["scaleUp", "scaleDown"].map(|it| Path::of(&["spec", "behavior", it, "tolerance"]));
    let mut fields = Vec::from(fields);
    fields.retain(|it| manifest.has(it) && !setting.ignores(manifest, it));
    let story = format!("the server drops {}", fields.first()?);
    let grounds = Fit::Possible.because(
        format!("Before 1.{KEEPS_TOLERANCE}, the server keeps a tolerance only with the feature gate HPAConfigurableTolerance. Without it, Argo CD syncs the HPA for ever."),
        Fix::patching("Turn that on, or ", manifest.removal_of(&fields)?, "none, a tolerance that is dropped has no effect"),
    )?;
    Some(Flaw::new(manifest, (Pattern::Silent, fields), story, (Code::DiscardedField, grounds)))
}
