//! What a scene's report must say.

use serde_json::{Value, json};

use super::{super::report_on, Object, assert_verdict_survives, recording};

pub(crate) fn findings(objects: &[&Object]) -> Vec<Value> {
    items(&report_on(&recording(objects), None)["findings"]).into()
}

/// The one finding of a scene, which must have this pattern and these managers.
#[track_caller]
pub(crate) fn expect(objects: &[&Object], pattern: &str, managers: &[&str]) -> Value {
    let mut found = findings(objects);
    assert_eq!(found.len(), 1, "{found:#?}");
    assert_eq!(
        (&found[0]["pattern"], &found[0]["managers"]),
        (&json!(pattern), &json!(managers)),
        "{found:#?}"
    );
    found.remove(0)
}

/// The scene has no finding, because `rule` clears it. Its twin, which the scene plays when it is
/// told to loop, differs in that reason alone, and has one finding of this pattern.
#[track_caller]
pub(crate) fn twins(rule: &str, pattern: &str, scene: impl Fn(bool) -> String) {
    let [healthy, looping] = [false, true].map(|looping| report_on(&scene(looping), None));
    assert_eq!(
        (&healthy["findings"], &healthy["suspicious"]),
        (&json!([]), &json!([])),
        "{healthy:#}"
    );
    assert!(
        rules_in(&healthy).contains(&rule),
        "{rule} is not among the reasons: {:#}",
        healthy["why"]
    );
    assert_eq!(patterns_in(&looping), [pattern], "the twin gave {looping:#}");
    assert_both_survive(rule, scene);
}

/// The same where both have a loop besides. `rule` clears something about `object`.
#[track_caller]
pub(crate) fn twins_beside_a_loop(
    rule: &str,
    object: &str,
    pattern: &str,
    scene: impl Fn(bool) -> String,
) {
    let [healthy, looping] = [false, true].map(|looping| report_on(&scene(looping), Some(object)));
    assert!(
        rules_in(&healthy).contains(&rule),
        "{rule} is not among the reasons: {:#}",
        healthy["why"]
    );
    let [loop_besides] = patterns_in(&healthy)[..] else { panic!("not one finding: {healthy:#}") };
    let (mut expected, mut found) = ([loop_besides, pattern], patterns_in(&looping));
    expected.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, expected, "the twin gave {looping:#}");
    assert_both_survive(rule, scene);
}

#[track_caller]
fn assert_both_survive(rule: &str, scene: impl Fn(bool) -> String) {
    assert_verdict_survives(rule, &scene(false));
    assert_verdict_survives(&format!("the twin of {rule}"), &scene(true));
}

/// The rules that cleared something.
pub(crate) fn rules_in(report: &Value) -> Vec<&str> {
    let verdicts = items(&report["why"]).iter().flat_map(|object| items(&object["verdicts"]));
    verdicts.filter_map(|verdict| verdict["rule"].as_str()).collect()
}

fn patterns_in(report: &Value) -> Vec<&str> {
    items(&report["findings"]).iter().map(|finding| finding["pattern"].as_str().unwrap()).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}
