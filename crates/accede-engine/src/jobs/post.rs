//! Posting a job, and watching it until it has an outcome. Only its poster takes it from a silent worker.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use accede_core::{Error, Result};
use accede_ledger::Board;

use super::records::{Job, Papers, Slot, job_id, unique};
use super::site::stopped;
use super::{About, Order, Outcome, Verdict};
use crate::{Engine, Progress};

/// The code of the error that says that workers could not run a job, through no fault of the change.
pub const NO_WORKER: &str = "no-worker";
/// After so many attempts with no outcome, a job is given up.
const MOST_LOSSES: usize = 3;
const WANTED_FOR: Duration = Duration::from_secs(10);
const TEND_EVERY: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// What a dead process left behind is cleared after so long.
const LITTER_AGE: Duration = Duration::from_secs(600);

/// Leaves the board when it is dropped, which tells its worker to stop.
struct Posting<'a> {
    board: Board<'a>,
    id: String,
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        // What a failure leaves lapses, and is cleared as litter.
        let _ = self.board.remove::<Job>(&self.id).and_then(|()| self.board.remove::<Papers>(&self.id));
    }
}

impl Engine {
    /// `None` if there is no worker, or none any more, and the order may run here.
    pub(super) fn hand_over(
        &self,
        about: &About,
        order: &Order,
        stop: &AtomicBool,
    ) -> Result<Option<Outcome>> {
        let runs_here = || Ok(self.keeps_code_away()?.is_none() && self.worker_slots()? == 0);
        if runs_here()? {
            return Ok(None);
        }
        let board = self.ledger.board();
        let posting = Posting { board, id: job_id(board.now()?, &unique()) };
        self.share_for_job(&posting.id, &order.commit)?;
        let (started, mut tended, mut told) = (Instant::now(), Instant::now(), 0);
        while !stop.load(Ordering::Relaxed) {
            // At first, and again if the database has lost the board.
            let Some(job) = board.get::<Job>(&posting.id)? else {
                board.put(&Papers {
                    job: posting.id.clone(),
                    order: order.clone(),
                    trunk: self.rules()?.tip,
                })?;
                posting.put_up(about)?;
                continue;
            };
            for loss in job.losses.iter().skip(std::mem::replace(&mut told, job.losses.len())) {
                self.report(Progress::Note(&format!("`{}` on {}: {loss}", about.name, about.label)));
            }
            if job.outcome.is_some() {
                return Ok(job.outcome);
            }
            if !may_be_tried(&job) {
                return give_up(&job).map(Some);
            }
            if tended.elapsed() >= TEND_EVERY {
                if job.holder.is_none() && runs_here()? {
                    return Ok(None);
                }
                // If this process has itself been paused, a worker may have had nobody to call.
                posting.tend(&job, tended.elapsed() < 3 * TEND_EVERY)?;
                tended = Instant::now();
            }
            std::thread::sleep((started.elapsed() / 200).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
        Err(stopped())
    }

    /// Clears what dead processes left on the board, and the refs of jobs that are over.
    pub fn tidy_jobs(&self) -> Result<()> {
        let board = self.ledger.board();
        let long_ago = board.now()? - LITTER_AGE;
        for slot in board.all::<Slot>()?.iter().filter(|slot| slot.until < long_ago) {
            board.remove::<Slot>(&slot.id)?;
        }
        for job in board.all::<Job>()?.iter().filter(|job| job.wanted_until < long_ago) {
            board.remove::<Job>(&job.id)?;
        }
        // A job's ref and papers come before the job itself, so young ones are left alone.
        let (jobs, youngest) = (board.keys::<Job>()?, job_id(long_ago, ""));
        let is_over = |id: &str| id < youngest.as_str() && jobs.iter().all(|job| job != id);
        for id in board.keys::<Papers>()?.iter().filter(|id| is_over(id)) {
            board.remove::<Papers>(id)?;
        }
        self.unshare_jobs(&is_over)
    }
}

impl Posting<'_> {
    fn put_up(&self, about: &About) -> Result<()> {
        let now = self.board.now()?;
        self.board.put(&Job {
            id: self.id.clone(),
            about: about.clone(),
            posted: now,
            wanted_until: now + WANTED_FOR,
            holder: None,
            losses: Vec::new(),
            outcome: None,
        })
    }

    /// Shows that the job is still wanted, and takes it from a holder that has gone silent.
    fn tend(&self, seen: &Job, may_take_back: bool) -> Result<()> {
        let now = self.board.now()?;
        let slot = seen.holder.as_ref().map(|holder| self.board.get::<Slot>(&holder.slot)).transpose()?;
        let is_silent = slot.flatten().is_none_or(|slot| slot.until <= now);
        let tend = |job: &mut Job| {
            job.wanted_until = now + WANTED_FOR;
            if may_take_back && is_silent && job.holder == seen.holder && job.outcome.is_none() {
                job.take_back(None);
            }
            true
        };
        self.board.change(&self.id, tend).map(drop)
    }
}

pub(super) fn may_be_tried(job: &Job) -> bool {
    job.losses.len() < MOST_LOSSES
}

/// A job whose workers all died is taken to have killed them. One that they could not run, as with a full disk,
/// says nothing about the change.
fn give_up(Job { about, losses, .. }: &Job) -> Result<Outcome> {
    let story = losses.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    if losses.iter().any(|loss| loss.trouble.is_some()) {
        return Err(Error::failed(NO_WORKER, format!("no worker could run `{}`:\n{story}", about.name)));
    }
    Ok(Outcome::new(Verdict::Failed, format!("lost its worker {MOST_LOSSES} times"), story))
}
