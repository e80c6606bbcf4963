//! `churn`: a field keeps getting a fresh value that carries no news.

use serde::{Deserialize, Serialize};

use super::{
    Edit, Pass, Repeat,
    history::PerField,
    regulars,
    rhythm::{self, MANY},
    substance::{Substance, short_hash},
};
use crate::{
    core::fact::Effect,
    model::{
        finding::Mark,
        pattern::Pattern,
        shown::Shown,
        writer::{Role, Writer},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FreshValue {
    writer: Writer,
    value: u32,
    shown: Shown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Churn(PerField<FreshValue>);

impl Churn {
    pub(super) fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn observe(&mut self, pass: &Pass<'_>) -> Vec<Repeat> {
        let timing = pass.timing;
        let is_noise =
            |edit: &Edit<'_>| matches!(edit.substance, Substance::Time | Substance::Token);
        let only_noise = pass.edits.iter().all(is_noise);
        let is_release =
            pass.edits.iter().any(|edit| names_a_release(edit.change.path.last_name()));
        let rescales = pass.edits.iter().any(|edit| edit.change.path.is_replicas());
        let mut repeats = Vec::new();
        for edit in pass.edits.iter().filter(|e| e.effect == Effect::Replaced && !e.is_report) {
            let path = &edit.change.path;
            // A stamp beside real news says when the news came, and a counter how much has come.
            if path.is_replicas()
                || (rescales && edit.change.after.is_number())
                || (path.is_status() && !only_noise && !is_restamped_condition(edit, pass))
            {
                self.0.forget(path);
                continue;
            }
            let value = short_hash(&edit.change.after.to_string());
            let history = self.0.of(path);
            let returned = history.latest(usize::MAX).any(|earlier| earlier.value == value);
            // Only a hot stamp matters in a status, so a slow one needs no history.
            let cooled =
                history.last_time().is_some_and(|last| pass.at.since(last) > 4 * timing.hot);
            if returned || (path.is_status() && cooled) {
                history.clear();
            }
            history.push(
                pass.at,
                FreshValue {
                    writer: pass.writer.clone(),
                    value,
                    shown: Shown::of(path, &edit.change.after),
                },
                timing,
            );
            if history.events().len() == 1 {
                continue;
            }

            let beats = history.times();
            let run = history.run(rhythm::start(&beats, MANY), timing);
            let hot = rhythm::is_hot(&beats, MANY, timing);
            if is_release && !hot {
                continue;
            }
            let proven = if path.is_status() {
                hot && run.lasted > timing.status_burst
            } else {
                let at_every_sync = history.latest(MANY).all(|fresh| fresh.writer.is(Role::GitOps));
                // Rotation is slow, and a clock or a counter is meant to move.
                let too_fast = matches!(edit.substance, Substance::Token | Substance::News)
                    && rhythm::is_within(&beats, MANY, timing.prompt / 2)
                    && rhythm::is_steady(&beats, MANY, timing);
                let harmful = path.restarts_pods() || at_every_sync || too_fast;
                (hot || (harmful
                    && (rhythm::is_steady(&beats, MANY, timing)
                        || rhythm::is_within(&beats, MANY, timing.prompt))))
                    && run.lasted > timing.burst
            };
            repeats.push(Repeat {
                pattern: Pattern::Churn,
                field: Some(path.clone()),
                marks: history
                    .marks(|at, fresh| [Mark::new(at, &fresh.writer, Some(fresh.shown.clone()))]),
                count: run.events,
                sides: regulars(history.latest(MANY).map(|fresh| &fresh.writer)),
                beats,
                proven,
            });
        }
        repeats
    }
}

/// A condition that claims a transition and makes none, in a write that shows no progress either.
fn is_restamped_condition(edit: &Edit<'_>, pass: &Pass<'_>) -> bool {
    let path = &edit.change.path;
    let status = path.parent().field("status");
    path.last_name() == "lastTransitionTime"
        && !pass.edits.iter().any(|other| other.change.path == status || other.is_reading())
}

/// A new image, tag or version is news, however regular the releases are.
fn names_a_release(name: &str) -> bool {
    matches!(name.rsplit('/').next(), Some("image" | "tag" | "digest" | "version" | "chart"))
}
