//! `churn`: a field keeps getting a fresh value that carries no news.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    table::{Context, Judgement, ONE_OFF, Rule, Sequel, outlasts, repeats},
    thresholds::{COOLED, FIRST_OF_MANY, GENERATED_LENGTHS, MANY, RACING, ROTATION},
};
use crate::{
    core::{
        fact::Effect,
        signal::{Beat, Difference, Edit, FreshValues, Nature, Signals},
    },
    model::{
        noise::number_under,
        object::{Document, Path},
        pattern::Pattern,
        writer::{Role, Writer},
    },
};

const CHANGES: &[Rule<Edit>] = &[
    Rule::Clears(ONE_OFF, Sequel::Restarts, |edit, _| edit.path().is_replicas()),
    Rule::restart("scale-counter", "is a number that moves with the replica count", |edit, cx| {
        edit.change.after.is_number() && cx.edits.iter().any(|other| other.path().is_replicas())
    }),
    Rule::restart("following-pods", FOLLOWING_PODS, |edit, cx| lists_pods(edit.path(), cx)),
    Rule::restart("reading", READING, |edit, cx| {
        edit.is_reading() && is_beside_status_news(edit, cx)
    }),
    Rule::restart("dated-news", "says when the news beside it came", |edit, cx| {
        is_noise(edit) && is_beside_status_news(edit, cx)
    }),
    Rule::restart("status-news", "reports something new each time", is_beside_status_news),
];

const RULES: &[Rule<Case>] = &[
    Rule::healthy("reading", READING, |case, cx| {
        let pace = cx.pace(case.beat());
        case.is_counter && !pace.averages(pace.so_far(MANY), RACING)
    }),
    Rule::aside("release", "changes with each release", |case, cx| {
        // Small workloads roll out in seconds, so a row of rollouts can be hot for a while.
        let may_be_hot = case.field.restarts_pods()
            && (cx.writer.is(Role::Command) || case.values.trace.lasted <= cx.timing.status_burst);
        cx.edits.iter().any(|edit| names_a_release(edit.path()))
            && (may_be_hot || !cx.pace(case.beat()).is_hot(MANY))
    }),
    Rule::healthy("last-check", "holds the time of the last check", |case, cx| {
        case.difference == Difference::Time && case.is_harmless(cx)
    }),
    Rule::healthy("last-attempt", "names the latest attempt", |case, cx| {
        case.field.is_status() && case.is_harmless(cx)
    }),
    Rule::one_off(|case, _| case.beat().len() < FIRST_OF_MANY),
    Rule::Clears(ONE_OFF, Sequel::StandsAside, |case, _| case.grows),
    Rule::healthy("running-record", "is state that its writer saves as it runs", |case, cx| {
        case.is_running_record(cx) && case.is_harmless(cx)
    }),
    Rule::healthy(
        "slow-rotation",
        "gets a new value slowly, and restarts nothing",
        Case::is_harmless,
    ),
    Rule::healthy(
        "deliberate-restart",
        "restarts the pods on purpose, and not often",
        |case, cx| case.restart.is_some() && cx.pace(case.beat()).is_deliberate(),
    ),
    Rule::Needs(|case, _| repeats(case.beat().len(), MANY, "fresh values")),
    Rule::healthy("irregular", "gets a new value at irregular times", |case, cx| {
        let pace = cx.pace(case.beat());
        !(pace.is_hot(MANY) || pace.is_steady(MANY) || pace.is_quick(MANY))
    }),
    Rule::Needs(|case, cx| outlasts(&case.values.trace, cx.timing.burst_in(&case.field))),
];

pub(super) const READING: &str = "is a count or a measure";
pub(super) const FOLLOWING_PODS: &str = "lists pods that come and go";

static TOTAL: LazyLock<Regex> = LazyLock::new(|| number_under("total\\w*"));
const RESTART_WORDS: &[&str] = &["restart", "reload", "redeploy"];
const CHECKSUM_WORDS: &[&str] = &["checksum", "hash"];

struct Case {
    values: FreshValues,
    field: Path,
    difference: Difference,
    is_counter: bool,
    slides: bool,
    /// The write only notes the version that it replaces, so there is always another to note.
    chases_itself: bool,
    /// Each of the latest values was larger, so the rules of `growth` judge it.
    grows: bool,
    restart: Option<Restart>,
}

/// A change to a pod template whose only purpose is to replace the pods.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Restart {
    Requested,
    /// It stands for some configuration, which need not be in sight.
    Digest,
}

impl Restart {
    fn of(edit: &Edit, object: &Document<'_>, writer: &Writer) -> Option<Self> {
        let field = Some(edit.path()).filter(|field| field.restarts_pods())?;
        if writer.is(Role::GitOps) {
            // A generator names a ConfigMap or a Secret after its content.
            return field.names_pod_configuration().then_some(Self::Digest);
        }
        let text = field.to_string().to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
        // Whoever renders a template sets its images. Anyone else only adds a stamp or a digest to it.
        let mut renderers =
            object.entries.iter().filter(|entry| entry.fields_text().contains("\"f:image\""));
        let is_guest = renderers.clone().next().is_some()
            && writer.name().is_some_and(|name| renderers.all(|entry| *entry.manager != **name));
        if says(RESTART_WORDS) || (is_guest && edit.difference != Difference::News) {
            Some(Self::Requested)
        } else {
            (is_guest || says(CHECKSUM_WORDS)).then_some(Self::Digest)
        }
    }
}

impl Case {
    fn beat(&self) -> &Beat {
        &self.values.trace.beat
    }

    /// A stamp in a status does harm only when it is hot.
    fn is_harmless(&self, cx: &Context<'_>) -> bool {
        let pace = cx.pace(self.beat());
        let at_every_sync = self.values.writers.iter().all(|writer| writer.is(Role::GitOps));
        // Rotation is slow, and a clock or a counter is meant to move.
        let is_too_fast = matches!(self.difference, Difference::Token | Difference::News)
            && !self.is_running_record(cx)
            && pace.is_within(pace.so_far(MANY), cx.timing.prompt / ROTATION)
            && pace.is_steady(pace.so_far(MANY));
        pace.is_cool(MANY)
            && !self.chases_itself
            && (self.field.is_status()
                || !(self.field.restarts_pods() || at_every_sync || is_too_fast))
    }

    /// A window, or state that is kept in a ConfigMap. Unlike what is generated, that has no one length.
    fn is_running_record(&self, cx: &Context<'_>) -> bool {
        self.slides
            || cx.object.kind.is("", "ConfigMap")
                && !self.field.is_metadata()
                && self.values.lengths > GENERATED_LENGTHS
    }
}

fn is_noise(edit: &Edit) -> bool {
    matches!(edit.difference, Difference::Time | Difference::Token | Difference::Version)
}

/// A number in a status that goes up by one, in a write that has no other news.
fn is_counter(edit: &Edit, cx: &Context<'_>) -> bool {
    edit.is_reading()
        && edit.counts_up()
        && cx.edits.iter().all(|other| is_noise(other) || other.counts_up())
}

/// Whether the status gives a total that the counter has not passed.
fn has_a_goal(counter: &Edit, object: &Document<'_>) -> bool {
    let total = object.largest_number("status", &TOTAL);
    counter.change.after.as_u64().is_some_and(|count| count <= total.into())
}

pub(super) fn lists_pods(field: &Path, cx: &Context<'_>) -> bool {
    cx.object.kind.is_endpoints() && !field.is_metadata()
}

fn is_beside_status_news(edit: &Edit, cx: &Context<'_>) -> bool {
    edit.path().is_status() && !cx.edits.iter().all(is_noise) && !is_restamped_condition(edit, cx)
}

/// A condition that claims a transition and makes none, in a write that shows no progress either.
fn is_restamped_condition(edit: &Edit, cx: &Context<'_>) -> bool {
    edit.path().last_name() == "lastTransitionTime" && {
        let status = edit.path().parent().field("status");
        !cx.edits.iter().any(|other| *other.path() == status || other.is_reading())
    }
}

/// A new image, tag or version is news, however regular the releases are.
pub(super) fn names_a_release(field: &Path) -> bool {
    matches!(
        field.last_name().rsplit('/').next(),
        Some("image" | "tag" | "digest" | "version" | "chart")
    )
}

pub(super) fn judge(
    edit: &Edit,
    object: &Document<'_>,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let field = edit.path();
    if edit.effect != Effect::Replaced || edit.is_excused {
        return None;
    }
    let is_counter = is_counter(edit, cx) && !has_a_goal(edit, object);
    if !is_counter && let Some(cleared) = cx.screen(CHANGES, edit, Pattern::Churn, field) {
        return Some(cleared);
    }
    let gains = signals
        .gains
        .get(field)
        .filter(|gains| gains.last_time() == Some(cx.at))
        .map_or(0, |gains| gains.events.len());
    let series = signals.fresh_values.of(field);
    let chases_itself = cx.edits.iter().all(|edit| edit.is_own_version);
    if field.is_status()
        && !chases_itself
        && series.last_time().is_some_and(|last| cx.at.since(last) > COOLED * cx.timing.hot)
    {
        series.clear();
    }
    let mut values = FreshValues::measure(series, edit, cx.at, cx.writer, cx.lens(MANY));
    let restart = Restart::of(edit, object, cx.writer);
    if restart == Some(Restart::Requested) {
        values.trace.nature = Nature::Restarts;
    } else if let Nature::Fresh { difference, .. } = &mut values.trace.nature
        && cx.edits.iter().any(|edit| edit.difference == Difference::Version)
    {
        // A time beside it only says when the version was noted.
        *difference = Difference::Version;
    }
    let case = Case {
        values,
        field: field.clone(),
        difference: edit.difference,
        is_counter,
        chases_itself,
        restart,
        slides: edit.slides(),
        grows: gains >= MANY,
    };
    let mut judgement = cx.decide(RULES, &case, Pattern::Churn).on(Some(field), case.values.trace);
    // The first value of a series repeats nothing.
    judgement.repeat.take_if(|repeat| repeat.trace.beat.len() == 1);
    Some(judgement)
}

#[cfg(test)]
mod tests;
