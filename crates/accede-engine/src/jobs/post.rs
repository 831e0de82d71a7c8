//! Posting a job, and watching it until it has an outcome. Only its poster takes it from a silent worker.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use accede_core::Result;
use accede_ledger::Board;

use super::records::{Job, Papers, Slot, job_id, unique};
use super::site::stopped;
use super::{About, Order, Outcome, Verdict};
use crate::{Engine, Progress};

/// A job that has lost so many workers is taken to be what kills them.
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
                let note = format!(
                    "worker {} {}, so `{}` is taken from it",
                    loss.worker.name, loss.cause, about.name
                );
                self.report(Progress::Note(&note));
            }
            if let Some(outcome) = job.outcome.clone().or_else(|| given_up(&job)) {
                return Ok(Some(outcome));
            }
            if tended.elapsed() >= TEND_EVERY {
                // What has killed a worker is not tried on the server instead.
                if job.holder.is_none() && job.losses.is_empty() && runs_here()? {
                    return Ok(None);
                }
                posting.tend(&job)?;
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
    fn tend(&self, seen: &Job) -> Result<()> {
        let now = self.board.now()?;
        let slot = seen.holder.as_ref().map(|holder| self.board.get::<Slot>(&holder.slot)).transpose()?;
        let is_silent = slot.flatten().is_none_or(|slot| slot.until <= now);
        let tend = |job: &mut Job| {
            job.wanted_until = now + WANTED_FOR;
            if is_silent && job.holder == seen.holder && job.outcome.is_none() {
                job.take_back("went silent");
            }
            true
        };
        self.board.change(&self.id, tend).map(drop)
    }
}

pub(super) fn may_be_tried(job: &Job) -> bool {
    job.losses.len() < MOST_LOSSES
}

/// A check that did not run did not pass.
fn given_up(job: &Job) -> Option<Outcome> {
    (!may_be_tried(job)).then(|| {
        let losses = job.losses.iter().map(|loss| format!("worker {} {}", loss.worker.name, loss.cause));
        let ending = format!("lost its worker {MOST_LOSSES} times");
        Outcome::new(Verdict::Failed, ending, losses.collect::<Vec<_>>().join("\n"))
    })
}
