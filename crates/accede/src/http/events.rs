//! The log as a stream of server-sent events.

use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use accede_core::{Context, Error, Result};
use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

use super::{Admitted, Refusal, Server, guard};
use crate::asynchronous::blocking;

const LOOK_EVERY: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(15);
const ENTRIES_AT_ONCE: u64 = 256;

/// The number of the log's latest entry, kept current while anyone listens.
pub type Head = watch::Sender<u64>;

/// Other processes write to the log too, so it has to be looked at: once for all listeners.
pub async fn follow_head(server: Arc<Server>) {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        if server.head.receiver_count() > 0
            && let Ok(latest) = latest(&server).await
        {
            let is_closed = server.limits.is_closed();
            server.head.send_if_modified(|head| std::mem::replace(head, latest) != latest || is_closed);
        }
    }
}

async fn latest(server: &Server) -> Result<u64> {
    let engine = server.caller.engine.clone();
    blocking(move || Ok(engine.ledger.next()?.number - 1)).await
}

pub async fn stream(
    State(server): State<Arc<Server>>,
    Extension(admitted): Extension<Admitted>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, Refusal> {
    let resumed = headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default());
    let asked = uri.query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("after="));
    let after = match resumed.or(asked) {
        Some(number) => number.parse().map_err(|_| {
            Error::input("bad-request", "`after` and Last-Event-ID must be the number of an entry")
        })?,
        None => latest(&server).await?,
    };
    let listener = Listener { head: server.head.subscribe(), server, admitted, after };
    let pieces = stream::unfold(listener, async |mut listener| Some((listener.next().await?, listener)));
    let pieces = stream::iter([format!("id: {after}\n\n")]).chain(pieces).map(Ok::<_, Infallible>);
    let headers = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(pieces)).into_response())
}

struct Listener {
    server: Arc<Server>,
    admitted: Admitted,
    head: watch::Receiver<u64>,
    after: u64,
}

impl Listener {
    /// Ends when the token is revoked, the server stops or the ledger fails. The client then reconnects.
    async fn next(&mut self) -> Option<String> {
        let (after, limits) = (self.after, &self.server.limits);
        let news = self.head.wait_for(|head| *head > after || limits.is_closed());
        if tokio::time::timeout(HEARTBEAT, news).await.is_err() {
            return Some(":\n\n".to_owned());
        }
        let engine = self.server.caller.engine.clone();
        let (text, last) = blocking(move || {
            let (mut text, mut last) = (String::new(), after);
            for entry in engine.ledger.entries(after, ENTRIES_AT_ONCE)? {
                last = entry.number;
                let data = serde_json::to_string(&entry).context("write JSON")?;
                write!(text, "id: {last}\ndata: {data}\n\n").context("write an event")?;
            }
            Ok((text, last))
        })
        .await
        .ok()?;
        // After the read, so that nothing later than a revocation is sent.
        guard::holder(&self.server, &self.admitted.secret).await.ok()?;
        self.after = last;
        (!limits.is_closed()).then_some(text)
    }
}
