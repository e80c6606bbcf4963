//! Picks out the writers of a finding whose workloads are to be looked up, with what is known of each.

use std::sync::Arc;

use crate::{
    core::{describe::Repeat, store::Store},
    model::{
        finding::Finding,
        identity::{Account, Identity, Inquiry},
        object::{Document, Path},
        pattern::Pattern,
        tool::{may_run_in_a_pod, says_little},
        writer::{Role, Writer},
    },
};

/// `written` is the version that proved the loop. In a storm, the first findings have shown the
/// workloads of the writers with a telling name.
pub(crate) fn inquire(
    finding: &Finding,
    repeat: &Repeat,
    written: &Document<'_>,
    store: &Store,
    is_in_storm: bool,
) -> Option<Inquiry> {
    let diagnosis = &finding.diagnosis;
    let writers = || repeat.trace.sides.iter().map(|side| &side.writer);
    let (mut identities, mut unproven) = (Vec::new(), Vec::new());
    // A user agent need not be the name of any workload.
    let is_obscure = |name: &&Arc<str>| says_little(name) || diagnosis.route.is_some();
    for name in diagnosis.managers.iter().filter(is_obscure) {
        let own = writers().filter(|writer| writer.name() == Some(name));
        let mut accounts = Vec::from_iter(own.filter_map(Writer::account));
        if accounts.is_empty() {
            // Another program of that name may have written to the object too.
            accounts
                .extend(store.requests.of(&written.id).iter().flat_map(|it| it.accounts_of(name)));
            accounts.extend(diagnosis.users.iter().filter(|_| finding.estimate.is_some()));
            accounts.sort_unstable();
            accounts.dedup();
            accounts.truncate(if accounts.len() == 1 { 1 } else { 0 });
        }
        unproven.extend(accounts.is_empty().then(|| name.clone()));
        identities
            .extend(accounts.into_iter().map(|it| Identity::of_account(vec![name.clone()], it)));
    }
    let nameless = writers().filter(|writer| writer.name().is_none() && !writer.is(Role::BuiltIn));
    let suspects = diagnosis.suspects.iter().filter(|_| diagnosis.route.is_some());
    let programs = nameless
        .filter_map(Writer::account)
        .chain(suspects)
        .filter(|it| Account::named(it).is_some());
    identities.extend(programs.map(|account| Identity::of_account(Vec::new(), account)));
    identities.extend((!unproven.is_empty()).then(|| Identity::unproven(unproven)));
    identities.dedup();

    // A rival's entry is gone whenever its last field is taken.
    let rivals = diagnosis.managers.iter().map(|name| &**name);
    let named = written.entries.iter().map(|entry| &*entry.manager).chain(rivals);
    let subresource = match &repeat.field {
        Some(field) if field.is_status() => Some("status"),
        field => field.as_ref().is_some_and(Path::is_replicas).then_some("scale"),
    };
    let is_wanted = |name: &&Arc<str>| !is_in_storm && !is_obscure(name) && may_run_in_a_pod(name);
    let with_account = |name: &Arc<str>| {
        let own = writers().filter(|writer| writer.name() == Some(name));
        (name.clone(), own.filter_map(Writer::account).next().cloned())
    };
    let telling = Vec::from_iter(diagnosis.managers.iter().filter(is_wanted).map(with_account));
    (identities.len() + telling.len() > 0).then(|| Inquiry {
        finding: finding.id,
        object: diagnosis.object.clone(),
        written: written.id.clone(),
        creates: matches!(diagnosis.pattern, Pattern::Recreate | Pattern::Spawn),
        subresource,
        owner: written.owner(),
        known_by_name: named.filter(|name| !says_little(name)).map(Arc::from).collect(),
        identities,
        telling,
    })
}
