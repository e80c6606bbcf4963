//! Which manifests are read from folders, kustomizations and commands, and which go together.

use super::*;

fn lint_in(folder: &TempDir, path: &str) -> (Vec<String>, String) {
    let run =
        loopwatch(&["lint", "-o", "json", "-f", folder.path().join(path).to_str().unwrap()], b"");
    (found(&run, |file| fs::read_to_string(file).unwrap()), run.report()["notes"].to_string())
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

#[test]
fn a_kustomization_under_any_of_its_names_keeps_flux_out_of_the_folders_that_it_does_not_list() {
    let flux = |name: &str, path: &str| {
        let content = json!({"spec": {"path": path}});
        object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, content)
    };
    let findings_with = |file: &str| {
        let repository = folder(&[
            ("flux.yaml", yaml(&[flux("apps", "./apps"), flux("web", "./apps/web")])),
            (&format!("apps/{file}"), "resources: []".into()),
            ("apps/web/kustomization.yaml", "resources: [web.yaml]".into()),
            ("apps/web/web.yaml", yaml(&[web(1)])),
        ]);
        lint_in(&repository, "").0
    };
    assert_eq!(findings_with("other.yaml"), ["declared-twice at name: web"]);
    for name in ["kustomization.yaml", "kustomization.yml", "Kustomization"] {
        assert_eq!(findings_with(name), SOUND, "{name}");
    }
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
