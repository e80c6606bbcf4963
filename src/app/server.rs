//! Serves `/metrics`, `/livez` and `/readyz`, and on an address of its own the page and the manual.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, RawQuery, State},
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    },
    response::IntoResponse,
    routing::get,
};
use futures::FutureExt;
use tokio::{net::TcpListener, sync::Semaphore, task::spawn_blocking};
use tower::ServiceExt;

use super::{
    engine_thread::{EngineGone, EngineThread},
    watchdog::Watchdog,
};
use crate::{
    output::{json, manual, metrics, page, report::Report},
    source::{
        file_limit::Share,
        listener::{self, Connection},
    },
};

/// In a storm, each rendering takes a core and tens of megabytes.
const PARALLEL_RENDERINGS: usize = 2;
const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";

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
    async fn render<Snapshot: Send + 'static>(
        self,
        take: fn(&Watchdog) -> Snapshot,
        render: impl FnOnce(Snapshot) -> Option<String> + Send + 'static,
    ) -> Result<String, StatusCode> {
        // The permit moves with the work, which goes on even if the caller hangs up.
        let turn = self.turns.acquire_owned().await;
        let (snapshot, turn) = self.engine.ask(move |watchdog| (take(watchdog), turn)).await?;
        let rendered = spawn_blocking(|| (render(snapshot), turn)).await;
        rendered.ok().and_then(|(text, _)| text).ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

pub(super) async fn serve(socket: TcpListener, routes: Router) {
    let handle = move |stream, connection: Connection| {
        let routes = routes.clone();
        connection.serve_http(stream, move |request| {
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

async fn manual_page(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    Ok(([(CONTENT_TYPE, HTML)], manual::render(&name).ok_or(StatusCode::NOT_FOUND)?))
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
