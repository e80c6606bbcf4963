//! Divides the limit on open files among its uses, so that none of them starves the probes.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limit at start-up, and the raised one. The soft limit is often 1,024 only for the sake of
/// programs that use `select`.
static LIMITS: LazyLock<[Rlimit; 2]> = LazyLock::new(|| {
    let original = getrlimit(Resource::Nofile);
    // macOS refuses an unlimited value. If both calls fail, the original limit is divided.
    let raise = |current| setrlimit(Resource::Nofile, Rlimit { current, ..original });
    let fallback = original.current.max(Some(10_240));
    raise(original.maximum).or_else(|_| raise(fallback)).ok();
    [original, getrlimit(Resource::Nofile)]
});

/// Shares are counted in 32nds of the limit. An eighth is left for everything else.
static LEFT_FOR_WATCHES: AtomicU64 = AtomicU64::new(24);

/// A use of connections that has its own share of the limit.
#[derive(Clone, Copy)]
pub(crate) enum Share {
    Watches,
    Requests,
    /// A port for the admission webhook or the audit log.
    Feed,
    /// A port for the probes and the metrics, or for the page.
    Server,
}

impl Share {
    /// Returns the share in 32nds, and the most connections that are useful.
    fn size(self) -> (u64, u64) {
        match self {
            Self::Watches => (LEFT_FOR_WATCHES.load(Ordering::Relaxed), 1 << 20),
            Self::Requests => (4, 1 << 10),
            Self::Feed => (4, 512),
            Self::Server => (1, 32),
        }
    }

    /// Takes this share from that of the watches. Call it for each port before the first watch opens.
    pub(crate) fn reserve(self) {
        LEFT_FOR_WATCHES.fetch_sub(self.size().0, Ordering::Relaxed);
    }

    pub(crate) fn connections(self) -> usize {
        let (thirty_seconds, most) = self.size();
        (LIMITS[1].current.unwrap_or(u64::MAX) / 32 * thirty_seconds).clamp(2, most) as usize
    }
}

/// Runs `start` under the original limit, which a user's command then inherits.
pub(crate) fn under_original_limit<T>(start: impl FnOnce() -> T) -> T {
    let [original, raised] = *LIMITS;
    setrlimit(Resource::Nofile, original).ok();
    let started = start();
    setrlimit(Resource::Nofile, raised).ok();
    started
}
