//! The rules, read from the top. The same table opens a finding and keeps it open.
//!
//! A rule states a mechanism. If it needs to know something new, add that to the description.

use super::{Effect, ONE_OFF, Rule, SAME_LOOP, Then};
use crate::{
    core::description::{
        Beside::*,
        Description, Explanation, FEW, FULL_LIST, FULL_WINDOW, MANY, Pace,
        Place::*,
        Repetition::{self, *},
        Rhythm::*,
        Sign::*,
        Undone::*,
        ValueClass::*,
        Writers::*,
    },
    model::{
        verdict::{Lack, Reason},
        writer::Role::*,
    },
};

const ANY: &[Repetition] = &[];
/// Requests a second.
const FLOOD: f64 = 10.0;
const FILLS: &str = "enlargements, after which a window would be full";

#[rustfmt::skip]
pub(super) const TABLE: &[Rule] = &[
    // 1. Side effects of something else.
    on(ANY, |it| it.explained_by == Some(Explanation::OwnLoop)).is(SAME_LOOP),
    on(ANY, |it| it.explained_by == Some(Explanation::Owner))
        .healthy("follows-owner", "follows the changes to its owner"),
    on(ANY, |it| it.explained_by == Some(Explanation::Child))
        .healthy("follows-child", "reports on objects that it owns"),
    on(ANY, |it| it.explained_by == Some(Explanation::Input))
        .healthy("checksum", "is a checksum of something that changes"),

    // 2. What one write shows by itself. These rules run before it joins a series, too.
    // A single change that stays in its series counts only if another writer undoes it.
    on(&[Change], |it| it.has(OfThisWriter))
        .healthy("heartbeat", "is listed as a heartbeat of its writer"),
    on(ANY, |it| it.value == Heartbeat)
        .healthy("heartbeat", "is listed as a heartbeat").ignored(),
    on(&[Change], |it| it.value == Lock)
        .healthy("leader-lock", "is a leader election record").ignored(),
    on(&[Change], |it| it.value == LastApplied && it.beside == News)
        .healthy("last-applied", "only mirrors the other changes").ignored(),
    on(&[Change], |it| it.writer == BuiltIn && it.place != Scale)
        .healthy("kubernetes", "is kept up to date by Kubernetes itself"),
    // Before 1.27, the HPA controller does this whenever an external reading stays the same.
    on(&[Unchanged, Unstored], |it| it.writer == BuiltIn)
        .healthy("kubernetes", "is rewritten as it is by Kubernetes itself").ignored(),
    on(&[Read], |it| it.writer == BuiltIn)
        .healthy("kubernetes", "is read by Kubernetes itself"),
    on(&[Returns], |it| it.writers == Scalers)
        .healthy("autoscaling", "is set by scalers that do not undo each other").ignored(),
    on(&[Fresh], |it| it.place == Scale)
        .healthy("following-load", "moves between amounts, as load does").restarts(),
    on(&[Fresh, Grows], |it| it.place == Endpoints && !it.has(Copies))
        .healthy("following-pods", "follows pods that come and go").restarts(),
    on(&[Fresh], |it| it.value == Reading)
        .healthy("reading", "is a count or a measure").restarts(),
    on(&[Fresh], |it| it.place == Status && it.beside == News && it.value != Transition)
        .healthy("news", "changes as the status reports something new").restarts(),
    on(&[Shuffled], |it| it.place == Status && it.beside == News)
        .healthy("news", "changes as the status reports something new").ignored(),
    on(&[Grows], |it| it.place == Status && !it.has(Copies))
        .healthy("news", "gains entries that it did not have yet").restarts(),
    on(&[Refused, Read], |it| it.has(ServerTrouble))
        .healthy("retry", "is refused while the server is overloaded or failing").ignored(),
    on(&[Ends], |it| it.has(Finished))
        .healthy("members-work", "has members that run, complete or live long"),
    on(&[Ends], |it| it.value == Task)
        .healthy("task", "runs its members to their end, and retries within limits"),
    on(&[Ends], |it| it.has(Deleted) && it.has(AskedFor))
        .healthy("asked-for", "has members that come and go as it is asked to"),
    // Kubernetes itself never discards a member that it still needs.
    on(&[Ends], |it| it.has(Deleted) && it.writer != BuiltIn
        && (it.has(HasRun) || !(it.has(Owned) || it.has(Replaceable))))
        .healthy("task", "has members that are used for a moment, and then discarded"),
    on(ANY, |it| it.rounds == 0).is(ONE_OFF).ignored(),

    // 3. Repeats that real work explains.
    // Replicas that each release resets are still declared twice.
    on(&[Returns], |it| it.beside == NewRelease && it.place != Scale && !it.is_restless())
        .healthy("release", "changes with each release").restarts(),
    on(&[Fresh], |it| it.beside == NewRelease && match it.place {
        Template if it.writer == Command => true,
        // Builds do not arrive on a timer that is as short as a requeue.
        Template if it.rhythm == Timer && it.pace <= Pace::Requeue => false,
        _ => !it.is_restless(),
    })
        .healthy("release", "changes with each release").ignored(),
    on(&[Returns], |it| it.value == Reading
        && (it.has(ManyValues) || !(it.is_restless() || (it.writers == Several && it.is_mechanical()))))
        .healthy("reading", "is a count or a measure"),
    on(&[Fresh], |it| it.value == Counter && it.place == Status && it.pace != Pace::Racing)
        .healthy("reading", "is a count or a measure"),
    on(&[Returns], |it| it.place == Status && it.writers == One
        && (it.beside == News || (it.beside == Numbers && !it.is_restless())))
        .healthy("news", "changes as the status reports something new"),
    on(&[Overwritten], |it| it.place == Status && !it.is_restless())
        .healthy("news", "changes as the status reports something new"),
    on(&[Unchanged, Unstored], |it| it.beside == News)
        .healthy("news", "gets an idle write beside each real one"),
    on(&[MadeAgain], |it| it.beside == News)
        .healthy("news", "is replaced under its name by something else"),
    on(&[Returns], |it| it.place == Status && it.writers == One && !it.is_restless()
        && (it.value == State || (it.has(ComesAndGoes) && it.value != Address)))
        .healthy("reconcile-cycle", "is a state that cycles with each reconcile"),
    // A finalizer that is taken from its owner is promptly put back.
    on(&[Returns], |it| it.value == Finalizer && is_one_program(it) && it.undone == Late)
        .healthy("request", "is a finalizer that is held for a task"),
    on(&[Returns], |it| it.writer == Command && it.has(ComesAndGoes) && !it.is_restless())
        .healthy("request", "is a request that a command files"),
    on(&[Returns], |it| is_one_program(it) && match it.value {
        Size if it.has(ManyValues) => true,
        Amount if it.has(ManyValues) => !it.is_restless(),
        _ => it.writer == Autoscaler && !it.is_restless(),
    })
        .healthy("following-load", "moves between amounts, as load does"),
    on(&[Returns], |it| it.value == Size && it.writers != Several && it.writer != GitOps
        && it.undone == Late)
        .healthy("following-load", "is scaled back and forth, and each size stays"),
    on(&[Returns], |it| it.place == Endpoints && it.writers == One && it.rhythm == Irregular
        && it.undone != AtOnce)
        .healthy("following-pods", "follows pods that come and go"),
    on(&[MadeAgain], |it| it.place == Endpoints && it.writer == BuiltIn)
        .healthy("following-pods", "follows pods that come and go"),
    on(&[Fresh], |it| is_harmless(it) && matches!(it.value, Time | Transition))
        .healthy("last-check", "holds the time of the last check"),
    on(&[Fresh], |it| is_harmless(it) && it.place == Status)
        .healthy("last-check", "names the latest attempt"),
    on(&[Fresh], |it| is_harmless(it) && it.value == Window)
        .healthy("running-record", "is state that its writer saves as it runs"),
    on(&[Grows], |it| it.value == Window && it.place == Status && !it.is_restless()
        && it.total < FULL_WINDOW)
        .healthy("running-record", "is a slow log of dated entries"),
    // A counter is meant to move. A token that is replaced at each requeue is not being rotated.
    on(&[Fresh], |it| is_harmless(it)
        && (matches!(it.value, Counter | Version) || it.pace > Pace::Requeue || it.rhythm != Timer))
        .healthy("slow-rotation", "gets a new value slowly, and restarts nothing"),
    on(&[Fresh], |it| matches!(it.value, Restart | Digest) && it.pace == Pace::Rare)
        .healthy("deliberate-restart", "restarts the pods on purpose, and not often"),
    on(&[Unstored], |it| !(it.is_restless() || (it.has(Failing) && it.rhythm == BackingOff))
        && (it.has(Routine) || (it.pace > Pace::Requeue && !it.has(Differs))))
        .healthy("routine-request", "is applied or reported again, which the server does not store")
        .ignored(),
    on(&[Refused], |it| it.has(RetriesSucceed))
        .healthy("retry", "is refused now and then, which a retry settles").ignored(),
    // Standbys share an account, so together they look like one fast client.
    on(&[Refused], |it| it.value == Lock && it.pace != Pace::Racing)
        .healthy("leader-lock", "is a lock that standbys wait for"),
    on(&[Refused], |it| it.has(ChecksExistence) && !it.is_restless() && it.rhythm != BackingOff
        && !(it.has(ClientIsHot) && it.pace <= Pace::Seconds))
        .healthy("existence-check", "is created though it exists, or deleted though it is gone, to make sure"),
    // A controller that backs off takes the refusal for an error. Kubernetes backs off from any.
    on(&[Refused], |it| it.has(OverQuota) && it.value == Task && !it.is_restless()
        && (it.rhythm != BackingOff || it.writer == BuiltIn))
        .healthy("quota-wait", "is a pod that waits for its turn under a quota"),
    // A GitOps tool puts back what is missing at its next sync, however late that is.
    on(&[MadeAgain], |it| it.undone == Late && (it.has(Replaceable) || it.has(Owned)
        || it.writer == Command || (it.has(MostlyAbsent) && it.writer != GitOps)))
        .healthy("task", "stays away for a while after each deletion"),
    // Whoever only wants the object to exist brings it back when it expires, and loops.
    on(&[MadeAgain], |it| it.pace > Pace::Prompt && !it.has(Expires)
        && ((it.has(Finished) && it.writer != GitOps)
            || (it.value == Task && it.rhythm == Irregular)
            || (it.writer == Command && it.pace == Pace::Rare)))
        .healthy("task", "is replaced for each run or release"),
    on(&[Read], |it| it.beside == News)
        .healthy("news", "is read about as often as it changes"),
    on(&[Read], |it| it.has(AlsoWrites))
        .healthy("read-before-write", "is read for each write to it"),
    on(&[Read], |it| it.value == Lock && it.per_second_each < FLOOD)
        .healthy("leader-lock", "is a lock that standbys wait for"),
    on(&[Read], |it| !reads_without_pause(it))
        .healthy("poll", "is read once, or polled with pauses between"),
    on(&[Recorded], |it| !it.is_restless())
        .healthy("event-series", "gets the same Event at the pace of a retry or a timer"),
    on(&[Lost, Piles], |it| it.rounds < 3).is(ONE_OFF).ignored(),
    on(&[Lost], |it| it.has(OthersStay))
        .healthy("members-work", "has members that run, complete or live long").restarts(),
    on(&[Lost], |it| it.beside == News && !it.has(Replaceable))
        .healthy("news", "has members that each have a task of their own").ignored(),
    on(&[Piles], |it| it.writer == Command || it.has(AskedFor))
        .healthy("asked-for", "has members that come and go as it is asked to").ignored(),
    on(&[Lost, Piles], |it| !insists(it))
        .healthy("on-demand", "gets and loses members as requests or a schedule have it"),

    // 4. Enough repeats. Healthy objects show the first two or three all the time.
    on(ANY, |it| it.total < 2).is(ONE_OFF),
    on(&[Fresh, Grows, Overwritten, Upgraded], |it| it.rounds < 3).is(ONE_OFF),
    on(&[Refused], |it| it.total < 3).is(ONE_OFF),
    on(&[Refused], |_| true).needs(Then::NeedsTotal(MANY, "refusals")),
    on(ANY, |_| true).needs(Then::NeedsRounds(|it| match it.repeat {
        Returns if it.place == Status && it.writers == One => FEW + 1,
        ScaledBack if it.writers == Several => FEW - 1,
        Shuffled if it.beside == News && it.pace > Pace::Prompt => FEW,
        // Each release replaces a hook at once, and a few releases can look steady.
        MadeAgain if it.value == Task && !it.has(Expires) && it.pace > Pace::Prompt => MANY,
        repeat => repeat.proof(),
    })),

    // 5. The rhythm of a loop.
    on(&[Returns], |it| it.has(RollsBack)
        && (it.writers == One || (it.writers == People && !it.is_restless())))
        .healthy("rollback", "is rolled back from a new value each time"),
    on(ANY, |it| !has_a_loops_rhythm(it))
        .healthy("irregular", "repeats at irregular times, as releases and load do"),

    // 6. What is still lacking.
    on(&[Returns], |it| is_one_program(it) && it.pace > Pace::Prompt && !shows_a_rival(it))
        .needs(Then::Needs(Lack::Rival)),
    on(&[Read], |it| it.has(Anonymous)).needs(Then::Needs(Lack::Account)),
    on(&[Grows], |it| may_level_off(it) && it.value == Window).needs(Then::NeedsTotal(FULL_WINDOW, FILLS)),
    on(&[Grows], may_level_off).needs(Then::NeedsTotal(FULL_LIST, FILLS)),
    // Anything may repeat for a while as it starts.
    on(ANY, |_| true).needs(Then::NeedsTime(|it, timing| match it.repeat {
        // Helm's timeout is five minutes unless it is raised, and a person may leave a loop running.
        Read if it.has(FollowsHelm) || it.writer == Command => timing.longest_period / 4,
        _ if it.has(MayBeNamed) => 3 * timing.status_burst,
        // A rate is measured more coarsely than a beat.
        _ if it.per_second > 0.0 => timing.status_burst,
        Returns if it.writers != One => timing.burst,
        Returns | Overwritten | Fresh | Grows if it.place == Status => timing.status_burst,
        // Small workloads roll out in seconds.
        Fresh if it.beside == NewRelease && it.place == Template => timing.status_burst,
        // The writes that it stores may turn out to be the loop, and one in a status takes its time.
        Unstored if it.has(AlsoStores) => timing.burst + timing.status_burst,
        Unstored if it.has(Failing) => timing.status_burst,
        // A webhook or a role often starts together with the client that needs it.
        Refused | Piles | Recorded | Upgraded => timing.status_burst,
        // A drain ends many members at once, and their replacements may yet be fine.
        Lost => 2 * timing.burst.max(it.lifetime),
        _ => timing.burst,
    })),
];

/// A GitOps tool does not count: it writes for many declarations under one name.
fn is_one_program(it: &Description) -> bool {
    it.writers == One && it.writer != GitOps
}

/// Whether a fresh value does no harm as long as it stays this slow.
fn is_harmless(it: &Description) -> bool {
    let is_declared = it.place != Status && it.writer == GitOps;
    !(it.is_restless() || it.value == OwnVersion || it.place == Template || is_declared)
}

fn has_a_loops_rhythm(it: &Description) -> bool {
    let is_prompt = it.undone <= Promptly;
    match it.repeat {
        Returns => {
            it.is_regular()
                || match it.writers {
                    // Someone who tries a setting undoes it promptly too.
                    People | Scalers => false,
                    Several => is_prompt,
                    One if it.place == Status => false,
                    One if it.writer == GitOps || it.has(RemovedWithoutTrace) => is_prompt,
                    // One program also switches things on for a moment.
                    One => it.undone == AtOnce && it.pace <= Pace::Prompt,
                }
        }
        // A pass that happens to keep the order writes nothing, so pure shuffles need no beat.
        Shuffled if it.beside == Nothing && it.writer != Command => true,
        Grows if !it.has(Copies) => it.is_regular(),
        Refused if it.writer == Command => it.is_regular(),
        // A client that never gets its way is stuck, whatever wakes it.
        Refused if !it.has(MayBeProgressing) => true,
        MadeAgain if is_prompt && !it.has(Replaceable) => true,
        // Flux's Events are thinned out, and a back-off need not have its usual steps.
        Resynced if it.has(StaysOutOfSync) => true,
        ScaledBack | Lost | Piles | Read => true,
        _ => it.is_mechanical(),
    }
}

fn reads_without_pause(it: &Description) -> bool {
    match it.value {
        // An informer backs off to half a minute.
        _ if it.has(Expired) => it.is_restless(),
        // One walk through all groups takes dozens of requests. Each run of a command starts with one.
        Discovery => it.per_second >= 2.0 && it.pace <= Pace::Seconds && it.writer != Command,
        // A runner polls each of its pods until it ends, and has more of them the more work there is.
        Task if it.per_second >= FLOOD => it.per_second_each > 0.6,
        // It goes round its objects, and is back every few seconds.
        _ if it.per_second >= FLOOD => it.is_restless(),
        Collection => it.rhythm == NeverResting,
        // Waiting for one object, many poll it once a second.
        _ => it.rhythm == NeverResting && it.per_second_each > 1.2,
    }
}

/// One slow writer that goes back and forth usually follows pods or load. This says that it does not.
fn shows_a_rival(it: &Description) -> bool {
    match it.place {
        _ if it.has(ReplacesPods) => true,
        _ if it.has(RemovedWithoutTrace) => it.undone <= Promptly,
        // Each instance publishes its own address.
        Status => it.value == Address && !it.has(ComesAndGoes),
        Template if !matches!(it.value, Amount | Size) => true,
        Metadata => false,
        _ => it.undone == AtOnce,
    }
}

/// Whether a value that grows may be a window that fills. No one keeps one in a manifest.
fn may_level_off(it: &Description) -> bool {
    let is_no_window = it.has(Copies) || it.has(TooFastForALog) || it.pace == Pace::Racing;
    !(is_no_window || it.place == Template || it.writer == GitOps)
}

/// Whether a family's creator keeps trying, as opposed to serving requests or a schedule.
fn insists(it: &Description) -> bool {
    let (is_timer, is_owned) = (it.rhythm == Timer, it.has(Owned));
    match it.repeat {
        // Kubernetes keeps no schedule but a CronJob's.
        Piles if it.has(Replaceable) => it.is_mechanical(),
        // Something acts on what a schedule makes, or it has no owner.
        Piles if it.is_restless() => is_owned || !it.has(HasStatus),
        Piles => is_timer && !it.has(HasStatus) && (is_owned || it.pace <= Pace::Prompt),
        _ if it.is_restless() => true,
        // A pod that ran may have been claimed, preempted or drained, which happens at any time.
        _ if it.has(Replaceable) => it.has(Failed) || !it.has(HasRun) || is_timer,
        _ => {
            let is_retried = it.has(Failed) && it.undone == AtOnce && it.pace <= Pace::Prompt;
            let is_requeued = (it.has(Failed) || it.has(HasStatus)) && it.pace <= Pace::Requeue;
            is_owned && (is_retried || (is_timer && (it.has(NeverStarted) || is_requeued)))
        }
    }
}

/// The first half of a rule.
struct When(&'static [Repetition], fn(&Description) -> bool);

const fn on(repeats: &'static [Repetition], when: fn(&Description) -> bool) -> When {
    When(repeats, when)
}

impl When {
    /// `says` is a sentence without its subject, which is a field or the object.
    const fn healthy(self, rule: &'static str, says: &'static str) -> Rule {
        self.is(Reason { rule, says })
    }

    const fn is(self, reason: Reason) -> Rule {
        self.needs(Then::Healthy(reason, Effect::Joins))
    }

    const fn needs(self, then: Then) -> Rule {
        Rule { repeats: self.0, when: self.1, then }
    }
}

impl Rule {
    const fn ignored(self) -> Self {
        self.with(Effect::Ignored)
    }

    const fn restarts(self) -> Self {
        self.with(Effect::Restarts)
    }

    const fn with(mut self, effect: Effect) -> Self {
        if let Then::Healthy(reason, _) = self.then {
            self.then = Then::Healthy(reason, effect);
        }
        self
    }
}
