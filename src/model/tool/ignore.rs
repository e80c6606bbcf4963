//! The rules with which an Argo CD application, a Flux Kustomization or a HelmRelease ignores fields.

use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use serde_json::Value;
use wildmatch::WildMatch;

use super::is_built_in;
use crate::model::{
    limits,
    noise::pattern,
    object::{Kind, ObjectId, Path, Segment},
};

#[derive(Clone, Debug)]
pub(crate) struct IgnoreRule {
    /// The group, kind, namespace and name. An empty one fits any, except for Argo CD's group.
    target: [Wanted; 4],
    /// The target is in Flux's regular expressions, and not in Argo CD's wildcards.
    is_of_flux: bool,
    /// They do not say which item of a list is meant.
    pub(super) paths: Vec<Path>,
    /// It ignores whatever these own.
    pub(super) managers: Vec<Box<str>>,
}

#[derive(Clone, Debug)]
struct Wanted {
    text: Box<str>,
    /// Compiled at its first use, which most never have.
    regex: OnceLock<Option<Regex>>,
}

impl Wanted {
    fn fits(&self, found: &str, is_regex: bool) -> bool {
        let text = &*self.text;
        let compile = || Regex::new(&format!("^(?:{text})$")).ok();
        match is_regex {
            // An ApplicationSet or Flux fills in a variable.
            _ if text == found || text.contains("{{") || text.contains("${") => true,
            _ if text.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)) => false,
            true => self.regex.get_or_init(compile).as_ref().is_some_and(|it| it.is_match(found)),
            false => WildMatch::new(text).matches(found),
        }
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).take(limits::FIELDS)
}

fn target_of(selector: &Value) -> [Wanted; 4] {
    ["group", "kind", "namespace", "name"].map(|key| Wanted {
        text: limits::name(selector[key].as_str().unwrap_or_default()).into(),
        regex: OnceLock::new(),
    })
}

fn any_item() -> Segment {
    Segment::Item { key: String::new(), value: Value::Null }
}

fn of_pointer(pointer: &str) -> Path {
    let segment = |step: &str| match step.parse::<usize>() {
        Ok(_) => any_item(),
        Err(_) => Segment::Field(step.replace("~1", "/").replace("~0", "~")),
    };
    pointer.split('/').skip(1).take(limits::PATH_SEGMENTS).map(segment).collect()
}

/// Splits `.a, .b` at the commas that are outside all brackets.
fn alternatives(expression: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        c == ',' && depth == 0
    };
    expression.split(is_between).take(limits::FIELDS)
}

/// The fields and lists that a jq expression steps through, whatever it selects on the way.
fn of_jq(expression: &str) -> Path {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"select\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"#,
            r#"|\[\s*"([^"]*)"\s*\]|\."([^"]*)"|\.([A-Za-z_][A-Za-z0-9_]*)|(\[[^\]]*\])"#,
        ))
    });
    let segment = |step: regex::Captures<'_>| match (1..=3).find_map(|group| step.get(group)) {
        Some(name) => Some(Segment::Field(name.as_str().into())),
        None => step.get(4).map(|_| any_item()),
    };
    STEP.captures_iter(expression).filter_map(segment).take(limits::PATH_SEGMENTS).collect()
}

impl IgnoreRule {
    /// An entry of `ignoreDifferences`.
    pub(crate) fn of_argo_cd(entry: &Value) -> Self {
        let pointers = texts(&entry["jsonPointers"]).map(of_pointer);
        Self {
            target: target_of(entry),
            is_of_flux: false,
            paths: pointers
                .chain(texts(&entry["jqPathExpressions"]).flat_map(alternatives).map(of_jq))
                .collect(),
            managers: texts(&entry["managedFieldsManagers"])
                .map(|it| limits::name(it).into())
                .collect(),
        }
    }

    pub(super) fn of_flux(entry: &Value) -> Self {
        Self {
            target: target_of(&entry["target"]),
            is_of_flux: true,
            paths: texts(&entry["paths"]).map(of_pointer).collect(),
            managers: Vec::new(),
        }
    }

    pub(super) fn kind(&self) -> Arc<Kind> {
        Kind::new(&self.target[0].text, &self.target[1].text)
    }

    /// In doubt it does, since a false alarm costs more. A manifest may lack its namespace.
    pub(crate) fn covers(&self, id: &ObjectId, field: &Path) -> bool {
        let fits = |wanted: &Wanted, found| wanted.fits(found, self.is_of_flux);
        let fits_any = |wanted: &Wanted, found| wanted.text.is_empty() || fits(wanted, found);
        let [group, kind, namespace, name] = &self.target;
        // A Secret's `stringData` is compared as `data`.
        fn stored(name: &str) -> &str {
            if name == "stringData" { "data" } else { name }
        }
        let contains = |path: &Path| {
            path.names().map(stored).eq(field.names().map(stored).take(path.names().count()))
        };
        let may_own = |manager: &str| {
            !field.is_replicas()
                || is_built_in(manager)
                || ["keda", "scal", "*"].iter().any(|it| manager.contains(it))
        };
        (self.managers.iter().any(|it| may_own(it)) || self.paths.iter().any(contains))
            && fits_any(name, &id.name)
            && fits_any(kind, &id.kind.name)
            && ((self.is_of_flux && group.text.is_empty()) || fits(group, &id.kind.group))
            && (id.namespace.is_empty() || fits_any(namespace, &id.namespace))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn web() -> ObjectId {
        ObjectId::new(Kind::new("apps", "Deployment"), "shop", "web")
    }

    #[test]
    fn a_rule_covers_only_its_objects_and_fields() {
        let replicas = Path::of(&["spec", "replicas"]);
        let argo_cd = |entry: Value| IgnoreRule::of_argo_cd(&entry).covers(&web(), &replicas);
        assert!(argo_cd(
            json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]})
        ));
        assert!(argo_cd(json!({"group": "*", "kind": "*", "jqPathExpressions": [".spec"]})));
        assert!(argo_cd(
            json!({"group": "apps", "kind": "*", "managedFieldsManagers": ["kube-controller-manager"]})
        ));
        assert!(argo_cd(
            json!({"group": "apps", "kind": "*", "name": "{{name}}", "jqPathExpressions": [".a, .spec.replicas"]})
        ));
        assert!(!argo_cd(
            json!({"group": "apps", "kind": "*", "managedFieldsManagers": ["istio"]})
        ));
        // Without a group, it means the core group.
        assert!(!argo_cd(json!({"kind": "Deployment", "jsonPointers": ["/spec/replicas"]})));
        assert!(!argo_cd(
            json!({"group": "apps", "kind": "*", "name": "api", "jsonPointers": ["/spec"]})
        ));
        assert!(!argo_cd(json!({"group": "apps", "kind": "*", "jsonPointers": ["/spec/paused"]})));

        let flux = |target: Value| {
            IgnoreRule::of_flux(&json!({"paths": ["/spec/replicas"], "target": target}))
                .covers(&web(), &replicas)
        };
        assert!(flux(Value::Null) && flux(json!({"kind": "Deployment", "name": "(api|web)"})));
        assert!(!flux(json!({"name": "we"})));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_path_that_loopwatch_writes_is_read_back(steps in prop::collection::vec(("[a-z][a-z./~-]{0,6}", any::<bool>()), 1..6)) {
            let item = Segment::Item { key: "name".into(), value: "a.b".into() };
            let path = steps.iter().fold(Path::default(), |path, (name, is_list)| {
                if *is_list { path.field(name).join(item.clone()) } else { path.field(name) }
            });
            let read = of_jq(&path.jq());
            prop_assert!(read.names().eq(path.names()) && read.segments().len() == path.segments().len());
            let plain = Path::of(&Vec::from_iter(path.names()));
            prop_assert_eq!(of_pointer(&plain.pointer_in(&Value::Null).unwrap()), plain);
        }

        #[test]
        fn any_text_is_read(text in "[\\[\\]().\"|/a-z ]{0,40}") {
            prop_assert!(of_jq(&text).segments().len() <= text.len());
            prop_assert!(of_pointer(&text).segments().len() <= text.len());
        }
    }
}
