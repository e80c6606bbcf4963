//! The YAML file in which users adjust timing, add heartbeats and ignore loops.

mod matcher;
mod severity;
mod timing;

pub(crate) use matcher::{Matcher, Subject, kind_and_group, kind_matches, short_name};
use serde::{Deserialize, Deserializer};
pub(crate) use severity::Severities;
pub(crate) use timing::Timing;

use super::{
    text::{nearest, yaml_slip},
    time::Time,
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Config {
    #[serde(deserialize_with = "or_default")]
    pub(crate) timing: Timing,
    /// Changes that are healthy however often they repeat, beyond the built-in ones.
    #[serde(deserialize_with = "matcher::heartbeats")]
    pub(crate) heartbeats: Vec<Matcher>,
    /// Loops that are not to be reported.
    #[serde(deserialize_with = "or_default")]
    pub(crate) ignore: Vec<Matcher>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) severity: Severities,
    /// The keys of the labels or annotations that name an object's team, the preferred first.
    #[serde(deserialize_with = "matcher::keys")]
    pub(crate) team_from: Vec<String>,
    /// What the page and a ticket call the cluster.
    pub(crate) cluster_name: Option<String>,
}

impl Config {
    pub(crate) fn ignores(&self, subject: Subject<'_>, now: Time) -> bool {
        self.ignore.iter().any(|rule| !rule.silence.has_ended(now) && rule.matches(subject))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let config: Option<Self> =
            serde_saphyr::from_str(text).map_err(|error| describe(&error, text))?;
        Ok(config.unwrap_or_default())
    }
}

/// A key with nothing after it, as is left when its entries are commented out, means the default.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn describe(error: &serde_saphyr::Error, text: &str) -> String {
    use serde_saphyr::Error::{SerdeUnknownField, SerdeUnknownVariant};
    if let Some((line, slip)) = error.location().and_then(|place| yaml_slip(text, place.line())) {
        return format!("line {line}: {slip}");
    }
    let (what, typed, valid, location) = match error.without_snippet() {
        SerdeUnknownField { field, expected, location } => ("key", field, expected, location),
        SerdeUnknownVariant { variant, expected, location } => {
            ("value", variant, expected, location)
        }
        other => return other.render_with_formatter(&serde_saphyr::UserMessageFormatter),
    };
    format!(
        "line {}: unknown {what} \"{typed}\". Did you mean \"{}\"? Valid here: {}",
        location.line(),
        nearest(typed, valid.iter().copied()).unwrap_or_default(),
        valid.join(", "),
    )
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_empty_file_or_section_means_the_defaults() {
        for text in ["", "# nothing yet\n", "---\n", "timing:\nheartbeats:\nignore:\n"] {
            let config = Config::parse(text).unwrap();
            assert_eq!(config.timing.prompt, Duration::from_secs(90), "{text:?}");
            assert!(config.ignore.is_empty());
        }
    }

    #[test]
    fn each_mistake_is_named_with_its_line() {
        let cases = [
            ("timing:\n  hot: 2s\n  promt: 1m\n", "line 3", r#"Did you mean "prompt"?"#),
            ("ignore:\n- kind: Pod\n  namepsace: a\n", "line 3", r#"Did you mean "namespace"?"#),
            ("\nignores: []\n", "line 2", r#"Did you mean "ignore"?"#),
            ("ignore:\n- pattern: no-op\n", "line 2", r#""noop""#),
            ("timing:\n  hot: 5\n", "line 2", "such as 90s"),
            ("timing:\n  steadyWithin: 25\n", "line 2", "0.25"),
            ("timing:\n  closeAfterPeriods: 0\n", "line 2", "closeAfterPeriods"),
            ("severity:\n  podRestart: page\n", "line 2", r#"Did you mean "podRestarts"?"#),
            ("\nteamFrom: team=payments\n", "line 2", "only the key"),
            ("teamfrom: team\n", "line 1", r#"Did you mean "teamFrom"?"#),
            ("ignore:\n- {}\n", "line 2", "would match everything"),
            ("ignore:\n- field: /spec/replicas\n", "line 2", "spec.replicas"),
            ("ignore:\n- name: shop/web\n", "line 2", "a namespace and a name"),
            ("```yaml\ntiming: {}\n```\n", "line 1", "Markdown"),
            ("timing:\u{a0}\n  hot: 2s\n", "line 1", "no-break"),
            ("timing:\n\thot: 2s\n", "line 2", "tabs"),
            ("ignore:\n- kind: Ｐｏｄ\n", "line 2", "ASCII"),
            ("heartbeats:\n- pattern: noop\n", "line 2", "ignore"),
            ("heartbeats:\n- {kind: Pod, until: 2027-01-15}\n", "line 2", "ignore"),
            ("ignore:\n- {until: 2027-01-15, reason: later}\n", "line 2", "would match everything"),
        ];
        for (text, line, hint) in cases {
            let problem = Config::parse(text).unwrap_err();
            assert!(problem.contains(line) && problem.contains(hint), "{text:?} gave: {problem}");
        }
    }
}
