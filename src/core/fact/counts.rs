//! Counts writes by resource and by object, within fixed bounds.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};

use super::Extent;
use crate::model::{
    dense_map::DenseMap,
    object::{Kind, ObjectId},
    time::Time,
    writer::Writer,
};

/// Anyone who can write chooses a manager name, so their number is capped.
const MANAGERS_PER_RESOURCE: usize = 200;
/// At that cap, those that have not written for this long give way.
const IDLE: Duration = Duration::from_hours(1);
const MANAGERS_PER_OBJECT: usize = 10;
/// The objects that have series without having a finding.
const BUSIEST: usize = 200;
/// The objects that are counted. Once [`SPARE`] more have come, the quieter ones are dropped.
const COUNTED: usize = 5_000;
const SPARE: usize = 2_000;
/// An object's writes count half as much toward "busiest" after this many seconds.
const HALF_LIFE: f64 = 600.0;
/// An object with less heat than this has been quiet for well over an hour.
const COLD: f64 = 0.005;

const UNKNOWN: &str = "(unknown)";
const OTHER: &str = "(other)";

fn label(writer: &Writer) -> &str {
    writer.name().map_or(UNKNOWN, |name| name)
}

/// Counts by manager, with the managers beyond a cap counted together.
#[derive(Clone, Debug, Default)]
pub(crate) struct ByManager<T> {
    pub(crate) counts: Vec<(Arc<str>, T)>,
}

impl<T: Default> ByManager<T> {
    /// `own` makes the copy of a new name that is kept.
    fn of(&mut self, name: &str, cap: usize, own: impl Fn(&str) -> Arc<str>) -> &mut (Arc<str>, T) {
        let position = |name: &str| self.counts.iter().position(|(known, _)| &**known == name);
        let name = if self.counts.len() >= cap && position(name).is_none() { OTHER } else { name };
        let index = position(name).unwrap_or_else(|| {
            self.counts.reserve_exact(1);
            self.counts.push((own(name), T::default()));
            self.counts.len() - 1
        });
        &mut self.counts[index]
    }
}

#[derive(Debug, Default)]
struct ManagerCount {
    writes: BTreeMap<Extent, u64>,
    last_at: Time,
}

#[derive(Clone, Debug)]
pub(crate) struct ObjectCount {
    pub(crate) object: ObjectId,
    pub(crate) writes: ByManager<u64>,
    /// Unlike `writes`, it includes the earlier objects of this name.
    total: u64,
    /// Its writes, each weighing less the older it is, as of `heated_at`.
    heat: f64,
    heated_at: Time,
}

impl ObjectCount {
    fn new(object: &ObjectId) -> Arc<Self> {
        let (writes, heated_at) = Default::default();
        Arc::new(Self { object: object.clone(), writes, total: 0, heat: 0.0, heated_at })
    }

    fn heat_at(&self, now: Time) -> f64 {
        self.heat * (-now.since(self.heated_at).as_secs_f64() / HALF_LIFE).exp2()
    }
}

#[derive(Debug, Default)]
pub(crate) struct WriteCounts {
    by_kind: HashMap<Arc<Kind>, ByManager<ManagerCount>>,
    /// Shared with a scrape, which chooses among them on another thread.
    by_object: DenseMap<ObjectId, Arc<ObjectCount>>,
    /// How many objects the last trim left.
    kept: usize,
    has_dropped_objects: bool,
    total: u64,
}

/// The counts of the objects that get series.
#[derive(Debug)]
pub(crate) struct Busiest {
    pub(crate) counts: Vec<Arc<ObjectCount>>,
    pub(crate) series_left_out: usize,
}

impl Busiest {
    pub(crate) fn among<'a>(
        mut counts: Vec<Arc<ObjectCount>>,
        now: Time,
        looping: impl Iterator<Item = &'a ObjectId>,
    ) -> Self {
        let looping: HashSet<_> = looping.collect();
        let is_hot = among_hottest(&mut counts.iter(), now, BUSIEST);
        let left_out =
            counts.extract_if(.., |count| !looping.contains(&count.object) && !is_hot(count));
        let warm = left_out.filter(|count| count.heat_at(now) > COLD);
        Self { series_left_out: warm.map(|count| count.writes.counts.len()).sum(), counts }
    }
}

/// Tells whether a count is one of the `most` hottest of these.
fn among_hottest(
    counts: &mut dyn Iterator<Item = &Arc<ObjectCount>>,
    now: Time,
    most: usize,
) -> impl Fn(&ObjectCount) -> bool + use<> {
    // Positive floats sort as their bits do.
    let rank = move |count: &ObjectCount| Reverse(count.heat_at(now).to_bits());
    let mut ranked = Vec::from_iter(counts.map(|count| (rank(count), &count.object)));
    let first_left_out = (most < ranked.len()).then(|| *ranked.select_nth_unstable(most).1);
    let first_left_out = first_left_out.map(|(rank, object)| (rank, object.clone()));
    move |count| {
        let rank = rank(count);
        rank < Reverse(COLD.to_bits())
            && first_left_out.as_ref().is_none_or(|(bar, id)| (rank, &count.object) < (*bar, id))
    }
}

impl WriteCounts {
    pub(crate) fn count(&mut self, object: ObjectId, writer: &Writer, extent: Extent, now: Time) {
        self.total += 1;
        let of_kind = self.by_kind.entry(object.kind.clone()).or_default();
        if of_kind.counts.len() >= MANAGERS_PER_RESOURCE {
            of_kind.counts.retain(|(name, count)| {
                now.since(count.last_at) < IDLE || **name == *label(writer)
            });
        }
        let (manager, count) = of_kind.of(label(writer), MANAGERS_PER_RESOURCE, |new| new.into());
        *count.writes.entry(extent).or_default() += 1;
        count.last_at = now;
        let count =
            Arc::make_mut(self.by_object.entry(object).or_insert_with_key(ObjectCount::new));
        let shared = |new: &str| if **manager == *new { manager.clone() } else { new.into() };
        count.writes.of(label(writer), MANAGERS_PER_OBJECT, shared).1 += 1;
        count.total += 1;
        (count.heat, count.heated_at) = (count.heat_at(now) + 1.0, now);
    }

    /// Ends the object's series. Its total stays for a while, as the name may come back.
    pub(crate) fn retire_object(&mut self, object: &ObjectId) {
        if let Some(count) = self.by_object.get_mut(object).map(Arc::make_mut) {
            (count.writes, count.heat) = Default::default();
        }
    }

    pub(crate) fn is_retired(&self, object: &ObjectId) -> bool {
        self.by_object.get(object).is_some_and(|count| count.writes.counts.is_empty())
    }

    /// Drops each retired object, unless it `is_needed` after a last write at that time.
    pub(crate) fn forget_retired(&mut self, is_needed: impl Fn(&ObjectId, Time) -> bool) {
        self.by_object.retain(|object, count| {
            !count.writes.counts.is_empty() || is_needed(object, count.heated_at)
        });
    }

    pub(crate) fn forget_object(&mut self, object: &ObjectId) {
        self.by_object.swap_remove(object);
    }

    pub(crate) fn forget_kind(&mut self, kind: &Kind) {
        self.by_kind.remove(kind);
        self.by_object.retain(|object, _| *object.kind != *kind);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.by_object.len() >= self.kept.max(COUNTED) + SPARE
    }

    /// Drops the quietest objects, but none that `is_needed`.
    pub(crate) fn trim(&mut self, now: Time, is_needed: impl Fn(&ObjectId) -> bool) {
        let before = self.by_object.len();
        let is_hot = among_hottest(&mut self.by_object.values(), now, COUNTED);
        self.by_object.retain(|object, count| is_hot(count) || is_needed(object));
        self.kept = self.by_object.len();
        self.has_dropped_objects |= self.kept < before;
    }

    pub(crate) fn has_dropped_objects(&self) -> bool {
        self.has_dropped_objects
    }

    pub(crate) fn total(&self) -> u64 {
        self.total
    }

    pub(crate) fn writes_to(&self, object: &ObjectId) -> u64 {
        self.by_object.get(object).map_or(0, |count| count.total)
    }

    pub(crate) fn object_counts(&self) -> Vec<Arc<ObjectCount>> {
        self.by_object.values().cloned().collect()
    }

    pub(crate) fn of_kind(&self, kind: &Kind) -> impl Iterator<Item = (&Arc<str>, Extent, u64)> {
        let managers = self.by_kind.get(kind).into_iter().flat_map(|writes| &writes.counts);
        managers.flat_map(|(name, counts)| {
            counts.writes.iter().map(move |(extent, count)| (name, *extent, *count))
        })
    }

    pub(crate) fn writes_by_manager(&self) -> BTreeMap<Arc<str>, u64> {
        let mut writes = BTreeMap::new();
        for (manager, _, count) in self.by_kind.keys().flat_map(|kind| self.of_kind(kind)) {
            *writes.entry(manager.clone()).or_default() += count;
        }
        writes
    }

    pub(crate) fn writes_by_object(&self) -> impl Iterator<Item = (&ObjectId, u64)> {
        self.by_object.iter().map(|(object, count)| (object, count.total))
    }

    /// The series in which the managers beyond the cap are counted together.
    pub(crate) fn merged_series(&self) -> usize {
        let managers = self.by_kind.values().flat_map(|writes| &writes.counts);
        managers.filter(|(name, _)| &**name == OTHER).map(|(_, counts)| counts.writes.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::writer::Role;

    fn object(n: usize) -> ObjectId {
        ObjectId::new(Kind::new("", "Node"), "", &format!("node-{n}"))
    }

    fn manager(n: usize) -> Writer {
        Writer::named(format!("m{n}"), Role::Controller)
    }

    #[test]
    fn managers_beyond_the_cap_are_counted_together_until_others_are_idle() {
        let mut load = WriteCounts::default();
        (0..1_000).for_each(|n| load.count(object(0), &manager(n), Extent::Other, Time::default()));
        let series: Vec<_> = load.of_kind(&object(0).kind).collect();
        assert_eq!(series.len(), MANAGERS_PER_RESOURCE + 1);
        assert_eq!(series.iter().map(|(_, _, count)| count).sum::<u64>(), 1_000);
        assert_eq!(load.merged_series(), 1);

        let later = Time::default().plus(IDLE);
        [0, 999].into_iter().for_each(|n| load.count(object(0), &manager(n), Extent::Other, later));
        assert_eq!(load.writes_by_manager(), [("m0".into(), 2), ("m999".into(), 1)].into());
    }

    #[test]
    fn the_busiest_and_the_looping_objects_keep_their_series() {
        let (mut load, now) = (WriteCounts::default(), Time::default());
        let (busy, looping) = (object(9_998), object(9_999));
        (0..3 * COUNTED).for_each(|n| load.count(object(n), &manager(0), Extent::Status, now));
        load.count(busy.clone(), &manager(0), Extent::Status, now);
        assert!(load.is_full());
        load.trim(now, |object| *object == looping);
        assert_eq!(load.by_object.len(), COUNTED + 1);

        let busiest = Busiest::among(load.object_counts(), now, [&looping].into_iter());
        let shown: Vec<_> = busiest.counts.iter().map(|count| &count.object).collect();
        assert!(shown.contains(&&busy) && shown.contains(&&looping));
        assert_eq!((shown.len(), busiest.series_left_out), (BUSIEST + 1, COUNTED - BUSIEST));
    }
}
