//! A real etcd and kube-apiserver, and on request the real controllers.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    CERTIFICATE,
    api::Api,
    balancer::balance,
    free_port,
    process::{Process, provide},
    wait_until,
};

/// The users' tokens are their names. `guest` has no permissions.
const USERS: &str = "admin,admin,1,system:masters\nguest,guest,2\n";
/// Another admin's token, shaped like an OIDC token that expires in the year 2100.
pub(crate) const ID_TOKEN: &str = "e30.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln";

pub(crate) struct ControlPlane {
    pub(crate) api: Api,
    pub(crate) url: String,
    /// The 25 of 1.25. With `KUBEBUILDER_ASSETS` it need not be the version that was asked for.
    pub(crate) minor: u32,
    bin: PathBuf,
    port: u16,
    server_flags: Vec<String>,
    controllers: Option<Process>,
    pub(crate) server: Option<Process>,
    second_server: Option<Process>,
    _etcd: Process,
    dir: TempDir,
}

impl ControlPlane {
    pub(crate) fn start(version: &str) -> Self {
        Self::start_with(version, "")
    }

    pub(crate) fn start_with(version: &str, more_server_flags: &str) -> Self {
        // Without its controller, this plugin refuses every pod.
        let flags = format!("--disable-admission-plugins=ServiceAccount {more_server_flags}");
        Self::start_with_every_plugin(version, &flags)
    }

    pub(crate) fn start_with_every_plugin(version: &str, more_server_flags: &str) -> Self {
        let bin = provide(&["control-plane", version]);
        let dir = TempDir::with_prefix("loopwatch-").unwrap();
        let at = dir.path().display().to_string();
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd_flags = format!(
            "--data-dir={at}/etcd --unsafe-no-fsync --listen-client-urls={etcd_url} \
             --advertise-client-urls={etcd_url} --listen-peer-urls={peer_url}"
        );
        let etcd =
            Process::start(&bin.join("etcd"), flags(&etcd_flags), dir.path().join("etcd.log"));

        fs::write(
            dir.path().join("users.csv"),
            format!("{USERS}{ID_TOKEN},oidc,3,system:masters\n"),
        )
        .unwrap();
        fs::write(dir.path().join("accounts.key"), signing_key()).unwrap();
        fs::write(dir.path().join("serving.key"), CERTIFICATE.signing_key.serialize_pem()).unwrap();
        fs::write(dir.path().join("serving.crt"), CERTIFICATE.cert.pem()).unwrap();
        let minor = minor_version(&bin);
        let port = free_port();
        let server_flags = flags(&format!(
            "--etcd-servers={etcd_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --tls-cert-file={at}/serving.crt --tls-private-key-file={at}/serving.key \
             --cert-dir={at}/certs --endpoint-reconciler-type=none --token-auth-file={at}/users.csv \
             --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 \
             --service-account-issuer=https://localhost \
             --service-account-key-file={at}/accounts.key --service-account-signing-key-file={at}/accounts.key {} \
             {more_server_flags}",
            if minor < 20 { "--insecure-port=0" } else { "" },
        ));
        let url = format!("https://127.0.0.1:{port}");
        let api = Api::new(&write_kubeconfig(dir.path(), "admin", &url, json!({"token": "admin"})));
        let mut plane = Self {
            api,
            url,
            minor,
            bin,
            port,
            server_flags,
            controllers: None,
            server: None,
            second_server: None,
            _etcd: etcd,
            dir,
        };
        plane.start_server();
        plane
    }

    pub(crate) fn start_server(&mut self) {
        self.server = Some(self.serve(self.port, &self.api));
    }

    /// Starts a second server. Kubeconfigs written from now on lead to either one.
    pub(crate) fn add_server(&mut self) {
        let port = free_port();
        self.url = format!("https://127.0.0.1:{port}");
        let api = Api::new(&self.kubeconfig("second", json!({"token": "admin"})));
        self.second_server = Some(self.serve(port, &api));
        self.url = format!("https://127.0.0.1:{}", balance(vec![self.port, port]));
    }

    fn serve(&self, port: u16, api: &Api) -> Process {
        let port_flag = format!("--secure-port={port}");
        let mut server = Process::start(
            &self.bin.join("kube-apiserver"),
            self.server_flags.iter().chain([&port_flag]),
            self.file(&format!("apiserver-{port}.log")),
        );
        wait_until("kube-apiserver", || {
            assert_eq!(server.exit_status(), None, "kube-apiserver ended");
            api.get("/readyz").is_ok() && api.get("/api/v1/namespaces/default").is_ok()
        });
        server
    }

    pub(crate) fn kill_server(&mut self) {
        self.server = None;
    }

    /// Starts the HPA, Deployment and ReplicaSet controllers.
    pub(crate) fn start_controllers(&mut self) {
        self.start_only("horizontalpodautoscaling,deployment,replicaset");
    }

    /// HPAs are synced every second, and shrink without a wait unless their `behavior` has one.
    pub(crate) fn start_only(&mut self, controllers: &str) {
        let flags = flags(&format!(
            "--kubeconfig={} --controllers={controllers} --leader-elect=false \
             --secure-port=0 --horizontal-pod-autoscaler-sync-period=1s --kube-api-qps=200 \
             --horizontal-pod-autoscaler-downscale-stabilization=0s --root-ca-file={} {}",
            self.file("admin.kubeconfig").display(),
            self.file("serving.crt").display(),
            if self.minor < 22 { "--port=0" } else { "" },
        ));
        self.controllers = Some(Process::start(
            &self.bin.join("kube-controller-manager"),
            flags,
            self.file("controllers.log"),
        ));
    }

    pub(crate) fn stop_controllers(&mut self) {
        self.controllers = None;
    }

    /// A path in a folder that is removed with the control plane.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A kubeconfig with this `user` section.
    pub(crate) fn kubeconfig(&self, name: &str, user: Value) -> PathBuf {
        write_kubeconfig(self.dir.path(), name, &self.url, user)
    }

    pub(crate) fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(self.bin.join("kubectl"));
        kubectl
            .arg("--kubeconfig")
            .arg(self.file("admin.kubeconfig"))
            .arg("--cache-dir")
            .arg(self.file("cache"));
        kubectl.env("HOME", self.dir.path());
        kubectl
    }

    pub(crate) fn hpa_version(&self) -> &'static str {
        if self.minor < 23 { "autoscaling/v2beta2" } else { "autoscaling/v2" }
    }
}

/// Splits before each flag, so that a path may have spaces in it.
fn flags(text: &str) -> Vec<String> {
    format!(" {text}").split(" --").skip(1).map(|flag| format!("--{}", flag.trim())).collect()
}

fn minor_version(bin: &Path) -> u32 {
    let output = Command::new(bin.join("kube-apiserver")).arg("--version").output().unwrap();
    String::from_utf8_lossy(&output.stdout).split('.').nth(1).unwrap().parse().unwrap()
}

/// The server signs tokens with the private key, and finds the public one in the same file.
fn signing_key() -> String {
    let key = rcgen::KeyPair::generate().unwrap();
    key.serialize_pem() + &key.public_key_pem()
}

fn write_kubeconfig(dir: &Path, name: &str, url: &str, user: Value) -> PathBuf {
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
        "clusters": [{"name": "local", "cluster": {"server": url, "certificate-authority": dir.join("serving.crt")}}],
        "users": [{"name": name, "user": user}],
    });
    let path = dir.join(format!("{name}.kubeconfig"));
    fs::write(&path, kubeconfig.to_string()).unwrap();
    path
}
