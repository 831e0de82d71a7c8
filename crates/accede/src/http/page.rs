//! Serving the page's files, and logging in and out of it.

use std::sync::Arc;

use accede_core::Error;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use serde_json::json;

use super::{Admitted, Refusal, Server, guard, reply};
use crate::asynchronous::blocking;
use crate::web::{FILES, LIFETIME, Login};

/// With no trusted type allowed, the browser itself refuses to read any text as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    ("cache-control", "no-store"),
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// What needs no login. The files are the same for every project.
pub fn public(server: &Arc<Server>) -> Router<Arc<Server>> {
    let files = FILES.iter().fold(Router::new(), |router, file| {
        router.route(file.path(), get(async || ([(CONTENT_TYPE, file.content_type())], file.text)))
    });
    files.route("/login", post(log_in)).route_layer(middleware::from_fn_with_state(server.clone(), shield))
}

pub fn guarded() -> Router<Arc<Server>> {
    Router::new().route("/whoami", post(who_am_i)).route("/logout", post(log_out))
}

/// The secret of the login whose two halves a request carries.
pub fn secret(server: &Server, headers: &HeaderMap) -> Option<Arc<str>> {
    let key = headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Login ")?;
    let start = format!("{}=", cookie_name(server, headers));
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let cookie = lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(&start))?;
    Some(Login { cookie: cookie.to_owned(), key: key.to_owned() }.secret().into())
}

async fn shield(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let mut response = match guard::check_site(request.headers(), server.options.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn log_in(State(server): State<Arc<Server>>, headers: HeaderMap) -> Result<Response, Refusal> {
    let (own, proof) = (server.clone(), guard::bearer(&headers).unwrap_or_default().to_owned());
    let login = blocking(move || own.logins.begin(&own.caller, &proof)).await;
    let Login { cookie, key } = login.map_err(|error: Error| match error.code.as_str() {
        "bad-token" => Refusal(StatusCode::UNAUTHORIZED, error),
        "person-only" => Refusal(StatusCode::FORBIDDEN, error),
        _ => error.into(),
    })?;
    let cookie = set_cookie(&server, &headers, &cookie, LIFETIME.as_secs());
    Ok(([(SET_COOKIE, cookie)], reply(StatusCode::OK, &json!({ "key": key }))).into_response())
}

async fn log_out(
    State(server): State<Arc<Server>>,
    Extension(admitted): Extension<Admitted>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let cookie = set_cookie(&server, &headers, "", 0);
    blocking(move || server.logins.end(&admitted.caller, &admitted.secret)).await?;
    Ok(([(SET_COOKIE, cookie)], reply(StatusCode::OK, &json!({}))).into_response())
}

async fn who_am_i(Extension(Admitted { caller, .. }): Extension<Admitted>) -> Result<Response, Refusal> {
    let answer = blocking(move || {
        let project = caller.engine.project.root.file_name().unwrap_or_default().to_string_lossy();
        let is_owner = caller.engine.rules()?.policy.is_owner(&caller.actor);
        Ok(json!({"name": caller.actor.name, "owner": is_owner, "project": project}))
    });
    Ok(reply(StatusCode::OK, &answer.await?))
}

fn is_secure(server: &Server) -> bool {
    server.options.public_url.is_some()
}

/// It holds the port, so that the pages of two projects on one machine do not log each other out.
fn cookie_name(server: &Server, headers: &HeaderMap) -> String {
    let port = guard::host(headers).and_then(|host| host.port_u16()).unwrap_or(0);
    format!("{}accede-{port}", if is_secure(server) { "__Host-" } else { "" })
}

fn set_cookie(server: &Server, headers: &HeaderMap, value: &str, seconds: u64) -> String {
    let (name, secure) = (cookie_name(server, headers), if is_secure(server) { "; Secure" } else { "" });
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}
