//! Chooses the resources to watch, from `-n`, `--resources` and `--exclude-resources`.

use std::sync::Arc;

use crate::model::{namespaces::Namespaces, text::nearest, watch::Resource};

/// This name stands for the resources that are watched by default.
const DEFAULTS: &str = "*";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What to watch")]
pub(crate) struct Selection {
    /// Watch only these namespaces [default: all for run and check, else the context's]
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', value_parser = namespace_name)]
    namespace: Vec<String>,
    /// Watch all namespaces
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Watch only these, by kubectl's names, such as hpa,deploy. "*" stands for the default:
    /// everything permitted except events, leases and secrets
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = resource_name)]
    resources: Vec<String>,
    /// Do not watch these
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = resource_name)]
    exclude_resources: Vec<String>,
}

pub(crate) fn namespace_name(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let valid = (1..=63).contains(&text.len()) && text.chars().all(allowed);
    valid.then(|| text.into()).ok_or("give one namespace in lower-case letters, digits and dashes")
}

fn resource_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim().to_lowercase();
    if name.is_empty() { Err("a name in the list is empty") } else { Ok(name) }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the cluster has no resource \"{name}\" that can be watched. Did you mean \"{meant}\"? \
     `kubectl api-resources` lists them; for a CRD that is not installed yet, write plural.group"
)]
pub(crate) struct UnknownResource {
    name: String,
    meant: String,
}

pub(super) struct Choice {
    pub(super) resource: Arc<Resource>,
    pub(super) named: bool,
}

impl Selection {
    /// Narrows the selection to the namespace `default`, as kubectl does, unless `-n` or `-A` is given.
    pub(crate) fn or_in(mut self, default: &str) -> Self {
        if self.namespace.is_empty() && !self.all_namespaces {
            self.namespace.push(default.into());
        }
        self
    }

    pub(crate) fn namespaces(&self) -> Namespaces {
        Namespaces::of(&self.namespace)
    }

    fn has_defaults(&self) -> bool {
        self.resources.is_empty() || self.resources.iter().any(|name| name == DEFAULTS)
    }

    fn excludes(&self, resource: &Resource, served: &[Arc<Resource>]) -> bool {
        let mut forms = served.iter().filter(|it| ***it == *resource || are_twins(it, resource));
        forms.any(|form| self.exclude_resources.iter().any(|name| is_called(form, name)))
    }

    pub(super) fn choose(&self, served: &[Arc<Resource>]) -> Vec<Choice> {
        let mut chosen: Vec<Choice> = Vec::new();
        for resource in served {
            let named = self.resources.iter().any(|name| is_called(resource, name));
            let by_default = self.has_defaults()
                && !is_left_out_by_default(resource)
                && (resource.namespaced || self.namespace.is_empty());
            if (named || by_default)
                && !self.excludes(resource, served)
                && !chosen.iter().any(|choice| are_twins(&choice.resource, resource))
            {
                chosen.push(Choice { resource: resource.clone(), named });
            }
        }
        chosen
    }

    /// Returns the excluded resources, or `None` if only named resources are watched.
    pub(super) fn excluded(&self, served: &[Arc<Resource>]) -> Option<Vec<Arc<Resource>>> {
        let excluded = served.iter().filter(|resource| self.excludes(resource, served));
        self.has_defaults().then(|| excluded.cloned().collect())
    }

    /// The names under `--resources` that the cluster does not serve.
    pub(super) fn missing(&self, served: &[Arc<Resource>]) -> Vec<String> {
        unserved(&self.resources, served).cloned().collect()
    }

    /// Rejects a bare name that matches nothing. A name with a group may be a CRD that comes later.
    pub(super) fn check(&self, served: &[Arc<Resource>]) -> Result<(), UnknownResource> {
        let mut unknown =
            unserved(&self.resources, served).chain(unserved(&self.exclude_resources, served));
        let Some(name) = unknown.find(|name| !name.contains('.')) else { return Ok(()) };
        let known =
            served.iter().flat_map(|resource| resource.aliases.iter().chain([&resource.plural]));
        let meant = nearest(name, known.map(String::as_str)).unwrap_or_default();
        Err(UnknownResource { name: name.clone(), meant: meant.into() })
    }
}

fn unserved<'a>(
    names: &'a [String],
    served: &'a [Arc<Resource>],
) -> impl Iterator<Item = &'a String> {
    names.iter().filter(|name| {
        *name != DEFAULTS && !served.iter().any(|resource| is_called(resource, name))
    })
}

/// Old servers offer Ingresses, and all servers Events, under two groups.
fn are_twins(one: &Resource, other: &Resource) -> bool {
    one.storage_hash.is_some() && one.storage_hash == other.storage_hash
}

/// Events and Leases repeat by design, and Secrets need a permission that few would give.
fn is_left_out_by_default(resource: &Resource) -> bool {
    [("", "Event"), ("events.k8s.io", "Event"), ("coordination.k8s.io", "Lease"), ("", "Secret")]
        .iter()
        .any(|(group, name)| resource.kind.is(group, name))
}

/// Reads `name`, `name.group` and `name.version.group`.
fn is_called(resource: &Resource, typed: &str) -> bool {
    let (name, qualifier) =
        typed.split_once('.').map_or((typed, None), |(name, rest)| (name, Some(rest)));
    let group = &*resource.kind.group;
    let is_version =
        |text: &str| text.starts_with('v') && text[1..].starts_with(|c: char| c.is_ascii_digit());
    let in_group = qualifier.is_none_or(|qualifier| {
        let (version, rest) = qualifier.split_once('.').unwrap_or((qualifier, ""));
        qualifier == group || (is_version(version) && rest == group)
    });
    in_group && (resource.plural == name || resource.aliases.iter().any(|alias| alias == name))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::model::object::Kind;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        selection: Selection,
    }

    fn served() -> Vec<Arc<Resource>> {
        let resource = |group, kind: &str, plural: &str, short: &str, namespaced| {
            Arc::new(Resource {
                kind: Kind::new(group, kind),
                plural: plural.into(),
                api_version: "v1".into(),
                namespaced,
                aliases: vec![kind.to_lowercase(), short.into()],
                storage_hash: Some(kind.into()),
            })
        };
        vec![
            resource("", "Node", "nodes", "no", false),
            resource("", "Secret", "secrets", "secret", true),
            resource("apps", "Deployment", "deployments", "deploy", true),
            resource("networking.k8s.io", "Ingress", "ingresses", "ing", true),
            resource("extensions", "Ingress", "ingresses", "ing", true),
        ]
    }

    fn selection(flags: &str) -> Selection {
        Flags::parse_from(["run"].into_iter().chain(flags.split_whitespace())).selection
    }

    #[test]
    fn flags_choose_resources() {
        let cases = [
            ("", "nodes deployments.apps ingresses.networking.k8s.io"),
            ("-n shop", "deployments.apps ingresses.networking.k8s.io"),
            ("--resources Deployment.v1.apps,secret", "secrets deployments.apps"),
            ("--resources ingresses.extensions", "ingresses.extensions"),
            (
                "--resources *,secrets --exclude-resources no,ing.networking.k8s.io",
                "secrets deployments.apps",
            ),
        ];
        for (flags, expected) in cases {
            let names: Vec<_> =
                selection(flags).choose(&served()).iter().map(|c| c.resource.name()).collect();
            assert_eq!(names.join(" "), expected, "{flags}");
        }
    }

    #[test]
    fn a_typo_is_refused_and_a_future_crd_is_awaited() {
        assert_eq!(
            selection("--resources deploymnets").check(&served()).unwrap_err().meant,
            "deployments"
        );
        let future = selection("--resources scaledobjects.keda.sh");
        assert!(future.check(&served()).is_ok());
        assert_eq!(future.missing(&served()), ["scaledobjects.keda.sh"]);
    }
}
