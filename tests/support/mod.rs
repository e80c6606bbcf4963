//! Real parts on loopback, shared by the cluster tests and the demo.

pub(crate) mod api;
pub(crate) mod balancer;
pub(crate) mod clients;
pub(crate) mod control_plane;
pub(crate) mod loops;
pub(crate) mod loopwatch;
pub(crate) mod metrics_api;
pub(crate) mod process;
pub(crate) mod webhook;

use std::{
    net::TcpListener,
    sync::LazyLock,
    thread::sleep,
    time::{Duration, Instant},
};

use rcgen::{CertifiedKey, KeyPair};

/// Far longer than anything takes. It only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `check` gives something.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()));
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// What every local server presents. A pod knows the API server by the last address.
static CERTIFICATE: LazyLock<CertifiedKey<KeyPair>> = LazyLock::new(|| {
    let names = ["127.0.0.1", "localhost", "10.96.0.1"];
    rcgen::generate_simple_self_signed(names.map(String::from)).unwrap()
});
