//! Opens and sustains the findings about HPAs themselves: `runaway`, `stuck` and `blind`.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Engine, Outcome, review::is_silenced};
use crate::{
    core::{diagnose::Cause, hpa::Vigil},
    model::{
        config::{Subject, Timing},
        finding::Diagnosis,
        hpa::{Hpa, HpaEvent, Surroundings},
        object::{Document, Kind, ObjectId},
        pattern::Pattern,
        time::Time,
        tool::Source,
    },
};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Watched {
    vigil: Vigil,
    api_version: String,
    uid: String,
    sources: Vec<Source>,
    silenced: Vec<Pattern>,
    /// A look-up is under way. It would not be after a restart.
    #[serde(skip)]
    asked: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Autoscalers(HashMap<ObjectId, Arc<Watched>>);

impl Autoscalers {
    pub(super) fn update(&mut self, object: &Document<'_>, now: Time, timing: &Timing) {
        let Some(hpa) = object.id.kind.is_hpa().then(|| Hpa::read(&object.tree())).flatten() else {
            return;
        };
        let (vigil, asked) = match self.0.remove(&object.id).filter(|known| known.uid == object.uid)
        {
            Some(known) => {
                let mut known = Arc::unwrap_or_clone(known);
                known.vigil.update(hpa, now, timing);
                (known.vigil, known.asked)
            }
            None => (Vigil::new(hpa, now, timing), false),
        };
        let watched = Watched {
            vigil,
            api_version: object.api_version.clone(),
            uid: object.uid.clone(),
            sources: Source::all_of(object, &[]),
            silenced: Pattern::ALL
                .into_iter()
                .filter(|pattern| is_silenced(object, *pattern))
                .collect(),
            asked,
        };
        self.0.insert(object.id.clone(), Arc::new(watched));
    }

    pub(super) fn note(&mut self, event: &Document<'_>) {
        if let Some(event) = HpaEvent::read(&event.tree())
            && let Some(watched) = self.0.get_mut(&event.hpa)
        {
            Arc::make_mut(watched).vigil.note(event);
        }
    }

    pub(super) fn remove(&mut self, id: &ObjectId) {
        self.0.remove(id);
    }

    pub(super) fn ailing(&self) -> Self {
        let ailing = self.0.iter().filter(|(_, watched)| watched.vigil.symptom().is_some());
        Self(ailing.map(|(id, watched)| (id.clone(), watched.clone())).collect())
    }

    pub(super) fn symptoms(&self) -> impl Iterator<Item = (&ObjectId, Pattern)> {
        self.0.iter().filter_map(|(id, watched)| {
            Some((
                id,
                watched.vigil.symptom().filter(|symptom| !watched.silenced.contains(symptom))?,
            ))
        })
    }

    pub(super) fn last_rise(&self, id: &ObjectId) -> Option<&str> {
        self.0.get(id)?.vigil.last_rise()
    }
}

impl Engine {
    /// Keeps the findings of ailing HPAs open, and starts one for each new symptom that has lasted.
    pub(super) fn check_autoscalers(&mut self, outcomes: &mut Vec<Outcome>) {
        let state = &mut self.state;
        let mut due = Vec::new();
        for (id, watched) in &state.autoscalers.0 {
            // While its kind is blind, what is known of an HPA may be long out of date.
            if watched.vigil.symptom().is_some() && state.objects.is_sighted(&id.kind) {
                let is_open = watched
                    .vigil
                    .symptom()
                    .is_some_and(|symptom| state.findings.sustain(id, symptom, state.now));
                due.extend((!is_open && !watched.asked).then(|| id.clone()));
            }
        }
        due.sort();
        for id in due {
            match self.reportable_symptom(&id).filter(|_| self.state.admits_finding_on(&id)) {
                // The status says why an HPA is blind, and thousands can go blind at once.
                Some(symptom) if self.is_live && symptom != Pattern::Blind => {
                    if let Some(watched) = self.state.autoscalers.0.get_mut(&id) {
                        Arc::make_mut(watched).asked = true;
                        outcomes.push(Outcome::LookUp(Box::new(watched.vigil.hpa().clone())));
                    }
                }
                Some(_) => self.looked_up(&id, Surroundings::default(), outcomes),
                None => {}
            }
        }
    }

    fn reportable_symptom(&self, id: &ObjectId) -> Option<Pattern> {
        let watched = self.state.autoscalers.0.get(id)?;
        let symptom = watched.vigil.lasting_symptom(self.state.now, &self.config.timing)?;
        let subject = Subject { object: id, managers: &[], field: None, pattern: Some(symptom) };
        let ignored = watched.silenced.contains(&symptom) || self.config.ignores(subject);
        (!ignored).then_some(symptom)
    }

    /// Opens the finding, unless the HPA has recovered while its surroundings were looked up.
    pub(super) fn looked_up(
        &mut self,
        id: &ObjectId,
        around: Surroundings,
        outcomes: &mut Vec<Outcome>,
    ) {
        let symptom = self.reportable_symptom(id);
        let state = &mut self.state;
        let Some(watched) = state.autoscalers.0.get_mut(id) else { return };
        Arc::make_mut(watched).asked = false;
        let Some(symptom) =
            symptom.filter(|symptom| !state.findings.sustain(id, *symptom, state.now))
        else {
            return;
        };
        let target = &watched.vigil.hpa().target;
        let target =
            id.neighbour(Kind::from_api_version(&target.api_version, &target.kind), &target.name);
        let rivals = state
            .index
            .hpas_of(&target)
            .filter(|other| other.id != *id)
            .map(|other| other.describe());
        let trouble = watched.vigil.trouble(symptom, around, rivals.collect(), state.now);
        let diagnosis = Diagnosis {
            pattern: symptom,
            object: id.clone(),
            api_version: watched.api_version.clone(),
            uid: watched.uid.clone(),
            managers: Vec::new(),
            suspects: Vec::new(),
            users: Vec::new(),
            sources: watched.sources.clone(),
            fields: Vec::new(),
            story: trouble.story,
            causes: trouble.reasons.iter().map(Cause::from).collect(),
        };
        outcomes.push(Outcome::Opened(state.findings.open(diagnosis, None, state.now)));
    }
}
