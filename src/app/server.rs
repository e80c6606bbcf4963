//! Serves `/metrics`, `/livez` and `/readyz`, and on an address of its own the page.

use super::engine_thread::{EngineGone, EngineThread};
use crate::output::{json, metrics, page, report::Report};
use axum::{
    Router,
    extract::State,
    http::{
        StatusCode,
        header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    },
    response::IntoResponse,
    routing::get,
};

pub(super) fn routes(engine: EngineThread) -> Router {
    Router::new()
        .route("/", get("loopwatch serves /metrics, /livez and /readyz\n"))
        .route("/metrics", get(scrape))
        .route("/livez", get(live))
        .route("/readyz", get(ready))
        .with_state(engine)
}

pub(super) fn page_routes(engine: EngineThread) -> Router {
    let as_page =
        |state| report(state, "text/html; charset=utf-8", |report| page::render(report, true));
    let as_json =
        |state| report(state, "application/json", |report| json::to_text(&json::report(report)));
    Router::new().route("/", get(as_page)).route("/findings.json", get(as_json)).with_state(engine)
}

async fn report(
    State(engine): State<EngineThread>,
    media_type: &'static str,
    render: fn(&Report) -> String,
) -> Result<impl IntoResponse, StatusCode> {
    let report = engine.ask(|watchdog| watchdog.report(None)).await?;
    let text = tokio::task::spawn_blocking(move || render(&report)).await;
    let headers = [(CONTENT_TYPE, media_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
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
