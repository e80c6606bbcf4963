//! What users install, outside the checkout. These need a release build: `make test-release`.

use std::{env::consts::ARCH, fs, path::Path, process::Command};

use serde_json::Value;
use tempfile::TempDir;

use crate::{
    NEWEST,
    alerting::start_loops,
    files::{self, text},
    image::{Images, LOOPWATCH},
    programs::{kubectl, output_of},
    support::{
        control_plane::ControlPlane, free_port, loops::NAMESPACE, process::Process, wait_until,
    },
};

/// Starts `launcher` followed by the arguments of `run`, and waits until it names a live loop.
fn finds_a_loop(plane: &ControlPlane, launcher: &[&str]) {
    plane.api.create_namespace(NAMESPACE);
    let folder = plane.file("");
    let address = format!("127.0.0.1:{}", free_port());
    let setting = ["-C", folder.to_str().unwrap(), "KUBECONFIG=admin.kubeconfig"];
    let args = [&setting, launcher, &["run", "--listen", &address]].concat();
    let mut loopwatch = Process::start(Path::new("env"), args, plane.file("loopwatch.log"));
    let _loops = start_loops(plane);
    wait_until("the finding", || {
        assert_eq!(loopwatch.exit_status(), None, "loopwatch ended");
        loopwatch.log().contains("WARN fight on Deployment shop/search")
    });
    loopwatch.terminate();
}

#[test]
#[ignore = "needs a release build; run `make test-release`"]
fn the_archive_works() {
    output_of(Command::new("make").arg("dist").current_dir(files::path("")));
    let plane = ControlPlane::start(NEWEST);
    let name = format!("loopwatch-{}-linux-{ARCH}", env!("CARGO_PKG_VERSION"));
    let archive = files::path(&format!("dist/{name}.tar.gz"));
    output_of(Command::new("tar").arg("-xzf").arg(archive).current_dir(plane.file("")));
    output_of(plane.kubectl().args(["apply", "-k"]).arg(plane.file(&name).join("manifests")));
    finds_a_loop(&plane, &[&format!("{name}/loopwatch")]);
}

#[test]
#[ignore = "needs a release build; run `make test-release`"]
fn cargo_install_works() {
    let root = TempDir::new().unwrap();
    let commit = output_of(Command::new("git").args(["rev-parse", "HEAD"]));
    let url = format!("file://{}", env!("CARGO_MANIFEST_DIR"));
    let mut install = Command::new(env!("CARGO"));
    install
        .args(["install", "--locked", "--git", &url, "--rev", commit.trim(), "--root"])
        .arg(root.path());
    // With the flags of the static build, it reuses that build's dependencies.
    install.env("RUSTFLAGS", "-C target-feature=+crt-static").args(["--target", "host-tuple"]);
    output_of(install.arg("--target-dir").arg(files::path("target")).current_dir(root.path()));
    finds_a_loop(
        &ControlPlane::start(NEWEST),
        &[root.path().join("bin/loopwatch").to_str().unwrap()],
    );
}

#[test]
#[ignore = "needs a release build, buildah and root; run `make test-release`"]
fn the_last_stage_of_the_image_works_with_a_pods_login() {
    let images = Images::new();
    let binary = images.build_loopwatch();
    let buildah = |args: &[&str]| images.buildah(args);

    let image: Value =
        serde_json::from_str(&buildah(&["inspect", "--type=image", LOOPWATCH])).unwrap();
    let manifest: Value = serde_json::from_str(text(&image["Manifest"])).unwrap();
    let size: u64 =
        files::items(&manifest["layers"]).iter().filter_map(|l| l["size"].as_u64()).sum();
    println!("the image has {size} bytes");
    assert!((fs::metadata(binary).unwrap().len()..25_000_000).contains(&size));
    let config = &image["OCIv1"]["config"];
    assert_eq!(config["User"], "65532:65532");

    let container = buildah(&["from", "--pull-never", LOOPWATCH]);
    let plane = ControlPlane::start(NEWEST);
    kubectl(&plane, &["apply", "-k", "manifests"]);
    let account = plane.file("account");
    fs::create_dir(&account).unwrap();
    let token = kubectl(&plane, &["create", "token", "loopwatch", "--namespace=loopwatch"]);
    fs::write(account.join("token"), token.trim()).unwrap();
    fs::write(account.join("namespace"), "loopwatch").unwrap();
    fs::copy(plane.file("serving.crt"), account.join("ca.crt")).unwrap();
    let run = [
        "run",
        "--isolation=chroot",
        &format!("--volume={}:/var/run/secrets/kubernetes.io/serviceaccount:ro", account.display()),
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        &format!("--env=KUBERNETES_SERVICE_PORT={}", plane.url.rsplit(':').next().unwrap()),
        container.trim(),
        "--",
        text(&config["Entrypoint"][0]),
    ];
    let launcher = images.launcher();
    finds_a_loop(&plane, &Vec::from_iter(launcher.iter().map(String::as_str).chain(run)));
}
