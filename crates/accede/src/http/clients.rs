//! The paths that only accede's own command line calls: its name here, the state, and uploads.

use std::io::Write;
use std::sync::Arc;

use accede_core::{Context, Error};
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::post;
use axum::{Extension, Router};
use serde_json::json;

use super::body::Pieces;
use super::refusal::too_slow;
use super::{Admitted, Refusal, Server, reply};
use crate::asynchronous::blocking;
use crate::remote::{state, upload};

pub const ACTOR: &str = "/v1/client/actor";

pub fn routes() -> Router<Arc<Server>> {
    let actor = async |Extension(Admitted { caller, .. })| reply(StatusCode::OK, &json!(caller.actor));
    Router::new()
        .route(ACTOR, post(actor))
        .route(state::PATH, post(read_state))
        .route(upload::PATH, post(take_upload))
}

async fn read_state(Extension(admitted): Extension<Admitted>, body: Bytes) -> Result<Response, Refusal> {
    let query: state::Query = serde_json::from_slice(&body)
        .map_err(|cause| Error::input("bad-request", format!("not a query: {cause}")))?;
    let rows = blocking(move || admitted.caller.engine.read(|state| query.answer(state))).await?;
    Ok(reply(StatusCode::OK, &json!(rows)))
}

/// A pack is too large to hold in memory, and may take long: only a pause in it is too slow.
async fn take_upload(
    State(server): State<Arc<Server>>,
    Extension(admitted): Extension<Admitted>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let mut pieces = Pieces::new(&headers, body, upload::LARGEST_PACK, upload::too_large)?;
    let folder = &admitted.caller.engine.project.repository()?.common_dir;
    let mut pack = tempfile::NamedTempFile::new_in(folder).context("store the upload")?;
    while let Some(piece) = tokio::time::timeout(server.options.request_timeout.0, pieces.next())
        .await
        .map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, too_slow()))??
    {
        pack.write_all(&piece).context("store the upload")?;
    }
    blocking(move || upload::receive(&admitted.caller.engine, pack.path())).await?;
    Ok(reply(StatusCode::OK, &json!({})))
}
