//! Why a request to the cluster failed.

use std::time::Duration;

/// Its words are safe to log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the API server rejected the login")]
    Unauthorized,
    #[error("permission denied")]
    Forbidden,
    #[error("the API server does not serve it")]
    NotFound,
    #[error("the watch fell too far behind")]
    Expired,
    /// With the wait that the server asked for.
    #[error("the API server is overloaded (status 429)")]
    Throttled(Duration),
    #[error("the API server answered with status {0}")]
    Refused(u16),
    #[error("no answer within {}s", .0.as_secs())]
    TimedOut(Duration),
    #[error("the connection hangs")]
    Hung,
    #[error("the answer is too large")]
    TooLarge,
    #[error("the answer is not what a Kubernetes API server sends")]
    Garbled,
    #[error(
        "its share of the limit on open files is used up, as each watch takes one without HTTP/2. \
         Raise `ulimit -n`, or watch less"
    )]
    OutOfFiles,
    #[error("the list never ends, as the server hands out one continue token after another")]
    EndlessList,
    #[error("loopwatch panicked. Please report this bug, with the lines above from its log")]
    Panicked,
    #[error("the credential plugin {program} is not installed. {hint}")]
    NoPlugin { program: String, hint: String },
    #[error("{0}")]
    Credentials(String),
    #[error("{0}")]
    Connection(String),
}

impl Failure {
    /// Whether a path is forbidden or absent, as opposed to the server being in trouble.
    pub(crate) fn is_lasting(&self) -> bool {
        use Failure::*;
        matches!(self, Forbidden | NotFound | Garbled | TooLarge | Refused(..500))
    }
}
