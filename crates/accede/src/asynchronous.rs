//! Where the servers, which are asynchronous, meet the engine, which is not.

use accede_core::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// One thread moves the bytes. All real work is [`blocking`].
pub fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("start the server")
}

/// Runs on a thread of its own, and to its end even if nobody waits for it any more.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("finish the call")?
}
