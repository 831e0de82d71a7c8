//! What a server does for a worker. Every call can be repeated, on any server.

use std::ops::RangeInclusive;
use std::time::Duration;

use accede_core::{Context, Error, Oid, Result, Span, check_key};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::post::may_be_tried;
use super::records::{Doing, Holder, Job, Papers, Slot, WorkerId};
use super::site::{LIVE_OUTPUT, last};
use super::{About, Order, Outcome};
use crate::Engine;

/// An outcome goes into the log, so a worker cannot make it large.
const LONGEST_OUTPUT: usize = 8_000;
const LONGEST_ENDING: usize = 200;

/// One of a worker's slots, as it presents itself with every call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seat {
    /// The token's name, which the server fills in.
    #[serde(skip)]
    pub name: String,
    /// Tells apart the workers that share a token.
    pub process: String,
    pub slot: u8,
    /// How long it may be silent before it loses its job.
    pub patience: Span,
}

/// One attempt at one job. It is void once the job has been taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ticket {
    pub job: String,
    pub attempt: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub ticket: Ticket,
    pub about: About,
    pub order: Order,
    pub trunk: Option<Oid>,
    /// Where the server's history is cut off, as in git's file of that name.
    pub shallow: String,
}

impl Seat {
    const PATIENCE: RangeInclusive<Duration> = Duration::from_secs(3)..=Duration::from_secs(600);

    pub fn check(&self) -> Result<()> {
        if !Self::PATIENCE.contains(&self.patience.0) {
            let [least, most] = [Self::PATIENCE.start(), Self::PATIENCE.end()].map(|limit| Span(*limit));
            return Err(Error::input("usage", format!("a worker's patience must be from {least} to {most}")));
        }
        check_key("a worker's process", &self.process)
    }

    /// No name holds a line break.
    fn id(&self) -> String {
        format!("{}\n{}\n{}", self.name, self.process, self.slot)
    }

    fn worker(&self) -> WorkerId {
        WorkerId { name: self.name.clone(), process: self.process.clone() }
    }

    fn holds(&self, job: &Job) -> bool {
        job.holder.as_ref().is_some_and(|holder| holder.slot == self.id())
    }
}

impl Ticket {
    fn is_good_for(&self, seat: &Seat, job: &Job) -> bool {
        seat.holds(job) && job.losses.len() == self.attempt
    }
}

impl Engine {
    /// Notes that a slot is alive and idle.
    pub fn attend(&self, seat: &Seat) -> Result<()> {
        self.note_slot(seat, None)
    }

    /// Gives a slot the oldest job that waits, or the one that it was given in an answer that it never got.
    pub fn take_job(&self, seat: &Seat) -> Result<Option<Assignment>> {
        let board = self.ledger.board();
        let mut jobs = board.all::<Job>()?;
        if jobs.iter().all(|job| job.holder.is_some() && !seat.holds(job)) {
            return Ok(None);
        }
        let now = board.now()?;
        let is_free =
            |job: &Job| job.is_open(now) && may_be_tried(job) && (job.holder.is_none() || seat.holds(job));
        jobs.retain(is_free);
        jobs.sort_by_key(|job| !seat.holds(job));
        for seen in jobs {
            if !seat.holds(&seen) && self.is_better_left_to_others(seat, &seen)? {
                continue;
            }
            let hold = |job: &mut Job| {
                let was_free = is_free(job);
                job.holder = Some(Holder { slot: seat.id(), worker: seat.worker(), since: now });
                was_free
            };
            let Some(job) = board.change(&seen.id, hold)? else { continue };
            let Some(Papers { order, trunk, .. }) = board.get(&job.id)? else { continue };
            self.note_slot(seat, Some(doing(&job, now, "")))?;
            let repository = self.project.repository()?;
            let shallow = match repository.is_shallow() {
                true => std::fs::read_to_string(repository.common_dir.join("shallow")),
                false => Ok(String::new()),
            };
            let ticket = Ticket { job: job.id, attempt: job.losses.len() };
            let shallow = shallow.context("read where the history ends")?;
            return Ok(Some(Assignment { ticket, about: job.about, order, trunk, shallow }));
        }
        Ok(None)
    }

    /// One sick worker must not use up all of a job's attempts.
    fn is_better_left_to_others(&self, seat: &Seat, job: &Job) -> Result<bool> {
        let has_lost_it = |worker: &WorkerId| job.losses.iter().any(|loss| loss.worker == *worker);
        Ok(has_lost_it(&seat.worker())
            && Slot::alive(self.ledger.board())?
                .iter()
                .flat_map(|slot| &slot.worker)
                .any(|one| !has_lost_it(one)))
    }

    /// Takes a sign of life and the output so far. Says whether the job is still this slot's to do.
    pub fn hear_progress(&self, seat: &Seat, ticket: &Ticket, output: &str) -> Result<bool> {
        let now = self.ledger.board().now()?;
        let job = self.held_job(seat, ticket)?.filter(|job| job.is_open(now));
        self.note_slot(seat, job.as_ref().map(|job| doing(job, now, output)))?;
        Ok(job.is_some())
    }

    /// Takes an outcome, or why there is none. Says whether it counts: a late one changes nothing.
    pub fn hear_answer(
        &self,
        seat: &Seat,
        ticket: &Ticket,
        answer: &Result<Outcome, String>,
    ) -> Result<bool> {
        let settle = |job: &mut Job| {
            if !ticket.is_good_for(seat, job) || job.outcome.is_some() {
                return false;
            }
            match answer {
                Ok(outcome) => {
                    job.outcome = Some(Outcome {
                        ending: last(&outcome.ending, LONGEST_ENDING).to_owned(),
                        output: last(&outcome.output, LONGEST_OUTPUT).to_owned(),
                        worker: Some(seat.name.clone()),
                        ..*outcome
                    });
                }
                Err(trouble) => job.take_back(Some(last(trouble, LONGEST_OUTPUT / 4).to_owned())),
            }
            true
        };
        let counts = self.ledger.board().change(&ticket.job, settle)?.is_some();
        self.attend(seat).map(|()| counts)
    }

    /// A slot says that it takes no more jobs.
    pub fn hear_farewell(&self, seat: &Seat) -> Result<()> {
        self.ledger.board().remove::<Slot>(&seat.id())
    }

    pub(super) fn held_job(&self, seat: &Seat, ticket: &Ticket) -> Result<Option<Job>> {
        Ok(self.ledger.board().get::<Job>(&ticket.job)?.filter(|job| ticket.is_good_for(seat, job)))
    }

    fn note_slot(&self, seat: &Seat, doing: Option<Doing>) -> Result<()> {
        let board = self.ledger.board();
        let until = board.now()? + seat.patience.0;
        board.put(&Slot { id: seat.id(), worker: Some(seat.worker()), until, doing })
    }
}

fn doing(job: &Job, now: Timestamp, output: &str) -> Doing {
    let since = job.holder.as_ref().map_or(now, |holder| holder.since);
    Doing { about: job.about.clone(), since, output: last(output, LIVE_OUTPUT).to_owned() }
}
