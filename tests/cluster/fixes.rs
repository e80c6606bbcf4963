//! Fixes and stopgaps, applied as a user would apply them. Those for Argo CD are in `argo_cd`.

use std::{env, fs, path::Path, process::Command, time::Duration};

use serde_json::{Value, json};

use crate::{
    NEWEST, config_map, hurried,
    support::{
        api::{Api, path_of},
        clients::admin_account,
        control_plane::ControlPlane,
        eventually, free_port,
        loops::{self, Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        process::provide,
        wait_until,
    },
};

const PACE: Duration = Duration::from_millis(400);

/// A running loopwatch whose findings are read as JSON.
pub(crate) struct Watchdog {
    pub(crate) process: Loopwatch,
    report: String,
}

impl Watchdog {
    pub(crate) fn start(plane: &ControlPlane, more: &[&str]) -> Self {
        let page = format!("127.0.0.1:{}", free_port());
        let flags = ["--config", &hurried(plane), "--ui-listen", &page, "--no-api-metrics"];
        let process = Loopwatch::start(plane, &[&flags, more].concat());
        Self { process, report: format!("http://{page}/findings.json") }
    }

    pub(crate) fn open(&self) -> Vec<Value> {
        let mut answer = ureq::get(&self.report).config().proxy(None).build().call().unwrap();
        let report: Value = serde_json::from_reader(answer.body_mut().as_reader()).unwrap();
        let findings = report["findings"].as_array().unwrap().iter();
        findings.filter(|it| it["closed_at"].is_null()).cloned().collect()
    }

    pub(crate) fn finding_on(&self, name: &str) -> Value {
        let find = || self.open().into_iter().find(|it| it["object"]["name"] == name);
        eventually(&format!("a finding on {name}"), find)
    }

    pub(crate) fn wait_until_quiet(&self) {
        wait_until("the findings to close", || self.open().is_empty());
    }
}

fn kubectl_patch(plane: &ControlPlane, patch: &Value, what: &[&str]) -> Result<Value, String> {
    let (kind, body) = (patch["type"].as_str().expect("a patch"), patch["body"].to_string());
    let flags = ["patch", "--type", kind, "-p", &body, "-o", "json"];
    let output = plane.kubectl().args(flags).args(what).output().unwrap();
    serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into())
}

/// Applies it to its target in the cluster, and returns that.
pub(crate) fn apply_patch(plane: &ControlPlane, patch: &Value) -> Result<Value, String> {
    let [group, kind, namespace, name] = ["group", "kind", "namespace", "name"]
        .map(|key| patch["target"][key].as_str().expect("a patch"));
    kubectl_patch(plane, patch, &[&format!("{kind}.{group}"), "-n", namespace, name])
}

pub(crate) fn patched(plane: &ControlPlane, manifest: &Value, patch: &Value) -> Value {
    let target = &patch["target"];
    assert_eq!(
        [&target["kind"], &target["name"]],
        [&manifest["kind"], &manifest["metadata"]["name"]]
    );
    let file = plane.file("patched.json");
    fs::write(&file, manifest.to_string()).unwrap();
    kubectl_patch(plane, patch, &["--local", "-f", file.to_str().unwrap()]).unwrap()
}

fn shell(plane: &ControlPlane, command: &str, tools: &Path) -> std::process::Output {
    let kubectl = Path::new(plane.kubectl().get_program()).with_file_name("");
    Command::new("sh")
        .args(["-c", command])
        .env(
            "PATH",
            format!("{}:{}:{}", kubectl.display(), tools.display(), env::var("PATH").unwrap()),
        )
        .envs([("KUBECONFIG", plane.file("admin.kubeconfig")), ("HOME", plane.file(""))])
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .unwrap()
}

/// Pastes a command that runs kubectl into a shell.
pub(crate) fn run(plane: &ControlPlane, command: &Value) {
    let output = shell(plane, command.as_str().expect("a command"), &plane.file(""));
    assert!(output.status.success(), "{command}: {output:?}");
}

/// Installs the CRDs that `flux` prints, and returns the folder of that command.
fn install_flux(plane: &ControlPlane) -> std::path::PathBuf {
    let (flux, api) = (provide(&["flux"]), &plane.api);
    let export = shell(plane, "flux install --export", &flux);
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(str::from_utf8(&export.stdout).unwrap()).unwrap();
    for crd in objects.iter().filter(|it| it["kind"] == "CustomResourceDefinition") {
        api.create("flux", crd).unwrap();
    }
    for path in
        ["kustomize.toolkit.fluxcd.io/v1/kustomizations", "helm.toolkit.fluxcd.io/v2/helmreleases"]
    {
        wait_until("Flux's CRDs", || api.get(&format!("/apis/{path}")).is_ok());
    }
    api.create_namespace(NAMESPACE);
    flux
}

fn kustomization(name: &str) -> Value {
    json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"interval": "1m", "prune": true, "sourceRef": {"kind": "GitRepository", "name": "a"}},
    })
}

/// The manifest with the marks of one of Flux's controllers, `kustomize` or `helm`.
fn marked(mut manifest: Value, controller: &str) -> Value {
    for (key, value) in [("name", "apps"), ("namespace", NAMESPACE)] {
        manifest["metadata"]["labels"][format!("{controller}.toolkit.fluxcd.io/{key}")] =
            value.into();
    }
    manifest
}

#[test]
fn flux_patches_fit_the_schemas_that_its_command_prints() {
    let plane = ControlPlane::start(NEWEST);
    let (flux, api) = (install_flux(&plane), plane.api.clone());
    let own_rule = json!({"paths": ["/spec/paused"]});
    let release = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease",
        "metadata": {"name": "apps", "namespace": NAMESPACE},
        "spec": {
            "interval": "1m", "chartRef": {"kind": "OCIRepository", "name": "a"},
            "driftDetection": {"mode": "enabled", "ignore": [own_rule]},
        },
    });
    for object in [&release, &kustomization("apps")] {
        api.create("flux", object).unwrap();
    }
    let fight = |name: &str, controller: &'static str| {
        let (api, manifest) = (api.clone(), marked(loops::deployment(name, 2), controller));
        Actor::every(PACE, move || {
            api.apply(&format!("{controller}-controller"), &manifest).unwrap();
            let scale = format!("{}/scale", path_of(&manifest));
            api.patch("scaler", &scale, &json!({"spec": {"replicas": 5}})).unwrap();
        })
    };
    // The server drops what its schema lacks, so the whole fragment must be there afterwards.
    let watchdog = Watchdog::start(&plane, &[]);
    let _fights = [fight("released", "helm"), fight("kustomized", "kustomize")];
    let [released, kustomized] = ["released", "kustomized"].map(|name| watchdog.finding_on(name));
    let cause = &released["causes"][0];
    let added = &cause["setting"]["spec"]["driftDetection"]["ignore"][0];
    assert_eq!(added["paths"], json!(["/spec/replicas"]));
    let stored = apply_patch(&plane, &cause["patch"]).unwrap();
    assert_eq!(stored["spec"]["driftDetection"]["ignore"], json!([own_rule, added]));

    // This Kustomization has no `spec.ignore`, so the patch is for the manifest.
    let manifest =
        patched(&plane, &loops::deployment("kustomized", 2), &kustomized["causes"][0]["patch"]);
    assert_eq!(manifest["spec"].get("replicas"), None);

    for (finding, object) in [(&released, &release), (&kustomized, &kustomization("apps"))] {
        let is_suspended = || api.get(&path_of(object)).unwrap()["spec"]["suspend"] == true;
        let [command, undo] =
            ["command", "undo"].map(|key| finding["stopgap"][key].as_str().unwrap());
        shell(&plane, command, &flux);
        assert!(is_suspended(), "{command}");
        // It would go on to wait for the controller.
        shell(&plane, &undo.replace(" -- ", " --timeout 2s -- "), &flux);
        assert!(!is_suspended(), "{undo}");
    }

    // From kustomize-controller 1.9 it has, with the rules of a HelmRelease.
    let crd = |name: &str| {
        api.get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")).unwrap()
    };
    let (spec, mut newer) = (
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties",
        crd("kustomizations.kustomize.toolkit.fluxcd.io"),
    );
    newer.pointer_mut(spec).unwrap()["ignore"] = crd("helmreleases.helm.toolkit.fluxcd.io")
        .pointer(spec)
        .unwrap()["driftDetection"]["properties"]["ignore"]
        .clone();
    api.update("flux", &newer).unwrap();
    let cause = Watchdog::start(&plane, &[]).finding_on("kustomized")["causes"][0].take();
    assert_eq!(
        apply_patch(&plane, &cause["patch"]).unwrap()["spec"]["ignore"],
        cause["setting"]["spec"]["ignore"]
    );
}

#[test]
fn fluxs_event_names_an_object_that_it_applies_in_vain() {
    let plane = ControlPlane::start(NEWEST);
    install_flux(&plane);
    let api = plane.api.clone();
    let uid = api.create("flux", &kustomization("apps")).unwrap()["metadata"]["uid"].take();
    let mut hpa = marked(loops::hpa(&plane, "web", "web", &[loops::cpu_metric()]), "kustomize");
    hpa["spec"]["behavior"] = json!({"scaleUp": {"tolerance": "50m"}});
    let now = || jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    api.apply("kustomize-controller", &hpa).unwrap();
    let about = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "namespace": NAMESPACE, "name": "apps", "uid": uid});
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "apps.1", "namespace": NAMESPACE},
        "involvedObject": about, "type": "Normal", "reason": "Progressing", "count": 1,
        "message": "HorizontalPodAutoscaler/shop/web configured", "firstTimestamp": now(), "lastTimestamp": now(),
    });
    api.create("kustomize-controller", &event).unwrap();
    let watchdog = Watchdog::start(&plane, &[]);
    // An hour's Event, and then the next reconcile.
    let began = (jiff::Timestamp::now() + Duration::from_secs(2)).strftime("%FT%TZ").to_string();
    let later = (jiff::Timestamp::now() + Duration::from_mins(60)).strftime("%FT%TZ").to_string();
    api.apply("kustomize-controller", &hpa).unwrap();
    let again = json!({"count": 7, "firstTimestamp": began, "lastTimestamp": later});
    api.patch("kustomize-controller", &path_of(&event), &again).unwrap();
    let finding = watchdog.finding_on("web");
    assert_eq!((&finding["pattern"], &finding["repeats"]), (&json!("silent"), &json!(7)));
    assert_eq!(finding["fields"], json!(["spec.behavior.scaleUp.tolerance"]));
    assert_eq!(finding["stopgap"]["command"], "flux suspend kustomization -n shop -- apps");
}

#[test]
fn kedas_patches_are_complete_and_its_pause_is_undone() {
    let mut plane = ControlPlane::start(NEWEST);
    loops::set_stage(&mut plane);
    let (api, mut hpa) = (plane.api.clone(), loops::keda_hpa(&plane, "api"));
    hpa["spec"]["minReplicas"] = 3.into();
    api.update("keda", &hpa).unwrap();
    let scaled_object = path_of(&loops::manifest("keda"));
    api.patch(
        "helm",
        &scaled_object,
        &json!({"spec": {"idleReplicaCount": 1, "minReplicaCount": 3}}),
    )
    .unwrap();
    let (keda, scale) = (api.clone(), format!("{}/scale", path_of(&loops::deployment("api", 1))));
    let watchdog = Watchdog::start(&plane, &[]);
    let _keda = Actor::every(Duration::from_secs(2), move || {
        keda.patch("keda", &scale, &json!({"spec": {"replicas": 1}})).unwrap();
    });
    let finding = watchdog.finding_on("api");
    assert_eq!(finding["causes"][0]["code"], "keda-idle-replicas", "{finding:#}");

    let annotations = || api.get(&scaled_object).unwrap()["metadata"]["annotations"].take();
    run(&plane, &finding["stopgap"]["command"]);
    assert!(
        annotations()["autoscaling.keda.sh/paused-replicas"].as_str() >= Some("3"),
        "{finding:#}"
    );
    run(&plane, &finding["stopgap"]["undo"]);
    assert_eq!(annotations(), Value::Null);
    let spec = apply_patch(&plane, &finding["causes"][0]["patch"]).unwrap()["spec"].take();
    assert_eq!((spec.get("idleReplicaCount"), &spec["minReplicaCount"]), (None, &json!(1)));
}

#[test]
fn lints_patches_leave_nothing_to_find() {
    let plane = ControlPlane::start(NEWEST);
    let lint = |manifest: &Value| {
        let file = plane.file("linted.json");
        fs::write(&file, manifest.to_string()).unwrap();
        let flags =
            ["lint", "--kubernetes-version=1.25", "-o", "json", "-f", file.to_str().unwrap()];
        serde_json::from_str::<Value>(&run_to_end(&file, &flags).stdout).unwrap()["findings"].take()
    };
    let webhook = |name: &str| json!({"name": name, "clientConfig": {"caBundle": "Cg==", "url": "https://a.example"}});
    let webhooks = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "a"}, "webhooks": [webhook("a.example.com"), webhook("b.example.com")],
    });
    for manifest in [loops::manifest("keda"), loops::manifest("pipecd"), webhooks] {
        let corrected = patched(&plane, &manifest, &lint(&manifest)[0]["causes"][0]["patch"]);
        assert_eq!(lint(&corrected), json!([]), "{corrected:#}");
    }
}

#[test]
fn a_policy_denies_one_accounts_updates_to_one_object_until_it_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.json"), folder.path().join("audit.log"));
    let rule = json!({"level": "RequestResponse", "namespaces": [NAMESPACE], "verbs": ["patch"]});
    fs::write(
        &policy,
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}).to_string(),
    )
    .unwrap();
    let flags =
        format!("--audit-policy-file={} --audit-log-path={}", policy.display(), log.display());
    let plane = ControlPlane::start_with(NEWEST, &flags);
    plane.api.create_namespace(NAMESPACE);
    plane.api.create_namespace("other");
    let mut namesake = config_map("stamped", json!({"a": "b"}));
    namesake["metadata"]["namespace"] = "other".into();
    let [stamped, beside, namesake] =
        [config_map("stamped", json!({"a": "b"})), config_map("beside", json!({})), namesake]
            .map(|object| path_of(&plane.api.create("helm", &object).unwrap()));
    let stamp = |api: &Api, path: &str| {
        let annotations = json!({"synced-at": jiff::Timestamp::now().to_string()});
        api.patch("stamper", path, &json!({"metadata": {"annotations": annotations}})).is_ok()
    };
    let account = Api::new(&admin_account(&plane, "stamper"));
    let watchdog = Watchdog::start(&plane, &["--audit-log", log.to_str().unwrap()]);
    let (api, path) = (account.clone(), stamped.clone());
    let looping = Actor::every(PACE, move || assert!(stamp(&api, &path)));
    let stopgap = watchdog.finding_on("stamped")["stopgap"].take();
    drop(looping);

    run(&plane, &stopgap["command"]);
    wait_until("the denial", || !stamp(&account, &stamped));
    assert!(stamp(&account, &beside) && stamp(&account, &namesake) && stamp(&plane.api, &stamped));
    run(&plane, &stopgap["undo"]);
    wait_until("the end of the denial", || stamp(&account, &stamped));
}
