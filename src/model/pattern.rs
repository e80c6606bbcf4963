//! The kinds of finding.

/// A loop that fits several patterns is reported under the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    Recreate,
    Spawn,
    Fight,
    Flapping,
    Reorder,
    Growth,
    Churn,
    Noop,
    Silent,
    Rejected,
    Reads,
    // These three are lasting states of an HPA, not loops.
    Runaway,
    Stuck,
    Blind,
}

impl Pattern {
    pub(crate) const ALL: [Self; 14] = [
        Self::Recreate,
        Self::Spawn,
        Self::Fight,
        Self::Flapping,
        Self::Reorder,
        Self::Growth,
        Self::Churn,
        Self::Noop,
        Self::Silent,
        Self::Rejected,
        Self::Reads,
        Self::Runaway,
        Self::Stuck,
        Self::Blind,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Recreate => "recreate",
            Self::Spawn => "spawn",
            Self::Fight => "fight",
            Self::Flapping => "flapping",
            Self::Reorder => "reorder",
            Self::Growth => "growth",
            Self::Churn => "churn",
            Self::Noop => "noop",
            Self::Silent => "silent",
            Self::Rejected => "rejected",
            Self::Reads => "reads",
            Self::Runaway => "runaway",
            Self::Stuck => "stuck",
            Self::Blind => "blind",
        }
    }

    /// The more specific the pattern, the lower.
    pub(crate) fn rank(self) -> usize {
        self as usize
    }

    /// What its client keeps doing.
    pub(crate) fn request(self) -> &'static str {
        if self == Self::Reads { "read" } else { "write" }
    }

    pub(crate) fn is_loop(self) -> bool {
        !matches!(self, Self::Runaway | Self::Stuck | Self::Blind)
    }

    /// Whether it is a loop whose writes change the object.
    pub(crate) fn changes_content(self) -> bool {
        self.is_loop() && self != Self::Noop && !self.is_unstored()
    }

    /// Whether its repeats belong to no one field.
    pub(crate) fn is_about_whole_object(self) -> bool {
        matches!(self, Self::Noop | Self::Recreate | Self::Spawn) || self.is_unstored()
    }

    /// Whether it is about a name, and goes on when no object has it.
    pub(crate) fn outlives_object(self) -> bool {
        matches!(self, Self::Recreate | Self::Rejected | Self::Reads)
    }

    /// Whether it is a loop that no watch shows.
    pub(crate) fn is_unstored(self) -> bool {
        matches!(self, Self::Silent | Self::Rejected | Self::Reads)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|pattern| pattern.name().eq_ignore_ascii_case(name.trim()))
    }
}
