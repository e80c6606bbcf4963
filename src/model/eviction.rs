//! Reads why the kubelet evicted a pod. Only fixed phrases are taken from its message.

use super::object::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Eviction {
    /// The pod went over a limit of its own.
    StorageLimit,
    EmptyDirLimit,
    /// The node ran short of this while the pod ran.
    Shortage(&'static str),
    /// The node was short of this already, and did not start the pod.
    Pressure(&'static str),
}

const PHRASES: &[(&str, Eviction)] = &[
    ("exceeded its local ephemeral storage limit", Eviction::StorageLimit),
    ("ephemeral local storage usage exceeds the total limit", Eviction::StorageLimit),
    ("Usage of EmptyDir volume", Eviction::EmptyDirLimit),
    ("low on resource: memory", Eviction::Shortage("memory")),
    ("low on resource: ephemeral-storage", Eviction::Shortage("disk space")),
    ("low on resource: inodes", Eviction::Shortage("inodes")),
    ("low on resource: pids", Eviction::Shortage("process IDs")),
    ("DiskPressure", Eviction::Pressure("disk space")),
    ("MemoryPressure", Eviction::Pressure("memory")),
    ("PIDPressure", Eviction::Pressure("process IDs")),
];

fn find_in(message: &str) -> Option<(&'static str, Eviction)> {
    PHRASES.iter().copied().find(|(phrase, _)| message.contains(phrase))
}

/// What may be kept of a pod's `status.message`.
pub(crate) fn known_phrase(message: &str) -> Option<&'static str> {
    find_in(message).map(|(phrase, _)| phrase)
}

impl Eviction {
    pub(crate) fn of(pod: &Document<'_>) -> Option<Self> {
        let message: String = pod.get("status", "message")?;
        find_in(&message).map(|(_, eviction)| eviction)
    }

    /// The node's reason, to follow "because".
    pub(crate) fn reason(self) -> String {
        match self {
            Self::StorageLimit => "they go over their own limit for ephemeral storage".into(),
            Self::EmptyDirLimit => "an emptyDir volume goes over its sizeLimit".into(),
            Self::Shortage(what) => format!("the node runs low on {what}"),
            Self::Pressure(what) => format!("the node is already low on {what}"),
        }
    }

    pub(crate) fn remedy(self) -> String {
        match self {
            Self::StorageLimit => {
                "Raise the containers' limits.ephemeral-storage to what they write".into()
            }
            Self::EmptyDirLimit => "Raise that volume's sizeLimit to what the pods write".into(),
            Self::Shortage("memory") => {
                "Raise the containers' requests.memory to what they use, so that they land on a node with room".into()
            }
            Self::Shortage("disk space") => {
                "Raise the containers' requests.ephemeral-storage to what they write, so that they land on a node with room".into()
            }
            Self::Shortage(what) => format!("Find what uses up the node's {what}, and limit it"),
            Self::Pressure(what) => format!(
                "Free {what} on the node, and take away any toleration that lets the pods onto it meanwhile"
            ),
        }
    }
}
