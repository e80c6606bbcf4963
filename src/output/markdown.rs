//! Formats findings as Markdown, for a ticket to the authors of a controller.
//!
//! Text from the cluster is mixed into every sentence. A backslash does not stop a tracker from
//! making a mention or a link of a word, so each word that is not plain becomes code.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{
    impact,
    report::{Card, Report},
    terminal, wording,
};
use crate::{
    core::incident::Entry,
    model::{
        cause::Cause,
        finding::Finding,
        history::History,
        text::{and_list, counted, printable},
        tool::{Stopgap, may_run_in_a_pod},
    },
};

const MAX_OBJECTS: usize = 20;

pub(crate) fn render(report: &Report) -> String {
    let tickets = report.cards().into_iter().map(|Card { example, storm }| {
        let others = storm.map(|(_, names)| others(&names));
        ticket(report, example, others)
    });
    let notes = report.errors().cloned().chain(report.all_notes());
    let notes = String::from_iter(notes.map(|note| item("Note", &note)));
    Vec::from_iter(tickets.chain([format!("# What loopwatch saw\n\n{notes}")])).join("\n")
}

fn others(names: &[String]) -> String {
    let more = names.len().saturating_sub(MAX_OBJECTS);
    let more = (more > 0).then(|| format!("{more} more"));
    let named = and_list(names.iter().take(MAX_OBJECTS).cloned().chain(more));
    format!("{} are in the same loop: {named}.", counted(names.len(), "object"))
}

/// `storm` names the objects that have the same finding.
pub(super) fn ticket(report: &Report, entry: &Entry, storm: Option<String>) -> String {
    let (diagnosis, finding) = (&entry.diagnosis, entry.finding.as_ref());
    let mut facts = wording::facts(entry);
    facts.extend(storm.map(|objects| ("Storm", objects)));
    facts.extend(finding.into_iter().flat_map(observations));
    facts.extend(finding.map(|_| ("Cluster", report.origin.cluster_and_version())));
    let version = env!("CARGO_PKG_VERSION");
    facts.push(("Found by", format!("loopwatch {version}, as finding {}", diagnosis.public_id())));

    let mut text = format!("# {}\n\n", prose(&diagnosis.title()));
    text += &item("What", &entry.summary());
    text.extend(facts.iter().map(|(label, fact)| item(label, fact)));
    let history = finding.map(|it| concealed(&it.history)).unwrap_or_default();
    if !history.writes.is_empty() {
        text += &format!("\n## Last writes\n\n{}", block("text", &terminal::last_writes(&history)));
    }
    if history.hides_values() {
        text += &format!("\n{}\n", wording::HIDDEN_VALUES);
    }
    text.extend(diagnosis.causes.iter().map(cause));
    text.extend(diagnosis.stopgap.iter().map(stopgap));
    text
}

fn observations(finding: &Finding) -> Vec<(&'static str, String)> {
    let mut writers = Vec::from_iter(finding.identities.iter().map(wording::who));
    let is_told = |name: &&Arc<str>| finding.identities.iter().any(|it| it.managers.contains(name));
    let others = finding.diagnosis.managers.iter().filter(|name| !is_told(name));
    writers.extend(others.map(|name| match may_run_in_a_pod(name) {
        true => format!("{name}, whose image is not known."),
        false => format!("{name}."),
    }));
    let span = wording::span(finding.load, finding.has_known_start, finding.diagnosis.pattern);
    let facts = [
        ("Writer", writers.join(" ")),
        ("Load", impact::load(finding.load)),
        ("Seen", span.unwrap_or_default()),
        ("Opened", wording::life(finding)),
    ];
    facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
}

/// A ticket goes to strangers, so `--show-values` does not reach it.
fn concealed(history: &History) -> History {
    let mut history = history.clone();
    let changes = history.writes.iter_mut().flat_map(|it| &mut Arc::make_mut(it).changes);
    changes.for_each(|change| change.revealed = None);
    history
}

fn cause(cause @ Cause { code, evidence, fix, .. }: &Cause) -> String {
    let mut text = format!("\n## {}: {}\n\n", cause.heading(), code.name());
    text += &item("Evidence", evidence);
    text += &item("Fix", &fix.instruction());
    let yaml = Vec::from_iter(fix.yaml().lines().map(String::from));
    if !yaml.is_empty() {
        text += &format!("\n{}\n", block("yaml", &yaml));
    }
    text + &item("Risk", &format!("{}.", fix.risk))
}

fn stopgap(Stopgap { action, command, undo, risk }: &Stopgap) -> String {
    let [command, undo] = [command, undo].map(|it| block("sh", std::slice::from_ref(it)));
    let (action, risk) = (item("Step", &format!("{action}:")), item("Risk", &format!("{risk}.")));
    format!("\n## Stopgap\n\n{action}\n{command}\n{risk}- **Undo:**\n\n{undo}")
}

/// After the label, no text stands at the start of a line, where it could open a block.
fn item(label: &str, text: &str) -> String {
    format!("- **{label}:** {}\n", prose(text))
}

fn prose(text: &str) -> String {
    // A piece is a command in backticks, or else a word with the punctuation around it.
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\(?)(?:`([a-z][^`]*)`|([^ ]+?))([),.;:]*(?: +|$))"#)
            .expect("the pattern is valid")
    });
    let is_plain = |word: &str| {
        let is_number = word.chars().all(|c| c.is_ascii_digit() || ".%".contains(c));
        is_number || word.chars().all(|c| c.is_ascii_alphanumeric() || "'\"-".contains(c))
    };
    let replaced = |piece: &regex::Captures<'_>| {
        let content = match (piece.get(2), piece.get(3).map_or("", |it| it.as_str())) {
            (Some(command), _) => code(command.as_str()),
            (None, word) if is_plain(word) => word.into(),
            (None, word) => code(word),
        };
        format!("{}{content}{}", &piece[1], &piece[4])
    };
    PIECE.replace_all(&printable(text), replaced).into_owned()
}

/// More backticks than the text has in a row, and at least so many.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

fn block(language: &str, lines: &[String]) -> String {
    let text = String::from_iter(lines.iter().map(|line| printable(line) + "\n"));
    let fence = fence(&text, 3);
    format!("{fence}{language}\n{text}{fence}\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;
    use crate::testing::seeded;

    /// What a reader sees, and of that what is not code. It panics on any markup but our own.
    fn read(markdown: &str) -> (String, String) {
        let (mut all, mut plain) = (String::new(), String::new());
        for event in Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            match event {
                Event::Text(text) => [&mut all, &mut plain].iter_mut().for_each(|it| **it += &text),
                Event::Code(text) => all += &text,
                Event::Start(Tag::List(None) | Tag::Item | Tag::Strong | Tag::CodeBlock(_))
                | Event::End(TagEnd::List(_) | TagEnd::Item | TagEnd::Strong | TagEnd::CodeBlock) =>
                    {}
                other => panic!("{other:?} in {markdown}"),
            }
        }
        (all, plain)
    }

    #[test]
    fn names_and_commands_become_code_and_words_stay_words() {
        assert_eq!(
            prose("keda (HPA web) sets spec.replicas, 0.5 times. See `kubectl get hpa`, @all #1."),
            "keda (HPA web) sets `spec.replicas`, 0.5 times. See `kubectl get hpa`, `@all` `#1`."
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_stays_text(text in r"x([ a-c1.:;,()`*_~<>@#&!$^|=+\[\]{}\\\n-]|www\.a|https://a|```){0,30}x") {
            let (all, plain) = read(&item("A", &text));
            let letters = |text: &str| text.replace(['`', ' '], "");
            prop_assert_eq!(letters(&all), letters(&format!("A:{}", printable(&text))));
            for trigger in ["@", "#", "<", "[", "www.a", "://"] {
                prop_assert!(!plain.contains(trigger), "{plain}");
            }
            prop_assert_eq!(read(&block("text", std::slice::from_ref(&text))).0, printable(&text) + "\n");
        }
    }
}
