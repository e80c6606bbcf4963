//! Finds the workload behind a writer: from its service account, or else from the object's owner
//! and from RBAC. Nothing is read until a finding asks.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{
    ObjectReader,
    workload_cache::{FoundWorkload, WorkloadCache},
};
use crate::model::{
    identity::{Account, Grant, Identity, Inquiry, Reach, Workload},
    text::{and_list, counted},
    tool::{is_known_manager, is_named_after},
    watch::{News, Resource},
    writer::Role,
};

/// Lists are cached for this long, so that a storm costs few requests.
const CACHE_LIFETIME: Duration = Duration::from_secs(30);
/// More suspects than this are too many to be useful.
const MAX_SUSPECTS: usize = 3;
/// Workloads are listed in at most this many namespaces for one writer.
const MAX_NAMESPACES: usize = 10;

/// Why an account may be the writer, the weakest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    MayWriteIt,
    /// All sorts of programs have a rule for a built-in kind, so only one for a custom kind counts.
    NamesItsKind,
    RunsItsOwner,
}

/// Answers the watchdog's inquiries, one at a time.
pub(crate) async fn look_up_writers(
    mut reader: ObjectReader,
    mut inquiries: mpsc::UnboundedReceiver<Box<Inquiry>>,
    news: mpsc::Sender<News>,
) {
    while let Some(first) = inquiries.recv().await {
        let (mut cache, stale_at) = (WorkloadCache::default(), Instant::now() + CACHE_LIFETIME);
        let mut next = Some(first);
        while let Some(mut inquiry) = next.take() {
            let mut identities = std::mem::take(&mut inquiry.identities);
            let mut lookup =
                WriterLookup { reader: &mut reader, cache: &mut cache, inquiry: &inquiry };
            for identity in &mut identities {
                lookup.identify(identity).await;
            }
            for (name, account) in &inquiry.telling {
                identities.extend(lookup.find_named(name, account.as_ref()).await);
            }
            inquiry.identities = identities;
            // The receiver goes away only at shutdown.
            news.send(News::Identified(inquiry)).await.ok();
            if Instant::now() < stale_at {
                next = timeout_at(stale_at, inquiries.recv()).await.ok().flatten();
            }
        }
    }
}

struct WriterLookup<'a> {
    reader: &'a mut ObjectReader,
    cache: &'a mut WorkloadCache,
    inquiry: &'a Inquiry,
}

impl WriterLookup<'_> {
    async fn identify(&mut self, identity: &mut Identity) {
        self.cache.unread.clear();
        match identity.account.as_deref().map(Account::named) {
            Some(Some(account)) => self.prove(identity, &account).await,
            Some(None) => {}
            None => {
                let (workloads, reasons) = self.suspects().await;
                identity.suspect(workloads, &(reasons + &self.gaps()));
            }
        }
    }

    /// `None` unless the workload of a writer with a telling name is found.
    async fn find_named(
        &mut self,
        name: &Arc<str>,
        account: Option<&Arc<str>>,
    ) -> Option<Identity> {
        let managers = vec![name.clone()];
        if let Some(account) = account {
            let mut identity = Identity::of_account(managers, account);
            self.identify(&mut identity).await;
            return Some(identity).filter(|it| !it.workloads.is_empty());
        }
        let resource = self.reader.find(&self.inquiry.written.kind).await?;
        // This spares listing the workloads of every account that may write it.
        let product = name.split('-').next().unwrap_or(name);
        let is_likely = |it: &Account| it.namespace.contains(product) || it.name.contains(product);
        let accounts = self.permitted(&resource).await.into_keys().filter(is_likely);
        let mut workloads = Vec::new();
        for account in accounts.take(MAX_NAMESPACES) {
            let found = self.cache.workloads_of(self.reader, &account).await.into_iter();
            let running = found.filter(|it| !it.is_idle).map(|it| it.workload);
            workloads.extend(running.filter(|it| is_named_after(&it.name, name)));
        }
        workloads.dedup();
        let evidence = format!("It has the writer's name, and may write {}.", resource.name());
        (1..=MAX_SUSPECTS).contains(&workloads.len()).then_some(Identity {
            managers,
            account: None,
            workloads,
            evidence,
        })
    }

    async fn prove(&mut self, identity: &mut Identity, account: &Account) {
        let found = self.cache.workloads_of(self.reader, account).await;
        let gaps = self.gaps();
        identity.evidence = match found.len() {
            0 if !gaps.is_empty() => format!("{}{gaps}", identity.evidence),
            0 => "No pod runs as that account now. It may be a Job's, or its token is used elsewhere."
                .into(),
            1 => format!(
                "A request shows the account, and no other workload was found that runs as it.{gaps}"
            ),
            2..=MAX_SUSPECTS => {
                format!("A request shows the account, and all of these run as it.{gaps}")
            }
            count => format!("{count} workloads run as that account. {}", identity.evidence),
        };
        if found.len() <= MAX_SUSPECTS {
            identity.workloads = found.into_iter().map(|found| found.workload).collect();
        }
    }

    /// Returns the likeliest workloads, and the reasons as sentences.
    async fn suspects(&mut self) -> (Vec<Workload>, String) {
        let Inquiry { written, owner, .. } = self.inquiry;
        let Some(resource) = self.reader.find(&written.kind).await else {
            return (
                Vec::new(),
                "The cluster does not say under which name it serves the kind.".into(),
            );
        };
        let accounts = self.permitted(&resource).await;
        let (name, mut workloads) = (resource.name(), Vec::new());
        let owning = self.owning_workload().await;
        let may_write =
            |found: &FoundWorkload| accounts.keys().any(|account| found.runs_as(account));
        if let Some(found) = owning.filter(may_write) {
            return (vec![found.workload], format!("It owns the object, and may write {name}."));
        }
        for evidence in [Evidence::RunsItsOwner, Evidence::NamesItsKind, Evidence::MayWriteIt] {
            let with_evidence =
                Vec::from_iter(accounts.keys().filter(|it| accounts[*it] == evidence));
            if with_evidence.chunk_by(|a, b| a.namespace == b.namespace).count() > MAX_NAMESPACES {
                let count = with_evidence.len();
                return (
                    workloads,
                    format!("{count} service accounts may write {name}, too many for a lead."),
                );
            }
            let found = self.workloads_of(&with_evidence).await;
            if found.len() > MAX_SUSPECTS {
                return (
                    workloads,
                    format!("{} workloads may write {name}, too many for a lead.", found.len()),
                );
            }
            let others = accounts.keys().filter(|it| !found.iter().any(|found| found.runs_as(it)));
            let others = match others.count() {
                0 => ", and no other service account may".into(),
                count => format!(", though {} may too", counted(count, "other service account")),
            };
            workloads.extend(found.into_iter().map(|found| found.workload));
            let whose = if workloads.len() == 1 { "Its account" } else { "Each one's account" };
            let reasons = match (evidence, owner) {
                _ if workloads.is_empty() => continue,
                (Evidence::RunsItsOwner, Some(owner)) => {
                    format!(
                        "{whose} has a rule for the owner's kind, {}, and may write {name}",
                        owner.kind.name
                    )
                }
                (Evidence::MayWriteIt, _) => format!("{whose} may write {name}"),
                _ => format!("{whose} has a rule to write {name}"),
            };
            return (workloads, format!("{reasons}{others}."));
        }
        let hint =
            if self.cache.unread.is_empty() { ", so it may run outside the cluster" } else { "" };
        (workloads, format!("No workload was found that may write {name}{hint}."))
    }

    /// Returns the accounts that may make the loop's writes, except Kubernetes' own.
    async fn permitted(&mut self, resource: &Resource) -> BTreeMap<Account, Evidence> {
        let Inquiry { written, creates, subresource, owner, .. } = self.inquiry;
        let owner = owner.as_ref().filter(|owner| owner.kind.is_custom());
        let of_owner = match owner {
            Some(owner) => self.reader.find(&owner.kind).await.zip(Some(&*owner.name)),
            None => None,
        };
        let permissions = self.cache.permissions(self.reader, &written.namespace).await;
        let who_may = |resource: &Resource, subresource: Option<&str>, name, verbs| {
            let parts = subresource.map(|part| format!("{}/{part}", resource.plural));
            let resources = Vec::from_iter(parts.into_iter().chain([resource.plural.clone()]));
            permissions.who_may(&Reach {
                group: &resource.kind.group,
                resources: &resources,
                name,
                verbs,
            })
        };
        const EDITS: &[&str] = &["update", "patch"];
        let operators = of_owner.map(|(resource, name)| {
            who_may(&resource, Some("status"), name, &["update", "patch", "watch"][..])
        });
        let writers = who_may(
            resource,
            *subresource,
            &written.name,
            if *creates { &["create"] } else { EDITS },
        );
        let evidence = |(account, grant): (Account, Grant)| {
            let evidence = match (operators.as_ref().and_then(|it| it.get(&account)), grant) {
                (Some(Grant::ByName), _) => Evidence::RunsItsOwner,
                (_, Grant::ByName) if resource.kind.is_custom() => Evidence::NamesItsKind,
                _ => Evidence::MayWriteIt,
            };
            (Role::of_account(&account.to_string()) != Role::BuiltIn).then_some((account, evidence))
        };
        writers.into_iter().filter_map(evidence).collect()
    }

    /// Returns the accounts' workloads, except any with a known manager name, and idle ones if
    /// others run.
    async fn workloads_of(&mut self, accounts: &[&Account]) -> Vec<FoundWorkload> {
        let has_own_name = |name: &str| {
            is_known_manager(name)
                || self.inquiry.known_by_name.iter().any(|known| **known == *name)
        };
        let mut all: Vec<FoundWorkload> = Vec::new();
        for account in accounts.iter().filter(|account| !has_own_name(&account.name)) {
            for found in self.cache.workloads_of(self.reader, account).await {
                if !has_own_name(&found.workload.name) && !all.contains(&found) {
                    all.push(found);
                }
            }
        }
        if all.iter().any(|found| !found.is_idle) {
            all.retain(|found| !found.is_idle);
        }
        all
    }

    /// An operator may make its own Deployment the owner of what it creates.
    async fn owning_workload(&mut self) -> Option<FoundWorkload> {
        let owner = self.inquiry.owner.as_ref().filter(|owner| &*owner.kind.group == "apps")?;
        let anyone = Account { namespace: owner.namespace.to_string(), name: "*".into() };
        let mut found = self.cache.workloads_of(self.reader, &anyone).await.into_iter();
        found.find(|it| it.workload.kind == *owner.kind.name && it.workload.name == *owner.name)
    }

    fn gaps(&self) -> String {
        match and_list(&self.cache.unread) {
            unread if unread.is_empty() => unread,
            unread => format!(" loopwatch could not list {unread}."),
        }
    }
}
