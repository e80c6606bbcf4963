//! `loopwatch show`: asks a watchdog on this host for its findings in full.

use std::{error::Error, time::Duration};

use http::{StatusCode, Uri};
use http_body_util::BodyExt;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use tokio::time::timeout;

use super::{runtime::block_on, server::SHOW_PATH};

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ShowError {
    #[error(
        "no loopwatch answers at {address}: {reason}. Give --from the address that `loopwatch run` \
         has as --listen. In a cluster, run this through kubectl exec"
    )]
    NoAnswer { address: String, reason: String },
    #[error("{0}")]
    Declined(String),
}

/// `about` is an id or an object, or empty for all findings.
pub(crate) fn show(address: &str, about: &str, format: &str) -> Result<String, ShowError> {
    let no_answer = |reason| ShowError::NoAnswer { address: address.into(), reason };
    let mut query = form_urlencoded::Serializer::new(String::new());
    let query = query.extend_pairs([("about", about), ("format", format)]).finish();
    let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
    let ask = async {
        let url: Uri = format!("http://{host}{address}{SHOW_PATH}?{query}").parse()?;
        let client = Client::builder(TokioExecutor::new()).build_http::<String>();
        let (head, body) = timeout(TIMEOUT, client.get(url)).await??.into_parts();
        let body = timeout(TIMEOUT, body.collect()).await??.to_bytes();
        Ok::<_, Box<dyn Error>>((head.status, String::from_utf8(body.into())?))
    };
    let innermost = |error: Box<dyn Error>| {
        let chain = std::iter::successors(Some(&*error), |error| (*error).source());
        no_answer(chain.last().map(ToString::to_string).unwrap_or_default())
    };
    match block_on(ask).unwrap_or_else(|error| Err(error.into())).map_err(innermost)? {
        (StatusCode::OK, report) => Ok(report),
        (StatusCode::UNPROCESSABLE_ENTITY | StatusCode::FORBIDDEN, why) => {
            Err(ShowError::Declined(why))
        }
        (status, _) => Err(no_answer(format!("the status is {status}"))),
    }
}
