//! One connection of its own to the cluster's address, which stays with one of the servers behind it.

use std::{io::BufReader, time::Duration};

use axum::body::Bytes;
use flate2::bufread::GzDecoder;
use http::{
    HeaderMap, Request,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING},
};
use http_body_util::{BodyExt, Limited};
use kube::{Client, client::Body};
use tokio::{task::spawn_blocking, time::timeout};

use super::{counters::Counters, in_flight::Tally};
use crate::{
    model::{
        failure::Failure,
        traffic::{DUMP_PATH, METRICS_PATH, NoSamples},
    },
    source::cluster::transport::OwnConnection,
};

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(30);
const DUMP_TIMEOUT: Duration = Duration::from_secs(5);
/// The metrics come compressed, to a twentieth of their size.
const MAX_ANSWER_BYTES: usize = 32 << 20;

pub(super) struct Connection {
    client: Client,
    own: OwnConnection,
    /// The server that answered its last scrape.
    pub(super) server: Option<u64>,
}

impl Connection {
    pub(super) fn new(client: &Client) -> Self {
        Self { client: client.clone(), own: OwnConnection::default(), server: None }
    }

    pub(super) async fn scrape(&self) -> Result<Counters, Failure> {
        let (headers, text) = self.get(METRICS_PATH, "gzip", SCRAPE_TIMEOUT).await?;
        let read = move || match headers.contains_key(CONTENT_ENCODING) {
            true => Counters::read(BufReader::new(GzDecoder::new(&*text))),
            false => Counters::read(&*text),
        };
        // A large cluster's take long enough to hold up the watches.
        spawn_blocking(read).await.map_err(|_| Failure::Panicked)?
    }

    pub(super) async fn dump_into(&self, tally: &mut Tally) -> Result<(), NoSamples> {
        let path = format!("{DUMP_PATH}?includeRequestDetails=1");
        let (_, text) = self.get(&path, "identity", DUMP_TIMEOUT).await?;
        tally.add(&String::from_utf8_lossy(&text))
    }

    async fn get(
        &self,
        path: &str,
        encoding: &str,
        limit: Duration,
    ) -> Result<(HeaderMap, Bytes), Failure> {
        let request = Request::get(path).header(ACCEPT_ENCODING, encoding);
        let request = request.extension(self.own.clone()).body(Body::empty());
        let answer = async {
            let response = self.client.send(request.map_err(kube::Error::HttpError)?).await?;
            if !response.status().is_success() {
                return Err(Failure::of_response(&response));
            }
            let (head, body) = response.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
            Ok((head.headers, body.map_err(Failure::of_body)?.to_bytes()))
        };
        timeout(limit, answer).await.map_err(|_| Failure::TimedOut(limit))?
    }
}
