//! What is running right now, and where, as every interface shows it.

use accede_core::{Finding, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::About;
use super::records::{Doing, Job, Slot};
use crate::Engine;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// Checks and reviews: those that run, and then those that wait for a worker.
    pub jobs: Vec<RunningJob>,
    pub workers: Vec<ConnectedWorker>,
    /// Set if proposed code needs a worker, and none is connected.
    pub problem: Option<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunningJob {
    #[serde(flatten)]
    pub about: About,
    /// No worker has taken it yet.
    pub waiting: bool,
    /// Where it runs. Without one, it waits, or runs on the coordinator's own machine.
    pub worker: Option<String>,
    /// When it began to run, or to wait.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// The last 16 KB so far.
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConnectedWorker {
    /// Its token's name, which several workers may share.
    pub name: String,
    /// How many jobs it can run at once, and how many it is running.
    pub slots: usize,
    pub busy: usize,
}

impl Engine {
    pub fn activity(&self) -> Result<Activity> {
        let board = self.ledger.board();
        let slots = Slot::alive(board)?;
        let workers = slots.chunk_by(|one, other| one.worker == other.worker).filter_map(|slots| {
            let busy = slots.iter().filter(|slot| slot.doing.is_some()).count();
            Some(ConnectedWorker { name: slots[0].worker.as_ref()?.name.clone(), slots: slots.len(), busy })
        });
        let workers = workers.collect();
        let running = slots.into_iter().filter_map(|slot| {
            let (Doing { about, since, output }, worker) =
                (slot.doing?, slot.worker.map(|worker| worker.name));
            Some(RunningJob { about, waiting: false, worker, since, output })
        });
        let mut jobs: Vec<RunningJob> = running.collect();
        jobs.sort_by_key(|job| job.since);
        if board.is_at_hand() {
            let now = board.now()?;
            let waiting =
                board.all::<Job>()?.into_iter().filter(|job| job.is_open(now) && job.holder.is_none());
            jobs.extend(waiting.map(|Job { about, posted, .. }| RunningJob {
                about,
                waiting: true,
                worker: None,
                since: posted,
                output: String::new(),
            }));
        }
        Ok(Activity { jobs, workers, problem: self.waits_for_worker()? })
    }
}
