//! The words that states, phases and reasons are made of, such as `WaitingForPods`.
//!
//! A pass phrase is made of words too, so the lists are closed: one word from elsewhere hides it.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::model::words::words;

const MAX_WORDS: usize = 6;

/// A state has at least one of these.
const STATES: &str = "\
    aborted accepted acquired active allocated applied applying approved assigned attached \
    available awaiting backing blocked bootstrapping bound broken building busy canceled \
    cancelled changed checking cleaning complete completed configured configuring conflict \
    connected connecting crashed created creating degraded deleted deleting denied deployed \
    deploying detached disabled disconnected done down drained draining drifted enabled error \
    errored errors established evicted exceeded exists expected expired failed failing failure \
    false fetching finalized finalizing finished follower forbidden found healthy idle inactive \
    init initialized initializing inprogress installable installed installing insufficient \
    invalid issued issuing launched leader limited loaded loading lost migrating missing \
    modified mounted new no not notready off offline ok on online outdated passed paused pending \
    preempted preparing primary processed processing programmed progress progressing promoted \
    provisioned provisioning published publishing pulling queued reached ready rebalancing \
    reconciled reconciling recovering refused registered rejected released removed removing \
    renewing replaced replacing requested required resizing resolved restarting restored \
    restoring resuming retry retrying rolling rotating running satisfied scaling scheduled \
    scheduling secondary skipped stable stale stalled standby started starting stopped stopping \
    submitted succeeded success successful superseded suspended sync synced syncing terminated \
    terminating throttled timed timeout true unauthorized unavailable unbound unhealthy unknown \
    unreachable unready unschedulable unsupported up updated updating upgradeable upgraded \
    upgrading valid validated validating verified verifying waiting warning working";

/// What a state is about, and the small words between.
const SUBJECTS: &str = "\
    address all api app application apply artifact as attempt auth authentication back backend \
    backoff backup be bucket build by capacity cert certificate chart check claim class cleanup \
    client cluster component components condition config configuration connection container \
    containers control controller crash create creation credentials data database date deadline \
    delete deletion dependencies dependency deploy deployment disk dns does endpoint endpoints \
    exist external failover fetch finalizer for gateway get git has health helm host hpa image \
    in infrastructure ingress install instance internal is job key lease limit load lock loop \
    machine map member members memory metric metrics migration minimum namespace network node \
    nodes object of operation operator out pipeline plan plane pod pods policy pool probe \
    provider pull quorum quota reconcile reconciliation ref refs release replica replicas \
    repository request resource resources restore rollback rollout route run scale scaled scaler \
    secret server service set setup shard source spec state stateful status step storage \
    switchover target task test tls to token trigger update upgrade validation version volume \
    volumes webhook with worker workload";

pub(crate) fn is_state(text: &str) -> bool {
    static LISTS: LazyLock<[HashSet<&str>; 2]> =
        LazyLock::new(|| [STATES, SUBJECTS].map(|list| list.split(' ').collect()));
    let [states, subjects] = &*LISTS;
    let words = Vec::from_iter(words(text).take(MAX_WORDS + 1).map(str::to_ascii_lowercase));
    words.len() <= MAX_WORDS
        && words.iter().all(|word| states.contains(&**word) || subjects.contains(&**word))
        && words.iter().any(|word| states.contains(&**word))
}
