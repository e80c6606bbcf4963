//! Finds the workload behind a writer: from its account, or else from the object's owner and from
//! who may write to it. It reads nothing until a finding asks.

use std::{collections::BTreeMap, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{
    Survey,
    records::{Found, Records},
};
use crate::model::{
    identity::{Account, Grant, Identity, Inquiry, Reach, Workload},
    text::{and_list, counted},
    tool::is_known_manager,
    watch::{News, Resource},
    writer::Role,
};

/// What has been read is used for this long, so that a storm costs few requests.
const FRESH: Duration = Duration::from_secs(30);
/// More suspects than this are no lead.
const MAX_SUSPECTS: usize = 3;
/// The namespaces whose workloads are listed for one writer.
const MAX_NAMESPACES: usize = 10;

/// What speaks for an account, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    MayWriteIt,
    /// All sorts of programs have a rule for a built-in kind, so only one for a custom kind counts.
    NamesItsKind,
    RunsItsOwner,
}

/// Answers the watchdog's inquiries, one at a time.
pub(crate) async fn trace_writers(
    mut survey: Survey,
    mut inquiries: mpsc::UnboundedReceiver<Box<Inquiry>>,
    news: mpsc::Sender<News>,
) {
    while let Some(first) = inquiries.recv().await {
        let (mut records, stale_at) = (Records::default(), Instant::now() + FRESH);
        let mut next = Some(first);
        while let Some(mut inquiry) = next.take() {
            let mut identities = std::mem::take(&mut inquiry.identities);
            for identity in &mut identities {
                let mut tracer =
                    Tracer { survey: &mut survey, records: &mut records, inquiry: &inquiry };
                tracer.trace(identity).await;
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

struct Tracer<'a> {
    survey: &'a mut Survey,
    records: &'a mut Records,
    inquiry: &'a Inquiry,
}

impl Tracer<'_> {
    async fn trace(&mut self, identity: &mut Identity) {
        self.records.unread.clear();
        match identity.account.as_deref().map(Account::named) {
            Some(Some(account)) => self.prove(identity, &account).await,
            Some(None) => {}
            None => {
                let (workloads, grounds) = self.suspects().await;
                identity.suspect(workloads, &(grounds + &self.gaps()));
            }
        }
    }

    async fn prove(&mut self, identity: &mut Identity, account: &Account) {
        let found = self.records.workloads_of(self.survey, account).await;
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

    /// The likeliest workloads, and in sentences what speaks for them.
    async fn suspects(&mut self) -> (Vec<Workload>, String) {
        let Inquiry { written, owner, .. } = self.inquiry;
        let Some(resource) = self.survey.find(&written.kind).await else {
            return (
                Vec::new(),
                "The cluster does not say under which name it serves the kind.".into(),
            );
        };
        let accounts = self.permitted(&resource).await;
        let (name, mut workloads) = (resource.name(), Vec::new());
        let owning = self.owning_workload().await;
        let may_write = |found: &Found| accounts.keys().any(|account| found.runs_as(account));
        if let Some(found) = owning.filter(may_write) {
            return (vec![found.workload], format!("It owns the object, and may write {name}."));
        }
        for ground in [Ground::RunsItsOwner, Ground::NamesItsKind, Ground::MayWriteIt] {
            let of_ground = Vec::from_iter(accounts.keys().filter(|it| accounts[*it] == ground));
            if of_ground.chunk_by(|a, b| a.namespace == b.namespace).count() > MAX_NAMESPACES {
                let count = of_ground.len();
                return (
                    workloads,
                    format!("{count} service accounts may write {name}, too many for a lead."),
                );
            }
            let found = self.workloads_of(&of_ground).await;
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
            let grounds = match (ground, owner) {
                _ if workloads.is_empty() => continue,
                (Ground::RunsItsOwner, Some(owner)) => {
                    format!(
                        "{whose} has a rule for the owner's kind, {}, and may write {name}",
                        owner.kind.name
                    )
                }
                (Ground::MayWriteIt, _) => format!("{whose} may write {name}"),
                _ => format!("{whose} has a rule to write {name}"),
            };
            return (workloads, format!("{grounds}{others}."));
        }
        let hint =
            if self.records.unread.is_empty() { ", so it may run outside the cluster" } else { "" };
        (workloads, format!("No workload was found that may write {name}{hint}."))
    }

    /// The accounts that may make the loop's writes, but for Kubernetes' own.
    async fn permitted(&mut self, resource: &Resource) -> BTreeMap<Account, Ground> {
        let Inquiry { written, creates, subresource, owner, .. } = self.inquiry;
        let owner = owner.as_ref().filter(|owner| owner.kind.is_custom());
        let of_owner = match owner {
            Some(owner) => self.survey.find(&owner.kind).await.zip(Some(&*owner.name)),
            None => None,
        };
        let permissions = self.records.permissions(self.survey, &written.namespace).await;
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
        let ground = |(account, grant): (Account, Grant)| {
            let ground = match (operators.as_ref().and_then(|it| it.get(&account)), grant) {
                (Some(Grant::ByName), _) => Ground::RunsItsOwner,
                (_, Grant::ByName) if resource.kind.is_custom() => Ground::NamesItsKind,
                _ => Ground::MayWriteIt,
            };
            (Role::of_account(&account.to_string()) != Role::BuiltIn).then_some((account, ground))
        };
        writers.into_iter().filter_map(ground).collect()
    }

    /// Leaves out those that write under a name of their own, and idle ones beside any that run.
    async fn workloads_of(&mut self, accounts: &[&Account]) -> Vec<Found> {
        let has_own_name = |name: &str| {
            is_known_manager(name)
                || self.inquiry.known_by_name.iter().any(|known| **known == *name)
        };
        let mut all: Vec<Found> = Vec::new();
        for account in accounts.iter().filter(|account| !has_own_name(&account.name)) {
            for found in self.records.workloads_of(self.survey, account).await {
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
    async fn owning_workload(&mut self) -> Option<Found> {
        let owner = self.inquiry.owner.as_ref().filter(|owner| &*owner.kind.group == "apps")?;
        let anyone = Account { namespace: owner.namespace.to_string(), name: "*".into() };
        let mut found = self.records.workloads_of(self.survey, &anyone).await.into_iter();
        found.find(|it| it.workload.kind == *owner.kind.name && it.workload.name == *owner.name)
    }

    fn gaps(&self) -> String {
        match and_list(&self.records.unread) {
            unread if unread.is_empty() => unread,
            unread => format!(" loopwatch could not list {unread}."),
        }
    }
}
