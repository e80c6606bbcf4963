//! `loopwatch lint`: checks manifests without a cluster. `explain` builds on it.

use std::{ffi::OsString, path::PathBuf};

use crate::{
    core::{
        diagnose::{Flaw, InCluster, Setting, check_manifests, compare_renders},
        incident::Entry,
        store::Index,
    },
    model::{
        config::Config,
        silence::{ANNOTATION, Silence},
        text::counted,
        watch::Server,
    },
    output::report::Report,
    source::{
        manifests::{Input, RenderError, render_twice},
        saved::SavedError,
    },
};

/// The last version that stores HPAs as autoscaling/v1.
const OLD_HPAS: u32 = 26;

pub(crate) struct Lint {
    pub(crate) files: Vec<PathBuf>,
    /// A program and its arguments, in place of files.
    pub(crate) command: Vec<OsString>,
    pub(crate) namespace: Option<String>,
    /// The 25 of Kubernetes 1.25.
    pub(crate) minor_version: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LintError {
    #[error(transparent)]
    Saved(#[from] SavedError),
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error("there is no manifest with an apiVersion, a kind and a name. {0}")]
    NoManifests(String),
}

/// Fails if there is nothing to check, and then says what was left out.
pub(super) fn filled(input: Input) -> Result<Input, LintError> {
    if !input.manifests.is_empty() {
        return Ok(input);
    }
    let hint = input.warnings.first().map_or("Render a chart or a kustomization first", |it| it);
    Err(LintError::NoManifests(hint.into()))
}

impl Lint {
    pub(crate) fn execute(self, config: &Config) -> Result<Report, LintError> {
        let namespace = self.namespace.unwrap_or_default();
        let (input, again) = match self.command.split_first() {
            Some((program, arguments)) => {
                let [first, second] = render_twice(program, arguments, &namespace)?;
                (first, Some(second))
            }
            None => (Input::read(&self.files, &namespace)?, None),
        };
        let input = filled(input)?;
        let index = index_for(self.minor_version);
        let cluster = &InCluster::default();
        let setting = Setting { index: &index, appliers: &input.appliers, cluster };
        let (mut flaws, patched) = check_manifests(&input.bundles, &setting);

        let of_old_server = self.minor_version.is_none().then(|| {
            let setting = Setting { index: &index_for(Some(OLD_HPAS)), ..setting };
            check_manifests(&input.bundles, &setting).0.len().saturating_sub(flaws.len())
        });
        flaws.extend(
            again.iter().flat_map(|it| compare_renders(&input.manifests, &it.manifests, &setting)),
        );
        let mut report = report(&input, flaws, patched, config);
        report.notes.extend(of_old_server.filter(|more| *more > 0).map(|more| {
            format!(
                "An older server gives {}. Name yours with --kubernetes-version.",
                counted(more, "more finding")
            )
        }));
        Ok(report)
    }
}

fn index_for(minor_version: Option<u32>) -> Index {
    let mut index = Index::default();
    index.server =
        Server { minor_version, stores_hpas_as_v1: minor_version.map(|it| it <= OLD_HPAS) };
    index
}

/// `patched` is the number of flaws that were left out because a patch may remove them.
pub(super) fn report(
    input: &Input,
    mut flaws: Vec<Flaw>,
    patched: usize,
    config: &Config,
) -> Report {
    let now = jiff::Timestamp::now().into();
    let is_silenced = |Flaw { diagnosis, place }: &mut Flaw| {
        let silence = input.manifests[place.0].annotation(ANNOTATION).and_then(Silence::parse);
        diagnosis.is_ignored_by(config, now)
            || silence.is_some_and(|it| it.patterns_at(now).contains(&diagnosis.pattern))
    };
    let silenced = flaws.extract_if(.., is_silenced).count();
    let locations = input.locate(flaws.iter().map(|flaw| &flaw.place));
    let entry =
        |(flaw, location): (Flaw, _)| Entry { location: Some(location), ..flaw.diagnosis.into() };
    let mut report = Report::of(flaws.into_iter().zip(locations).map(entry), &config.severity);
    report.basis = counted(input.manifests.len(), "manifest");
    report.warnings.clone_from(&input.warnings);
    report.notes = input.warnings.iter().chain(&input.notes).map(|it| format!("{it}.")).collect();
    report.notes.extend((patched > 0).then(|| {
        format!(
            "It leaves out {} that a Kustomize patch may remove. `loopwatch lint -- kustomize build FOLDER` settles that.",
            counted(patched, "finding")
        )
    }));
    report.notes.extend(
        (silenced > 0).then(|| format!("Silences leave out {}.", counted(silenced, "finding"))),
    );
    report
}
