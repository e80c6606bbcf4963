//! The latest version of each HPA, whose state is judged as time passes and not only at a write.

use foldhash::HashMap;

use crate::model::{
    hpa::Hpa,
    object::{Document, ObjectId},
    tool::Source,
    verdict::{Reason, Verdict},
};

#[derive(Debug)]
pub(crate) struct StoredHpa {
    pub(crate) hpa: Hpa,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    pub(crate) sources: Vec<Source>,
    /// The last one on a symptom of its.
    pub(crate) verdict: Option<Verdict>,
    /// The rule that cleared its last step up.
    pub(crate) last_step: Option<Reason>,
    pub(crate) awaits_look_up: bool,
    /// The controller gives another reason for failing than when it was last judged.
    pub(crate) fails_anew: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Hpas(HashMap<ObjectId, Box<StoredHpa>>);

impl Hpas {
    /// `None` unless the object is an HPA that can be read.
    pub(crate) fn update(&mut self, object: &Document<'_>) -> Option<&mut StoredHpa> {
        let hpa = object.id.kind.is_hpa().then(|| Hpa::read(&object.tree()))??;
        let hpa = Hpa { id: object.id.clone(), ..hpa };
        let before = self.get(&object.id).filter(|known| known.uid == object.uid);
        let reason = |hpa: &Hpa| hpa.failure().map(|it| it.reason.clone());
        let stored = StoredHpa {
            fails_anew: before.is_none_or(|it| it.fails_anew || reason(&it.hpa) != reason(&hpa)),
            hpa,
            api_version: object.api_version.clone(),
            uid: object.uid.clone(),
            sources: Source::all_of(object, &[]),
            verdict: before.and_then(|known| known.verdict),
            last_step: before.and_then(|known| known.last_step),
            awaits_look_up: before.is_some_and(|known| known.awaits_look_up),
        };
        self.0.insert(object.id.clone(), Box::new(stored));
        self.get_mut(&object.id)
    }

    pub(crate) fn get(&self, id: &ObjectId) -> Option<&StoredHpa> {
        self.0.get(id).map(Box::as_ref)
    }

    pub(crate) fn get_mut(&mut self, id: &ObjectId) -> Option<&mut StoredHpa> {
        self.0.get_mut(id).map(Box::as_mut)
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        self.0.remove(id);
    }
}
