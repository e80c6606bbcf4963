//! The table of the busiest clients, for `top`, the reports and the page, and what it cannot show.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{impact::rounded, table::table};
use crate::model::{
    failure::Failure,
    identity::Workload,
    text::counted,
    traffic::{Access, ClientRate, DUMP_PATH, METRICS_PATH, NoSamples},
};

/// An account that is seen fewer times than this may be off by a factor of two.
const FEW_SIGHTINGS: u32 = 5;
const COLUMNS: [&str; 7] =
    ["ACCOUNT", "VERB", "RESOURCE", "REQ/S", "WASTED", "BUSIEST", "WORKLOAD"];

/// Says what cannot be told, and why.
pub(crate) fn lost(Access { counters, samples }: &Access) -> Option<String> {
    Some(match (counters, samples) {
        (Ok(()), Ok(())) => return None,
        (Err(failure), _) => format!(
            "The API server's {METRICS_PATH} cannot be read: {failure}. So no request rate is known, and loops of reads, of refused or unstored writes, and on kinds that cannot be watched show only in an audit log.{}",
            remedy(failure, METRICS_PATH)
        ),
        (Ok(()), Err(why)) => format!(
            "The API server's {DUMP_PATH} shows no requests: {why}. So request rates are known for each resource, but not by client. Refused and unstored writes are reported without their account, reads are only suspicious, and kinds that cannot be watched are not polled.{}",
            if let NoSamples::Failed(failure) = why {
                remedy(failure, DUMP_PATH)
            } else {
                String::new()
            }
        ),
    })
}

fn remedy(failure: &Failure, path: &str) -> String {
    match failure {
        Failure::Forbidden => {
            format!(" It takes a ClusterRole with get on the nonResourceURL {path}.")
        }
        _ => String::new(),
    }
}

/// An account as `kubectl get serviceaccounts` would have it.
fn short_name(account: &str) -> String {
    account
        .strip_prefix("system:serviceaccount:")
        .map_or(account.into(), |it| it.replacen(':', "/", 1))
}

/// All columns but the workload.
pub(super) fn cells(client: &ClientRate) -> [String; 6] {
    let ClientRate { account, route, per_second, wasted, busiest, sightings, .. } = client;
    let is_rough = account.is_some() && sightings.is_some_and(|count| count < FEW_SIGHTINGS);
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    [
        account.as_deref().map_or("(unknown)".into(), short_name),
        or_dash((!route.is_catch_all()).then(|| route.verb.name().into())),
        route.resource_name(),
        or_dash(per_second.map(|it| format!("{}{}", if is_rough { "~" } else { "" }, rounded(it)))),
        or_dash(wasted.map(|share| format!("{:.0}%", 100.0 * share))),
        or_dash(busiest.as_ref().map(ToString::to_string)),
    ]
}

/// Without workloads, that column is left out.
pub(super) fn lines(
    clients: &[ClientRate],
    workloads: Option<&BTreeMap<Arc<str>, Vec<Workload>>>,
) -> Vec<String> {
    let row = |client: &ClientRate| {
        let found = client.account.as_ref().and_then(|account| workloads?.get(account));
        let workload = match found.map_or(&[][..], Vec::as_slice) {
            [] => workloads.map_or("", |_| "-").into(),
            [only] => format!("{}/{}", only.kind.to_lowercase(), only.name),
            several => counted(several.len(), "workload"),
        };
        let [account, verb, resource, rate, wasted, busiest] = cells(client);
        [account, verb, resource, rate, wasted, busiest, workload]
    };
    let mut header = COLUMNS;
    header[6] = workloads.map_or("", |_| header[6]);
    if clients.is_empty() { Vec::new() } else { table(header, clients.iter().map(row)) }
}

pub(super) fn to_json(client: &ClientRate) -> Value {
    let ClientRate { account, route, per_second, bytes_per_second, wasted, busiest, sightings } =
        client;
    json!({
        "account": account,
        "verb": (!route.is_catch_all()).then(|| route.verb.name()),
        "group": route.resource.group,
        "resource": route.resource.plural,
        "subresource": route.subresource,
        "requests_per_second": per_second.map(rounded),
        "bytes_per_second": bytes_per_second.map(|bytes| bytes.round() as u64),
        "wasted_share": wasted.map(rounded),
        "busiest_object": busiest.as_ref().map(|it| json!({"namespace": it.namespace, "name": it.name})),
        "sightings": sightings,
    })
}
