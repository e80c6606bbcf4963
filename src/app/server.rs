//! Serves `/metrics`, `/livez` and `/readyz`, and on an address of its own the page and the manual.

use super::engine_thread::{EngineGone, EngineThread};
use crate::output::{json, manual, metrics, page, report::Report};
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

const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";

pub(super) fn routes(engine: EngineThread) -> Router {
    Router::new()
        .route("/", get("loopwatch serves /metrics, /livez and /readyz\n"))
        .route("/metrics", get(scrape))
        .route("/livez", get(live))
        .route("/readyz", get(ready))
        .with_state(engine)
}

pub(super) fn page_routes(engine: EngineThread) -> Router {
    let as_json = |state| report(state, JSON, |report| json::to_text(&json::report(report)));
    Router::new()
        .route("/", get(|state| report(state, HTML, page::live)))
        .route("/page.json", get(refresh))
        .route("/findings.json", get(as_json))
        .route("/docs/{name}", get(manual_page))
        .with_state(engine)
}

/// `?details=ID,ID` names the findings that are on the screen.
async fn refresh(
    state: State<EngineThread>,
    RawQuery(query): RawQuery,
) -> Result<impl IntoResponse, StatusCode> {
    report(state, JSON, move |report| {
        let ids = query.as_deref().and_then(|query| query.strip_prefix("details="));
        page::refresh(report, &Vec::from_iter(ids.unwrap_or_default().split(',')))
    })
    .await
}

async fn report(
    State(engine): State<EngineThread>,
    media_type: &'static str,
    render: impl FnOnce(&Report) -> String + Send + 'static,
) -> Result<impl IntoResponse, StatusCode> {
    let draft = engine.ask(|watchdog| watchdog.live_report()).await?;
    let text = tokio::task::spawn_blocking(move || render(&draft.ranked())).await;
    let headers = [
        (CONTENT_TYPE, media_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}

async fn manual_page(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    Ok(([(CONTENT_TYPE, HTML)], manual::render(&name).ok_or(StatusCode::NOT_FOUND)?))
}

impl From<EngineGone> for StatusCode {
    fn from(_: EngineGone) -> Self {
        Self::SERVICE_UNAVAILABLE
    }
}

async fn scrape(State(engine): State<EngineThread>) -> Result<impl IntoResponse, StatusCode> {
    let snapshot = engine.ask(|watchdog| watchdog.metrics()).await?;
    let text = tokio::task::spawn_blocking(|| snapshot.encode().ok()).await.ok().flatten();
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?))
}

/// That the engine answers at all is what liveness means.
async fn live(State(engine): State<EngineThread>) -> Result<&'static str, StatusCode> {
    Ok(engine.ask(|_| "ok\n").await?)
}

async fn ready(State(engine): State<EngineThread>) -> Result<impl IntoResponse, StatusCode> {
    Ok(match engine.ask(|watchdog| watchdog.coverage.is_ready()).await? {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not watching; the log says why\n"),
    })
}
