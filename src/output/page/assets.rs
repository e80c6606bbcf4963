//! Bundles the page's script and style, with a Content Security Policy that allows nothing else.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, html};
use regex::Regex;
use ring::digest::{SHA256, digest};

const STYLE: &str = concat!(
    include_str!("style/base.css"),
    include_str!("style/lists.css"),
    include_str!("style/finding.css"),
    include_str!("style/charts.css"),
);

/// Only `main.js` uses the others as it loads, so only its place matters.
const MODULES: &str = concat!(
    include_str!("script/activity.js"),
    include_str!("script/course.js"),
    include_str!("script/dom.js"),
    include_str!("script/family.js"),
    include_str!("script/filter.js"),
    include_str!("script/finding.js"),
    include_str!("script/incident.js"),
    include_str!("script/list.js"),
    include_str!("script/order.js"),
    include_str!("script/overview.js"),
    include_str!("script/parts.js"),
    include_str!("script/prose.js"),
    include_str!("script/remedy.js"),
    include_str!("script/route.js"),
    include_str!("script/scope.js"),
    include_str!("script/source.js"),
    include_str!("script/state.js"),
    include_str!("script/status.js"),
    include_str!("script/timeline.js"),
    include_str!("script/words.js"),
    include_str!("script/main.js"),
);

/// An inline script cannot import, so the modules become one. Their top-level names must differ.
pub(super) static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let import = Regex::new("(?m)^import [^;]*;\n").expect("the pattern is valid");
    // A browser changes the line ends of a Windows checkout before it compares the hash.
    import.replace_all(&MODULES.replace('\r', ""), "").into_owned()
});

pub(super) const INERT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// With Trusted Types and no policy for them, the script itself cannot turn text into markup.
pub(super) static PAGE_POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
    format!(
        "{INERT_POLICY}; script-src 'sha256-{hash}'; connect-src 'self'; \
         require-trusted-types-for 'script'; trusted-types 'none'"
    )
});

pub(super) fn head(title: &str, policy: &str) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(policy);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) }
            // Without an icon, a browser requests one.
            link rel="icon" href="data:,";
            style { (PreEscaped(STYLE)) }
        }
    }
}
