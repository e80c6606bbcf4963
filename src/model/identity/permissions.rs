//! Which service accounts RBAC lets do something.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Account;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Name {
    kind: String,
    namespace: String,
    name: String,
}

/// A Role or a ClusterRole.
#[derive(Debug, Deserialize)]
pub(crate) struct Role {
    metadata: Name,
    rules: Option<Vec<Rule>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    resources: Vec<String>,
    resource_names: Vec<String>,
    verbs: Vec<String>,
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Binding {
    metadata: Name,
    role_ref: Name,
    subjects: Option<Vec<Name>>,
}

/// Any of these verbs, on any of these resources.
pub(crate) struct Reach<'a> {
    pub(crate) group: &'a str,
    pub(crate) resources: &'a [String],
    pub(crate) name: &'a str,
    pub(crate) verbs: &'a [&'a str],
}

/// How a rule comes to allow something. A rule that names it was written with it in mind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grant {
    ByWildcard,
    ByName,
}

/// The roles and bindings of the cluster, and those of one namespace.
pub(crate) struct Permissions<'a> {
    pub(crate) cluster_roles: &'a [Role],
    pub(crate) roles: &'a [Role],
    pub(crate) bindings: [&'a [Binding]; 2],
}

impl Permissions<'_> {
    /// An account that is called `*` stands for all of its namespace.
    pub(crate) fn who_may(&self, reach: &Reach<'_>) -> BTreeMap<Account, Grant> {
        let grants = |roles: &[Role]| -> BTreeMap<String, Grant> {
            let grant = |role: &Role| {
                let grants = role.rules.iter().flatten().filter_map(|rule| rule.grant(reach));
                Some((role.metadata.name.clone(), grants.max()?))
            };
            roles.iter().filter_map(grant).collect()
        };
        let (cluster_roles, roles) = (grants(self.cluster_roles), grants(self.roles));
        let mut accounts = BTreeMap::new();
        for binding in self.bindings.into_iter().flatten() {
            let roles = if binding.role_ref.kind == "Role" { &roles } else { &cluster_roles };
            let Some(grant) = roles.get(&binding.role_ref.name) else { continue };
            for account in binding.accounts() {
                let best = accounts.entry(account).or_insert(*grant);
                *best = (*best).max(*grant);
            }
        }
        accounts
    }
}

impl Binding {
    fn accounts(&self) -> impl Iterator<Item = Account> {
        self.subjects.iter().flatten().filter_map(|Name { kind, namespace, name }| match &**kind {
            "ServiceAccount" => {
                let home = if namespace.is_empty() { &self.metadata.namespace } else { namespace };
                Some(Account { namespace: home.clone(), name: name.clone() })
            }
            "User" => Account::named(name),
            _ => {
                let namespace = name.strip_prefix("system:serviceaccounts:")?;
                Some(Account { namespace: namespace.into(), name: "*".into() })
            }
        })
    }
}

impl Rule {
    fn grant(&self, reach: &Reach<'_>) -> Option<Grant> {
        let has = |values: &[String], wanted: &str| values.iter().any(|value| value == wanted);
        let names_it = reach.resources.iter().any(|resource| has(&self.resources, resource));
        let names_its_group = has(&self.api_groups, reach.group);
        let allows = (names_it || has(&self.resources, "*"))
            && (names_its_group || has(&self.api_groups, "*"))
            && reach.verbs.iter().chain(&["*"]).any(|verb| has(&self.verbs, verb))
            && (self.resource_names.is_empty() || has(&self.resource_names, reach.name));
        // A group with a domain is one operator's.
        let is_meant = names_it || (names_its_group && reach.group.contains('.'));
        allows.then_some(if is_meant { Grant::ByName } else { Grant::ByWildcard })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn grant(rule: Value, subject: Value) -> Option<(String, Grant)> {
        let role = from_value(json!({"metadata": {"name": "a"}, "rules": [rule]})).unwrap();
        let binding = json!({
            "metadata": {"namespace": "shop"}, "roleRef": {"kind": "Role", "name": "a"}, "subjects": [subject],
        });
        let bindings = [&[][..], &[from_value(binding).unwrap()]];
        let resources = ["widgets".into(), "widgets/status".into()];
        let reach = Reach {
            group: "example.com",
            resources: &resources,
            name: "w",
            verbs: &["update", "patch"],
        };
        let found = Permissions { cluster_roles: &[], roles: &[role], bindings }.who_may(&reach);
        found.into_iter().next().map(|(it, grant)| (format!("{}/{}", it.namespace, it.name), grant))
    }

    #[test]
    fn a_rule_allows_a_write_by_name_by_wildcard_or_not_at_all() {
        for (group, resource, verb, names, expected) in [
            ("example.com", "widgets/status", "patch", json!([]), Some(Grant::ByName)),
            ("example.com", "*", "*", json!(["w"]), Some(Grant::ByName)),
            ("*", "*", "*", json!([]), Some(Grant::ByWildcard)),
            ("example.com", "widgets", "watch", json!([]), None),
            ("example.com", "gadgets", "*", json!([]), None),
            ("example.org", "*", "*", json!([]), None),
            ("example.com", "widgets", "patch", json!(["other"]), None),
        ] {
            let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": [verb], "resourceNames": names});
            let found = grant(rule.clone(), json!({"kind": "ServiceAccount", "name": "a"}));
            assert_eq!(found.map(|(_, grant)| grant), expected, "{rule}");
        }
    }

    #[test]
    fn a_service_account_is_found_in_each_form_that_a_binding_can_give() {
        let all = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
        for (subject, expected) in [
            (json!({"kind": "ServiceAccount", "name": "a"}), Some("shop/a")),
            (json!({"kind": "ServiceAccount", "namespace": "ops", "name": "a"}), Some("ops/a")),
            (json!({"kind": "User", "name": "system:serviceaccount:ops:a"}), Some("ops/a")),
            (json!({"kind": "Group", "name": "system:serviceaccounts:ops"}), Some("ops/*")),
            (json!({"kind": "Group", "name": "system:masters"}), None),
        ] {
            assert_eq!(grant(all.clone(), subject).map(|(it, _)| it).as_deref(), expected);
        }
    }
}
