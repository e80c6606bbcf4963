//! Describes a client's requests as a whole, from their rates.

use std::sync::Arc;

use serde_json::json;

use super::{Around, Context, Judgement, change, refusal};
use crate::{
    core::{
        description::{Beside, Description, Explanation, Repetition, Sign, ValueClass, rhythm},
        fact::Attempt,
        signal::{Detail, Side, Trace, Volume},
        traffic::{Flow, Waste, Wasted},
    },
    model::{
        config::Config,
        finding::Mark,
        object::Document,
        refusal::{Ground, Refusal},
        request::{Target, Verb},
        route::ApiVerb,
        traffic::{Counter, Estimate},
        words::has_word,
        writer::{Role, Writer},
    },
};

/// Requests that are no more than so many for each change may all be its effects.
const PER_CHANGE: f64 = 2.0;
/// A pass may read an object a few times before it writes it.
const READS_PER_WRITE: f64 = 4.0;
/// `helm --wait` asks for each object every two seconds. This allows for an estimate's error.
const HELM_POLLS: f64 = 2.0;

/// What the engine knows around a flow. Rates are per second.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setting {
    /// How often its objects change.
    pub(crate) changes: f64,
    /// How often its account writes that kind, stored or not.
    pub(crate) own_writes: f64,
    /// The pods that share its account. An audit log tells them apart by their addresses.
    pub(crate) replicas: usize,
    /// How many objects the resource has.
    pub(crate) objects: Option<f64>,
    pub(crate) is_unserved: bool,
    /// Helm was at work in its namespace when it began.
    pub(crate) follows_helm: bool,
    /// One of its objects is in a loop of stored writes, or may be.
    pub(crate) has_stored_loop: bool,
    /// Samples are being taken, and may yet name it.
    pub(crate) may_be_named: bool,
    /// For requests without an account, those that may be behind them.
    pub(crate) suspects: Vec<Arc<str>>,
}

/// `object` has only the flow's address.
pub(crate) fn judge_reads(
    flow: &Flow,
    setting: &Setting,
    object: &Document<'_>,
    config: &Config,
) -> Judgement {
    let writer = writer_of(flow, object);
    let cx = context(flow, object, &writer, config);
    let mut it = cx.describe(Repetition::Read);
    it.value = match flow.route.verb {
        _ if flow.route.is_discovery() => ValueClass::Discovery,
        ApiVerb::Get if is_lock(flow, object) => ValueClass::Lock,
        ApiVerb::Get if object.id.kind.is_pod_or_job() => ValueClass::Task,
        ApiVerb::Get => ValueClass::Other,
        _ => ValueClass::Collection,
    };
    if flow.rate_repeated <= PER_CHANGE * setting.changes {
        it.beside = Beside::News;
    }
    let code_beyond = |share: f64| {
        let mut refusals = flow.counted.refused.iter();
        refusals.find(|(_, rate)| **rate > share * flow.counted.total()).map(|it| *it.0)
    };
    // Half of its requests get this, even if it has all those that end otherwise.
    let code = code_beyond(1.0 - flow.share() / 2.0);
    let code = code.or((setting.is_unserved && flow.counter == Counter::Other).then_some(404));
    it.per_second = flow.rate_repeated;
    let it = it
        .with(Sign::AlsoWrites, flow.rate_repeated <= READS_PER_WRITE * setting.own_writes)
        .with(Sign::FollowsHelm, setting.follows_helm && flow.rate_each <= HELM_POLLS)
        .with(Sign::ServerTrouble, matches!(code_beyond(0.5), Some(429 | 500..)))
        .with(Sign::Expired, code == Some(410));
    judge(it, flow, (flow.rate, flow.rate_each), Detail::Read(code), setting, &cx)
}

/// Judges the flow as if as much of the waste as it can have were its own.
pub(crate) fn judge_waste(
    flow: &Flow,
    wasted: Wasted,
    setting: &Setting,
    object: &Document<'_>,
    config: &Config,
) -> Option<Judgement> {
    let writer = writer_of(flow, object);
    let heartbeats = &change::heartbeats_of(&object.id, config);
    let cx = Context { heartbeats, ..context(flow, object, &writer, config) };
    let (verb, target) = (flow.route.verb.as_write()?, Target::named(&flow.route.subresource)?);
    let (attempt, rate) = (Attempt { verb, target }, flow.rate.min(wasted.counted));
    // Without names, it is only certain that some object gets its share of the requests.
    let spread = rate / setting.objects.unwrap_or(f64::INFINITY).max(1.0);
    let has_names = verb != Verb::Create && !flow.addresses.is_empty();
    let mut each = if has_names { flow.rate_each * rate / flow.rate } else { spread };
    let mut is_barred = false;
    let (mut it, detail) = match wasted.waste {
        Waste::Unstored => {
            let is_routine = verb == Verb::Patch || target != Target::Object;
            let mut it = cx.describe(Repetition::Unstored).with(Sign::Routine, is_routine);
            if rate <= PER_CHANGE * wasted.stored && wasted.proven < rate / 2.0 {
                it.beside = Beside::News;
            }
            it.explained_by = setting.has_stored_loop.then_some(Explanation::OwnLoop);
            (it, Detail::Unstored(attempt))
        }
        Waste::Refused(code) => {
            let answer = refusal_of(code, verb, &flow.counter);
            // Only a patch can be invalid for the moment, by a `test` that fails.
            let may_pass =
                answer.may_pass() && (answer.ground != Ground::Invalid || verb == Verb::Patch);
            // Whatever it tries to create, it gets nowhere. Pods may be waiting under a quota.
            if verb == Verb::Create && !may_pass && !object.id.kind.is_pod() {
                each = rate;
            }
            is_barred = !may_pass;
            let is_settled = may_pass && rate <= refusal::RETRIES as f64 * wasted.stored;
            let it = refusal::describe(attempt, &answer, &cx)
                .with(Sign::RetriesSucceed, is_settled)
                .with(Sign::MayBeProgressing, true);
            (it, Detail::Refused { attempt, refusal: answer.into(), per_round: 1 })
        }
    };
    if let Some(heartbeat) = change::of_whole_object(&cx).filter(|_| !is_barred) {
        return Some(heartbeat);
    }
    it.per_second = rate;
    Some(judge(it, flow, (rate, each), detail, setting, &cx))
}

fn context<'a>(
    flow: &Flow,
    object: &'a Document<'a>,
    writer: &'a Writer,
    config: &'a Config,
) -> Context<'a> {
    let at = flow.seen_at.last().copied().unwrap_or_default();
    Context::new(object, writer, at, &Around::NOTHING, &config.timing)
}

fn writer_of(flow: &Flow, object: &Document<'_>) -> Writer {
    let Some(account) = flow.account.clone() else { return Writer::Unknown };
    match flow.manager.clone() {
        // A user agent may be capitalised, as Helm's is.
        Some(name) => Writer::Proven {
            role: Role::of(&name.to_lowercase(), object),
            name,
            through_scale: false,
            account: Some(account),
        },
        None => Writer::Account { role: Role::of_account(&account), account },
    }
}

fn is_lock(flow: &Flow, object: &Document<'_>) -> bool {
    flow.route.resource.is("coordination.k8s.io", "leases")
        || has_word(&object.id.name, &["election", "leader", "lock"])
}

/// A counter has only the status code.
fn refusal_of(code: u16, verb: Verb, counter: &Counter) -> Refusal {
    let reason = if (code, verb) == (409, Verb::Create) { "AlreadyExists" } else { "" };
    let refusal = Refusal::of(code, &json!({"reason": reason}), "");
    let ground = match (code, counter) {
        (403, Counter::Forbidden) => Ground::Permission,
        (403, _) => Ground::Denied,
        _ => refusal.ground,
    };
    Refusal { ground, ..refusal }
}

/// `each` is the rate of the requests to one address.
fn judge(
    mut it: Description,
    flow: &Flow,
    (rate, each): (f64, f64),
    detail: Detail,
    setting: &Setting,
    cx: &Context<'_>,
) -> Judgement {
    let replicas = setting.replicas.max(1) as f64;
    (it.per_second, it.per_second_each) = (it.per_second / replicas, each / replicas);
    (it.rhythm, it.pace) = rhythm::of_rates(it.per_second_each, flow.rounds_each, cx.timing);
    let count = (rate * cx.at.since(flow.began_at).as_secs_f64()).round() as usize;
    (it.rounds, it.total, it.lasted) = (flow.seen_at.len(), count, flow.lasted);
    let is_anonymous = flow.account.is_none() && setting.suspects.is_empty();
    let it = it
        .with(Sign::Anonymous, is_anonymous)
        .with(Sign::MayBeNamed, flow.account.is_none() && setting.may_be_named);
    let volume = Volume {
        route: flow.route.clone(),
        addresses: flow.addresses.iter().map(|(address, _)| address.clone()).collect(),
        per_second: rate,
        bytes_per_second: flow.bytes().unwrap_or(0.0) * rate / flow.rate,
        suspects: setting.suspects.clone(),
        estimate: flow.sightings.map(|_| match flow.account {
            Some(_) => Estimate::Sampled,
            None if is_anonymous => Estimate::Counted,
            None => Estimate::Ambiguous,
        }),
    };
    let side = flow.account.as_ref().map(|_| Side { writer: cx.writer.clone(), value: None });
    let trace = Trace {
        beat: flow.seen_at.iter().copied().collect(),
        count,
        began_at: flow.began_at,
        lasted: flow.lasted,
        marks: [Mark::new(cx.at, cx.writer, None)].into(),
        sides: Vec::from_iter(side),
        detail,
        volume: Some(volume.into()),
    };
    cx.judge(it, None, trace)
}
