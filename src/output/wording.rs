//! The sentences that the log, the report and the page have in common.

use crate::{
    core::incident::{Entry, Likeness},
    model::{
        cause::Code,
        finding::{Diagnosis, Ending, Finding},
        harm::{Harm, Load},
        identity::Identity,
        object::Path,
        pattern::Pattern,
        prior_change::PriorChange,
        text::{and_list, counted},
        time::roughly,
        verdict::{
            Candidate, FieldVerdict, Gap, IgnoredBy, Lack, Lately, ObjectVerdicts, Reason, Verdict,
        },
    },
};

/// "noop on 300 HorizontalPodAutoscaler objects, written by keda, cause hpa-metric-order"
pub(super) fn storm(key: &Likeness, count: usize) -> String {
    let writers = match &key.managers[..] {
        [] => String::new(),
        managers => format!(", written by {}", and_list(managers)),
    };
    let objects = counted(count, &format!("{} object", key.kind.name));
    format!("{} on {objects}{writers}, cause {}", key.pattern, key.cause)
}

pub(super) const HIDDEN_VALUES: &str = "A value that may be secret is hidden. A letter stands for it, and the same letter means the same value.";

/// Returns an entry's secondary facts, each with its label.
pub(super) fn facts(Entry { diagnosis, finding, location }: &Entry) -> Vec<(&'static str, String)> {
    let lists_fields = diagnosis.fields.len() > 1 || diagnosis.pattern.is_unstored();
    let fields = diagnosis.fields.iter().filter(|_| lists_fields);
    let of_finding = |tell: fn(&Finding) -> String| finding.as_ref().map(tell).unwrap_or_default();
    let facts = [
        ("File", location.iter().map(|it| format!("{}:{}", it.file, it.line)).collect()),
        ("Harm", of_finding(harm)),
        ("Fields", and_list(fields.map(ToString::to_string))),
        ("Account", and_list(&diagnosis.users)),
        ("Declared in", declared_in(diagnosis)),
        ("Team", of_finding(|it| it.team.as_deref().unwrap_or_default().into())),
        ("Changed before", of_finding(changed_before)),
        ("Estimate", of_finding(|it| it.estimate.iter().map(|it| it.sentence()).collect())),
    ];
    facts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

pub(super) fn declared_in(diagnosis: &Diagnosis) -> String {
    and_list(diagnosis.sources.iter().map(ToString::to_string))
}

/// What the loop does to the cluster, for a reader who knows none of the patterns.
pub(super) fn harm(finding: &Finding) -> String {
    let (diagnosis, harm) = (&finding.diagnosis, finding.harm());
    if !finding.restarts.is_empty() {
        let workloads = and_list(finding.restarts.iter().map(ToString::to_string));
        return format!("Each change restarts the pods of {workloads}.");
    }
    let load = match harm {
        Harm::HotLoop => " It is fast or heavy enough to load the API server.",
        Harm::SlowLoop => " The load on the API server is low.",
        _ => "",
    };
    let code = diagnosis.causes.first().map(|cause| cause.code);
    let is_used = |field: &Path| !field.is_status() && !field.is_metadata();
    let effect = match (harm, diagnosis.pattern) {
        (Harm::PodRestarts, _) => "Each change restarts its pods.",
        (Harm::ReplicaFight, _) => {
            "Pods keep being removed and added, so there may be too few for the load."
        }
        _ if code == Some(Code::EventFlood) => "The Events fill etcd, and bury those that matter.",
        _ if code == Some(Code::RepeatedUpgrade) => {
            "Each upgrade runs the release's hooks, and pushes a revision out of its history."
        }
        _ if code == Some(Code::NeverInSync) => "The syncs never end, and hide real drift.",
        _ if matches!(code, Some(Code::EvictedPods | Code::RejectedPods)) => {
            "Its new pods fail, so it runs with too few, and the failed ones fill etcd."
        }
        (_, Pattern::Spawn) => "What it creates is of no use, and loads the API server and etcd.",
        (_, Pattern::Recreate) if finding.load.pods > 0.0 => {
            "Each time, the object is missing for a while, and new pods start."
        }
        (_, Pattern::Recreate) => "The object is missing from each deletion until it is back.",
        (_, Pattern::Growth) => "The object grows until the API server refuses to store it.",
        (_, Pattern::Fight | Pattern::Flapping) => {
            "Whatever reads the field gets one value and then another."
        }
        (_, Pattern::Churn) if diagnosis.fields.first().is_some_and(is_used) => {
            "Whatever has read the field is left with an old value after each change."
        }
        (_, Pattern::Churn | Pattern::Reorder | Pattern::Noop) => {
            "Each write wakes whatever watches the object."
        }
        (_, Pattern::Silent) => "The requests are wasted.",
        (_, Pattern::Rejected) => {
            "Each request fails, and the writer may not get to its next steps."
        }
        (_, Pattern::Reads) => {
            "The requests take CPU and memory from the API server, which can slow every client."
        }
        (_, Pattern::Runaway) => "It adds pods that the load does not need, up to its maximum.",
        (_, Pattern::Stuck) => "It runs pods that the load does not need.",
        (_, Pattern::Blind) => "The workload does not follow its load.",
    };
    format!("{effect}{load}")
}

/// "Deployment ops/db-operator, which runs the writer, rolled out 40s before the loop began."
pub(super) fn changed_before(finding: &Finding) -> String {
    let began = finding.load.span.map(|(first, _)| first).unwrap_or_default();
    let sentence = |PriorChange { at, story, is_writers_rollout, .. }: &PriorChange| {
        // Most fixes to a writer need its authors, and this is what can be done at night.
        let step =
            if *is_writers_rollout { " If that brought the loop, roll it back." } else { "" };
        match began.since(*at) {
            lead if lead.as_secs() == 0 => format!("{story} as the loop began.{step}"),
            lead => format!("{story} {} before the loop began.{step}", roughly(lead)),
        }
    };
    Vec::from_iter(finding.changes_before.iter().map(sentence)).join(" ")
}

/// "at least since 2026-12-01T09:00:14Z, last write 2026-12-01T09:20:45Z"
pub(super) fn span(load: Load, has_known_start: bool, pattern: Pattern) -> Option<String> {
    let (first, last) = load.span?;
    let since = if has_known_start { "since" } else { "at least since" };
    Some(format!("{since} {first}, last {} {last}", pattern.request()))
}

/// When it opened, and when and why it closed.
pub(super) fn life(finding: &Finding) -> String {
    let closed = finding.closed.map(|(at, _)| format!(", {} {at}", state(finding)));
    format!("{}{}; {}", finding.opened_at, closed.unwrap_or_default(), why_closed(finding))
}

/// Only `closed` says that the loop has ended, or that another finding has it now.
pub(super) fn state(finding: &Finding) -> &'static str {
    match finding.closed.map(|(_, ending)| ending) {
        None => "open",
        Some(Ending::Silenced) => "silenced",
        Some(Ending::Unwatched | Ending::Unfed(_)) => "unwatched",
        Some(Ending::Stopped | Ending::Deleted | Ending::WriterLeft | Ending::Refined) => "closed",
    }
}

pub(super) fn who(identity: &Identity) -> String {
    format!("{}. {}", identity.verdict(), identity.evidence)
}

pub(super) fn why_closed(finding: &Finding) -> String {
    let repeats = finding.repeats;
    let is_loop = finding.diagnosis.pattern.is_loop();
    match finding.closed {
        Some((_, Ending::Stopped)) if !is_loop => "it is no longer in that state".into(),
        Some((_, Ending::Deleted)) if !is_loop => "the object is gone".into(),
        Some((at, Ending::Stopped)) => {
            format!(
                "no repeat for {}, after {repeats} in all",
                roughly(at.since(finding.last_repeat_at))
            )
        }
        Some((_, Ending::Deleted)) => format!("the object is gone, after {repeats} repeats"),
        Some((_, Ending::Silenced)) => "an annotation silences it, so it may well go on".into(),
        Some((_, Ending::WriterLeft)) => {
            "a writer that it names has stopped; any that go on get a finding of their own".into()
        }
        Some((_, Ending::Refined)) => "a finding that knows more about it takes its place".into(),
        Some((_, Ending::Unwatched)) => {
            "its kind is no longer watched, so it may well go on".into()
        }
        Some((_, Ending::Unfed(feed))) => {
            format!("{} showed it and is turned off, so it may well go on", feed.noun())
        }
        None => "it is still open".into(),
    }
}

/// "fight on ConfigMap shop/slow, in data.url, by left and right, 3 times so far"
pub(super) fn candidate(
    Candidate { object, pattern, field, managers, repeats, .. }: &Candidate,
) -> String {
    let field = field.as_ref().map(|field| format!(", in {field}")).unwrap_or_default();
    let by =
        if managers.is_empty() { String::new() } else { format!(", by {}", and_list(managers)) };
    let so_far = match repeats {
        0 => "; `loopwatch hpa` says why".into(),
        1 => ", once so far".into(),
        repeats => format!(", {repeats} times so far"),
    };
    format!("{} on {object}{field}{by}{so_far}", pattern.name())
}

pub(super) fn object(of: &ObjectVerdicts) -> String {
    format!("{}{}", of.object, if of.is_deleted { ", deleted" } else { "" })
}

pub(super) fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Loop(_) => "loop",
        Verdict::Ignored(..) => "ignored",
        Verdict::Candidate(..) => "candidate",
        Verdict::Healthy(_) => "healthy",
        Verdict::Unknown(_) => "unknown",
    }
}

/// Returns the rule that found a field healthy.
pub(super) fn rule(verdict: Verdict) -> Option<&'static str> {
    if let Verdict::Healthy(reason) = verdict { Some(reason.rule) } else { None }
}

/// What follows the verdict's name: "status.lastSyncTime holds the time of the last check, every 3m".
pub(super) fn reason(FieldVerdict { field, verdict, writes, lately }: &FieldVerdict) -> String {
    let subject = field.as_deref().unwrap_or("it");
    let found = |pattern: &Pattern| match field {
        Some(field) => format!("{} in {field}", pattern.name()),
        None => pattern.name().into(),
    };
    let count = counted(*writes as usize, "write");
    let pace = match lately {
        Lately::Every(period) => format!(", every {}", roughly(*period)),
        Lately::NotFor(quiet) => format!(", in {count} up to {} ago", roughly(*quiet)),
        Lately::NowAndThen if *writes == 0 => String::new(),
        Lately::NowAndThen => format!(", in {count}"),
    };
    match verdict {
        Verdict::Healthy(Reason { says, .. }) => format!("{subject} {says}{pace}"),
        Verdict::Candidate(pattern, lack) => {
            format!("{}, toward {}", lacking(*lack), found(pattern))
        }
        Verdict::Loop(pattern) => format!("{}, which has a finding", found(pattern)),
        Verdict::Ignored(pattern, IgnoredBy::Config) => {
            format!("the config's ignore list leaves out {}", found(pattern))
        }
        Verdict::Ignored(pattern, IgnoredBy::Annotation) => {
            format!("the annotation loopwatch/ignore silences {}", found(pattern))
        }
        Verdict::Unknown(Gap::Limit(limit)) => {
            format!("the limit on {} keeps some of it from being examined{pace}", limit.label())
        }
        Verdict::Unknown(Gap::NothingEarlier) => {
            format!(
                "{subject} was not compared with the time before, which is too long ago or no longer kept"
            )
        }
        Verdict::Unknown(Gap::NoAuditLog) => {
            "no write to it was stored; an audit log would show any that are refused or not stored"
                .into()
        }
        Verdict::Unknown(Gap::Blind) => "its kind cannot be watched now".into(),
        Verdict::Unknown(Gap::NoBody) => {
            format!(
                "the audit log does not show what changed{pace}; the level RequestResponse would"
            )
        }
    }
}

fn lacking(lack: Lack) -> String {
    match lack {
        Lack::Repeats { seen, needed, of } => format!("{seen} of {needed} {of}"),
        Lack::Time { lasted, needed } => {
            format!("has lasted {} of {}", roughly(lasted), roughly(needed))
        }
        Lack::Rival => "one writer goes back and forth slowly, and nothing shows a second instance or declaration".into(),
        Lack::Account => "many requests, and nothing shows whether one client sends them".into(),
        Lack::Room => "proven, and waits for room among the findings".into(),
        Lack::LookUp => "proven, and waits for its pods to be read".into(),
        Lack::NextRepeat => "is judged again at its next repeat".into(),
    }
}
