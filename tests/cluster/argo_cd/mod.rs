//! The real Argo CD makes the loops, takes loopwatch's fixes, and judges manifests beside `explain`.

mod ignoring;
mod isolation;
mod manifests;
mod stage;
mod stopgaps;
mod verdicts;

use std::{thread::sleep, time::Duration};

pub(crate) use isolation::isolated;
use serde_json::Value;
pub(crate) use stage::ArgoCd;

use crate::{
    fixes::Watchdog,
    support::{
        api::{Api, path_of},
        loops::Actor,
    },
};

/// Sets the field whenever it has another value, as an injector does.
fn injector(api: &Api, manifest: &Value, pointer: &'static str, value: Value) -> Actor {
    let (api, path) = (api.clone(), path_of(manifest));
    Actor::every(Duration::from_millis(300), move || {
        let Ok(mut stored) = api.get(&path) else { return };
        if let Some(field) = stored.pointer_mut(pointer).filter(|field| **field != value) {
            *field = value.clone();
            // A sync may have come in between; then the next pass tries again.
            api.update("injector", &stored).ok();
        }
    })
}

impl ArgoCd {
    /// Waits until no finding is open, and then sees that none of these starts another sync.
    fn expect_peace(&self, watchdog: &Watchdog, applications: &[&str]) {
        watchdog.wait_until_quiet();
        let started =
            |name: &&str| self.stored(name)["status"]["operationState"]["startedAt"].take();
        let before = Vec::from_iter(applications.iter().map(started));
        for name in applications {
            assert_eq!(self.verdict(name), "Synced", "{name}");
        }
        // Two of its self-heals would fit in here.
        sleep(Duration::from_secs(5));
        assert_eq!(Vec::from_iter(applications.iter().map(started)), before);
    }
}
