//! Describes a field that returns to an earlier value, or that two writers keep taking from each other.

use super::{
    Context, Judgement,
    value::{class_of, names_a_release, place_of},
};
use crate::{
    core::{
        description::{
            Beside, Description, FEW, Place, Repetition, Sign, Undone, ValueClass, Writers,
        },
        signal::{Cycle, Difference, Edit, Returns, Series, Signals, Turn},
    },
    model::{
        object::{Path, Segment},
        shown::Shown,
        words::{self, has_word},
        writer::{API_SERVER, Role, Writer},
    },
};

/// What comes with the turns of one write.
#[derive(Clone, Copy)]
pub(super) struct OtherChanges {
    /// The most values that a reading in this write, or just before it, has had lately.
    widest_reading: usize,
    has_new_release: bool,
}

/// Adds each of the write's changes to its field's series.
pub(super) fn add_turns(signals: &mut Signals, cx: &Context<'_>) -> OtherChanges {
    let mut others = OtherChanges { widest_reading: 0, has_new_release: false };
    for edit in cx.edits.iter().filter(|edit| edit.is_turn()) {
        let field = edit.path();
        // Kubernetes' own numbers matter only once someone else has changed them.
        if edit.is_excused && edit.is_reading() && signals.turns.get(field).is_none() {
            continue;
        }
        let series = signals.turns.of(field);
        series.push(cx.at, Turn::of(edit, cx.writer), cx.limits(FEW));
        if edit.is_reading() {
            others.widest_reading = others.widest_reading.max(series.values());
        }
        others.has_new_release |=
            !field.is_status() && names_a_release(field) && series.ends_with_news();
    }
    if others.widest_reading > 0 {
        let earlier = signals.turns.widest_number(cx.writer, cx.at.minus(2 * cx.timing.hot));
        others.widest_reading = others.widest_reading.max(earlier);
    }
    others
}

/// `None` if the change is neither a return nor a takeover.
pub(super) fn judge(
    edit: &Edit,
    others: OtherChanges,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let field = edit.path();
    let series = signals.turns.get(field).filter(|_| edit.is_turn())?;
    let mut it = cx.describe(Repetition::Returns);
    // An autoscaler comes back to the same size all day. Only someone else's reset counts.
    if is_autoscaling(field, cx.writer) {
        it.writers = Writers::Scalers;
        return cx.judge_alone(it, Some(field));
    }
    let counts = |turn: &Turn| !is_autoscaling(field, &turn.writer);
    let Some(returns) = Returns::measure(series, cx.limits(FEW), counts) else {
        return takeover(edit, series, cx);
    };
    signals.fresh_values.forget(field);
    (it.value, it.place) = (class_of(edit, false, cx), place_of(field, cx));
    let contested = returns.cycles.iter().rev().take_while(|it| is_contested(it, field)).count();
    if contested == 0 && it.place != Place::Scale {
        return None;
    }
    it = cx.measure_with_rests(
        it,
        &returns.trace,
        &returns.trace.beat,
        never_rests(&returns, field, cx),
    );
    if contested < returns.cycles.len() {
        it.rounds = contested + 1;
    }
    it.undone = undone(&returns, cx);
    it.writers = match it.place {
        Place::Scale if contested == 0 || only_scales(&returns, it.undone, cx) => Writers::Scalers,
        _ => writers(&returns, &it),
    };
    let involves = |role| returns.turns().any(|turn| turn.writer.is(role));
    it.writer = match it.writers {
        _ if involves(Role::GitOps) => Role::GitOps,
        Writers::People if involves(Role::Command) => Role::Command,
        _ if it.writer == Role::Command => Role::Controller,
        _ => it.writer,
    };
    it.beside = match others.widest_reading {
        _ if others.has_new_release => Beside::NewRelease,
        0 => Beside::Nothing,
        values if values > returns.round() => Beside::News,
        _ => Beside::Numbers,
    };
    let it = with_signs(it, edit, &returns, cx)
        .with(Sign::ReplacesPods, signals.pod_replaced_at >= returns.trace.beat.start(2));
    Some(cx.judge(it, Some(field), returns.trace))
}

fn with_signs(it: Description, edit: &Edit, returns: &Returns, cx: &Context<'_>) -> Description {
    let values_of_a_loop = match (it.writers, it.value) {
        (Writers::Several, _) => 1,
        (_, ValueClass::Reading) => returns.round(),
        _ => 2,
    };
    let is_traceless = returns.turns().any(is_traceless_removal);
    let is_brief = |cycle: &Cycle| cycle.undo_delay() <= cx.timing.hot;
    let is_lopsided = |cycle: &Cycle| cycle.undo_delay() <= cycle.period() / 4;
    let is_interim = returns.cycles.iter().all(is_brief)
        && (returns.cycles.iter().all(is_lopsided) || it.value == ValueClass::State);
    it.with(Sign::ComesAndGoes, returns.comes_and_goes())
        .with(Sign::RemovedWithoutTrace, is_traceless)
        .with(Sign::ManyValues, returns.own_values > values_of_a_loop || edit.is_tally())
        .with(
            Sign::RollsBack,
            !returns.values_recur() && (!is_traceless || it.place == Place::Status),
        )
        .with(Sign::Interim, is_interim)
}

fn is_autoscaling(field: &Path, writer: &Writer) -> bool {
    field.is_replicas() && writer.autoscales()
}

fn is_traceless_removal(turn: &Turn) -> bool {
    turn.is_removal() && turn.writer == Writer::Unknown
}

/// Whether the cycle has a turn that nothing excuses, and is more than one scaler's own business.
fn is_contested(cycle: &Cycle, field: &Path) -> bool {
    let first = &cycle.0[0].0.writer;
    cycle.0.len() > 1
        && !cycle.turns().all(|turn| turn.is_excused || is_autoscaling(field, &turn.writer))
        && !(first.used_scale_subresource() && cycle.turns().all(|turn| turn.writer == *first))
}

fn undone(returns: &Returns, cx: &Context<'_>) -> Undone {
    let delay = |cycle: &Cycle| {
        // A request is cleared promptly too. Only a field that is promptly put back is fought over.
        let is_request = !cycle.turns().any(|turn| turn.writer.is(Role::GitOps));
        let absences = cycle.0.iter().filter(|(turn, _)| is_request && is_traceless_removal(turn));
        match absences.map(|(_, stay)| *stay).min() {
            _ if cycle.period() > cx.timing.horizon() => cycle.period(),
            absence => absence.unwrap_or(cycle.undo_delay()),
        }
    };
    cx.undone_after(returns.cycles.iter().map(delay).max().unwrap_or_default())
}

fn writers(returns: &Returns, it: &Description) -> Writers {
    if it.place == Place::Status {
        // Controllers that hand work on to each other add and clear a state, or pass through several.
        let is_life_cycle = it.value == ValueClass::State
            && (returns.comes_and_goes() || returns.cycles.iter().all(|cycle| cycle.0.len() > 2));
        // The API server charges a quota on behalf of others, and its controller frees it again.
        let is_charged = it.value == ValueClass::Reading
            && returns.turns().any(|turn| turn.writer.name().is_some_and(|it| **it == *API_SERVER));
        let has_rivals = returns.has_two_managers() && !is_life_cycle && !is_charged;
        return if has_rivals { Writers::Several } else { Writers::One };
    }
    if returns.turns().all(|turn| turn.writer.is(Role::Command) || turn.writer == Writer::Unknown) {
        return Writers::People;
    }
    // A removal that leaves no trace may be the one writer's own.
    let mut names =
        returns.turns().filter(|it| !is_traceless_removal(it)).map(|it| it.writer.name());
    let is_one = names.next().flatten().is_some_and(|first| names.all(|name| name == Some(first)));
    if is_one && !returns.trace.has_two_programs_under_one_name() {
        Writers::One
    } else {
        Writers::Several
    }
}

/// Whether the writers of `spec.replicas` share the work, and do not undo each other.
fn only_scales(returns: &Returns, undone: Undone, cx: &Context<'_>) -> bool {
    let writers = || returns.turns().map(|turn| &turn.writer);
    // A platform may run the HPA controller under any name. Beside KEDA, the one other scaler is it.
    let mut others = writers().filter(|writer| !writer.is(Role::Autoscaler));
    let is_hpa_and_waker = cx.around.autoscalers == 1
        && writers().any(|writer| writer.is(Role::Autoscaler))
        && others
            .next()
            .is_some_and(|it| it.is(Role::Controller) && others.all(|other| other == it));
    // An HPA leaves a workload at zero alone, so whoever takes it there and back fights no one.
    let is_a_pause = |cycle: &Cycle| {
        let own = Vec::from_iter(cycle.0.iter().filter(|(turn, _)| !turn.writer.autoscales()));
        let is_off = |(turn, stay): &&(Turn, _)| {
            turn.shown == Shown::Plain("0".into()) && cx.undone_after(*stay) == Undone::Late
        };
        matches!(own[..], [(a, _), (b, _)] if a.writer == b.writer && !a.writer.is(Role::GitOps))
            && own.len() < cycle.0.len()
            && own.iter().any(is_off)
    };
    (writers().all(Writer::used_scale_subresource) && (is_hpa_and_waker || undone == Undone::Late))
        || returns.cycles.iter().all(is_a_pause)
}

/// Whether the status says in each cycle that a pass has ended, and at once that another has begun.
fn never_rests(returns: &Returns, field: &Path, cx: &Context<'_>) -> bool {
    let is_ready_flag = field.last_name() == "status"
        && matches!(field.segments().nth_back(1), Some(Segment::Item { value, .. }) if value == "Ready");
    let says = |turn: &Turn, words, flag: &str| match &turn.shown {
        Shown::Plain(json) if is_ready_flag => json.trim_matches('"') == flag,
        Shown::Plain(json) => has_word(json.trim_matches('"'), words),
        _ => false,
    };
    let is_restless = |cycle: &Cycle| {
        let (at_work, others): (Vec<_>, Vec<_>) =
            cycle.0.iter().partition(|(turn, _)| says(turn, words::AT_WORK, "Unknown"));
        !at_work.is_empty()
            && others.iter().any(|(turn, _)| says(turn, words::ENDED, "True"))
            && others.iter().all(|(_, stay)| *stay <= cx.timing.hot)
    };
    field.is_status() && returns.cycles.iter().all(is_restless)
}

/// `None` unless two writers have taken turns. Stamps and counters are meant to be overwritten, and
/// a new image may be pinned to its digest by another writer.
fn takeover(edit: &Edit, series: &Series<Turn>, cx: &Context<'_>) -> Option<Judgement> {
    let field = edit.path();
    let is_content = matches!(edit.difference, Difference::Token | Difference::News);
    (is_content && !names_a_release(field)).then_some(())?;
    let returns = Returns::to_writer(series, cx.limits(FEW)).filter(|returns| {
        returns.has_two_managers()
            && returns.values_differ()
            && !returns.comes_and_goes()
            && !returns.turns().all(|turn| turn.is_excused)
    })?;
    let mut it = cx.describe(Repetition::Overwritten);
    (it.place, it.writers) = (place_of(field, cx), Writers::Several);
    Some(cx.judge(cx.measure(it, &returns.trace, &returns.trace.beat), Some(field), returns.trace))
}
