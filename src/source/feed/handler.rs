//! Handles the HTTP requests of the admission and audit webhooks. It answers at once, and limits
//! what any caller can cost.

use std::time::Duration;

use http::{Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

use super::{
    body_queue::{Body, BodyQueue},
    review::{self, HEAD_BYTES},
};
use crate::{
    model::feed::{Feed, Loss},
    source::{
        file_limit::Share,
        listener::{self, Connection},
    },
};

/// The timeout for a TLS handshake, and for reading a body.
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn serve(
    socket: TcpListener,
    tls: Option<watch::Receiver<TlsAcceptor>>,
    queue: BodyQueue,
) {
    let current = || tls.as_ref().map(|acceptor| acceptor.borrow().clone());
    let handle_connection =
        |stream, connection| handle_connection(stream, connection, current(), queue.clone());
    listener::serve(socket, Share::Feed, handle_connection, || queue.count(Loss::Overload)).await;
}

async fn handle_connection(
    stream: TcpStream,
    connection: Connection,
    tls: Option<TlsAcceptor>,
    queue: BodyQueue,
) {
    let answer = |request| answer(request, &queue);
    let Some(tls) = tls else { return connection.serve_http(stream, answer).await };
    match timeout(TIMEOUT, tls.accept(stream)).await {
        Ok(Ok(stream)) => connection.serve_http(stream, answer).await,
        _ => queue.count(Loss::Handshake),
    }
}

async fn answer(request: Request<Incoming>, queue: &BodyQueue) -> Response<String> {
    let is_review = queue.feed == Feed::Admission;
    if request.method() != Method::POST || (is_review && request.uri().path() != "/observe") {
        let hint =
            if is_review { "POST an AdmissionReview to /observe" } else { "POST an EventList" };
        return respond(StatusCode::NOT_FOUND, "text/plain", format!("{hint}\n"));
    }
    let mut head = Vec::new();
    let body = timeout(TIMEOUT, receive(request.into_body(), &mut head, queue)).await;
    let body = body.unwrap_or(Err(Loss::Unreadable));
    let text = match is_review {
        true => review::answer(&head, body.as_ref().map_or(&[], |body| &body.bytes)),
        // Any other answer would have the server retry, and in blocking mode delay a write.
        false => "{}".into(),
    };
    body.map_or_else(|loss| queue.count(loss), |body| queue.submit(body));
    respond(StatusCode::OK, "application/json", text)
}

/// Reads a body to its end even if it is dropped, so that the caller can read the response.
async fn receive(
    mut incoming: Incoming,
    head: &mut Vec<u8>,
    queue: &BodyQueue,
) -> Result<Body, Loss> {
    let mut kept = Ok(Body::default());
    while let Some(frame) = incoming.frame().await {
        let Ok(more) = frame.map_err(|_| Loss::Unreadable)?.into_data() else { continue };
        head.extend(more.iter().take(HEAD_BYTES - head.len()));
        kept = kept.and_then(|mut body| queue.append(&mut body, &more).map(|()| body));
    }
    kept
}

fn respond(status: StatusCode, media_type: &'static str, text: String) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, http::HeaderValue::from_static(media_type));
    response
}
