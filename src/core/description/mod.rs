//! The one description that every repeat gets. It is all that a rule may read, so it holds no name,
//! path or timestamp. `core::describe` fills it in.

pub(crate) mod rhythm;

use std::time::Duration;

pub(crate) use rhythm::{Pace, Rhythm};

use crate::model::{pattern::Pattern, writer::Role};

/// So many repeats prove a pattern that normal work hardly ever shows,
pub(crate) const FEW: usize = 5;
/// and so many one that normal work can show for a while.
pub(crate) const MANY: usize = 11;
/// A list of the last twenty or so entries has stopped growing after this many writes,
pub(crate) const FULL_LIST: usize = 32;
/// and a window of a hundred samples after this many.
pub(crate) const FULL_WINDOW: usize = 110;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Description {
    pub(crate) repeat: Repetition,
    pub(crate) value: ValueClass,
    pub(crate) place: Place,
    /// The role that matters most among the writers. An unknown writer counts as a controller.
    pub(crate) writer: Role,
    pub(crate) writers: Writers,
    pub(crate) rhythm: Rhythm,
    pub(crate) pace: Pace,
    pub(crate) undone: Undone,
    pub(crate) beside: Beside,
    /// Only looked for once the repeat would otherwise be a loop.
    pub(crate) explained_by: Option<Explanation>,
    /// The latest repeats. Those that come within a second count as one. Zero until it is measured.
    pub(crate) rounds: usize,
    /// All repeats at today's pace.
    pub(crate) total: usize,
    pub(crate) lasted: Duration,
    /// How long a family's latest member lived.
    pub(crate) lifetime: Duration,
    /// For a client's requests as a whole: those that repeat, and those to one address.
    pub(crate) per_second: f64,
    pub(crate) per_second_each: f64,
    signs: u64,
}

/// What happens again and again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repetition {
    /// One change, before it is compared with earlier ones.
    Change,
    /// A field returns to an earlier value, or to absent.
    Returns,
    /// Two writers overwrite each other's fresh values.
    Overwritten,
    /// An autoscaler undoes a scale-down.
    ScaledBack,
    Fresh,
    Shuffled,
    Grows,
    /// A write is stored, and changes nothing.
    Unchanged,
    Unstored,
    Refused,
    /// A client asks for the same again.
    Read,
    /// An Event says what a recent one said.
    Recorded,
    /// A Helm release gets a revision, and nothing shows a new chart or new values.
    Upgraded,
    /// A GitOps tool finds an object out of sync, and applies it with no effect that is seen.
    Resynced,
    /// An object is deleted and created again under its name.
    MadeAgain,
    /// One member of a family ends without completing, before it is compared with earlier ones.
    Ends,
    /// A family's members come to nothing.
    Lost,
    /// A family's members are alike, and all stay.
    Piles,
}

/// What the value is. `describe/value.rs` has the table that tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueClass {
    Heartbeat,
    /// A leader election record, or a lock that a pod owns.
    Lock,
    LastApplied,
    /// The resourceVersion that this very write has made out of date.
    OwnVersion,
    /// Any other resourceVersion.
    Version,
    /// A stamp in a pod template that asks for new pods.
    Restart,
    /// In a pod template, a checksum of some configuration or a reference to it.
    Digest,
    /// The time of a condition's transition, where there was none.
    Transition,
    Time,
    /// An image, a tag or a version.
    Release,
    /// A number of replicas.
    Size,
    /// A number that only counts the writes, or a text in which only numbers move.
    Counter,
    /// A count or a measure in a status.
    Reading,
    /// A number or a sum of resources, outside a status.
    Amount,
    /// A phase, a condition or a flag in a status.
    State,
    Id,
    Finalizer,
    Address,
    /// A list or a text of recent entries, or state that a program saves as it runs.
    Window,
    /// An object that is made to run once: a Job, a hook, or what a command creates.
    Task,
    /// What a list or a watch asks for.
    Collection,
    Discovery,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Status,
    /// A change here replaces the object's pods, or its machines.
    Template,
    Scale,
    Metadata,
    /// A list of pods or of their volumes, which Kubernetes derives from them.
    Endpoints,
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writers {
    /// One manager, or in a status several that hand a state on to each other.
    One,
    Several,
    /// Commands, and writers that left no trace.
    People,
    /// Scalers that do not undo each other.
    Scalers,
}

/// How soon a change was undone, or a lost object replaced, in the slowest of the latest cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Undone {
    AtOnce,
    Promptly,
    Late,
}

/// What else changed in the same write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Beside {
    Nothing,
    /// Readings that go round between a few values themselves.
    Numbers,
    News,
    NewRelease,
}

/// Something else that explains the repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Explanation {
    OwnLoop,
    Owner,
    Child,
    /// A ConfigMap or a Secret that the pods read, or another child of the same owner.
    Input,
}

/// Yes-or-no facts that apply only to some kinds of repeat.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sign {
    /// The heartbeat is listed only for this writer.
    OfThisWriter,
    /// The client wastes a request every few seconds, over all its objects.
    ClientIsHot,

    // Fields.
    ComesAndGoes,
    /// The field is removed by a write that has no known author.
    RemovedWithoutTrace,
    /// The writer sets more values than a loop would go round.
    ManyValues,
    /// The value returns from a different one each time.
    RollsBack,
    /// One of the values only stays for a moment, as a step of a reconcile does.
    Interim,
    /// The object's pods are deleted and made again in each cycle.
    ReplacesPods,
    /// What is added was already there.
    Copies,
    /// It gains too much at a time, or too fast and evenly, to be a log of events.
    TooFastForALog,

    // Requests.
    /// It is a patch, a status update or a GitOps tool's write, which many tools send on a timer.
    Routine,
    /// The body is known to differ from what the server stores.
    Differs,
    /// The status that is sent reports a failure.
    Failing,
    /// The client also stores changes to the object, or to its owner.
    AlsoStores,
    ServerTrouble,
    /// The refusals are about the moment, and enough retries go through.
    RetriesSucceed,
    /// The client may be making progress: some writes go through, or it only meets conflicts.
    MayBeProgressing,
    /// It creates what exists, or deletes what is gone.
    ChecksExistence,
    OverQuota,

    // A client's requests as a whole.
    /// It writes that resource about as often as it reads it.
    AlsoWrites,
    /// It began as Helm installed or upgraded something in that namespace.
    FollowsHelm,
    /// The server answers 410.
    Expired,
    /// Only a counter shows it,
    Anonymous,
    /// and samples may yet say who it is.
    MayBeNamed,
    /// The chart and the values are proven to be the same.
    SameInputs,
    /// No sync has changed the object, or the tool has never called it in sync.
    StaysOutOfSync,

    // Objects that come and go.
    /// It is a pod, or something else that Kubernetes replaces whenever it is missing.
    Replaceable,
    /// The owner's controller makes it, or it is a member of a family that has an owner.
    Owned,
    /// It is away for most of each cycle.
    MostlyAbsent,
    /// It completed before it was deleted, or lived long enough to be of use.
    Finished,
    /// It deletes itself, or a GitOps tool prunes it.
    Expires,
    /// The owner's spec has just changed, or has a count as large as the number of members.
    AskedFor,
    /// The member failed, as opposed to being deleted or orphaned.
    Failed,
    Deleted,
    HasRun,
    /// The member was refused or deleted before it could start.
    NeverStarted,
    /// Something has written the status of a member.
    HasStatus,
    /// A quarter more members are made than lost.
    OthersStay,
}

impl Description {
    /// A repeat of which nothing else is known yet.
    pub(crate) fn of(repeat: Repetition, writer: Role) -> Self {
        Self {
            repeat,
            value: ValueClass::Other,
            place: Place::Elsewhere,
            writer,
            writers: Writers::One,
            rhythm: Rhythm::Irregular,
            pace: Pace::Slow,
            undone: Undone::Late,
            beside: Beside::Nothing,
            explained_by: None,
            rounds: 0,
            total: 0,
            lasted: Duration::ZERO,
            lifetime: Duration::ZERO,
            per_second: 0.0,
            per_second_each: 0.0,
            signs: 0,
        }
    }

    pub(crate) fn with(self, sign: Sign, holds: bool) -> Self {
        let bit = 1 << sign as u32;
        Self { signs: if holds { self.signs | bit } else { self.signs & !bit }, ..self }
    }

    pub(crate) fn has(&self, sign: Sign) -> bool {
        self.signs & 1 << sign as u32 != 0
    }

    /// Whether the writer is hot or never rests, so that no timer explains it.
    pub(crate) fn is_restless(&self) -> bool {
        matches!(self.rhythm, Rhythm::Hot | Rhythm::NeverResting)
    }

    pub(crate) fn is_regular(&self) -> bool {
        self.rhythm != Rhythm::Irregular
    }

    /// Whether it has any rhythm, or comes too often for releases and load to be behind it.
    pub(crate) fn is_mechanical(&self) -> bool {
        self.is_regular() || self.pace <= Pace::Prompt
    }

    /// The pattern that it has if it is a loop.
    pub(crate) fn pattern(&self) -> Pattern {
        use Repetition::*;
        match self.repeat {
            Returns | Overwritten => Pattern::Fight,
            ScaledBack if self.writers == Writers::Several => Pattern::Fight,
            ScaledBack => Pattern::Flapping,
            Change | Fresh => Pattern::Churn,
            Shuffled => Pattern::Reorder,
            Grows => Pattern::Growth,
            Unchanged => Pattern::Noop,
            Unstored => Pattern::Silent,
            Refused => Pattern::Rejected,
            Read => Pattern::Reads,
            Upgraded | Resynced if self.place == Place::Status => Pattern::Churn,
            Resynced => Pattern::Silent,
            MadeAgain => Pattern::Recreate,
            Ends | Lost | Piles | Recorded | Upgraded => Pattern::Spawn,
        }
    }
}

impl Repetition {
    /// How many repeats it usually takes to prove a loop.
    pub(crate) fn proof(self) -> usize {
        match self {
            Self::Fresh | Self::Grows | Self::Lost | Self::Piles => MANY,
            Self::Recorded | Self::Upgraded => MANY,
            // A list's first change is not seen in detail, so its fifth shuffle is the fourth known one.
            Self::Shuffled => FEW - 1,
            _ => FEW,
        }
    }

    /// What a candidate's verdict counts.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Returns => "returns",
            Self::Overwritten => "takeovers",
            Self::ScaledBack => "undone scale-downs",
            Self::Change | Self::Fresh => "fresh values",
            Self::Shuffled => "shuffles",
            Self::Grows => "enlargements",
            Self::Unchanged | Self::Unstored => "idle writes by one manager",
            Self::Refused => "rounds of refusals",
            Self::Read => "periods of repeated reads",
            Self::Recorded => "repeated Events",
            Self::Upgraded => "upgrades",
            Self::Resynced => "syncs in vain",
            Self::MadeAgain => "creations",
            Self::Ends | Self::Lost => "rounds of lost members",
            Self::Piles => "rounds of unused members",
        }
    }
}

/// The size of an HPA. It is a state and no repeat, so it has a description of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HpaSize {
    /// Its minimum equals its maximum.
    pub(crate) is_fixed: bool,
    pub(crate) is_over_target: bool,
    pub(crate) has_readings: bool,
    pub(crate) has_spare_pods: bool,
    /// A stabilisation window or a policy keeps it from shrinking.
    pub(crate) is_held_back: bool,
    pub(crate) was_below_minimum: bool,
}
