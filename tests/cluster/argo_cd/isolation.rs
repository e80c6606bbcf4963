//! Argo CD's controller serves its metrics on every interface, and has no flag against that. So each
//! of its tests runs in a network namespace that has only loopback.

use std::{env, fs, process::Command, thread};

use crate::support::process::provide;

const INSIDE: &str = "LOOPWATCH_TEST_IS_ISOLATED";
const WITH_LOOPBACK: &str = r#"PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@""#;

/// Starts the calling test again in such a namespace, where it runs `test` with that server version.
pub(crate) fn isolated(version: &str, test: impl FnOnce(&str)) {
    if env::var_os(INSIDE).is_some() {
        let table = fs::read_to_string("/proc/self/net/route").unwrap();
        assert!(table.lines().count() <= 1, "the namespace has a route:\n{table}");
        return test(version);
    }
    // Nothing can be fetched in there.
    for tool in [&["control-plane", version][..], &["argo-cd"], &["helm"]] {
        provide(tool);
    }
    let output = Command::new("unshare")
        .args(["--user", "--map-root-user", "--net", "sh", "-c", WITH_LOOPBACK, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        stdout.contains("running 1 test"),
        "{stderr}The tests with Argo CD need user namespaces; see docs/testing.md."
    );
    assert!(output.status.success(), "{stdout}{stderr}");
}
