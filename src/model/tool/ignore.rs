//! The rules with which an Argo CD application, a Flux Kustomization or a HelmRelease ignores fields.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::model::{
    limits,
    noise::pattern,
    object::{Kind, ObjectId, Path, Segment},
};

#[derive(Clone, Debug)]
pub(crate) struct IgnoreRule {
    /// The group, kind, namespace and name. An empty one fits any, except for Argo CD's group.
    target: [Box<str>; 4],
    /// The target is in Flux's regular expressions, and not in Argo CD's wildcards.
    is_of_flux: bool,
    /// They do not say which item of a list is meant.
    pub(super) paths: Vec<Path>,
    /// It ignores whatever some managers own.
    pub(super) is_by_manager: bool,
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).take(limits::FIELDS)
}

fn target_of(selector: &Value) -> [Box<str>; 4] {
    ["group", "kind", "namespace", "name"]
        .map(|key| limits::name(selector[key].as_str().unwrap_or_default()).into())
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
            paths: pointers.chain(texts(&entry["jqPathExpressions"]).map(of_jq)).collect(),
            is_by_manager: texts(&entry["managedFieldsManagers"]).next().is_some(),
        }
    }

    pub(super) fn of_flux(entry: &Value) -> Self {
        Self {
            target: target_of(&entry["target"]),
            is_of_flux: true,
            paths: texts(&entry["paths"]).map(of_pointer).collect(),
            is_by_manager: false,
        }
    }

    pub(super) fn kind(&self) -> std::sync::Arc<Kind> {
        Kind::new(&self.target[0], &self.target[1])
    }

    /// In doubt it does, since a false alarm costs more. A manifest may lack its namespace.
    pub(crate) fn covers(&self, id: &ObjectId, field: &Path) -> bool {
        let fits = |wanted: &str, found: &str| match self.is_of_flux {
            true => Regex::new(&format!("^(?:{wanted})$")).is_ok_and(|it| it.is_match(found)),
            false => WildMatch::new(wanted).matches(found),
        };
        let fits_any = |wanted: &str, found: &str| wanted.is_empty() || fits(wanted, found);
        let [group, kind, namespace, name] = &self.target;
        let contains = |path: &Path| field.starts_with(&Vec::from_iter(path.names()));
        (self.is_by_manager || self.paths.iter().any(contains))
            && ((self.is_of_flux && group.is_empty()) || fits(group, &id.kind.group))
            && fits_any(kind, &id.kind.name)
            && (id.namespace.is_empty() || fits_any(namespace, &id.namespace))
            && fits_any(name, &id.name)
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
        assert!(argo_cd(json!({"group": "apps", "kind": "*", "managedFieldsManagers": ["a"]})));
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
