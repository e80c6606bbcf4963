//! Notices when a new series takes the place of one that could still have become a proof.

use super::Context;
use crate::{
    core::signal::{PerField, Series, Signals},
    model::{
        limits::{self, Limit},
        object::Kind,
        time::Time,
    },
};

/// Which of an object's signals had no room for another series before a fact.
pub(super) struct Crowding {
    fields: [bool; 4],
    clients: bool,
    streaks: bool,
}

impl Crowding {
    pub(super) fn before(signals: &Signals, cx: &Context<'_>) -> Self {
        let (others, streaks) = (&signals.others_unstored, &signals.refusals.0);
        Self {
            fields: [
                is_full(&signals.turns, cx),
                is_full(&signals.shuffles, cx),
                is_full(&signals.gains, cx),
                is_full(&signals.fresh_values, cx),
            ],
            clients: others.len() + 1 >= limits::CLIENTS
                && others.iter().all(|series| is_alive(series.last_time(), cx)),
            streaks: streaks.len() >= limits::CLIENTS
                && streaks.iter().all(|streak| is_alive(Some(streak.last_at()), cx)),
        }
    }

    /// The limit that has dropped a series, given the signals after the fact.
    pub(super) fn limit_met(self, signals: &Signals, at: Time) -> Option<Limit> {
        let [turns, shuffles, gains, fresh_values] = self.fields;
        let has_new_field = (turns && has_new_field(&signals.turns, at))
            || (shuffles && has_new_field(&signals.shuffles, at))
            || (gains && has_new_field(&signals.gains, at))
            || (fresh_values && has_new_field(&signals.fresh_values, at));
        let mut streaks = signals.refusals.0.iter();
        let has_new_client = (self.clients && is_new(&signals.unstored, at))
            || (self.streaks && streaks.any(|it| it.refusals == 1 && it.began_at == at));
        has_new_field.then_some(Limit::Fields).or(has_new_client.then_some(Limit::Senders))
    }
}

/// Whether a birth of this kind drops the evidence on another kind of the family's members.
pub(crate) fn crowds_out_a_kind(family: &Signals, kind: &Kind, alive_since: Time) -> bool {
    let families = &family.families.0;
    families.len() >= limits::MEMBER_KINDS
        && families.iter().all(|history| *history.kind != *kind && history.born_at >= alive_since)
}

fn is_alive(last: Option<Time>, cx: &Context<'_>) -> bool {
    last.is_some_and(|last| cx.at.since(last) <= cx.timing.horizon())
}

fn is_full<T>(fields: &PerField<T>, cx: &Context<'_>) -> bool {
    fields.0.len() >= limits::FIELDS
        && fields.0.iter().all(|(_, series)| is_alive(series.last_time(), cx))
}

fn has_new_field<T>(fields: &PerField<T>, at: Time) -> bool {
    fields.0.iter().any(|(_, series)| is_new(series, at))
}

fn is_new<T>(series: &Series<T>, at: Time) -> bool {
    series.events.len() == 1 && series.last_time() == Some(at)
}
