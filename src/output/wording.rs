//! The sentences that the log, the report and the page have in common.

use crate::{
    core::incident::{Entry, Likeness},
    model::{
        finding::{Ending, Finding},
        identity::Identity,
        pattern::Pattern,
        text::{and_list, counted},
        time::roughly,
        traffic::Estimate,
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

/// Returns an entry's secondary facts, each with its label.
pub(super) fn facts(Entry { diagnosis, finding, location }: &Entry) -> Vec<(&'static str, String)> {
    let lists_fields = diagnosis.fields.len() > 1 || diagnosis.pattern.is_unstored();
    let fields = diagnosis.fields.iter().filter(|_| lists_fields);
    let restarts = finding.iter().flat_map(|finding| &*finding.restarts);
    let facts = [
        ("File", location.iter().map(|it| format!("{}:{}", it.file, it.line)).collect()),
        ("Fields", and_list(fields.map(ToString::to_string))),
        ("Restarts", and_list(restarts.map(ToString::to_string))),
        ("User", and_list(&diagnosis.users)),
        ("Declared in", and_list(diagnosis.sources.iter().map(ToString::to_string))),
        ("Basis", finding.iter().filter_map(|it| it.estimate).map(Estimate::sentence).collect()),
    ];
    facts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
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
        Some((_, Ending::Silenced)) => "an annotation silences it".into(),
        Some((_, Ending::WriterLeft)) => {
            "a writer that it names has stopped; any that go on get a finding of their own".into()
        }
        Some((_, Ending::Refined)) => "a finding that knows more about it takes its place".into(),
        Some((_, Ending::Unwatched)) => "its kind is no longer watched".into(),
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
