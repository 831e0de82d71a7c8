//! Work that may outlast a call. Clients give up after a minute, so a call stops waiting and the work goes on.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use accede_core::{Context, Result};
use tokio::task::JoinHandle;

use crate::mutex::lock;
use crate::ops::Reply;

const MOST_REMEMBERED: usize = 256;

#[derive(Default)]
pub struct Unfinished(Mutex<HashMap<String, JoinHandle<Result<Reply>>>>);

impl Unfinished {
    /// Begins `work`, unless an earlier call with this key left it running. `None` means that it still runs.
    pub async fn wait(
        &self,
        key: String,
        patience: Duration,
        work: impl FnOnce() -> Result<Reply> + Send + 'static,
    ) -> Result<Option<Reply>> {
        let earlier = lock(&self.0).remove(&key);
        let mut job = match earlier {
            Some(job) if !job.is_finished() => job,
            earlier => {
                // Its reply may be out of date by now, but nobody has yet heard of its failure.
                if let Some(job) = earlier {
                    job.await.context("finish the call")??;
                }
                tokio::task::spawn_blocking(work)
            }
        };
        if let Ok(outcome) = tokio::time::timeout(patience, &mut job).await {
            return outcome.context("finish the call")?.map(Some);
        }
        let mut jobs = lock(&self.0);
        if jobs.len() >= MOST_REMEMBERED {
            jobs.retain(|_, job| !job.is_finished());
        }
        jobs.insert(key, job);
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use accede_core::Error;

    use super::*;

    #[test]
    fn a_repeated_call_joins_the_work_and_hears_how_it_ended() {
        crate::asynchronous::runtime().unwrap().block_on(async {
            let (unfinished, (release, released)) = (Unfinished::default(), std::sync::mpsc::channel());
            let slow = move || Err(Error::failed("late", released.recv().unwrap_or("")));
            assert!(unfinished.wait("key".into(), Duration::ZERO, slow).await.unwrap().is_none());
            release.send("it broke").unwrap();
            let again = || Err(Error::failed("twice", "it began again"));
            let error = unfinished.wait("key".into(), Duration::from_secs(60), again).await.unwrap_err();
            assert_eq!(error.message, "it broke");
        });
    }
}
