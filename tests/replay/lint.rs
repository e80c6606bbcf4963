//! `loopwatch lint` names the manifests that will loop, at their line, and passes sound ones.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Run, loopwatch, scene::*};

const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/manifests");

fn object(api_version: &str, kind: &str, name: &str, mut content: Value) -> Value {
    (content["apiVersion"], content["kind"]) = (api_version.into(), kind.into());
    content["metadata"]["name"] = name.into();
    content
}

fn web(count: usize) -> Value {
    object("apps/v1", "Deployment", "web", replicas(count))
}

fn hpa(name: &str, mut spec: Value) -> Value {
    spec["scaleTargetRef"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    spec["maxReplicas"] = 9.into();
    object("autoscaling/v2", "HorizontalPodAutoscaler", name, json!({"spec": spec}))
}

fn scaled_object(mut spec: Value) -> Value {
    spec["scaleTargetRef"] = json!({"name": "web"});
    object("keda.sh/v1alpha1", "ScaledObject", "web", json!({"spec": spec}))
}

fn application(name: &str, spec: Value) -> Value {
    object("argoproj.io/v1alpha1", "Application", name, json!({"spec": spec}))
}

fn annotated(mut manifest: Value, key: &str, value: &str) -> Value {
    manifest["metadata"]["annotations"][key] = value.into();
    manifest
}

fn in_namespace(mut manifest: Value, namespace: &str) -> Value {
    manifest["metadata"]["namespace"] = namespace.into();
    manifest
}

fn yaml(manifests: &[Value]) -> String {
    manifests.iter().map(|it| format!("---\n{}", serde_saphyr::to_string(it).unwrap())).collect()
}

/// Each finding's cause, and what stands on its line.
fn found(run: &Run, text_of: impl Fn(&str) -> String) -> Vec<String> {
    let describe = |finding: &Value| {
        let (file, line) = (&finding["location"]["file"], &finding["location"]["line"]);
        let text = text_of(file.as_str().unwrap());
        let line = text.lines().nth(line.as_u64().unwrap() as usize - 1).unwrap();
        format!(
            "{} at {}",
            finding["causes"][0]["code"].as_str().unwrap(),
            line.trim_start_matches([' ', '-'])
        )
    };
    let mut all = Vec::from_iter(run.findings().iter().map(describe));
    all.sort();
    all
}

fn linted(manifests: &[Value], flags: &[&str]) -> Vec<String> {
    let text = yaml(manifests);
    found(
        &loopwatch(&[&["lint", "-o", "json", "-f", "-"], flags].concat(), text.as_bytes()),
        |_| text.clone(),
    )
}

fn folder(files: &[(&str, String)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn lint_in(folder: &TempDir, path: &str) -> (Vec<String>, String) {
    let run =
        loopwatch(&["lint", "-o", "json", "-f", folder.path().join(path).to_str().unwrap()], b"");
    (found(&run, |file| fs::read_to_string(file).unwrap()), run.report()["notes"].to_string())
}

const PINNED: &str = "replicas-in-manifest at replicas: 2";
const SOUND: [&str; 0] = [];

#[test]
fn each_check_names_its_line_and_passes_the_sound_twin() {
    let plain = || hpa("web", json!({}));
    let role = |rules: Value| {
        object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "a",
            json!({"aggregationRule": {}, "rules": rules}),
        )
    };
    let job = object("batch/v1", "Job", "a", json!({"spec": {"ttlSecondsAfterFinished": 60}}));
    let service =
        |spec: Value| object("apiregistration.k8s.io/v1", "APIService", "a", json!({"spec": spec}));
    let injected = |spec| annotated(service(spec), "cert-manager.io/inject-ca-from", "a/b");
    let adopting = json!({"advanced": {"horizontalPodAutoscalerConfig": {"name": "web"}}});
    let cases = [
        (
            PINNED,
            vec![web(2), plain()],
            vec![object("apps/v1", "Deployment", "web", json!({})), plain()],
        ),
        (
            PINNED,
            vec![in_namespace(web(2), "a"), plain()],
            vec![in_namespace(web(2), "a"), in_namespace(plain(), "b")],
        ),
        (
            PINNED,
            vec![web(2), hpa("web", json!({"minReplicas": 9}))],
            vec![web(9), hpa("web", json!({"minReplicas": 9}))],
        ),
        (
            "replicas-in-manifest at replicas: 0",
            vec![web(0), scaled_object(json!({}))],
            vec![web(0), plain()],
        ),
        (
            "several-autoscalers at scaleTargetRef:",
            vec![plain(), scaled_object(json!({}))],
            vec![plain(), scaled_object(adopting)],
        ),
        (
            "keda-idle-replicas at idleReplicaCount: 1",
            vec![scaled_object(json!({"idleReplicaCount": 1, "minReplicaCount": 3}))],
            vec![scaled_object(json!({"idleReplicaCount": 0, "minReplicaCount": 3}))],
        ),
        ("aggregated-rules at rules: []", vec![role(json!([]))], vec![role(Value::Null)]),
        (
            "expiring-job at ttlSecondsAfterFinished: 60",
            vec![job.clone()],
            vec![annotated(job, "helm.sh/hook", "pre-install")],
        ),
        (
            "injected-field at caBundle: \"\"",
            vec![injected(json!({"caBundle": ""}))],
            vec![injected(json!({}))],
        ),
        (
            "injected-field at caBundle: Cg==",
            vec![service(json!({"caBundle": "Cg=="}))],
            vec![service(json!({"caBundle": "YWJj"}))],
        ),
        (
            "declared-twice at name: web",
            vec![web(1), web(2)],
            vec![in_namespace(web(1), "a"), in_namespace(web(2), "b")],
        ),
    ];
    for (expected, looping, sound) in cases {
        assert_eq!(linted(&looping, &[]), [expected]);
        assert_eq!(linted(&sound, &[]), SOUND, "{expected}");
    }
}

#[test]
fn an_hpas_form_loops_only_on_some_versions_and_harmless_forms_pass_on_all() {
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}});
    let queue = |target: Value| json!({"type": "External", "external": {"metric": {"name": "q"}, "target": target}});
    let sound = queue(json!({"type": "Value", "value": "1000m"}));
    let cases = [
        (
            json!({"metrics": [cpu, sound]}),
            "hpa-metric-order at metrics:",
            ["1.26", "v1.27.3-eks-1"],
        ),
        (
            json!({"metrics": [queue(json!({"type": "AverageValue", "value": "1"})), cpu]}),
            "hpa-target-type at type: AverageValue",
            ["1.25+", "1.34"],
        ),
        (
            json!({"behavior": {"scaleUp": {"tolerance": "50m"}}}),
            "discarded-field at tolerance: 50m",
            ["1.34", "1.35"],
        ),
    ];
    for (spec, expected, [older, newer]) in cases {
        let manifests = [hpa("web", spec)];
        assert_eq!(linted(&manifests, &["--kubernetes-version", older]), [expected]);
        assert_eq!(linted(&manifests, &["--kubernetes-version", newer]), SOUND);
        assert_eq!(linted(&manifests, &[]), SOUND);
    }
    let container = json!({"name": "a", "env": [], "resources": {"limits": {"cpu": "1000m"}}});
    let content = json!({"spec": {"template": {"spec": {"containers": [container], "nodeSelector": {}}}}, "status": {"replicas": 1}});
    let harmless = [
        object("apps/v1", "Deployment", "web", content),
        hpa("web", json!({"metrics": [sound, cpu]})),
    ];
    assert_eq!(linted(&harmless, &["--kubernetes-version", "1.18"]), SOUND);
}

#[test]
fn the_demos_manifests_are_found_on_its_server_and_pointed_out_without_a_version() {
    let run = loopwatch(&["lint", "-o", "json", "--kubernetes-version", "1.25", "-f", DEMO], b"");
    assert_eq!(
        found(&run, |file| fs::read_to_string(file).unwrap()),
        [
            "hpa-dry-run-drift at metrics:",
            "hpa-metric-order at metrics:",
            "hpa-metric-order at triggers:"
        ]
    );
    let newest = loopwatch(&["lint", "-f", DEMO], b"");
    assert!(newest.code == 0 && newest.stdout.contains("An older server gives 3 more findings"));
}

#[test]
fn what_ignores_the_field_is_honoured_and_what_ignores_another_is_not() {
    type Ignoring = fn(&str) -> Value;
    fn of_argo_cd(pointer: &str) -> Value {
        json!({"ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": [pointer]}]})
    }
    let ways: [Ignoring; 5] = [
        |pointer| application("a", of_argo_cd(pointer)),
        |pointer| {
            object(
                "argoproj.io/v1alpha1",
                "ApplicationSet",
                "a",
                json!({"spec": {"template": {"spec": of_argo_cd(pointer)}}}),
            )
        },
        |pointer| {
            let key = "resource.customizations.ignoreDifferences.apps_Deployment";
            object(
                "v1",
                "ConfigMap",
                "argocd-cm",
                json!({"data": {key: format!("jsonPointers: [{pointer}]")}}),
            )
        },
        |pointer| {
            object(
                "kustomize.toolkit.fluxcd.io/v1",
                "Kustomization",
                "a",
                json!({"spec": {"ignore": [{"paths": [pointer]}]}}),
            )
        },
        |pointer| {
            object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "a",
                json!({"spec": {"driftDetection": {"ignore": [{"paths": [pointer]}]}}}),
            )
        },
    ];
    for way in ways {
        assert_eq!(linted(&[web(2), hpa("web", json!({})), way("/spec/replicas")], &[]), SOUND);
        assert_eq!(linted(&[web(2), hpa("web", json!({})), way("/spec/paused")], &[]), [PINNED]);
    }
    for (key, value) in
        [("loopwatch/ignore", "fight"), ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent")]
    {
        assert_eq!(linted(&[annotated(web(2), key, value), hpa("web", json!({}))], &[]), SOUND);
    }
}

#[test]
fn folders_go_together_unless_they_are_for_different_clusters() {
    let (workload, scaler) = (|| yaml(&[web(2)]), || yaml(&[hpa("web", json!({}))]));
    let by_kind = folder(&[("workloads/web.yaml", workload()), ("scalers/web.yaml", scaler())]);
    assert_eq!(lint_in(&by_kind, "").0, [PINNED]);

    let unpinned = yaml(&[object("apps/v1", "Deployment", "web", json!({}))]);
    let by_cluster = folder(&[
        ("staging/web.yaml", workload()),
        ("prod/web.yaml", unpinned),
        ("prod/hpa.yaml", scaler()),
    ]);
    let (found, notes) = lint_in(&by_cluster, "");
    assert!(
        found.is_empty() && notes.contains("takes 2 folders or files for different clusters"),
        "{notes}"
    );

    let all = |count| yaml(&["a", "b", "c"].map(|name| in_namespace(web(count), name)));
    assert_eq!(lint_in(&folder(&[("install.yaml", all(1)), ("ha.yaml", all(3))]), "").0, SOUND);
    let into = |name: &str| {
        application(name, json!({"source": {"path": name}, "destination": {"namespace": name}}))
    };
    let files = [
        ("apps.yaml", yaml(&[into("a"), into("b")])),
        ("a/web.yaml", workload()),
        ("b/hpa.yaml", scaler()),
    ];
    assert_eq!(lint_in(&folder(&files), "").0, SOUND);

    // Applications say which folders go to one cluster, and only their own rules count there.
    let to = |name: &str, server: &str, rules: Value| {
        application(
            name,
            json!({"source": {"path": format!("teams/{name}")}, "destination": {"server": server}, "ignoreDifferences": rules}),
        )
    };
    let rules = json!([{"group": "apps", "kind": "*", "jsonPointers": ["/spec/replicas"]}]);
    for (server, expected) in
        [("one", &["declared-twice at name: web", PINNED][..]), ("another", &[PINNED])]
    {
        let applications = yaml(&[to("a", "one", rules.clone()), to("b", server, json!([]))]);
        let files = [
            ("argo/all.yaml", applications),
            ("teams/a/web.yaml", workload()),
            ("teams/b/web.yaml", workload() + &scaler()),
        ];
        assert_eq!(lint_in(&folder(&files), "").0, expected);
    }
}

#[test]
fn a_kustomization_is_followed_and_a_patch_that_may_remove_the_field_is_reported() {
    let overlay = |patch: &str| {
        folder(&[
            ("base/kustomization.yaml", "resources: [web.yaml]".into()),
            ("base/web.yaml", yaml(&[web(2)])),
            ("base/unused/a.yaml", yaml(&[web(3)])),
            ("base/unused/b.yaml", yaml(&[web(4)])),
            (
                "prod/kustomization.yaml",
                "{namespace: a, resources: [../base, hpa.yaml], patches: [{path: p/web.yaml}]}"
                    .into(),
            ),
            ("prod/hpa.yaml", yaml(&[hpa("web", json!({}))])),
            ("prod/p/web.yaml", patch.into()),
        ])
    };
    let pinning = overlay(&yaml(&[web(5)]));
    assert_eq!([lint_in(&pinning, "").0, lint_in(&pinning, "prod").0], [[PINNED]; 2]);
    assert_eq!(lint_in(&pinning, "base").0, SOUND);
    let (found, notes) = lint_in(&overlay("[{op: remove, path: /spec/replicas}]"), "");
    assert!(
        found.is_empty() && notes.contains("1 finding that a Kustomize patch may remove"),
        "{notes}"
    );

    fs::write(pinning.path().join("kustomization.yaml"), "{namePrefix: dev-, resources: [base]}")
        .unwrap();
    let shared = loopwatch(&["lint", "-f", pinning.path().to_str().unwrap()], b"").stdout;
    assert!(shared.contains("Other overlays need the count"), "{shared}");

    let circle = folder(&[
        ("kustomization.yaml", "resources: [a]".into()),
        ("a/kustomization.yaml", "resources: [., ., web.yaml]".into()),
        ("a/web.yaml", yaml(&[web(1)])),
    ]);
    assert!(lint_in(&circle, "").1.contains("lists itself"));
}

fn provide(tool: &str) -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/provide"))
        .arg(tool)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn two_renders_of_a_chart_name_the_values_that_differ_in_their_templates_and_show_none() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  user: admin\n  \
                  password: hunter2-{{ .Values.password | default (randAlphaNum 8) }}\n";
    let pods = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    metadata:\n      annotations:\n        \
                checksum/secret: {{ include (print $.Template.BasePath \"/secret.yaml\") . | sha256sum }}\n        \
                at: {{ .Values.at | default (now | unixEpoch) | quote }}\n";
    let test = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: test-{{ randAlpha 5 | lower }}\n  annotations: {helm.sh/hook: test}\n";
    let chart = folder(&[
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}".into()),
        ("templates/secret.yaml", secret.into()),
        ("templates/web.yaml", pods.into()),
        ("templates/test.yaml", test.into()),
    ]);
    let (helm, chart) = (provide("helm") + "/helm", chart.path().to_str().unwrap());
    let render = |values: &str| {
        loopwatch(&["lint", "-o", "json", "--", &helm, "template", chart, "--set", values], b"")
    };
    let run = render("a=b");
    let lines = found(&run, |file| fs::read_to_string(file).unwrap());
    assert!(
        lines.len() == 2 && lines[0].contains(" at at: ") && lines[1].contains(" at password: "),
        "{lines:#?}"
    );
    assert!(
        !run.stdout.contains("hunter2") && !run.stdout.contains("checksum/secret"),
        "{}",
        run.stdout
    );
    assert_eq!(render("password=a,at=1").code, 0);

    let unrendered = loopwatch(&["lint", "-f", chart], b"");
    assert!(unrendered.code == 2 && unrendered.stderr.contains("loopwatch lint -- helm template"));
}

#[test]
fn a_label_that_is_there_twice_is_read_as_kubectl_reads_it() {
    let text = yaml(&[web(2), hpa("web", json!({}))]).replacen(
        "metadata:\n",
        "metadata:\n  labels:\n    a: b\n    a: c\n",
        1,
    );
    assert_eq!(
        found(&loopwatch(&["lint", "-o", "json", "-f", "-"], text.as_bytes()), |_| text.clone()),
        [PINNED]
    );
}

#[test]
fn bad_input_is_an_error_that_names_its_cause() {
    let cases: [(&[&str], &str, &str); 6] = [
        (&["-f", "-"], "a: {{ .Values.a }\n", ":1: this is a template"),
        (&["-f", "-"], "replicaCount: 2\n", "no manifest"),
        (&["-f", "/nonexistent"], "", "cannot read /nonexistent"),
        (&["--", "false", "hunter2"], "", "false failed"),
        (&["--", "/nonexistent/helm"], "", "cannot run helm"),
        (&["-f", "-", "--kubernetes-version", "latest"], "", "such as 1.25"),
    ];
    for (flags, input, cause) in cases {
        let run = loopwatch(&[&["lint"], flags].concat(), input.as_bytes());
        assert!(
            run.code == 2 && run.stderr.contains(cause) && !run.stderr.contains("hunter2"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn an_odd_name_stays_text_in_an_annotation_and_the_sarif_passes_its_schema() {
    let odd = object(
        "batch/v1",
        "Job",
        "a\n::stop-commands::x %0A {0} [a](b)",
        json!({"spec": {"ttlSecondsAfterFinished": 1}}),
    );
    let folder = folder(&[("a b,c:d%.yaml", yaml(&[odd, web(2), hpa("web", json!({}))]))]);
    let lint = |flags: &[&str]| {
        loopwatch(&[&["lint", "-f", folder.path().to_str().unwrap()], flags].concat(), b"")
    };

    let github = lint(&["-o", "github"]);
    let commands =
        Vec::from_iter(github.stdout.lines().map(|line| line.split([' ', ':']).nth(2).unwrap()));
    assert_eq!((github.code, commands), (1, vec!["error", "error", "notice"]));
    assert!(
        github.stdout.contains("/a b%2Cc%3Ad%25.yaml,line=9,") && github.stdout.contains("x %250A"),
        "{}",
        github.stdout
    );
    let lenient = lint(&["-o", "github", "--fail-on", "critical"]);
    assert!(lenient.code == 0 && lenient.stdout.starts_with("::warning "));

    let (sarif, file) = (lint(&["-o", "sarif"]).stdout, folder.path().join("report.sarif"));
    let place = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0]["results"][0]["locations"]
        [0]["physicalLocation"];
    assert!(place["artifactLocation"]["uri"].as_str().unwrap().ends_with("/a%20b%2Cc%3Ad%25.yaml"));
    let passes = |text: &str| {
        fs::write(&file, text).unwrap();
        let mut check = Command::new(provide("python") + "/check-jsonschema");
        // One of the schema's patterns has a stray bracket, which a Unicode pattern may not.
        check
            .args(["--regex-variant=nonunicode", "--schemafile"])
            .arg(provide("sarif-schema") + "/schema.json")
            .arg(&file)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(passes(&sarif) && !passes(&sarif.replace("\"startLine\"", "\"line\"")));
}
