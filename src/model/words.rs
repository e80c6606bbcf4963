//! Splits names into words. A name counts only by its whole words: `statefulSetName` holds no "state".

// The words that give a field a meaning. `core/describe` says how they are used.

pub(crate) const RESTART: &[&str] =
    &["redeploy", "redeployed", "reload", "reloaded", "restart", "restarted"];
pub(crate) const CHECKSUM: &[&str] =
    &["checksum", "digest", "hash", "md5", "sha", "sha1", "sha256"];
pub(crate) const RECORD: &[&str] = &["applied", "checksum", "handled", "hash", "observed"];
pub(crate) const RELEASE: &[&str] = &["chart", "digest", "image", "tag", "version"];
pub(crate) const SIZE: &[&str] = &["replica", "replicas"];
pub(crate) const ID: &[&str] = &["id", "nonce", "uid", "uuid"];
pub(crate) const STATE: &[&str] = &[
    "active",
    "activity",
    "condition",
    "error",
    "health",
    "healthy",
    "message",
    "phase",
    "progress",
    "ready",
    "reason",
    "stage",
    "state",
    "status",
    "step",
];
/// In the value of a state, these say that a pass is under way,
pub(crate) const AT_WORK: &[&str] = &[
    "applying",
    "deploying",
    "installing",
    "pending",
    "processing",
    "progress",
    "progressing",
    "provisioning",
    "reconciling",
    "running",
    "syncing",
    "updating",
    "upgrading",
];
/// and these that it has ended.
pub(crate) const ENDED: &[&str] = &[
    "available",
    "complete",
    "completed",
    "deployed",
    "done",
    "failed",
    "finished",
    "idle",
    "installed",
    "ready",
    "reconciled",
    "succeeded",
    "success",
    "successful",
    "synced",
];

/// `TLSReady`, `tls-ready` and `TLS ready` each have two words.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['-', '_', ' ']).flat_map(|part| {
        let is = |at: usize, case: fn(&u8) -> bool| part.as_bytes().get(at).is_some_and(case);
        let starts_a_word = move |at: &usize| {
            is(*at, u8::is_ascii_uppercase)
                && (is(at - 1, u8::is_ascii_lowercase) || is(at + 1, u8::is_ascii_lowercase))
        };
        let ends = (1..part.len()).filter(starts_a_word).chain([part.len()]);
        ends.scan(0, |start, end| Some(&part[std::mem::replace(start, end)..end]))
    })
}

/// Whether a key such as `example.com/restartedAt` has one of these words, in any case.
pub(crate) fn has_word(key: &str, wanted: &[&str]) -> bool {
    key.split(['.', '/']).flat_map(words).any(|word| is_among(word, wanted))
}

/// Whether a key such as `imageTag` has no other words than these.
pub(crate) fn is_made_of(key: &str, wanted: &[&str]) -> bool {
    words(key).all(|word| is_among(word, wanted))
}

fn is_among(word: &str, wanted: &[&str]) -> bool {
    wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_word_counts() {
        for key in ["state", "syncState", "SYNC_STATE", "a.io/state-of", "TLSState"] {
            assert!(has_word(key, &["state"]), "{key}");
        }
        for key in ["statefulSetName", "estate", "", "stäte"] {
            assert!(!has_word(key, &["state"]), "{key}");
        }
    }
}
