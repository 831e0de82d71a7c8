//! Accepting connections, and ending those that dawdle.

use std::sync::Arc;
use std::time::Duration;

use accede_core::ErrorKind;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::tls::Tls;

/// Half of the usual limit on open files: the ledger, git and checks need the rest.
const MOST_CONNECTIONS: usize = 512;
const LARGEST_HEAD: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub async fn accept(listener: TcpListener, mut tls: Option<Tls>, router: Router, timeout: Duration) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of files, or the client has already gone. Both pass.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let (router, tls) = (router.clone(), tls.as_mut().map(Tls::acceptor));
        let connection = async move {
            stream.set_nodelay(true)?;
            let Some(tls) = tls else { return serve(stream, router, timeout).await };
            serve(tokio::time::timeout(timeout, tls.accept(stream)).await??, router, timeout).await
        };
        tokio::spawn(async move {
            // A connection that breaks is its client's affair.
            let _ = connection.await;
            drop(place);
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    timeout: Duration,
) -> std::io::Result<()> {
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(LARGEST_HEAD)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let outcome = (&mut connection).await;
    let parts = connection.into_parts();
    let mut stream = parts.io.into_inner();
    let part = async {
        if outcome.is_err_and(|error| error.is_timeout()) && !parts.read_buf.is_empty() {
            stream.write_all(timed_out().as_bytes()).await?;
        }
        // Closing with input unread would reset the connection, and the client might never see why.
        let _ = stream.shutdown().await;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
    };
    tokio::time::timeout(LINGER, part).await?
}

/// hyper would only hang up.
fn timed_out() -> String {
    let body = json!({ "error": super::refusal::too_slow() }).to_string();
    format!(
        "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-type: application/json\r\n\
         {}: {}\r\ncontent-length: {}\r\n\r\n{body}",
        super::EXIT,
        ErrorKind::Input as u8,
        body.len()
    )
}
