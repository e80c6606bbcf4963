//! Counts the objects whose findings are alike, so that a storm can be told as one.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    sync::Arc,
};

use foldhash::HashMap;

use crate::model::{
    finding::{Diagnosis, Finding},
    object::{Kind, ObjectId},
};

/// From this many objects on, it is a storm.
const STORM_SIZE: usize = 6;

/// What a storm's findings have in common. Its alert groups `loopwatch_finding` by the labels that
/// hold these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Likeness {
    pub(crate) pattern: &'static str,
    pub(crate) kind: Arc<Kind>,
    pub(crate) managers: Vec<Arc<str>>,
    pub(crate) cause: &'static str,
}

impl Likeness {
    pub(crate) fn of(diagnosis: &Diagnosis) -> Self {
        Self {
            pattern: diagnosis.pattern.name(),
            kind: diagnosis.object.kind.clone(),
            managers: diagnosis.writers().into(),
            cause: diagnosis.cause_code(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Alike {
    pub(crate) key: Arc<Likeness>,
    /// The objects that have such a finding open.
    pub(crate) objects: usize,
}

impl Alike {
    pub(crate) fn is_storm(&self) -> bool {
        self.objects >= STORM_SIZE
    }
}

/// For each likeness, the open findings on each object.
#[derive(Debug, Default)]
pub(crate) struct Storms(BTreeMap<Arc<Likeness>, HashMap<ObjectId, usize>>);

impl Storms {
    pub(crate) fn add(&mut self, diagnosis: &Diagnosis) -> Alike {
        let key = Arc::new(Likeness::of(diagnosis));
        let objects = self.0.entry(key.clone()).or_default();
        *objects.entry(diagnosis.object.clone()).or_default() += 1;
        Alike { key, objects: objects.len() }
    }

    pub(crate) fn remove(&mut self, diagnosis: &Diagnosis) -> Option<Alike> {
        let key = Arc::new(Likeness::of(diagnosis));
        let objects = self.0.get_mut(&key)?;
        match objects.get_mut(&diagnosis.object)? {
            1 => drop(objects.remove(&diagnosis.object)),
            findings => *findings -= 1,
        }
        let objects = objects.len();
        if objects == 0 {
            self.0.remove(&key);
        }
        Some(Alike { key, objects })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Alike> {
        self.0.iter().map(|(key, objects)| Alike { key: key.clone(), objects: objects.len() })
    }

    /// What was a storm, of the usual size or of this one, at some time while these findings were open.
    pub(crate) fn among<'a>(
        findings: impl Iterator<Item = &'a Finding>,
        size: Option<NonZeroUsize>,
    ) -> BTreeSet<Arc<Likeness>> {
        let mut moves = Vec::new();
        for finding in findings {
            moves.push((finding.opened_at, false, &finding.diagnosis));
            moves.extend(finding.closed.map(|(at, _)| (at, true, &finding.diagnosis)));
        }
        moves.sort_by_key(|(at, closes, _)| (*at, *closes));
        let (mut open, mut storms) = (Self::default(), BTreeSet::new());
        let size = size.map_or(STORM_SIZE, NonZeroUsize::get);
        for (_, closes, diagnosis) in moves {
            let alike = if closes { open.remove(diagnosis) } else { Some(open.add(diagnosis)) };
            storms.extend(alike.filter(|alike| alike.objects == size).map(|storm| storm.key));
        }
        storms
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::finding::Ending, testing::*};

    #[test]
    fn it_counts_objects_with_the_same_writers_and_each_once() {
        let mut storms = Storms::default();
        let sizes = [("a", "keda"), ("b", "flux"), ("c", "keda"), ("c", "keda")]
            .map(|(name, manager)| storms.add(&diagnosis(name, manager)).objects);
        assert_eq!((sizes, storms.iter().count()), ([1, 1, 2, 2], 2));
        assert_eq!(
            [(); 2].map(|()| storms.remove(&diagnosis("c", "keda")).unwrap().objects),
            [2, 1]
        );
    }

    #[test]
    fn findings_that_were_never_open_together_are_no_storm() {
        let each_for = |seconds: i64| {
            let one = |n: i64| Finding {
                opened_at: at(10 * n),
                closed: Some((at(10 * n + seconds), Ending::Stopped)),
                ..finding(n as u64, "keda")
            };
            Storms::among(Vec::from_iter((0..20).map(one)).iter(), None).len()
        };
        assert_eq!([each_for(45), each_for(55)], [0, 1]);
    }

    #[test]
    fn the_alert_groups_by_the_same_key_from_the_same_size() {
        // A new part of the key stops this from compiling.
        let Likeness { pattern: _, kind: _, managers: _, cause: _ } =
            Likeness::of(&diagnosis("a", "keda"));
        let rules = include_str!("../../../manifests/chart/files/rules/loops.yaml");
        assert!(rules.contains(r#"$alike := "cluster, group, kind, pattern, managers, cause""#));
        assert!(
            include_str!("../../../manifests/chart/values.yaml")
                .contains(&format!("stormSize: {STORM_SIZE}\n"))
        );
    }
}
