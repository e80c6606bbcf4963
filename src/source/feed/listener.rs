//! Answers an API server's calls at once, and bounds what any caller can cost.

use std::{convert::Infallible, net::IpAddr, sync::Arc, time::Duration};

use foldhash::HashMap;
use http::{Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::{
    intake::{Body, Intake},
    review::{self, HEAD_BYTES},
};
use crate::model::feed::{Feed, Loss};

const MAX_CONNECTIONS: usize = 512;
/// So that one caller leaves room for the API servers.
const MAX_FROM_ONE_ADDRESS: usize = 128;
const BUFFER_BYTES: usize = 32 << 10;
/// For a handshake, and for a body.
const PATIENCE: Duration = Duration::from_secs(5);
/// An API server closes an idle connection sooner, so it never writes to one that is being closed.
const IDLE: Duration = Duration::from_secs(100);

pub(super) async fn serve(
    socket: TcpListener,
    tls: Option<watch::Receiver<TlsAcceptor>>,
    intake: Intake,
) {
    // Each connection holds a reference to its address's entry.
    let mut callers: HashMap<IpAddr, Arc<()>> = HashMap::default();
    loop {
        let Ok((stream, peer)) = socket.accept().await else {
            // The process may be out of files.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let connections = |caller: &Arc<()>| Arc::strong_count(caller) - 1;
        callers.retain(|_, caller| connections(caller) > 0);
        let is_full = callers.values().map(connections).sum::<usize>() >= MAX_CONNECTIONS;
        let caller = callers.entry(peer.ip()).or_default();
        if is_full || connections(caller) >= MAX_FROM_ONE_ADDRESS {
            intake.count(Loss::Overload);
            continue;
        }
        let (place, intake) = (caller.clone(), intake.clone());
        let tls = tls.as_ref().map(|current| current.borrow().clone());
        tokio::spawn(async move {
            greet(stream, tls, intake).await;
            drop(place);
        });
    }
}

async fn greet(stream: TcpStream, tls: Option<TlsAcceptor>, intake: Intake) {
    stream.set_nodelay(true).ok();
    let Some(tls) = tls else { return talk(stream, intake).await };
    match timeout(PATIENCE, tls.accept(stream)).await {
        Ok(Ok(stream)) => talk(stream, intake).await,
        _ => intake.count(Loss::Handshake),
    }
}

async fn talk(stream: impl AsyncRead + AsyncWrite + Unpin, intake: Intake) {
    let service = service_fn(async |request| Ok::<_, Infallible>(answer(request, &intake).await));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
    // How a connection ends is the caller's business.
    http.serve_connection(TokioIo::new(stream), service).await.ok();
}

async fn answer(request: Request<Incoming>, intake: &Intake) -> Response<String> {
    let is_review = intake.feed == Feed::Admission;
    if request.method() != Method::POST || (is_review && request.uri().path() != "/observe") {
        let hint =
            if is_review { "POST an AdmissionReview to /observe" } else { "POST an EventList" };
        return respond(StatusCode::NOT_FOUND, "text/plain", format!("{hint}\n"));
    }
    let mut head = Vec::new();
    let body = timeout(PATIENCE, receive(request.into_body(), &mut head, intake)).await;
    let body = body.unwrap_or(Err(Loss::Unreadable));
    let text = match is_review {
        true => review::answer(&head, body.as_ref().map_or(&[], |body| &body.bytes)),
        // Any other answer would have the server retry, and in blocking mode delay a write.
        false => "{}".into(),
    };
    body.map_or_else(|loss| intake.count(loss), |body| intake.submit(body));
    respond(StatusCode::OK, "application/json", text)
}

/// Reads a body that it cannot keep to its end too, so that the caller gets to read the answer.
async fn receive(
    mut incoming: Incoming,
    head: &mut Vec<u8>,
    intake: &Intake,
) -> Result<Body, Loss> {
    let mut kept = Ok(Body::default());
    while let Some(frame) = incoming.frame().await {
        let Ok(more) = frame.map_err(|_| Loss::Unreadable)?.into_data() else { continue };
        head.extend(more.iter().take(HEAD_BYTES - head.len()));
        kept = kept.and_then(|mut body| intake.append(&mut body, &more).map(|()| body));
    }
    kept
}

fn respond(status: StatusCode, media_type: &'static str, text: String) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, http::HeaderValue::from_static(media_type));
    response
}
