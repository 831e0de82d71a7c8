//! What every request must pass, in order: Host and Origin, its token and that token's kind, its limits, size and speed.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use accede_core::{Actor, Error, check_key};
use accede_ledger::network::is_loopback;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;

use super::body::Pieces;
use super::limits::Permit;
use super::refusal::too_slow;
use super::{AGENT, DIRECTORY, Refusal, SESSION, Server};
use crate::Caller;
use crate::asynchronous::blocking;
use crate::ops::LARGEST_REQUEST;
use crate::ops::token::{Holder, TokenKind};

/// A request that has passed. It counts against its token's limit for as long as any clone lives.
#[derive(Clone)]
pub struct Admitted {
    pub caller: Caller,
    pub(super) secret: Arc<str>,
    pub(super) permit: Arc<Permit>,
}

pub async fn admit(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    check_site(&head.headers, server.options.public_url.as_ref())?;
    let secret = bearer(&head.headers).map(Arc::from).or_else(|| super::page::secret(&server, &head.headers));
    let secret: Arc<str> = secret.ok_or_else(|| unauthorised("this call has no token"))?;
    let holder = holder(&server, &secret).await?;
    check_kind(&holder, head.uri.path())?;
    let permit = Arc::new(server.limits.take(&holder.name)?);

    let decoded =
        |name| head.headers.get(name).map(|value| percent_encoding::percent_decode(value.as_bytes()));
    let [session, agent] =
        [SESSION, AGENT].map(|name| decoded(name).map(|text| text.decode_utf8_lossy().into_owned()));
    session.iter().chain(&agent).try_for_each(|text| check_key("an agent's name or session", text))?;
    // Whatever the token, it is a model that speaks MCP.
    let agent = agent.or_else(|| (head.uri.path() == "/mcp").then(|| "mcp".to_owned()));
    let directory = decoded(DIRECTORY).map(|path| OsString::from_vec(path.collect()).into());
    let caller =
        server.caller.for_client(Actor { session, ..holder.actor(agent) }, directory.unwrap_or_default());

    head.extensions.insert(Admitted { caller, secret, permit });
    // An upload has limits of its own.
    if head.uri.path() == crate::remote::upload::PATH {
        return Ok(next.run(Request::from_parts(head, body)).await);
    }
    let body = tokio::time::timeout(server.options.request_timeout.0, read(&head.headers, body)).await;
    let body = body.map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, too_slow()))??;
    accede_core::check_numbers(&body)?;
    let mut request = Request::from_parts(head, body.into());
    // The body is within our limit, and axum's own is lower.
    axum::extract::DefaultBodyLimit::disable().apply(&mut request);
    Ok(next.run(request).await)
}

/// Asks the ledger each time, so that a revocation holds at once on every server.
pub async fn holder(server: &Server, secret: &Arc<str>) -> Result<Holder, Refusal> {
    let (engine, logins, secret) = (server.caller.engine.clone(), server.logins.clone(), secret.clone());
    let holder = blocking(move || engine.ledger.peek(|state| logins.holder(state, &secret))).await?;
    holder.ok_or_else(|| unauthorised("this token was never issued, or has been revoked"))
}

/// A worker runs proposed code, so its token is the likeliest to be stolen. Whoever answers a job says what passed.
fn check_kind(holder: &Holder, path: &str) -> Result<(), Refusal> {
    let error = match (holder.kind == TokenKind::Worker, path.starts_with(super::workers::PREFIX)) {
        (true, false) => Error::refused("worker-token", "a worker's token can only take and answer jobs")
            .hint("it is for: accede worker"),
        (false, true) => Error::refused("worker-only", "only a worker's token can take and answer jobs")
            .hint("an owner makes one with: accede token issue NAME --worker"),
        _ => return Ok(()),
    };
    Err(Refusal(StatusCode::FORBIDDEN, error))
}

/// Keeps out pages of other sites, and names that were made to resolve to this machine.
pub fn check_site(headers: &HeaderMap, public: Option<&Uri>) -> Result<(), Refusal> {
    let is_public = |host: &str| public.and_then(Uri::host).is_some_and(|own| own.eq_ignore_ascii_case(host));
    let Some(host) = host(headers).filter(|host| is_loopback(host.host()) || is_public(host.host())) else {
        let error = Error::input("bad-host", "the Host header does not name this server")
            .hint("start the server with the URL that its clients use: --public-url");
        return Err(Refusal(StatusCode::FORBIDDEN, error));
    };
    let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
    let public = public.and_then(Uri::authority).map(|public| format!("https://{public}"));
    let local = is_loopback(host.host()).then(|| format!("http://{host}"));
    if [public, local].iter().flatten().any(|own| own.as_bytes().eq_ignore_ascii_case(origin.as_bytes())) {
        return Ok(());
    }
    Err(Refusal(
        StatusCode::FORBIDDEN,
        Error::input("bad-origin", "pages of other sites may not call this server"),
    ))
}

pub fn host(headers: &HeaderMap) -> Option<Authority> {
    Authority::try_from(headers.get(HOST)?.as_bytes()).ok()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

fn unauthorised(cause: &str) -> Refusal {
    let error = Error::refused("bad-token", cause)
        .hint("an owner makes one with: accede token issue NAME --agent")
        .hint("set it as ACCEDE_TOKEN, or send it as `Authorization: Bearer TOKEN`");
    Refusal(StatusCode::UNAUTHORIZED, error)
}

async fn read(headers: &HeaderMap, body: Body) -> Result<Bytes, Refusal> {
    let mut pieces = Pieces::new(headers, body, LARGEST_REQUEST, crate::ops::too_large)?;
    let mut bytes = Vec::new();
    while let Some(piece) = pieces.next().await? {
        bytes.extend(piece);
    }
    Ok(bytes.into())
}
