//! Where the servers, which are asynchronous, meet the engine, which is not.

use accede_core::{Context, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

/// One thread moves the bytes. All real work is [`blocking`].
pub fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("start the server")
}

/// Each call waits for the next SIGINT or SIGTERM.
pub fn stop_signal() -> Result<impl AsyncFnMut()> {
    let listen = |kind| signal(kind).context("listen for signals");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Runs on a thread of its own, and to its end even if nobody waits for it any more.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("finish the call")?
}
