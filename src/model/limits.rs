//! Bounds on what anyone who can write an object can make loopwatch hold.
//!
//! Each is above what real clusters have. `docs/reliability.md` says what happens beyond them.

/// The keys of one map that are followed apart. A larger map is followed as a whole.
pub(crate) const KEYS: usize = 2_000;
/// The text of one part that is kept to compare the next version with.
pub(crate) const PART_BYTES: usize = 2 << 20;
/// One object as a parsed tree, which can take a hundred times its text.
pub(crate) const TREE_BYTES: usize = 24 << 20;
pub(crate) const PATH_BYTES: usize = 1 << 10;
/// A field this far down is followed as a whole.
pub(crate) const PATH_SEGMENTS: usize = 32;
/// A name that an object gives for something else, such as its owner or a metric.
pub(crate) const NAME_BYTES: usize = 317;
pub(crate) const MANAGERS: usize = 100;
/// The fields of one object that one pattern follows, and that one write is examined for.
pub(crate) const FIELDS: usize = 64;
/// The changes of one write that are told apart. [`FIELDS`] are chosen from them.
pub(crate) const CHANGES: usize = 1_000;
/// A finding counts once more for each time that its fields and wording take this much.
pub(crate) const FINDING_BYTES: usize = 4 << 10;
pub(crate) const FINDINGS_PER_OBJECT: usize = 8;
pub(crate) const FINDINGS: usize = 20_000;
/// The last quarter of [`FINDINGS`] is for the namespaces that have fewer than this.
pub(crate) const FINDINGS_ASSURED: usize = 100;
/// The accounts whose requests a live run remembers, counting each once for each object.
pub(crate) const SENDERS: usize = 50_000;
/// The clients whose unstored writes to one object are followed, and likewise its streaks of refusals.
pub(crate) const CLIENTS: usize = 8;
/// The clients whose writes are counted over all their objects, counting each once for each kind.
pub(crate) const BUSY_CLIENTS: usize = 20_000;
/// The kinds of member that are followed under one owner.
pub(crate) const MEMBER_KINDS: usize = 8;
/// The objects that GitOps tools keep applying, with a copy of each.
pub(crate) const RESYNC_BYTES: usize = 16 << 20;
/// All kept text and evidence together.
pub(crate) const EVIDENCE_BYTES: usize = 192 << 20;

/// The `limit` label of `loopwatch_limit_reached_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Size,
    Nesting,
    Managers,
    Fields,
    Findings,
    Memory,
    Senders,
    Kinds,
}

impl Limit {
    pub(crate) const ALL: [Self; 8] = [
        Self::Size,
        Self::Nesting,
        Self::Managers,
        Self::Fields,
        Self::Findings,
        Self::Memory,
        Self::Senders,
        Self::Kinds,
    ];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Nesting => "nesting",
            Self::Managers => "managers",
            Self::Fields => "fields",
            Self::Findings => "findings",
            Self::Memory => "memory",
            Self::Senders => "senders",
            Self::Kinds => "kinds",
        }
    }
}

/// Cuts a name down to [`NAME_BYTES`].
pub(crate) fn name(text: &str) -> &str {
    &text[..text.floor_char_boundary(NAME_BYTES)]
}
