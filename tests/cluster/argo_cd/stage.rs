//! Argo CD's application controller, its repo server and Redis, with a Git repository for each
//! application.

use std::{
    env, fs,
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{
    api::{Api, path_of},
    control_plane::ControlPlane,
    eventually, free_port,
    loops::{self, NAMESPACE},
    process::{Process, provide},
    wait_until,
};

pub(super) const HOME: &str = "argocd";
/// Self-heal every two seconds, and never back off.
pub(super) const STEADY: &[&str] =
    &["--self-heal-timeout-seconds=2", "--self-heal-backoff-timeout-seconds=0"];

pub(crate) struct ArgoCd {
    api: Api,
    server: String,
    folder: PathBuf,
    _processes: [Process; 3],
}

fn in_home(api_version: &str, kind: &str, name: &str, mut content: Value) -> Value {
    (content["apiVersion"], content["kind"]) = (api_version.into(), kind.into());
    content["metadata"]["name"] = name.into();
    content["metadata"]["namespace"] = HOME.into();
    content
}

/// What a stock installation has, with the cluster registered by its address.
fn install(plane: &ControlPlane, settings: Value) {
    let api = &plane.api;
    for namespace in [HOME, NAMESPACE] {
        if api.get(&format!("/api/v1/namespaces/{namespace}")).is_err() {
            api.create_namespace(namespace);
        }
    }
    for kind in ["Application", "AppProject"] {
        api.install_crd_with("argoproj.io", "v1alpha1", kind, &json!({}));
    }
    let own = json!({"labels": {"app.kubernetes.io/part-of": "argocd"}});
    let mut settings = json!({"metadata": own, "data": settings});
    settings["data"]["cluster.inClusterEnabled"] = "false".into();
    settings["data"]["resource.customizations.ignoreResourceUpdates.all"] =
        "jsonPointers: [/status]".into();
    let key = json!({"metadata": own, "stringData": {"server.secretkey": "for-tests"}});
    let login = json!({"bearerToken": "admin", "tlsClientConfig": {"insecure": true}});
    let cluster = json!({
        "metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}},
        "stringData": {"name": "local", "server": plane.url, "config": login.to_string()},
    });
    let project = json!({"spec": {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }});
    for object in [
        in_home("v1", "ConfigMap", "argocd-cm", settings),
        in_home("v1", "Secret", "argocd-secret", key),
        in_home("v1", "Secret", "local", cluster),
        in_home("argoproj.io/v1alpha1", "AppProject", "default", project),
    ] {
        api.create("setup", &object).unwrap();
    }
}

impl ArgoCd {
    /// `flags` are the controller's, and `settings` go into `argocd-cm`.
    pub(super) fn start(plane: &ControlPlane, flags: &[&str], settings: Value) -> Self {
        install(plane, settings);
        let (bin, folder) = (provide(&["argo-cd"]), plane.file("argo"));
        fs::create_dir(&folder).unwrap();
        let at = folder.display();
        let environment = [
            format!("PATH={}:{}", provide(&["helm"]).display(), env::var("PATH").unwrap()),
            format!("HOME={at}"),
            format!("TMPDIR={at}"),
            format!("ARGOCD_PLUGINSOCKFILEPATH={at}"),
            format!("ARGOCD_ASK_PASS_SOCK={at}/pass"),
            "ARGOCD_GPG_ENABLED=false".into(),
        ];
        let [redis, repos] = [(); 2].map(|()| free_port());
        // The name that it is called by picks the component, and is its user agent.
        let component = |name: &str, own: String, more: &[&str]| {
            std::os::unix::fs::symlink(bin.join("argocd"), folder.join(name)).unwrap();
            let common = [
                format!("{at}/{name}"),
                format!("--redis=127.0.0.1:{redis}"),
                format!("--metrics-port={}", free_port()),
            ];
            let words = environment.iter().chain(&common).map(String::as_str);
            let words = ["-i"].into_iter().chain(words).chain(own.split(' '));
            Process::start(
                Path::new("env"),
                words.chain(more.iter().copied()),
                plane.file(&format!("{name}.log")),
            )
        };
        let cache = Process::start(
            &bin.join("redis-server"),
            ["--bind", "127.0.0.1", "--port", &redis.to_string(), "--save", ""],
            plane.file("redis.log"),
        );
        let repo_server = component(
            "argocd-repo-server",
            format!("--address=127.0.0.1 --port={repos} --disable-tls --metrics-address=127.0.0.1"),
            &[],
        );
        for port in [redis, repos] {
            wait_until("Argo CD's parts", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        }
        let kubeconfig = format!("--kubeconfig={}", plane.file("admin.kubeconfig").display());
        let controller = component(
            "argocd-application-controller",
            format!("--repo-server=127.0.0.1:{repos} --repo-server-plaintext --namespace={HOME}"),
            &[&[&*kubeconfig], flags].concat(),
        );
        Self {
            api: plane.api.clone(),
            server: plane.url.clone(),
            folder,
            _processes: [controller, repo_server, cache],
        }
    }

    /// It fights an HPA over the replicas of `search` until it is dropped.
    pub(crate) fn pinning_replicas(plane: &ControlPlane) -> Self {
        let argo = Self::start(plane, STEADY, json!({}));
        argo.deploy(&argo.application("search"), &loops::pinned_under_an_hpa(plane));
        argo
    }

    pub(super) fn repository(&self, application: &str) -> PathBuf {
        self.folder.join("git").join(application)
    }

    /// An Application that syncs its own repository, prunes and self-heals.
    pub(super) fn application(&self, name: &str) -> Value {
        let spec = json!({
            "project": "default",
            "source": {"repoURL": format!("file://{}", self.repository(name).display()), "path": ".", "targetRevision": "main"},
            "destination": {"server": self.server, "namespace": NAMESPACE},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        });
        in_home("argoproj.io/v1alpha1", "Application", name, json!({"spec": spec}))
    }

    /// Commits the manifests, and creates the Application.
    pub(super) fn deploy(&self, application: &Value, manifests: &[Value]) -> String {
        let revision = self.commit(application["metadata"]["name"].as_str().unwrap(), manifests);
        self.api.create("setup", application).unwrap();
        revision
    }

    /// Makes these the application's only manifests, and returns the commit.
    pub(super) fn commit(&self, application: &str, manifests: &[Value]) -> String {
        let text = Vec::from_iter(manifests.iter().map(Value::to_string)).join("\n---\n");
        self.commit_files(application, &[("all.yaml", &text)])
    }

    pub(super) fn commit_files(&self, application: &str, files: &[(&str, &str)]) -> String {
        let repository = self.repository(application);
        for (name, text) in files {
            fs::create_dir_all(repository.join(name).parent().unwrap()).unwrap();
            fs::write(repository.join(name), text).unwrap();
        }
        let git = |words: &str| {
            let output = Command::new("git")
                .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
                .args(words.split(' '))
                .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_SYSTEM", "/dev/null")])
                .current_dir(&repository)
                .output()
                .unwrap();
            assert!(output.status.success(), "git {words}: {output:?}");
            String::from_utf8(output.stdout).unwrap().trim().to_owned()
        };
        let [.., revision] =
            ["init -b main", "add --all", "commit --allow-empty -m change", "rev-parse HEAD"]
                .map(git);
        self.refresh(application, "normal");
        revision
    }

    /// Does nothing if the Application does not exist yet.
    pub(super) fn refresh(&self, application: &str, how: &str) {
        let request = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": how}}});
        self.api.patch("argocd-server", &path_of(&self.application(application)), &request).ok();
    }

    pub(super) fn stored(&self, application: &str) -> Value {
        self.api.get(&path_of(&self.application(application))).unwrap()
    }

    /// One that loops is `Synced` only for moments, so this goes by the last sync.
    pub(super) fn wait_for_sync(&self, application: &str, revision: &str) {
        wait_until(&format!("the sync of {application}"), || {
            let sync = &self.stored(application)["status"]["operationState"];
            sync["phase"] == "Succeeded" && sync["syncResult"]["revision"] == revision
        });
    }

    /// `Synced` or `OutOfSync`, from a comparison that began after this call.
    pub(super) fn verdict(&self, application: &str) -> String {
        self.refresh(application, "normal");
        eventually("a refresh", || {
            let stored = self.stored(application);
            let is_done = stored["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null();
            stored["status"]["sync"]["status"].as_str().filter(|_| is_done).map(Into::into)
        })
    }
}
