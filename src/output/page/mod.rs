//! Renders a report as one self-contained HTML page.
//!
//! The Rust code chooses the words, and writes them as JSON. The script in `script/` lays them out,
//! and `script/data.d.ts` describes what it gets. Nothing from the cluster is ever markup.

mod assets;
mod details;
mod encoding;
mod listing;
mod overview;
#[cfg(test)]
mod tests;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use self::listing::Listed;
use super::{report::Report, terminal};

/// The details of this many findings come with the overview. The others' are read when they are shown.
const DETAILS_PER_PART: usize = 100;
/// A browser without JavaScript shows this many findings as text.
const PLAIN_FINDINGS: usize = 20;

/// Renders the page as a file, with further details in gzipped parts of [`DETAILS_PER_PART`] findings.
pub(crate) fn file(report: &Report) -> String {
    let listing = listing::of(report);
    let further = listing.chunks(DETAILS_PER_PART).skip(1);
    let parts = further.map(|part| encoding::packed(&details_of(report, part.iter())));
    let parts = html! { @for part in parts { script.part type="application/gzip" { (part) } } };
    document(report, &data(report, &listing, &[], false), parts)
}

/// Renders the page that `--ui-listen` serves. The page then polls [`refresh`].
pub(crate) fn live(report: &Report) -> String {
    document(report, &data(report, &listing::of(report), &[], true), html! {})
}

/// Returns the live page's data, including the details of the `wanted` findings.
pub(crate) fn refresh(report: &Report, wanted: &[&str]) -> String {
    data(report, &listing::of(report), wanted, true)
}

fn data(report: &Report, listing: &[Listed<'_>], wanted: &[&str], is_live: bool) -> String {
    let (first, further) = listing.split_at(listing.len().min(DETAILS_PER_PART));
    let further = further.iter().filter(|listed| wanted.contains(&&*listed.id));
    let mut data = overview::of(report, listing);
    data["details"] = details_of(report, first.iter().chain(further));
    (data["isLive"], data["partSize"]) = (is_live.into(), DETAILS_PER_PART.into());
    encoding::json(&data)
}

fn details_of<'a>(report: &Report, findings: impl Iterator<Item = &'a Listed<'a>>) -> Value {
    findings.map(|listed| (listed.id.clone(), details::of(report, listed))).collect()
}

fn document(report: &Report, data: &str, parts: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (assets::head("loopwatch", &assets::PAGE_POLICY))
            body {
                noscript { pre.plain { (terminal::abridged(report, PLAIN_FINDINGS)) } }
                header #status {}
                main #view tabindex="-1" {}
                aside #held hidden { "What you have selected is out of date, and stays so until you let go of it." }
                p #announcer role="status" {}
                script #data type="application/json" { (PreEscaped(data)) }
                (parts)
                script type="module" { (PreEscaped(&*assets::SCRIPT)) }
            }
        }
    };
    page.into_string()
}

/// Renders static content in the page's style. It can neither run nor load anything.
pub(super) fn plain(title: &str, content: Markup) -> String {
    let head = assets::head(title, assets::INERT_POLICY);
    html! { (DOCTYPE) html lang="en" { (head) body { main.card.prose { (content) } } } }
        .into_string()
}
