//! Builds container images with buildah, in a store of their own, and pulls none.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::{files, programs::output_of, support::process::provide};

/// The name in the manifests.
pub(crate) const LOOPWATCH: &str = concat!("loopwatch:", env!("CARGO_PKG_VERSION"));

pub(crate) struct Images {
    dir: TempDir,
}

impl Images {
    pub(crate) fn new() -> Self {
        Self { dir: TempDir::new().unwrap() }
    }

    /// buildah, and the flags that lead it to this store.
    pub(crate) fn launcher(&self) -> [String; 4] {
        let at = self.dir.path().display();
        [
            provide(&["buildah"]).join("buildah").display().to_string(),
            "--storage-driver=vfs".into(),
            format!("--root={at}/images"),
            format!("--runroot={at}/state"),
        ]
    }

    #[track_caller]
    pub(crate) fn buildah(&self, args: &[&str]) -> String {
        let [program, flags @ ..] = self.launcher();
        output_of(Command::new(program).args(flags).args(args))
    }

    /// Builds the Dockerfile in `source`, with the folder `binary` as its stage of that name.
    pub(crate) fn build(&self, name: &str, source: &Path, binary: &Path) {
        self.buildah(&[
            "build",
            "--isolation=chroot",
            "--pull-never",
            &format!("--build-context=binary={}", binary.display()),
            &format!("--tag={name}"),
            source.to_str().unwrap(),
        ]);
    }

    /// Builds the last stage of the project's Dockerfile, and returns the binary that went into it.
    pub(crate) fn build_loopwatch(&self) -> PathBuf {
        let binary = self.dir.path().join("binary");
        output_of(Command::new(files::path("scripts/build-static")).arg(&binary));
        self.build(LOOPWATCH, &files::path(""), &binary);
        binary.join("loopwatch")
    }

    /// Writes the file that `docker save` would.
    pub(crate) fn save(&self, name: &str, archive: &Path) {
        self.buildah(&["push", name, &format!("docker-archive:{}:{name}", archive.display())]);
    }
}
