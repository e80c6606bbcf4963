//! Serves `/metrics`, `/livez`, `/readyz` and `/show`, and on an address of its own the page and the manual.

use std::{error::Error, net::SocketAddr, sync::Arc};

use axum::{
    Extension, Router,
    extract::{Path, RawQuery, State},
    http::{
        HeaderMap, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS},
    },
    response::IntoResponse,
    routing::get,
};
use clap::ValueEnum;
use futures::FutureExt;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::spawn_blocking,
};
use tower::ServiceExt;

use super::{
    engine_thread::{EngineGone, EngineThread},
    watchdog::Watchdog,
};
use crate::{
    model::harm::Severity,
    output::{
        format::Format,
        json, manual, metrics, page,
        report::{Draft, Report},
    },
    source::{
        file_limit::Share,
        listener::{self, Connection},
    },
};

/// In a storm, each rendering takes a core and tens of megabytes.
const PARALLEL_RENDERINGS: usize = 2;
const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
pub(super) const SHOW_PATH: &str = "/show";
const UNKNOWN: &str = "no such finding is known. It may have closed long ago, or before a restart, or \
                       another replica may have it. Without an id, this command lists all";

#[derive(Clone)]
struct Site {
    engine: EngineThread,
    turns: Arc<Semaphore>,
}

impl Site {
    fn new(engine: EngineThread) -> Self {
        Self { engine, turns: Arc::new(Semaphore::new(PARALLEL_RENDERINGS)) }
    }

    /// Has the engine `take` a snapshot, and another thread `render` it.
    async fn render<Snapshot: Send + 'static, Answer: Send + 'static>(
        self,
        take: fn(&Watchdog) -> Snapshot,
        render: impl FnOnce(Snapshot) -> Option<Answer> + Send + 'static,
    ) -> Result<Answer, StatusCode> {
        // The permit moves with the work, which goes on even if the caller hangs up.
        let turn = self.turns.acquire_owned().await;
        let (snapshot, turn) = self.engine.ask(move |watchdog| (take(watchdog), turn)).await?;
        let rendered = spawn_blocking(|| (render(snapshot), turn)).await;
        rendered.ok().and_then(|(text, _)| text).ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Caller {
    ThisHost,
    Other,
}

impl Caller {
    /// A service mesh's sidecar passes others on from another loopback address, or the pod's.
    fn of(stream: &TcpStream) -> Self {
        let ends = stream.peer_addr().and_then(|peer| Ok([peer.ip(), stream.local_addr()?.ip()]));
        match ends.map(|ends| ends.map(|ip| ip.to_canonical())) {
            Ok([peer, own]) if peer == own && own.is_loopback() => Self::ThisHost,
            _ => Self::Other,
        }
    }
}

pub(super) async fn serve(socket: TcpListener, routes: Router) {
    let handle = move |stream: TcpStream, connection: Connection| {
        let (routes, caller) = (routes.clone(), Caller::of(&stream));
        connection.serve_http(stream, move |mut request| {
            request.extensions_mut().insert(caller);
            routes.clone().oneshot(request).map(|Ok(answer)| answer)
        })
    };
    listener::serve(socket, Share::Server, handle, || ()).await;
}

pub(super) fn routes(engine: EngineThread) -> Router {
    Router::new()
        .route("/", get("loopwatch serves /metrics, /livez and /readyz\n"))
        .route("/metrics", get(scrape))
        .route("/livez", get(live))
        .route("/readyz", get(ready))
        .route(SHOW_PATH, get(show))
        .with_state(Site::new(engine))
}

pub(super) fn page_routes(engine: EngineThread) -> Router {
    let as_json = |state| report(state, JSON, |report| json::to_text(&json::report(report)));
    Router::new()
        .route("/", get(|state| report(state, HTML, page::live)))
        .route("/page.json", get(refresh))
        .route("/findings.json", get(as_json))
        .route("/docs/{name}", get(manual_page))
        .with_state(Site::new(engine))
}

/// `?details=ID,ID` names the findings that are on the screen.
async fn refresh(
    state: State<Site>,
    RawQuery(query): RawQuery,
) -> Result<impl IntoResponse, StatusCode> {
    report(state, JSON, move |report| {
        let ids = query.as_deref().and_then(|query| query.strip_prefix("details="));
        page::refresh(report, &Vec::from_iter(ids.unwrap_or_default().split(',')))
    })
    .await
}

async fn report(
    State(site): State<Site>,
    media_type: &'static str,
    render: impl FnOnce(&Report) -> String + Send + 'static,
) -> Result<impl IntoResponse, StatusCode> {
    let text = site.render(Watchdog::live_report, |draft| Some(render(&draft.ranked()))).await?;
    let headers = [
        (CONTENT_TYPE, media_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, text))
}

/// Answers `loopwatch show`. Whoever can reach the metrics must not get the findings' values.
async fn show(
    State(site): State<Site>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<(StatusCode, String), StatusCode> {
    // A web page can point a name of its own at this host, and so get a browser to ask.
    let host = headers.get(HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let is_named_so = host.starts_with("localhost:") || host.parse::<SocketAddr>().is_ok();
    if caller != Caller::ThisHost || !is_named_so {
        let why = "loopwatch shows findings only on its loopback address. Use kubectl exec or port-forward";
        return Ok((StatusCode::FORBIDDEN, why.into()));
    }
    let render = move |draft| {
        Some(match answer(draft, query.as_deref().unwrap_or_default()) {
            Ok(report) => (StatusCode::OK, report),
            Err(why) => (StatusCode::UNPROCESSABLE_ENTITY, why.to_string()),
        })
    };
    site.render(Watchdog::live_report, render).await
}

fn answer(mut draft: Draft, query: &str) -> Result<String, Box<dyn Error>> {
    let mut format = Format::Text;
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if name == "format" {
            format = Format::from_str(&value, false)?;
        } else if name == "about" && !value.is_empty() {
            draft = draft.about(&value.parse()?).ok_or(UNKNOWN)?;
        }
    }
    let mut report = Vec::new();
    format.write(&mut report, &draft.ranked(), Severity::Info)?;
    Ok(String::from_utf8(report)?)
}

async fn manual_page(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    Ok((
        [(CONTENT_TYPE, HTML)],
        manual::render(name.trim_end_matches(['.', ',', ')'])).ok_or(StatusCode::NOT_FOUND)?,
    ))
}

impl From<EngineGone> for StatusCode {
    fn from(_: EngineGone) -> Self {
        Self::SERVICE_UNAVAILABLE
    }
}

async fn scrape(State(site): State<Site>) -> Result<impl IntoResponse, StatusCode> {
    let text = site.render(Watchdog::metrics, |snapshot| snapshot.encode().ok()).await?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
}

/// The process is live if the engine answers at all.
async fn live(State(site): State<Site>) -> Result<&'static str, StatusCode> {
    Ok(site.engine.ask(|_| "ok\n").await?)
}

async fn ready(State(site): State<Site>) -> Result<impl IntoResponse, StatusCode> {
    Ok(match site.engine.ask(|watchdog| watchdog.coverage.is_ready()).await? {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not watching; the log says why\n"),
    })
}
