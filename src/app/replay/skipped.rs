//! Says which of an audit log's records were not judged.

use crate::{
    model::{text::and_list, time::roughly},
    output::{gaps::Gap, report::Report},
    source::log::{ReplayStats, Skip},
};

pub(super) fn add_to(report: &mut Report, stats: &ReplayStats) {
    let skipped = || stats.skipped.iter();
    if skipped().next().is_none() {
        return;
    }
    report.skipped = skipped().map(|(skip, count)| (key(skip), count)).collect();
    let phrases = skipped().map(|(skip, count)| format!("{count} {}", noun(skip, count == 1)));
    report.notes.push(format!("It skipped {}.", and_list(phrases)));
    if stats.span.is_some() {
        return;
    }
    let span = roughly(stats.duration());
    let mut requests = skipped().filter(|(skip, _)| !matches!(skip, Skip::Stage | Skip::OtherLog));
    let sentence = if let (Some((Skip::Read, _)), None) = (requests.next(), requests.next()) {
        let sentence = format!(
            "The log holds only reads over its {span}. loopwatch does not judge reads, so this rules out no loop. \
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
        Skip::Read => "reads",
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
        Skip::Read => ("read", "reads", ""),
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
