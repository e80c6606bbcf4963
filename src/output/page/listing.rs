//! Lists the findings for the page. A loop that closed and came back has one entry and one link.

use std::ptr;

use foldhash::HashMap;

use crate::{
    core::incident::Entry,
    model::{finding::Finding, time::Time},
    output::report::Report,
};

pub(super) struct Listed<'a> {
    /// The id is stable across restarts and replicas, and after the finding closes.
    pub(super) id: String,
    /// The index of the finding's incident in the ranking.
    pub(super) incident: usize,
    pub(super) entry: &'a Entry,
    /// The earlier, closed findings of the same loop, the latest first.
    pub(super) earlier: Vec<&'a Finding>,
}

/// Lists the findings in the order of the ranking.
pub(super) fn of<'a>(Report { ranking, .. }: &'a Report) -> Vec<Listed<'a>> {
    let incidents = ranking.incidents.iter().enumerate();
    let entries =
        incidents.flat_map(|(n, it)| ranking.entries_of(it).iter().map(move |entry| (n, entry)));
    let entries = Vec::from_iter(entries.map(|(n, it)| (it.diagnosis.public_id(), n, it)));
    let mut by_id: HashMap<&str, Vec<&Entry>> = HashMap::default();
    entries.iter().for_each(|(id, _, entry)| by_id.entry(id).or_default().push(entry));
    by_id.values_mut().for_each(|namesakes| namesakes.sort_by_key(|entry| id_priority(entry)));

    let closed = |entry: &'a Entry| entry.finding.as_ref().filter(|it| it.closed.is_some());
    let listed = |(place, &(ref id, incident, entry)): (usize, &(String, usize, &'a Entry))| {
        let (holder, others) = by_id[id.as_str()].split_first()?;
        if ptr::eq(*holder, entry) {
            let earlier = others.iter().copied().filter_map(closed).collect();
            return Some(Listed { id: id.clone(), incident, entry, earlier });
        }
        // Ids collide for two accounts without a manager name, or a manifest that is given twice.
        let number = entry.finding.as_ref().map_or(place as u64, |finding| finding.id);
        let twin = Listed { id: format!("{id}-{number}"), incident, entry, earlier: Vec::new() };
        closed(entry).is_none().then_some(twin)
    };
    entries.iter().enumerate().filter_map(listed).collect()
}

/// Orders findings that share an id. The oldest open one keeps it, or else the last to close.
fn id_priority(Entry { finding, .. }: &Entry) -> (bool, i64) {
    match finding {
        Some(Finding { closed: Some((at, _)), .. }) => (true, at.millis().saturating_neg()),
        open => (false, open.as_ref().map_or(Time::default(), |it| it.opened_at).millis()),
    }
}
