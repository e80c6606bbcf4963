//! `loopwatch run` against a real API server, while things go wrong.
//!
//! These tests mostly wait, so they share one control plane and all run at once.

mod clock;
mod connection;
mod content;
mod kinds;
mod login;
mod overload;
mod proxy;
mod self_check;
mod stage;
#[expect(dead_code, reason = "the cluster tests use more of it than these do")]
#[path = "../support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    sync::{Arc, LazyLock},
};

use libtest_mimic::{Arguments, Trial};
use stage::Cluster;

macro_rules! named {
    ($($module:ident::$test:ident),* $(,)?) => {
        [$((concat!(stringify!($module), "::", stringify!($test)), $module::$test as fn(&Cluster))),*]
    };
}

fn main() -> ExitCode {
    let tests = named![
        connection::a_hung_watch_shows_as_blind_also_when_the_retry_hangs,
        connection::a_quiet_watch_is_renewed_without_a_list_or_a_gap,
        connection::a_short_gap_is_resumed_and_each_write_counts_once,
        connection::a_watch_that_ends_at_once_is_retried_with_backoff,
        connection::an_expired_version_leads_to_a_list_that_counts_no_writes,
        connection::a_list_that_fails_halfway_sweeps_nothing,
        login::a_revoked_permission_shows_until_it_is_restored,
        login::a_rotated_token_file_is_read_again,
        login::a_rejected_plugin_token_is_replaced,
        login::an_expired_plugin_certificate_is_replaced,
        overload::throttled_requests_back_off_and_honour_retry_after,
        overload::a_throttled_start_waits,
        overload::start_up_lists_a_few_kinds_at_a_time,
        kinds::a_removed_crd_is_dropped_and_watched_again_when_it_returns,
        kinds::a_kind_that_only_discovery_leaves_out_keeps_its_finding,
        content::an_unreadable_object_costs_only_itself,
        content::an_answer_that_is_not_json_shows_as_blind,
        content::large_objects_are_listed_in_smaller_pages,
        self_check::a_pause_is_logged_and_counted,
        self_check::a_limit_is_logged_once_however_often_it_is_reached,
        clock::a_jump_neither_closes_a_finding_nor_holds_it_open,
    ];
    let cluster = Arc::new(LazyLock::<Cluster>::new(Cluster::start));
    let trials = tests.map(|(name, test)| {
        let cluster = cluster.clone();
        Trial::test(name, move || {
            test(&cluster);
            Ok(())
        })
    });
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(trials.len());
    libtest_mimic::run(&arguments, trials.into()).exit_code()
}
