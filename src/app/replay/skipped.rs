//! Says which of an audit log's records were not judged.

use crate::{
    model::{text::and_list, time::roughly},
    output::{gaps::Gap, report::Report},
    source::log::{ReplayStats, Skip},
};

pub(super) fn add_to(report: &mut Report, stats: &ReplayStats) {
    let skipped = || stats.skipped.iter();
    report.skipped = skipped().map(|(skip, count)| (key(skip), count)).collect();
    let phrases = and_list(skipped().map(|(skip, n)| format!("{n} {}", noun(skip, n == 1))));
    report.notes.extend((!phrases.is_empty()).then(|| format!("It skipped {phrases}.")));
    if stats.writes + stats.watch_events > 0 || (phrases.is_empty() && stats.reads == 0) {
        return;
    }
    let span = roughly(stats.duration());
    let sentence =
        if stats.reads > 0 && skipped().all(|it| matches!(it.0, Skip::Stage | Skip::OtherLog)) {
            let sentence = format!(
                "The log holds only reads over its {span}, so it rules out no loop of writes. \
             Have the audit policy and the export include create, update, patch and delete."
            );
            report.warnings.push(sentence.clone());
            sentence
        } else {
            format!("In its {span}, the log holds no write that loopwatch judges.")
        };
    report.gaps.insert(0, Gap::fault(sentence, None));
}

/// Returns the reason's key in the JSON report.
fn key(skip: Skip) -> &'static str {
    match skip {
        Skip::DryRun => "dry_runs",
        Skip::Action => "actions",
        Skip::DeleteCollection => "collection_deletions",
        Skip::Unnamed => "unnamed",
        Skip::Stage => "other_stages",
        Skip::Copy => "copies",
        Skip::OtherLog => "other_logs",
    }
}

fn noun(skip: Skip, is_one: bool) -> String {
    let (one, many, rest) = match skip {
        Skip::DryRun => ("dry run", "dry runs", ""),
        Skip::Action => ("action", "actions", " such as an eviction or a token request"),
        Skip::DeleteCollection => ("deletion", "deletions", " of a whole collection"),
        Skip::Unnamed => ("write", "writes", " with no object's name in the log"),
        Skip::Stage => ("entry", "entries", " of another stage than ResponseComplete"),
        Skip::Copy => ("second copy", "second copies", " of a request"),
        Skip::OtherLog => ("line", "lines", " of other logs"),
    };
    format!("{}{rest}", if is_one { one } else { many })
}
