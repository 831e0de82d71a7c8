//! The workflows that a server offers, as A2A agents.

use std::sync::Arc;

use accede_core::Error;
use accede_flow::a2a::{Agent, CARD_PATH, card};
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::HOST;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};

use super::{Admitted, Refusal, Server, guard, reply};
use crate::asynchronous::blocking;
use crate::ops::flow::Offered;

pub fn routes() -> Router<Arc<Server>> {
    Router::new().route("/a2a/{name}", post(answer))
}

/// A card needs no token, since it is what tells a client to bring one.
pub fn cards() -> Router<Arc<Server>> {
    Router::new().route(CARD_PATH, get(show_card)).route(&format!("/a2a/{{name}}{CARD_PATH}"), get(show_card))
}

/// The workflow of this name or, with no name, the first.
fn find(server: &Server, name: Option<&str>) -> Result<Offered, Refusal> {
    let mut offered = server.caller.offered.iter();
    let found = offered.find(|one| name.is_none_or(|name| one.workflow.definition.name == name));
    found.cloned().ok_or_else(|| {
        Refusal(StatusCode::NOT_FOUND, Error::input("not-offered", "there is no agent at this path"))
    })
}

async fn show_card(
    State(server): State<Arc<Server>>,
    name: Option<Path<String>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let public = server.options.public_url.as_ref();
    guard::check_site(&headers, public)?;
    let Offered { workflow, .. } = find(&server, name.as_ref().map(|name| name.as_str()))?;
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let base = public.map_or_else(|| format!("http://{host}"), ToString::to_string);
    let url = format!("{}/a2a/{}", base.trim_end_matches('/'), workflow.definition.name);
    Ok(reply(StatusCode::OK, &card(&workflow, &url)))
}

async fn answer(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    Extension(admitted): Extension<Admitted>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Refusal> {
    let Offered { workflow, folder, .. } = find(&server, Some(&name))?;
    let work = move || {
        let Admitted { caller, permit: _permit, .. } = admitted;
        // Whatever the token, it is a program that speaks A2A.
        let caller = caller.as_agent(&format!("a2a-{}", caller.actor.name));
        let agent =
            Agent { runner: &caller.runner(), workflow: &workflow, folder: &folder, caller: &caller.actor };
        Ok(agent.answer(headers.get("a2a-version").and_then(|version| version.to_str().ok()), &body))
    };
    Ok(reply(StatusCode::OK, &blocking(work).await?))
}
