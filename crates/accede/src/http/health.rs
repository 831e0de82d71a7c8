//! Whether a client should use this server.

use std::sync::{Arc, Mutex};

use accede_core::Result;
use accede_core::records::TrunkPosition;
use accede_core::state::Records;
use accede_engine::Engine;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

use super::{Server, reply};
use crate::asynchronous::blocking;

/// Probes need no token, so only one at a time may wait for the remote.
static FETCHING: Mutex<()> = Mutex::new(());

pub async fn show(State(server): State<Arc<Server>>) -> Response {
    let healthy = blocking(move || is_healthy(&server.caller.engine)).await.unwrap_or(false);
    let status = if healthy { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    reply(status, &json!({ "healthy": healthy }))
}

/// One that cannot get the latest landing does not know the policy in force, and can decide nothing.
fn is_healthy(engine: &Engine) -> Result<bool> {
    let position = engine.read(|state| state.only::<TrunkPosition>())?;
    let Some((position, repository)) = position.zip(engine.project.repository.as_ref()) else {
        return Ok(true);
    };
    Ok(repository.resolve(&position.tip)?.is_some()
        || FETCHING.try_lock().is_ok_and(|_turn| engine.rules().is_ok()))
}
