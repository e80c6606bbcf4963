//! Serves this version's docs as HTML, so that an alert's runbook has a URL in every install.

use maud::PreEscaped;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html::push_html};

use super::page;

macro_rules! pages {
    ($($name:literal)*) => {
        &[$((concat!($name, ".md"), include_str!(concat!("../../docs/", $name, ".md")))),*]
    };
}

const PAGES: &[(&str, &str)] = pages!(
    "alerts" "architecture" "ci" "configuration" "findings" "fixes" "hpa" "install"
    "investigating" "lint" "metrics" "page" "patterns" "performance" "reference" "reliability" "requests"
    "running" "testing" "top"
);

/// Renders a page. `name` is its file name in `docs`, so links between pages work unchanged.
pub(crate) fn render(name: &str) -> Option<String> {
    let (_, text) = PAGES.iter().find(|(known, _)| *known == name)?;
    let mut events = Vec::from_iter(Parser::new_ext(text, Options::ENABLE_TABLES));
    for start in 0..events.len() {
        if let (Event::Start(Tag::Heading { id, .. }), rest) = events[start..].split_first_mut()? {
            *id = Some(anchor(rest).into());
        }
    }
    // The source and the manifests are not served.
    let mut is_outside = false;
    events.retain(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            is_outside = dest_url.starts_with("../");
            !is_outside
        }
        event => !(is_outside && *event == Event::End(TagEnd::Link)),
    });
    let mut content = String::new();
    push_html(&mut content, events.into_iter());
    Some(page::plain(&format!("loopwatch: {name}"), PreEscaped(content)))
}

/// Makes the anchor that GitHub gives the heading at the start of `events`.
fn anchor(events: &[Event<'_>]) -> String {
    let heading = events.iter().take_while(|it| !matches!(it, Event::End(TagEnd::Heading(_))));
    let words = heading.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_lowercase().replace(' ', "-")),
        _ => None,
    });
    String::from_iter(words).replace(|c: char| !(c.is_alphanumeric() || "-_".contains(c)), "")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use regex::Regex;

    use super::*;

    #[test]
    fn every_page_is_served_and_every_link_in_it_leads_to_a_heading() {
        let link = Regex::new(r##"<a href="([^"#]*)#?([^"]*)""##).unwrap();
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut links = 0;
        for name in names.filter(|name| name.ends_with(".md")) {
            let page = render(&name).unwrap_or_else(|| panic!("{name} is not in PAGES"));
            for (whole, [file, heading]) in link.captures_iter(&page).map(|found| found.extract()) {
                let target = render(if file.is_empty() { &name } else { file });
                let has_it =
                    |it: String| heading.is_empty() || it.contains(&format!(r#"id="{heading}""#));
                assert!(target.is_some_and(has_it), "{name} has {whole}");
                links += 1;
            }
        }
        assert!(links > 100 && render("../README.md").is_none(), "{links}");
    }
}
