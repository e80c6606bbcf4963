//! Turns the core's types into the state file's and back. A type that changes in the core stops
//! compiling here, and not in the format.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use serde_json::Value;

use super::schema::{self, Record};
use crate::{
    core::{
        diagnose::{ADVICE_REVISION, withdraw_harmful_fixes},
        fact::Attempt,
        finding::{ActiveWriters, Open},
        incident::own_incident,
        signal::{
            Beat, Creation, Declarers, FamilyHistories, FamilyHistory, FreshValue, Gain, Lives,
            PerField, Refusals, Rescaling, Round, ScaleDowns, Series, Shuffle, Signals, Sizing,
            Streak, Turn,
        },
        state::Memory,
        trail::Meter,
    },
    model::{
        cause::{Cause, Code},
        feed::Feed,
        finding::{Diagnosis, Ending, Finding, IncidentId, Mark},
        harm::Load,
        history::{Action, Fate, FieldChange, History, Labels, Written},
        hpa::{Course, HpaEvent, Point},
        identity::{Identity, Workload},
        object::{Kind, ObjectId, Path, Segment},
        pattern::Pattern,
        refusal::{Ground, Refusal},
        request::{Target, Verb},
        scope::Scope,
        shown::Shown,
        time::Time,
        tool::{Fix, Source, Tool},
        verdict::{Candidate, Lack},
        writer::{Role, Writer},
    },
};

pub(super) fn records(memory: &Memory) -> impl Iterator<Item = Record> {
    let saved = Record::Saved {
        at: memory.now.millis(),
        findings_opened: memory.findings_opened,
        closed: Form::of(&memory.closed),
    };
    let signals = |(scope, signals): &(Scope, Arc<Signals>)| {
        Record::Signals(Form::of(scope), Box::new(Form::of(&**signals)))
    };
    let sizing = |(scope, sizing): &(Scope, Arc<Sizing>)| {
        Record::Sizing(Form::of(scope), Box::new(Form::of(&**sizing)))
    };
    std::iter::once(saved)
        .chain(memory.findings.iter().map(|open| Record::Finding(Box::new(Form::of(open)))))
        .chain(memory.signals.iter().map(signals))
        .chain(memory.sizings.iter().map(sizing))
        .chain(
            memory
                .candidates
                .iter()
                .map(|candidate| Record::Candidate(Box::new(Form::of(candidate)))),
        )
}

/// `None` if it names a pattern, a cause or a tool that does not exist.
pub(super) fn add_to(memory: &mut Memory, record: Record) -> Option<()> {
    match record {
        Record::Saved { at, findings_opened, closed } => {
            (memory.now, memory.findings_opened) = (at.open()?, findings_opened);
            memory.closed = closed.open()?;
        }
        Record::Finding(finding) => memory.findings.push((*finding).open()?),
        Record::Signals(scope, signals) => {
            memory.signals.push((scope.open()?, Arc::new((*signals).open()?)))
        }
        Record::Sizing(scope, sizing) => {
            memory.sizings.push((scope.open()?, Arc::new((*sizing).open()?)))
        }
        Record::Candidate(candidate) => memory.candidates.push((*candidate).open()?),
    }
    Some(())
}

/// `None` for the same reason.
pub(super) fn closed_finding(saved: schema::Finding) -> Option<Finding> {
    saved.open()
}

/// The form in which a `T` is saved.
trait Form<T>: Sized {
    fn of(value: &T) -> Self;
    fn open(self) -> Option<T>;
}

macro_rules! as_they_are {
    ($($plain:ty),*) => {$(
        impl Form<$plain> for $plain {
            fn of(value: &Self) -> Self {
                Clone::clone(value)
            }
            fn open(self) -> Option<Self> {
                Some(self)
            }
        }
    )*};
}

as_they_are!(bool, u16, u32, usize, i64, f64, String, Arc<str>, Duration, Value);

/// For each type, how it is saved and how it is opened.
macro_rules! by_hand {
    ($($form:ty: $core:ty { |$value:pat_param| $save:expr, |$saved:pat_param| $open:expr $(,)? })*) => {$(
        impl Form<$core> for $form {
            fn of($value: &$core) -> Self {
                $save
            }
            fn open(self) -> Option<$core> {
                let $saved = self;
                $open
            }
        }
    )*};
}

/// For structs of one name, their fields. `core = saved` gives one that has another name in the core.
macro_rules! by_field {
    ($($name:ident { $($field:ident),* $(; $core:ident = $saved:ident)? })*) => {$(
        impl Form<$name> for schema::$name {
            fn of(value: &$name) -> Self {
                Self { $($field: Form::of(&value.$field),)* $($saved: Form::of(&value.$core))? }
            }
            fn open(self) -> Option<$name> {
                Some($name { $($field: self.$field.open()?,)* $($core: self.$saved.open()?)? })
            }
        }
    )*};
}

/// For enums of one name, their variants.
macro_rules! by_variant {
    ($($name:ident { $($variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* })*) => {$(
        impl Form<$name> for schema::$name {
            fn of(value: &$name) -> Self {
                match value {$(
                    $name::$variant $(($inner))? $({ $($field),* })? =>
                        Self::$variant $((Form::of($inner)))? $({ $($field: Form::of($field)),* })?,
                )*}
            }
            fn open(self) -> Option<$name> {
                Some(match self {$(
                    Self::$variant $(($inner))? $({ $($field),* })? =>
                        $name::$variant $(($inner.open()?))? $({ $($field: $field.open()?),* })?,
                )*})
            }
        }
    )*};
}

by_field! {
    Cause { code, certain, evidence, fix }
    Fix { action, setting, command, risk }
    Signals {
        last_seen, revisions, idle, unstored, turns, scale_downs, shuffles, gains, fresh_values,
        lives, declarers, families, others_unstored, among_unstored, refusals
    }
    Streak {
        writer, attempt, refusal, rounds, began_at, refusals, round_sizes, longest_gaps, successes
    }
    Attempt { verb; target = subresource }
    Refusal { code, reason, ground, phrase, fields, event }
    FamilyHistory {
        kind, creator, content, alike, births, born, born_at, losses, lost, replacements, alive,
        end, same_ends, served, noticed_at, asked_at
    }
    Round { writer, members }
    Turn { writer, value, shown, is_number; is_excused = is_report }
    ScaleDowns { pending, undone }
    Rescaling { at, writer, from, to }
    Shuffle { writer; is_alone = alone }
    Gain { writer, bytes, is_copy }
    FreshValue { writer, value, shown }
    Lives { deletion, was_done, creations }
    Creation { writer, content, deletion }
    Sizing {
        uid, size, max, last_scaled_at, failing_since, oversized_since, climb, climbed_at,
        last_rise, events, course
    }
    Course { hpa, readings, points }
    Point { at, size, ratio }
    HpaEvent { hpa, name, reason, message, count, first_at, last_at }
    Mark { at, writer, value }
    History { writes, labels }
    Labels { known, given }
    Written { at, writer, action, member, fate, changes, changes_left_out }
    Load { span, writes, bytes, pods, share, is_hot }
    Identity { managers, account, workloads, evidence }
    Workload { kind, namespace, name, images }
}

by_variant! {
    Scope { Object(id), Family(id) }
    Segment { Field(name), Item { key, value }, Member(member), Index(index) }
    Writer {
        Proven { name, role, through_scale, account }, Account { account, role },
        PresumedAutoscaler, Unknown
    }
    Feed { Admission, Audit }
    Ground {
        Stale, OwnedField, Exists, Missing, Immutable, Invalid, Quota, Denied, WebhookDown,
        Permission, Terminating, TooLarge, Unavailable, Other
    }
    Role { BuiltIn, Autoscaler, GitOps, Command, Controller }
    Shown { Absent, Plain(text), Hidden { bytes, print } }
    Action { Created, Updated, Deleted, Unstored, Rejected }
    Fate { Completed, Failed(reason), Orphaned }
    Ending { Stopped, Deleted, Silenced, WriterLeft, Unwatched, Unfed(feed) }
}

by_hand! {
    i64: Time { |time| time.millis(), |millis| Some(Time::from_millis(millis)) }
    String: Pattern { |pattern| pattern.name().into(), |name| Pattern::named(&name) }
    String: Code { |code| code.name().into(), |name| Code::named(&name) }
    String: Verb { |verb| verb.name().into(), |name| Verb::named(&name) }
    String: Target { |target| target.subresource().into(), |name| Target::named(&name) }
    Vec<i64>: Beat {
        |beat| beat.times().iter().map(Form::of).collect(),
        |times| Some(times.into_iter().map(Time::from_millis).collect()),
    }
    schema::ObjectId: ObjectId {
        |id| Self { kind: Form::of(&id.kind), namespace: id.namespace.clone(), name: id.name.clone() },
        |id| Some(ObjectId::new(id.kind.open()?, &id.namespace, &id.name)),
    }
    Vec<schema::Streak>: Refusals { |all| Form::of(&all.0), |all| all.open().map(Refusals) }
    schema::Kind: Arc<Kind> {
        |kind| Self { group: kind.group.clone(), name: kind.name.clone() },
        |kind| Some(Kind::new(&kind.group, &kind.name)),
    }
    schema::Path: Path {
        |path| path.segments().map(Form::of).collect(),
        |segments| segments.into_iter().map(Form::<Segment>::open).collect(),
    }
    schema::Written: Arc<Written> { |shared| Form::of(&**shared), |saved| saved.open().map(Arc::new) }
    schema::Course: Arc<Course> { |shared| Form::of(&**shared), |saved| saved.open().map(Arc::new) }
    schema::FieldChange: FieldChange {
        |FieldChange { field, values, is_reordering, revealed: _ }| Self {
            field: field.clone(), values: Form::of(values), is_reordering: *is_reordering,
        },
        |Self { field, values, is_reordering }| {
            Some(FieldChange { field, values: values.open()?, is_reordering, revealed: None })
        },
    }
    schema::Rescaling: Box<Rescaling> { |boxed| Form::of(&**boxed), |saved| saved.open().map(Box::new) }
    (schema::Mark, schema::Mark): [Mark; 2] {
        |[down, up]| (Form::of(down), Form::of(up)),
        |(down, up)| Some([down.open()?, up.open()?]),
    }
    Vec<(schema::Source, i64)>: Declarers { |all| Form::of(&all.0), |all| all.open().map(Declarers) }
    Vec<schema::FamilyHistory>: FamilyHistories { |all| Form::of(&all.0), |all| all.open().map(FamilyHistories) }
}

impl Form<Source> for schema::Source {
    fn of(Source { tool, namespace, name }: &Source) -> Self {
        Self {
            tool: tool.id().into(),
            noun: tool.noun().into(),
            namespace: namespace.clone(),
            name: name.clone(),
        }
    }

    fn open(self) -> Option<Source> {
        Some(Source {
            tool: Tool::named(&self.tool, &self.noun)?,
            namespace: self.namespace,
            name: self.name,
        })
    }
}

impl Form<Candidate> for schema::Candidate {
    fn of(candidate: &Candidate) -> Self {
        Self {
            object: Form::of(&candidate.object),
            pattern: Form::of(&candidate.pattern),
            field: Form::of(&candidate.field),
            managers: candidate.managers.clone(),
            repeats: candidate.repeats,
            period: candidate.period,
            last_at: candidate.last_at.millis(),
        }
    }

    fn open(self) -> Option<Candidate> {
        Some(Candidate {
            object: self.object.open()?,
            pattern: self.pattern.open()?,
            field: self.field.open()?,
            managers: self.managers,
            repeats: self.repeats,
            period: self.period,
            lack: Lack::NextRepeat,
            last_at: self.last_at.open()?,
        })
    }
}

impl Form<Open> for schema::Finding {
    fn of(Open { finding, beat, quiet_from, feed, .. }: &Open) -> Self {
        let (beat, quiet_from, feed) = (Form::of(beat), quiet_from.millis(), Form::of(feed));
        Self { beat, quiet_from, feed, ..Form::of(finding) }
    }

    fn open(mut self) -> Option<Open> {
        Some(Open {
            traced: 0,
            beat: std::mem::take(&mut self.beat).open()?,
            quiet_from: self.quiet_from.open()?,
            active_writers: ActiveWriters::default(),
            meter: Meter::default(),
            feed: self.feed.take().open()?,
            finding: self.open()?,
        })
    }
}

impl Form<Finding> for schema::Finding {
    fn of(finding: &Finding) -> Self {
        let diagnosis = &finding.diagnosis;
        Self {
            id: finding.id,
            pattern: Form::of(&diagnosis.pattern),
            object: Form::of(&diagnosis.object),
            api_version: diagnosis.api_version.clone(),
            uid: diagnosis.uid.clone(),
            managers: diagnosis.managers.clone(),
            suspects: diagnosis.suspects.clone(),
            users: diagnosis.users.clone(),
            sources: Form::of(&diagnosis.sources),
            fields: Form::of(&diagnosis.fields),
            story: diagnosis.story.clone(),
            causes: Form::of(&diagnosis.causes),
            advice_revision: ADVICE_REVISION,
            is_screened: true,
            repeats: finding.repeats,
            period: finding.period,
            marks: finding.marks.iter().map(Form::of).collect(),
            opened_at: finding.opened_at.millis(),
            last_repeat_at: finding.last_repeat_at.millis(),
            beat: Vec::new(),
            quiet_from: 0,
            incident: Some(finding.incident.0),
            members: Form::of(&diagnosis.members),
            left_lying: finding.left_lying,
            feed: None,
            history: Form::of(&*finding.history),
            load: Some(Form::of(&finding.load)),
            identities: finding.identities.iter().map(Form::of).collect(),
            restarts: finding.restarts.iter().map(Form::of).collect(),
            course: Form::of(&finding.course),
            closed: Form::of(&finding.closed),
        }
    }

    fn open(self) -> Option<Finding> {
        let mut diagnosis = Diagnosis {
            pattern: self.pattern.open()?,
            object: self.object.open()?,
            members: self.members.open()?,
            api_version: self.api_version,
            uid: self.uid,
            managers: self.managers,
            suspects: self.suspects,
            users: self.users,
            sources: self.sources.open()?,
            fields: self.fields.open()?,
            story: self.story,
            causes: self.causes.open()?,
        };
        if self.advice_revision < ADVICE_REVISION {
            withdraw_harmful_fixes(&mut diagnosis);
        }
        let (opened_at, last_repeat_at) = (self.opened_at.open()?, self.last_repeat_at.open()?);
        let load = match self.load {
            Some(load) => load.open()?,
            None if diagnosis.pattern.is_loop() => {
                Load::assumed(opened_at, last_repeat_at, self.period)
            }
            None => Load::default(),
        };
        Some(Finding {
            id: self.id,
            incident: self.incident.map_or_else(|| own_incident(&diagnosis), IncidentId),
            left_lying: self.left_lying,
            diagnosis: Arc::new(diagnosis),
            repeats: self.repeats,
            period: self.period,
            marks: self.marks.into_iter().map(Form::<Mark>::open).collect::<Option<_>>()?,
            history: Arc::new(self.history.open()?),
            load,
            identities: Form::<Vec<Identity>>::open(self.identities)?.into(),
            restarts: Form::<Vec<ObjectId>>::open(self.restarts)?.into(),
            opened_at,
            last_repeat_at,
            course: self.course.open()?,
            closed: self.closed.open()?,
        })
    }
}

impl<T, F: Form<T>> Form<Series<T>> for schema::Series<F> {
    fn of(series: &Series<T>) -> Self {
        let Series { ref events, dropped_since, dropped, dropped_pause } = *series;
        Self {
            events: events.iter().map(Form::of).collect(),
            dropped_since: dropped_since.millis(),
            dropped,
            dropped_pause,
        }
    }

    fn open(self) -> Option<Series<T>> {
        let Self { events, dropped_since, dropped, dropped_pause } = self;
        let events = events.into_iter().map(Form::open).collect::<Option<VecDeque<_>>>()?;
        Some(Series { events, dropped_since: dropped_since.open()?, dropped, dropped_pause })
    }
}

impl<T, F: Form<T>> Form<PerField<T>> for schema::PerField<F> {
    fn of(fields: &PerField<T>) -> Self {
        Form::of(&fields.0)
    }

    fn open(self) -> Option<PerField<T>> {
        Form::<Vec<_>>::open(self).map(PerField)
    }
}

impl<T, F: Form<T>> Form<Vec<T>> for Vec<F> {
    fn of(items: &Vec<T>) -> Self {
        items.iter().map(F::of).collect()
    }

    fn open(self) -> Option<Vec<T>> {
        self.into_iter().map(F::open).collect()
    }
}

impl<T, F: Form<T>> Form<Option<T>> for Option<F> {
    fn of(value: &Option<T>) -> Self {
        value.as_ref().map(F::of)
    }

    fn open(self) -> Option<Option<T>> {
        self.map_or(Some(None), |saved| saved.open().map(Some))
    }
}

impl<A, B, F: Form<A>, G: Form<B>> Form<(A, B)> for (F, G) {
    fn of((a, b): &(A, B)) -> Self {
        (F::of(a), G::of(b))
    }

    fn open(self) -> Option<(A, B)> {
        Some((self.0.open()?, self.1.open()?))
    }
}
