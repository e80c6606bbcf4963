//! A QEMU guest that runs containerd, kube-proxy and a kubelet, as the files in `node` say.
//!
//! It is emulated, and has no way out but one forwarded port to the API server.

use std::{fs, path::Path, process::Command};

use crate::{
    NEWEST, files,
    image::{Images, LOOPWATCH},
    programs::output_of,
    support::{
        control_plane::ControlPlane,
        process::{Process, provide},
    },
};

/// The name of its Node.
pub(super) const NODE: &str = "guest";
pub(super) const BUSYBOX: &str = "busybox:local";
/// Where the guest finds the API server. `node/kubeconfig` has it too.
pub(super) const API_SERVER: (&str, u16) = ("10.0.2.100", 6443);

/// The kernel needs no initial RAM disk for NVMe. The second disk has all that changes between runs.
const KERNEL_ARGS: &str = "console=ttyS0 quiet panic=-1 mitigations=off root=/dev/nvme0n1 rw \
    loopwatch.guest init=/bin/sh -- -c \
    \"mount -t proc proc /proc; mount -t devtmpfs dev /dev; mount /dev/nvme0n2 /mnt; \
    /mnt/boot; busybox poweroff -f\"";

/// Its HTTP proxy will be on `proxy_port` of loopback, and its console in the log.
pub(super) fn start(plane: &ControlPlane, images: &Images, proxy_port: u16) -> Process {
    let debian = provide(&["guest"]);
    let node_disk = plane.file("node.disk");
    pack_node(plane, images, &debian, &node_disk);

    let (debian, node_disk) = (debian.display(), node_disk.display());
    let (address, port) = API_SERVER;
    let server = plane.url.trim_start_matches("https://");
    let network = format!(
        "user,model=virtio-net-pci,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{proxy_port}-:3128,\
         guestfwd=tcp:{address}:{port}-cmd:socat STDIO TCP:{server}"
    );
    let machine = "-accel tcg -smp 1 -m 2G -nodefaults -no-reboot -display none -serial stdio \
        -device nvme,serial=disks -device nvme-ns,drive=debian -device nvme-ns,drive=node";
    let options = [
        ["-kernel", &format!("{debian}/kernel")],
        ["-append", KERNEL_ARGS],
        ["-drive", &format!("id=debian,if=none,format=raw,snapshot=on,file={debian}/disk")],
        ["-drive", &format!("id=node,if=none,format=raw,snapshot=on,file={node_disk}")],
        ["-nic", &network],
    ];
    let args = machine.split(' ').chain(options.into_iter().flatten());
    Process::start(Path::new("qemu-system-x86_64"), args, plane.file("guest.log"))
}

fn pack_node(plane: &ControlPlane, images: &Images, debian: &Path, disk: &Path) {
    let (source, folder) = (files::path("tests/install/pod/node"), plane.file("node"));
    output_of(Command::new("cp").arg("-R").args([&source, &folder]));
    let bin = provide(&["control-plane", NEWEST]);
    let added = [bin.join("kubelet"), bin.join("kube-proxy"), plane.file("serving.crt")];
    output_of(Command::new("cp").args(added).arg(&folder));

    images.build(BUSYBOX, &source, &debian.join("bin"));
    fs::create_dir(folder.join("images")).unwrap();
    images.save(BUSYBOX, &folder.join("images/busybox.tar"));
    images.save(LOOPWATCH, &folder.join("images/loopwatch.tar"));
    output_of(Command::new("mke2fs").args(["-t", "ext4", "-d"]).args([&folder, disk]).arg("512M"));
}
