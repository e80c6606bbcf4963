//! The story of a sync that never converges, and its cause where no field shows.

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::signal::Detail,
    model::{
        text::{and_list, shell_word},
        tool::{Fix, Source, Tool},
    },
};

const MAX_NAMED: usize = 3;

impl Case<'_> {
    pub(super) fn is_resync(&self) -> bool {
        matches!(self.detail(), Detail::Resynced(_))
    }

    /// The objects in words, if the finding is about what applies them.
    fn unseen(&self) -> Option<String> {
        let Detail::Resynced(objects) = self.detail() else { return None };
        let more =
            (objects.len() > MAX_NAMED).then(|| format!("{} more", objects.len() - MAX_NAMED));
        Some(and_list(objects.iter().take(MAX_NAMED).chain(&more))).filter(|it| !it.is_empty())
    }

    /// The application, Kustomization or HelmRelease whose syncs repeat.
    pub(super) fn syncing_source(&self) -> Option<Source> {
        match self.unseen() {
            Some(_) => Source::with_id(&self.object.id),
            None => self.writing_source().cloned(),
        }
    }
}

pub(super) fn story(case: &Case<'_>, who: &str) -> Option<String> {
    case.is_resync().then(|| match case.unseen() {
        Some(objects) => format!("{who} keeps applying {objects} with no new commit"),
        None => format!("{who} keeps syncing it, and each sync succeeds and stores nothing"),
    })
}

pub(super) fn never_in_sync(case: &Case<'_>) -> Option<Grounds> {
    let source = case.syncing_source().filter(|_| case.is_resync())?;
    let name = shell_word(&source.name);
    let namespace = shell_word(source.namespace.as_deref().unwrap_or("flux-system"));
    let command = match &source.tool {
        tool if *tool == Tool::ARGO_CD => {
            format!("argocd app diff -- {}", shell_word(&source.qualified_name()))
        }
        tool if *tool == Tool::FLUX_KUSTOMIZATION => {
            format!("flux diff kustomization -n {namespace} --path DIR -- {name}")
        }
        _ => format!(
            "flux events -n {namespace} --for {}",
            shell_word(&format!("HelmRelease/{}", source.name))
        ),
    };
    let evidence = match case.unseen() {
        Some(objects) => format!(
            "{source} finds a difference in {objects} again after each sync. loopwatch sees no write there, as with another cluster or a kind that is not watched."
        ),
        None => format!(
            "{source} finds a difference after each sync, so its manifest never equals what the server stores."
        ),
    };
    Fit::Fallback.because(
        evidence,
        Fix::new(
            format!("See the difference with `{command}`. Make the manifest say what is stored, or ignore the field if another writer sets it"),
            "Git no longer corrects a field that is ignored",
        )
        .with_command(command),
    )
}
