//! Text from the cluster stays text, nothing else runs or loads, and a report can be read without scripts.

use std::time::Duration;

use serde_json::json;

use crate::{
    scene::{Object, recording},
    stage::{Cluster, Report, fight_over},
    support::{loops::Actor, loopwatch::run_to_end},
    user::{each, users},
};

const NAME: &str = "<img src=x onerror=document.title='pwned'>&name=#";
const WRITERS: [&str; 2] = ["\"><!--<script>", "</script></noscript><script>alert(1)</script>"];

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[test]
fn hostile_names_stay_text_live_and_in_a_scan() {
    let cluster = Cluster::start();
    let (api, roles) =
        (cluster.plane.api.clone(), "/apis/rbac.authorization.k8s.io/v1/clusterroles");
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": NAME, "labels": {"team": "none"}}});
    api.send("POST", roles, "application/json", &role).unwrap();
    let _loopwatch = cluster.loopwatch(&cluster.admin(), &["--resources=clusterroles"]);
    let _fight = Actor::every(Duration::from_millis(300), move || {
        for (manager, team) in WRITERS.into_iter().zip(["payments", "search"]) {
            let patch = json!({"metadata": {"labels": {"team": team}}});
            api.patch(&encoded(manager), &format!("{roles}/{}", encoded(NAME)), &patch).unwrap();
        }
    });
    let config = format!("--config={}", cluster.plane.file("hurried.yaml").display());
    let scan = ["scan", "--for=10s", "-o", "html", "--resources=clusterroles", &config];
    let report = Report::of(&run_to_end(&cluster.admin(), &scan).stdout);

    each(&users(), |user| {
        for page in [cluster.page(), report.to_string()] {
            user.open(format!("{page}#find/kind=ClusterRole&name={}", encoded(NAME)));
            user.sees(".title", &format!("fight on ClusterRole {NAME}"));
            assert_eq!(user.texts(".lane"), WRITERS);
            assert_eq!(user.texts(".legend li"), [r#"a "payments""#, r#"b "search""#]);
            assert!(
                user.value_of("document.title")
                    .contains(&format!("fight on ClusterRole {NAME} · "))
            );
            assert_eq!(user.value_of("[document.scripts.length, document.images.length]"), "2,0");
            let loaded = "performance.getEntriesByType('resource').filter(it => !it.name.includes('/page.json'))";
            assert_eq!(user.value_of(&format!("{loaded}.length")), "0");
            user.check_legibility();
        }
        // Were there a flaw in the script, the policy would still refuse markup.
        let inject =
            "(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()";
        assert_eq!(user.value_of(inject), "TypeError");
        user.browser.command("se/log", json!({"type": "browser"}));
    });
}

#[test]
fn long_and_unprintable_names_fit_and_are_there_without_scripts() {
    let name = format!("{}\u{202e}\n</pre>", "n".repeat(200));
    let mut role = Object::named("rbac.authorization.k8s.io/v1", "Role", &name);
    fight_over(&mut role, [&"w".repeat(128), "right"], 0.0, 8);
    let report = Report::replaying(&recording(&[&role]));
    let shown = format!(r"fight on Role shop/{}\u{{202e}}\n</pre>", "n".repeat(200));
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.text(".title"), format!("info {shown}"));
        user.check_legibility();
        let scripts = |are_off: bool| {
            user.browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": are_off}))
        };
        scripts(true);
        user.open(&report);
        scripts(false);
        assert!(user.texts(".title").is_empty());
        assert!(user.text(".plain").contains(&shown) && user.text(".plain").contains("Risk"));
    });
}
