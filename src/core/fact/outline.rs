//! What is remembered of an object from one version to the next.
//!
//! A quiet object costs eight bytes for each of its parts. The text of a part is kept only once
//! that part has changed, so its first change is known by place and later ones in full.

use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    Attempt, Change, Circumstances, Deed, Extent, Fact, Write,
    attribution::{self, Stamp},
    diff::diff,
};
use crate::model::{
    limits::{self, Limit},
    object::{Document, Part, Path, Segment},
    request::{Target, Verb},
    time::Time,
    writer::Writer,
};

const KEPT_PART_OVERHEAD: usize = 56;

/// A part's place and content as hashes. The lowest bit of `place` says that it is in the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Digest {
    place: u32,
    content: u32,
}

impl Digest {
    fn of(part: &Part<'_>) -> Self {
        let [parent, key] = part.place();
        let place = xxh3_64_with_seed(key.as_bytes(), xxh3_64(parent.as_bytes())) as u32;
        Self {
            place: place << 1 | u32::from(parent == "status"),
            content: xxh3_64(part.text.as_bytes()) as u32,
        }
    }

    fn is_status(self) -> bool {
        self.place & 1 == 1
    }
}

#[derive(Debug)]
struct KeptPart {
    place: u32,
    /// The names along its path as a JSON list, and then its text. A [`Path`] takes ten times as much.
    packed: Box<str>,
    text_start: u32,
    changed_at: Time,
}

impl KeptPart {
    fn new(place: u32, part: &Part<'_>, changed_at: Time) -> Self {
        let names = part.with_names(|names| serde_json::to_string(names)).unwrap_or_default();
        let packed = [&names, part.text].concat().into();
        Self { place, packed, text_start: names.len() as u32, changed_at }
    }

    fn text(&self) -> &str {
        &self.packed[self.text_start as usize..]
    }

    fn path(&self) -> Path {
        let names = serde_json::from_str::<Vec<String>>(&self.packed[..self.text_start as usize]);
        names.into_iter().flatten().map(Segment::Field).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Outline {
    /// Sorted by place.
    digests: Box<[Digest]>,
    stamps: Box<[Stamp]>,
    /// Sorted by place. It may hold secrets, so it never leaves memory.
    kept: Box<[KeptPart]>,
}

impl Outline {
    /// The outline of an object that was listed, not seen being written.
    pub(crate) fn of(object: &Document<'_>) -> Self {
        Self::with_digests(object, object.parts.iter().map(Digest::of).collect())
    }

    fn with_digests(object: &Document<'_>, mut digests: Box<[Digest]>) -> Self {
        digests.sort_unstable_by_key(|digest| digest.place);
        Self {
            digests,
            stamps: object.entries.iter().map(Stamp::of).collect(),
            kept: Box::default(),
        }
    }

    /// The same for an object about which there is evidence, whose very next change must be seen in full.
    pub(crate) fn with_text(object: &Document<'_>, now: Time) -> Self {
        let keep = |part: &Part<'_>| KeptPart::new(Digest::of(part).place, part, now);
        let mut kept: Vec<_> =
            object.parts.iter().filter(|part| object.is_comparable(part)).map(keep).collect();
        kept.sort_by_key(|part| part.place);
        Self { kept: kept.into(), ..Self::of(object) }
    }

    /// The outline of a new object, and the write that created it.
    pub(crate) fn created(object: &Document<'_>, circumstances: &Circumstances) -> (Self, Fact) {
        let mut outline = Self::of(object);
        let writer = attribution::attribute(&[], &mut outline.stamps, object, &[], circumstances);
        let server_time = attribution::new_time(&[], &outline.stamps, object);
        (outline, Fact { at: circumstances.now, writer, deed: Deed::Created, server_time })
    }

    /// Moves on to the object's next version, and returns the write that led there.
    /// A part's text starts to be kept at its first change that `is_worth_keeping`.
    pub(crate) fn advance(
        &mut self,
        object: &Document<'_>,
        circumstances: &Circumstances,
        is_worth_keeping: impl Fn(&Writer, &Path) -> bool,
    ) -> Fact {
        let digests: Box<[Digest]> = object.parts.iter().map(Digest::of).collect();
        let mut next = Self::with_digests(object, digests.clone());
        if circumstances.replicas_only {
            let unchanged =
                self.digests.iter().filter(|digest| next.digest_at(digest.place).is_none());
            next.digests = unchanged.chain(&next.digests).copied().collect();
            next.digests.sort_unstable_by_key(|digest| digest.place);
        }
        let mut changes = Vec::new();
        let mut extent = Extent::None;
        let mut changed_parts = Vec::new();
        let mut beyond = None;

        for (part, digest) in object.parts.iter().zip(digests) {
            let before = self.digest_at(digest.place);
            if before == Some(digest) {
                continue;
            }
            let path = part.path();
            let text = object.is_comparable(part).then_some(part.text);
            let kept = self.kept_at(digest.place).map(KeptPart::text);
            let before = before.map_or(Some("null"), |_| kept);
            beyond = beyond.or(compare(&path, before, text, &mut changes));
            changed_parts.extend(text.map(|_| (digest.place, path, part)));
        }
        for gone in self.digests.iter().filter(|digest| next.digest_at(digest.place).is_none()) {
            match self.kept_at(gone.place) {
                Some(kept) => {
                    beyond = beyond.or(compare(
                        &kept.path(),
                        Some(kept.text()),
                        Some("null"),
                        &mut changes,
                    ))
                }
                None if gone.is_status() => extent = extent.max(Extent::Status),
                None => extent = Extent::Other,
            }
        }
        // What a patch is answered with may be the work of a status write that was not logged.
        let mut is_unmarked = false;
        if let Some(has_gaps) = circumstances.patch_after_gap {
            let [status_moved, other_moved] =
                attribution::moved(&self.stamps, &next.stamps, object);
            if status_moved || (has_gaps && object.id.kind.is_core()) {
                changes.retain(|change| !change.path.is_status());
                extent = if extent == Extent::Status { Extent::None } else { extent };
            }
            is_unmarked = (status_moved || has_gaps) && !other_moved;
        }
        for change in &changes {
            extent =
                extent.max(if change.path.is_status() { Extent::Status } else { Extent::Other });
        }

        let at = circumstances.now;
        let writer =
            attribution::attribute(&self.stamps, &mut next.stamps, object, &changes, circumstances);
        let server_time = attribution::new_time(&self.stamps, &next.stamps, object);
        changed_parts.retain(|(place, path, _)| {
            self.kept_at(*place).is_some() || is_worth_keeping(&writer, path)
        });
        let mut kept = Vec::from(std::mem::take(&mut self.kept));
        kept.retain(|old| next.digest_at(old.place) == self.digest_at(old.place));
        kept.reserve_exact(changed_parts.len());
        kept.extend(changed_parts.iter().map(|(place, _, part)| KeptPart::new(*place, part, at)));
        kept.sort_by_key(|part| part.place);
        *self = Self { kept: kept.into(), ..next };
        if is_unmarked && extent == Extent::None {
            let attempt = Attempt { verb: Verb::Patch, target: Target::Object };
            return Fact::new(at, writer, Deed::NotStored(attempt));
        }
        let is_oversized = object.is_oversized
            || changes.iter().any(|change| change.path.bytes() > limits::PATH_BYTES);
        let limits = [
            (is_oversized, Limit::Size),
            (object.has_too_many_managers, Limit::Managers),
            (changes.len() > limits::FIELDS, Limit::Fields),
        ];
        let beyond = beyond
            .or(limits.into_iter().find_map(|(is_reached, limit)| is_reached.then_some(limit)));
        let deed = Deed::Changed(Write { extent, changes, beyond, versions: 0..0 });
        Fact { at, writer, deed, server_time }
    }

    /// Keeps the text of only those parts whose last change `is_needed`.
    pub(crate) fn retain_text(&mut self, is_needed: impl Fn(Time) -> bool) {
        let kept = std::mem::take(&mut self.kept).into_iter();
        self.kept = kept.filter(|part| is_needed(part.changed_at)).collect();
    }

    /// An estimate of the memory that the kept text takes.
    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept.iter().map(|part| KEPT_PART_OVERHEAD + part.packed.len()).sum()
    }

    fn digest_at(&self, place: u32) -> Option<Digest> {
        let index = self.digests.binary_search_by_key(&place, |digest| digest.place).ok()?;
        Some(self.digests[index])
    }

    fn kept_at(&self, place: u32) -> Option<&KeptPart> {
        let index = self.kept.binary_search_by_key(&place, |part| part.place).ok()?;
        Some(&self.kept[index])
    }
}

/// `before` is `None` if it was not kept, and `after` if it is too large. Returns the limit that
/// kept it from comparing, if one did.
fn compare(
    path: &Path,
    before: Option<&str>,
    after: Option<&str>,
    changes: &mut Vec<Change>,
) -> Option<Limit> {
    let parse = |text| serde_json::from_str::<Value>(text).map_err(|_| Limit::Nesting);
    let texts = before.zip(after).filter(|_| changes.len() < limits::CHANGES);
    let values = texts.map(|(before, after)| Ok((parse(before)?, parse(after)?)));
    match &values {
        Some(Ok((before, after))) => diff(path, before, after, changes),
        _ => changes.push(Change::unspecified(path.clone())),
    }
    values.and_then(Result::err).or(after.is_none().then_some(Limit::Size))
}
