//! What annotations and the config's rules silence, and when one needs a warning.

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{
    config::Matcher,
    object::{Document, Kind, ObjectId},
    pattern::Pattern,
    silence::{ANNOTATION, Flaw, Force, Silence, Silenced, Silencer},
    time::Time,
};

#[derive(Debug)]
struct Known {
    silence: Silence,
    /// A ReplicaSet gets its Deployment's annotations. It is neither listed nor warned of.
    is_copy: bool,
    told: Force,
}

impl Known {
    fn new(silence: Silence) -> Self {
        Self { silence, is_copy: false, told: Force::Active }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Silences {
    /// In the order of the config's `ignore`.
    rules: Vec<(Silencer, Known)>,
    annotations: HashMap<ObjectId, Known>,
    /// Nothing needs a warning before then.
    next_due: Time,
}

pub(crate) fn silence_of(object: &Document<'_>) -> Option<Silence> {
    Silence::parse(&object.annotation(ANNOTATION)?)
}

impl Silences {
    pub(crate) fn of_rules(rules: &[Matcher]) -> Self {
        let known = |(rule, number): (&Matcher, usize)| {
            let (keys, reason) = (rule.keys.clone(), rule.reason.clone());
            (Silencer::Rule { number, keys, reason }, Known::new(rule.silence.clone()))
        };
        Self { rules: rules.iter().zip(1..).map(known).collect(), ..Self::default() }
    }

    /// Looks for kinds in the rules that the cluster does not serve.
    pub(crate) fn check_kinds(&mut self, rules: &[Matcher], served: &[Arc<Kind>]) {
        for (rule, (_, known)) in rules.iter().zip(&mut self.rules) {
            let unserved = || rule.unserved_kind(served).map(Flaw::Kind);
            known.silence.flaw = rule.silence.flaw.clone().or_else(unserved);
        }
        self.next_due = Time::default();
    }

    /// Returns whether the object's silence has changed.
    pub(crate) fn read(&mut self, object: &Document<'_>) -> bool {
        let Some(silence) = silence_of(object) else { return self.remove(&object.id) };
        if self.annotations.get(&object.id).is_some_and(|known| known.silence == silence) {
            return false;
        }
        let is_copy = object.id.kind.is("apps", "ReplicaSet") && object.controller().is_some();
        self.annotations.insert(object.id.clone(), Known { is_copy, ..Known::new(silence) });
        self.next_due = Time::default();
        true
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) -> bool {
        self.annotations.remove(id).is_some()
    }

    /// The patterns that an annotation on the object, or on its namespace, silences now.
    pub(crate) fn on(&self, id: &ObjectId, now: Time) -> Vec<Pattern> {
        if self.annotations.is_empty() {
            return Vec::new();
        }
        let known = [Some(id), id.home().as_ref()].map(|id| self.annotations.get(id?));
        known.iter().flatten().flat_map(|known| known.silence.patterns_at(now)).copied().collect()
    }

    /// Those that have turned out to be flawed or have ended, each once.
    pub(crate) fn due(&mut self, now: Time) -> Vec<Silenced> {
        if now < self.next_due {
            return Vec::new();
        }
        let rules = self.rules.iter_mut().map(|(by, known)| (by.clone(), known));
        let annotations = self.annotations.iter_mut().filter(|(_, known)| !known.is_copy);
        let annotations = annotations.map(|(id, known)| (Silencer::Annotation(id.clone()), known));
        let (mut due, mut next_due) = (Vec::new(), Time::NEVER);
        for (by, Known { silence, told, .. }) in rules.chain(annotations) {
            let force = silence.force(now);
            if std::mem::replace(told, force) != force && force != Force::Active {
                due.push(Silenced { by, silence: silence.clone(), force });
            }
            next_due = next_due.min(silence.until.filter(|end| *end > now).unwrap_or(Time::NEVER));
        }
        self.next_due = next_due;
        due.sort_unstable_by(|a, b| a.by.cmp(&b.by));
        due
    }

    /// In no order.
    pub(crate) fn all(&self, now: Time) -> Vec<Silenced> {
        let rules = self.rules.iter().map(|(by, known)| (by.clone(), known));
        let annotations = self.annotations.iter().filter(|(_, known)| !known.is_copy);
        let annotations = annotations.map(|(id, known)| (Silencer::Annotation(id.clone()), known));
        let silenced = |(by, Known { silence, .. }): (_, &Known)| Silenced {
            by,
            silence: silence.clone(),
            force: silence.force(now),
        };
        rules.chain(annotations).map(silenced).collect()
    }
}
