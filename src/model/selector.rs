//! Label selectors: a workload's, and one that a user types.

use std::sync::LazyLock;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Expression, Selector};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// Reads it from a workload or its Scale. `None` if it would select everything.
pub(crate) fn selector_of(target: &Value) -> Option<Selector> {
    let declared = &target["spec"]["selector"];
    let selector = if let Some(text) = target["status"]["selector"].as_str() {
        parse(text)
    } else if target["kind"] == "ReplicationController" {
        let labels = LabelSelector {
            match_labels: Deserialize::deserialize(declared).ok()?,
            match_expressions: None,
        };
        labels.try_into().ok()?
    } else {
        LabelSelector::deserialize(declared).ok()?.try_into().ok()?
    };
    (!selector.selects_all()).then_some(selector)
}

/// The same form as [`parse`], which would pass over whatever is wrong with it.
pub(crate) fn typed_selector(text: &str) -> Result<Selector, &'static str> {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        let (key, value) = ("[A-Za-z0-9][A-Za-z0-9._/-]*", "[A-Za-z0-9._-]*");
        let set = format!(r" +(in|notin) *\( *{value}( *, *{value})* *\)");
        let term = format!(" *(!{key}|{key}( *(==?|!=) *{value}|{set})?) *");
        Regex::new(&format!("^{term}(,{term})*$")).expect("the pattern is valid")
    });
    let problem = "give a selector as kubectl takes one, such as app=web,tier!=db";
    WHOLE.is_match(text.trim()).then(|| parse(text.trim())).ok_or(problem)
}

/// Reads the form that a Scale has, such as `app=web,tier in (a,b),!canary`.
fn parse(text: &str) -> Selector {
    static TERM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(!?)([^ ,=!()]+) *(?:(!?=)=? *([^ ,]*)|(in|notin) *\(([^)]*)\))?")
            .expect("the pattern is valid")
    });
    let expression = |term: regex::Captures<'_>| {
        let part = |n| term.get(n).map_or("", |found| found.as_str());
        let (key, set) = (part(2).to_owned(), || {
            part(6).split(',').map(|value| value.trim().to_owned()).collect()
        });
        match (part(1), part(3), part(5)) {
            ("!", ..) => Expression::DoesNotExist(key),
            (_, "=", _) => Expression::Equal(key, part(4).into()),
            (_, "!=", _) => Expression::NotEqual(key, part(4).into()),
            (.., "in") => Expression::In(key, set()),
            (.., "notin") => Expression::NotIn(key, set()),
            _ => Expression::Exists(key),
        }
    };
    TERM.captures_iter(text).map(expression).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_mistyped_selector_is_refused() {
        for text in ["", "app: web", "app=web tier=db", "app in web", "app=web,", "app=\"web\""] {
            assert!(typed_selector(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_selector_survives_being_written_and_read(
            terms in prop::collection::vec(("[a-z]{1,3}(\\.io/x)?", "[a-z0-9-]{1,4}", 0..6), 1..4),
        ) {
            let term = |(key, value, form): (String, String, i32)| match form {
                0 => Expression::Equal(key, value),
                1 => Expression::NotEqual(key, value),
                2 => Expression::In(key, [value, "z".into()].into()),
                3 => Expression::NotIn(key, [value].into()),
                4 => Expression::Exists(key),
                _ => Expression::DoesNotExist(key),
            };
            let selector: Selector = terms.into_iter().map(term).collect();
            prop_assert_eq!(typed_selector(&selector.to_string()), Ok(selector));
        }
    }
}
