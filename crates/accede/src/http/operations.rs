//! One route for each operation that a server performs.

use std::sync::Arc;
use std::time::Instant;

use accede_core::Error;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::response::Response;
use axum::routing::post;
use axum::{Extension, Router};
use serde_json::Value;

use super::{Admitted, EXIT, Refusal, Server, reply};
use crate::asynchronous::blocking;
use crate::ops::{CATALOGUE, Exit, Listing};

pub fn path(operation: &str) -> String {
    format!("/v1/{}", operation.replace(' ', "/"))
}

pub fn served() -> impl Iterator<Item = &'static Listing> {
    CATALOGUE.iter().filter(|listing| listing.is_served)
}

pub fn routes() -> Router<Arc<Server>> {
    served().fold(Router::new(), |router, listing| {
        let handle = move |State(server), Extension(admitted), body| perform(listing, server, admitted, body);
        router.route(&path(listing.name), post(handle))
    })
}

async fn perform(
    listing: &'static Listing,
    server: Arc<Server>,
    admitted: Admitted,
    body: Bytes,
) -> Result<Response, Refusal> {
    let work = move || {
        let (Admitted { caller, permit: _permit, .. }, started) = (admitted, Instant::now());
        let request: Value = serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
            .map_err(|cause| Error::input("bad-request", format!("the body is not JSON: {cause}")))?;
        let outcome = listing.perform(&caller, request);
        let exit = outcome.as_ref().map_or_else(|error| error.kind as u8, |outcome| outcome.exit as u8);
        server.metrics.observe(listing.name, exit, started.elapsed());
        let outcome = outcome?;
        // A client that looks only at the status must not take a verdict of no for a yes.
        let status = if outcome.exit == Exit::Done { StatusCode::OK } else { StatusCode::CONFLICT };
        let mut response = reply(status, &outcome.response);
        response.headers_mut().insert(EXIT, u16::from(exit).into());
        Ok(response)
    };
    Ok(blocking(work).await?)
}

pub async fn not_found(uri: Uri) -> Refusal {
    let error = match Listing::find(uri.path().trim_start_matches("/v1/")) {
        Ok(listing) if !listing.is_served => {
            Error::input("not-served", format!("`{}` works on its caller's own machine", listing.name))
        }
        _ => Error::input("no-operation", "there is nothing at this path")
            .suggest(uri.path(), served().map(|listing| path(listing.name))),
    };
    Refusal(StatusCode::NOT_FOUND, error.hint("GET /openapi.json lists the paths"))
}

pub async fn wrong_method(method: Method) -> Refusal {
    let error = Error::input("bad-method", format!("this path does not take {method}"));
    Refusal(StatusCode::METHOD_NOT_ALLOWED, error.hint("every operation is a POST of a JSON object"))
}
