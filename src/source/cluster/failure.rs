//! Turns the errors of a request into a [`Failure`].
//!
//! kube's errors are not passed on, as they can quote a response body or a credential plugin's output.

use std::{error::Error, time::Duration};

use http::{Response, header::RETRY_AFTER};
use kube::{client::AuthError, core::Status, runtime::watcher};
use tower::BoxError;

use crate::model::failure::Failure;

impl Failure {
    /// Runs a request, giving up after `limit`.
    pub(crate) async fn within<T>(
        limit: Duration,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Self> {
        Ok(tokio::time::timeout(limit, request).await.map_err(|_| Self::TimedOut(limit))??)
    }

    /// Whether the server or the network is in trouble, so that the same request may soon work.
    pub(super) fn is_transient(&self) -> bool {
        matches!(self, Self::Throttled(_) | Self::Refused(502..=504) | Self::Connection(_))
    }

    pub(super) fn of_response<B>(response: &Response<B>) -> Self {
        let retry_after = response.headers().get(RETRY_AFTER);
        let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        Self::of_code(response.status().as_u16(), seconds)
    }

    /// For a body that is read through `Limited`.
    pub(super) fn of_body(error: BoxError) -> Self {
        error.downcast::<kube::Error>().map_or(Self::TooLarge, |error| Self::from(*error))
    }

    fn of_status(status: &Status) -> Self {
        let seconds = status.details.as_ref().map(|details| details.retry_after_seconds.into());
        Self::of_code(status.code, seconds)
    }

    fn of_code(code: u16, retry_after_seconds: Option<u64>) -> Self {
        match code {
            // Any JSON object parses as a status without a code.
            0 => Self::Garbled,
            401 => Self::Unauthorized,
            403 => Self::Forbidden,
            404 => Self::NotFound,
            410 => Self::Expired,
            429 => Self::Throttled(Duration::from_secs(retry_after_seconds.unwrap_or(0))),
            code => Self::Refused(code),
        }
    }

    fn of_login(error: &AuthError) -> Self {
        Self::Credentials(match error {
            // The `gcp` provider runs a command too.
            AuthError::AuthExecRun { .. }
            | AuthError::AuthExecParse(_)
            | AuthError::AuthExec(_)
            | AuthError::ParseTokenKey(_) => {
                "the kubeconfig's auth-provider gave no usable token".into()
            }
            AuthError::InvalidBearerToken(_) => {
                "the token has a line break or another stray character in it".into()
            }
            AuthError::ReadTokenFile(cause, path) => {
                format!("the token file {} cannot be read: {cause}", path.display())
            }
            AuthError::Oidc(_) => "the OIDC token cannot be read or refreshed".into(),
            other => other.to_string(),
        })
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let chain = || std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        if let Some(failure) = chain().find_map(|error| error.downcast_ref::<Self>()) {
            return failure.clone();
        }
        match &error {
            kube::Error::Api(status) => Self::of_status(status),
            kube::Error::SerdeError(_) | kube::Error::FromUtf8(_) => Self::Garbled,
            _ => match chain().find_map(|error| error.downcast_ref()) {
                Some(login) => Self::of_login(login),
                None => {
                    let cause = chain().last().map(ToString::to_string).unwrap_or_default();
                    // The words before the number say the same.
                    Self::Connection(cause.split(" (os error ").next().unwrap_or_default().into())
                }
            },
        }
    }
}

impl From<watcher::Error> for Failure {
    fn from(error: watcher::Error) -> Self {
        match error {
            watcher::Error::InitialListFailed(error)
            | watcher::Error::WatchStartFailed(error)
            | watcher::Error::WatchFailed(error) => error.into(),
            watcher::Error::WatchError(status) => Self::of_status(&status),
            watcher::Error::NoResourceVersion => Self::Garbled,
        }
    }
}
