//! Decides which repeats open a finding, so that one loop is one finding.

use super::{Engine, Hunch, State};
use crate::{
    core::{
        detect::Repeat,
        diagnose::{Context, Intent, diagnose},
    },
    model::{
        config::Subject,
        finding::Finding,
        limits::Limit,
        object::{Document, ObjectId},
        pattern::Pattern,
    },
};

/// `"true"` silences an object; a list such as `"noop,churn"` silences those patterns.
const SILENCE: &str = "loopwatch/ignore";

/// A field takes part in a loop once it has come round this often with it.
const COMPANION_BEATS: usize = 3;

pub(super) fn is_silenced(object: &Document<'_>, pattern: Pattern) -> bool {
    let covers = |word: &str| {
        word.trim().eq_ignore_ascii_case("true") || Pattern::named(word) == Some(pattern)
    };
    object.annotation(SILENCE).is_some_and(|value| value.split(',').any(covers))
}

impl Engine {
    /// Takes the repeats that one write made, and opens at most one finding for them.
    pub(super) fn review(
        &mut self,
        object: &Document<'_>,
        mut repeats: Vec<Repeat>,
        intent: Option<&Intent<'_>>,
    ) -> Option<Finding> {
        let state = &mut self.state;
        let before = repeats.len();
        repeats.retain(|repeat| !state.findings.continue_with(&object.id, repeat));
        let continues_a_loop = repeats.len() < before;
        let suspicious =
            repeats.iter().filter(|repeat| Hunch::is_warranted(repeat, &self.config.timing));
        if let Some(repeat) = suspicious
            .min_by_key(|repeat| repeat.pattern)
            .filter(|repeat| !is_silenced(object, repeat.pattern))
        {
            let hunch = Box::new(Hunch::of(&object.id, repeat));
            state.add_evidence(&object.id, |evidence| evidence.hunch = Some(hunch));
        }

        // The pattern is chosen before the user's rules apply, or an ignored loop would come back
        // under a less specific one.
        let pattern =
            repeats.iter().filter(|repeat| repeat.proven).map(|repeat| repeat.pattern).min()?;
        state.update_families();
        repeats.retain(|repeat| {
            let subject = Subject {
                object: &object.id,
                managers: &repeat.managers(),
                field: repeat.field.as_ref(),
                pattern: Some(pattern),
            };
            repeat.pattern == pattern
                && repeat.beats.len() >= COMPANION_BEATS
                && !self.config.ignores(subject)
                && !state.is_side_effect(&object.id, repeat, continues_a_loop)
        });
        if !repeats.iter().any(|repeat| repeat.proven) || is_silenced(object, pattern) {
            return None;
        }
        if !state.admits_finding_on(&object.id) {
            return None;
        }
        repeats.sort_by_key(|r| {
            r.field.as_ref().map(|field| (field.is_status(), field.is_metadata()))
        });
        let main = repeats.first()?;
        let fields = repeats.iter().filter_map(|repeat| repeat.field.clone()).collect();
        let start = main.beats[main.beats.len() - COMPANION_BEATS];
        let rivals = state.evidence.get(&object.id)?.rivals.since(start);
        let last_rise =
            state.index.hpas_of(&object.id).find_map(|hpa| state.autoscalers.last_rise(&hpa.id));
        let users = state.audited.get(&object.id).map_or(&[][..], |audited| &audited.users);
        let context = Context { index: &state.index, rivals: &rivals, last_rise, intent, users };
        let diagnosis = diagnose(main, fields, object, &context);
        state.families.add(&object.id, &state.objects);
        Some(state.findings.open(diagnosis, Some(main), state.now))
    }

    /// What may turn out to be a finding, on objects that have none, the most repeated first.
    pub(crate) fn hunches(&self) -> Vec<Hunch> {
        let state = &self.state;
        let ailing = state.autoscalers.symptoms().map(|(id, pattern)| Hunch {
            object: id.clone(),
            pattern,
            field: None,
            managers: Vec::new(),
            repeats: 0,
        });
        let repeating =
            state.evidence.values().filter_map(|evidence| evidence.hunch.as_deref()).cloned();
        let is_news = |hunch: &Hunch| {
            let Hunch { object, managers, field, pattern, .. } = hunch;
            let subject =
                Subject { object, managers, field: field.as_ref(), pattern: Some(*pattern) };
            !state.objects.owners(object).chain([object.clone()]).any(|id| self.has_finding_on(&id))
                && !self.config.ignores(subject)
        };
        let mut hunches: Vec<_> = repeating.chain(ailing).filter(is_news).collect();
        hunches.sort_by(|a, b| b.repeats.cmp(&a.repeats).then_with(|| a.object.cmp(&b.object)));
        hunches
    }
}

impl State {
    /// Counts the refusal if there is no room.
    pub(super) fn admits_finding_on(&mut self, id: &ObjectId) -> bool {
        let has_room = self.findings.has_room_for(id);
        if has_room {
            self.crowded_out.remove(id);
        } else if self.crowded_out.insert(id.clone(), self.now).is_none() {
            self.limits_reached[Limit::Findings as usize] += 1;
        }
        has_room
    }
}
