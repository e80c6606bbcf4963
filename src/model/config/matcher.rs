//! The entries of `heartbeats` and `ignore`, which pick out objects, writers and fields.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use regex::Regex;
use serde::{
    Deserialize, Deserializer,
    de::{self, Error, value::SeqAccessDeserializer},
};
use wildmatch::WildMatch;

use crate::model::{
    object::{Kind, ObjectId, Path},
    pattern::Pattern,
    silence::{Flaw, Silence, end_of},
    text::nearest,
};

/// kubectl's short names. A rule also applies in a replay, where there is no server to ask.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("cj", "cronjob"),
    ("cm", "configmap"),
    ("crd", "customresourcedefinition"),
    ("deploy", "deployment"),
    ("ds", "daemonset"),
    ("hpa", "horizontalpodautoscaler"),
    ("ing", "ingress"),
    ("ns", "namespace"),
    ("pdb", "poddisruptionbudget"),
    ("pv", "persistentvolume"),
    ("pvc", "persistentvolumeclaim"),
    ("rs", "replicaset"),
    ("sa", "serviceaccount"),
    ("sts", "statefulset"),
    ("svc", "service"),
];

/// What a rule is asked about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) object: &'a ObjectId,
    pub(crate) managers: &'a [Arc<str>],
    pub(crate) field: Option<&'a Path>,
    pub(crate) pattern: Option<Pattern>,
}

/// Matches when every key that it has matches, each by any of its values.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub(crate) struct Matcher {
    kinds: Vec<WildMatch>,
    namespaces: Vec<WildMatch>,
    names: Vec<WildMatch>,
    managers: Vec<WildMatch>,
    fields: Vec<WildMatch>,
    /// Its patterns, its end, and what is wrong with it.
    pub(crate) silence: Silence,
    /// Its keys and their values, in words.
    pub(crate) keys: String,
    pub(crate) reason: Option<String>,
}

impl Matcher {
    /// Whether the rule can match anything about this object.
    pub(crate) fn covers(&self, object: &ObjectId) -> bool {
        allows(&self.kinds, |glob| kind_matches(glob, &object.kind))
            && allows(&self.namespaces, |glob| glob.matches(&object.namespace))
            && allows(&self.names, |glob| glob.matches(&object.name))
    }

    /// A kind that it names and that is not among those `served`.
    pub(crate) fn unserved_kind(&self, served: &[Arc<Kind>]) -> Option<String> {
        let is_served = |glob: &&WildMatch| served.iter().any(|kind| kind_matches(glob, kind));
        self.kinds.iter().find(|glob| !is_served(glob)).map(ToString::to_string)
    }

    pub(crate) fn names_managers(&self) -> bool {
        !self.managers.is_empty()
    }

    pub(crate) fn matches(&self, subject: Subject<'_>) -> bool {
        self.covers(subject.object)
            && subject.pattern.is_none_or(|pattern| self.silence.patterns.contains(&pattern))
            && allows(&self.managers, |glob| subject.managers.iter().any(|name| glob.matches(name)))
            && (self.fields.is_empty() || subject.field.is_some_and(|path| self.has_field(path)))
    }

    fn has_field(&self, path: &Path) -> bool {
        let path = dotted(&path.to_string());
        self.fields.iter().any(|glob| glob.matches(&path))
    }
}

fn allows<T>(values: &[T], matches: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(matches)
}

/// A kind may be given in any case, in the plural, and with its group: `deployments.apps`.
pub(crate) fn kind_matches(glob: &WildMatch, kind: &Kind) -> bool {
    [kind.name.to_lowercase(), kind.plural()]
        .iter()
        .any(|name| glob.matches(name) || glob.matches(&format!("{name}.{}", kind.group)))
}

/// One spelling for `a["b/c"]`, `a['b/c']`, `a[b/c]` and `a.b/c`.
fn dotted(path: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\[["']([^\]]*)["']\]|\[([a-zA-Z][^\]=]*)\]"#).expect("the pattern is valid")
    });
    KEY.replace_all(path, ".$1$2").trim_start_matches(['$', '.']).to_owned()
}

/// One spelling for `deploy`, `apps/v1/Deployment` and `deployment.v1.apps`, without a version.
pub(crate) fn kind_and_group(typed: String) -> String {
    // As for kubectl, a dot at the end says nothing.
    let typed = typed.trim_end_matches('.').to_lowercase();
    let is_version = |part: &&str| {
        part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut parts: Vec<_> = if typed.contains('/') {
        typed.rsplit('/').collect()
    } else {
        typed.splitn(3, '.').collect()
    };
    parts.retain(|part| !is_version(part) && *part != "core");
    if let Some(kind) = parts.first_mut() {
        *kind = SHORT_NAMES.iter().find(|(short, _)| short == kind).map_or(*kind, |(_, long)| long);
    }
    parts.join(".")
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    kind: OneOrMore,
    namespace: OneOrMore,
    name: OneOrMore,
    manager: OneOrMore,
    field: OneOrMore,
    pattern: OneOrMore,
    until: Option<String>,
    reason: Option<String>,
}

impl Keys {
    fn matching(&self) -> [(&'static str, &OneOrMore); 6] {
        [
            ("kind", &self.kind),
            ("namespace", &self.namespace),
            ("name", &self.name),
            ("manager", &self.manager),
            ("field", &self.field),
            ("pattern", &self.pattern),
        ]
    }

    /// "kind hpa, manager keda or flux". The patterns are told apart from these.
    fn in_words(&self) -> String {
        let given =
            self.matching().into_iter().filter(|(key, it)| *key != "pattern" && !it.0.is_empty());
        Vec::from_iter(given.map(|(key, values)| format!("{key} {}", values.0.join(" or "))))
            .join(", ")
    }

    fn silence(&self) -> Result<Silence, String> {
        let named: Vec<_> =
            self.pattern.words().map(|name| named_pattern(&name)).collect::<Result<_, _>>()?;
        let flaw = self.flaw(&named);
        let patterns = if named.is_empty() { Pattern::ALL.into() } else { named };
        Ok(match self.until.as_deref().map(str::trim).map(end_of).transpose() {
            Ok(until) => Silence { patterns, until, flaw },
            // It was meant to end, so it must not hold for good.
            Err(flaw) => Silence { flaw: Some(flaw), ..Silence::default() },
        })
    }

    /// What keeps one of its values from ever matching.
    fn flaw(&self, patterns: &[Pattern]) -> Option<Flaw> {
        let is_odd = |word: &String| {
            word.contains(|c: char| !matches!(c, 'a'..='z' | '0'..='9' | '-' | '*' | '?'))
        };
        let beside = |key: &OneOrMore, lacks: fn(Pattern) -> bool| {
            patterns.iter().copied().find(|pattern| !key.0.is_empty() && lacks(*pattern))
        };
        let flaws = [
            beside(&self.field, Pattern::is_about_whole_object).map(Flaw::Fieldless),
            beside(&self.manager, |pattern| !pattern.is_loop()).map(Flaw::Writerless),
            self.namespace.words().find(is_odd).map(Flaw::Namespace),
            self.name.words().find(|name| name.ends_with(['.', ';'])).map(Flaw::Name),
        ];
        flaws.into_iter().flatten().next()
    }
}

impl TryFrom<Keys> for Matcher {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let Keys { kind, namespace, name, manager, field, reason, .. } = &keys;
        if keys.matching().iter().all(|(_, values)| values.0.is_empty()) {
            return Err("a rule without keys would match everything; \
                        give it a kind, namespace, name, manager, field or pattern"
                .into());
        }
        if let Some(pointer) = field.0.iter().find(|path| path.starts_with('/')) {
            return Err(format!(
                "write the field \"{pointer}\" as findings do, such as spec.replicas"
            ));
        }
        if let Some(qualified) = name.0.iter().find(|name| name.contains('/')) {
            return Err(format!(
                "give \"{qualified}\" as a namespace and a name, each under its own key"
            ));
        }
        if let Some(odd) = kind.words().chain(namespace.words()).find(|word| !word.is_ascii()) {
            return Err(format!(
                "\"{odd}\" can match nothing: kinds and namespaces are plain ASCII"
            ));
        }
        // A field stands for everything inside it too.
        let with_contents = |path: &String| ["", ".*", "[*"].map(|rest| dotted(path) + rest);
        Ok(Self {
            kinds: globs(kind.words().map(kind_and_group)),
            namespaces: globs(namespace.words()),
            names: globs(name.words()),
            managers: globs(manager.words()),
            fields: globs(field.0.iter().flat_map(with_contents)),
            silence: keys.silence()?,
            keys: keys.in_words(),
            reason: reason.clone(),
        })
    }
}

fn globs(texts: impl IntoIterator<Item = String>) -> Vec<WildMatch> {
    texts.into_iter().map(|text| WildMatch::new(&text)).collect()
}

fn named_pattern(name: &str) -> Result<Pattern, String> {
    Pattern::named(name).ok_or_else(|| {
        let meant = nearest(name, Pattern::ALL.map(Pattern::name)).unwrap_or_default();
        format!("unknown pattern \"{name}\" (did you mean \"{meant}\"?)")
    })
}

pub(super) fn keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let keys = Vec::from_iter(OneOrMore::deserialize(deserializer)?.words());
    let is_key = |key: &String| {
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    match keys.iter().all(is_key) {
        true => Ok(keys),
        false => Err(D::Error::custom("give only the key of a label or annotation, such as team")),
    }
}

/// kubectl's short name for a kind, if it is a common one.
pub(crate) fn short_name(kind: &Kind) -> Option<&'static str> {
    let known = SHORT_NAMES.iter().find(|(_, long)| long.eq_ignore_ascii_case(&kind.name));
    known.map(|(short, _)| *short)
}

pub(super) fn heartbeats<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Matcher>, D::Error> {
    #[derive(Deserialize)]
    #[serde(try_from = "Matcher")]
    struct Heartbeat(Matcher);

    impl TryFrom<Matcher> for Heartbeat {
        type Error = &'static str;

        fn try_from(rule: Matcher) -> Result<Self, Self::Error> {
            let problem = "a heartbeat has no pattern and no end; put this rule under ignore";
            let is_plain = rule.silence.patterns == Pattern::ALL && rule.silence.until.is_none();
            is_plain.then_some(Self(rule)).ok_or(problem)
        }
    }

    let heartbeats: Vec<Heartbeat> = super::or_default(deserializer)?;
    Ok(heartbeats.into_iter().map(|heartbeat| heartbeat.0).collect())
}

/// A string or a list of strings. An empty one is refused: it would widen the rule unnoticed.
#[derive(Default)]
struct OneOrMore(Vec<String>);

impl OneOrMore {
    /// Also splits `a, b`, as a flag or a finding's label would have it.
    fn words(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|text| text.split(',')).map(|word| word.trim().to_owned())
    }
}

impl<'de> Deserialize<'de> for OneOrMore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a list of names (put a number, yes or no in quotes)")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Vec<String>, E> {
                Ok(vec![text.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<String>, A::Error> {
                let names = Vec::deserialize(SeqAccessDeserializer::new(list))?;
                if names.is_empty() { Err(Error::invalid_length(0, &self)) } else { Ok(names) }
            }
        }

        deserializer.deserialize_any(Visitor).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(rule: &str) -> bool {
        let kind = Kind::new("autoscaling", "HorizontalPodAutoscaler");
        serde_saphyr::from_str::<Matcher>(rule).unwrap().matches(Subject {
            object: &ObjectId::new(kind, "shop", "web"),
            managers: &["keda".into(), "helm".into()],
            field: Some(&Path::of(&["metadata", "annotations", "example.com/a"])),
            pattern: Some(Pattern::Fight),
        })
    }

    #[test]
    fn rules_match_as_users_would_write_them() {
        for rule in [
            "kind: HorizontalPodAutoscaler",
            "kind: hpa",
            "kind: HorizontalPodAutoscaler.",
            "kind: autoscaling/v2/HorizontalPodAutoscaler",
            "kind: hpa.v2.autoscaling",
            "namespace: dev, shop",
            "field: metadata.annotations[example.com/a]",
            "kind: horizontalpodautoscalers.autoscaling",
            "{namespace: [dev, 'sh*'], name: web, manager: keda, pattern: Fight}",
            "field: metadata.annotations",
            "field: .metadata.annotations.example.com/a",
            r#"field: metadata.annotations["example.com/*"]"#,
        ] {
            assert!(matches(rule), "{rule}");
        }
    }

    #[test]
    fn one_key_that_differs_is_no_match() {
        for rule in [
            "kind: Pod",
            "{namespace: shop, name: we}",
            "manager: flux",
            "field: metadata.annot",
            "pattern: noop",
        ] {
            assert!(!matches(rule), "{rule}");
        }
    }
}
