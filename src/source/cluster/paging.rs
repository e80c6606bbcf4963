//! Notices a list that never ends, such as one whose continue tokens go round in a circle.

use std::time::Duration;

use foldhash::HashSet;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{failure::Failure, object::ObjectText};

/// A proxy that filters a list may empty some of its pages.
const MAX_EMPTY_PAGES: u32 = 100;
/// An API server's continue tokens expire well before this.
const LONGEST_LIST: Duration = Duration::from_mins(15);

pub(super) struct Paging {
    began: Option<Instant>,
    /// Hashes of each page's query and of its first object's name. A sound list repeats neither.
    seen: HashSet<u64>,
    pages_since_object: u32,
}

impl Paging {
    pub(super) fn new() -> Self {
        Self { began: None, seen: HashSet::default(), pages_since_object: 0 }
    }

    pub(super) fn requested(&mut self, query: &str) -> Result<(), Failure> {
        self.pages_since_object += 1;
        let is_overdue = self.began.get_or_insert_with(Instant::now).elapsed() > LONGEST_LIST;
        if is_overdue || self.pages_since_object > MAX_EMPTY_PAGES {
            return Err(Failure::EndlessList);
        }
        self.expect_new(query)
    }

    pub(super) fn listed(&mut self, object: &ObjectText) -> Result<(), Failure> {
        if std::mem::take(&mut self.pages_since_object) == 0 {
            return Ok(());
        }
        let [namespace, name] = ["namespace", "name"].map(|key| object.in_metadata(key));
        let Some(name) = name else { return Ok(()) };
        self.expect_new(&format!("{}/{name}", namespace.unwrap_or_default()))
    }

    fn expect_new(&mut self, text: &str) -> Result<(), Failure> {
        self.seen.insert(xxh3_64(text.as_bytes())).then_some(()).ok_or(Failure::EndlessList)
    }
}
