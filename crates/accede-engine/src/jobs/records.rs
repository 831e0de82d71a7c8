//! What stands on the board.

use std::fmt::{self, Display};
use std::hash::{BuildHasher, RandomState};

use accede_core::state::Record;
use accede_core::{Oid, Result};
use accede_ledger::Board;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{About, Order, Outcome};

/// Small, since it is read and swapped often.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// It begins with the time, so the oldest comes first.
    pub id: String,
    pub about: About,
    pub posted: Timestamp,
    /// Its poster keeps moving this on. A dead poster's job lapses.
    pub wanted_until: Timestamp,
    pub holder: Option<Holder>,
    /// One for each earlier attempt, so their count is the number of this one.
    pub losses: Vec<Loss>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub slot: String,
    pub worker: WorkerId,
    pub since: Timestamp,
}

/// One `accede worker`. Several may share a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkerId {
    pub name: String,
    pub process: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loss {
    pub worker: WorkerId,
    /// What kept the worker from running it. Without that, it went silent.
    pub trouble: Option<String>,
}

impl Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.trouble {
            Some(trouble) => write!(out, "worker {} gave up: {trouble}", self.worker.name),
            None => write!(out, "worker {} went silent", self.worker.name),
        }
    }
}

/// The large part of a job, which never changes.
#[derive(Serialize, Deserialize)]
pub struct Papers {
    pub job: String,
    pub order: Order,
    /// The trunk's tip. Every server knows it, so a worker that has it never needs the history again.
    pub trunk: Option<Oid>,
}

/// A place where one job can run at a time.
#[derive(Serialize, Deserialize)]
pub struct Slot {
    pub id: String,
    /// `None` for a run on the coordinator's own machine.
    pub worker: Option<WorkerId>,
    /// It counts as dead if it is silent until then.
    pub until: Timestamp,
    pub doing: Option<Doing>,
}

#[derive(Serialize, Deserialize)]
pub struct Doing {
    pub about: About,
    pub since: Timestamp,
    pub output: String,
}

impl Job {
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.outcome.is_none() && now < self.wanted_until
    }

    /// Ends the present attempt. Nothing that its holder says afterwards counts.
    pub fn take_back(&mut self, trouble: Option<String>) {
        let lost = self.holder.take().map(|holder| Loss { worker: holder.worker, trouble });
        self.losses.extend(lost);
    }
}

impl Slot {
    pub fn alive(board: Board) -> Result<Vec<Self>> {
        if !board.is_at_hand() {
            return Ok(Vec::new());
        }
        let mut slots = board.all::<Self>()?;
        if !slots.is_empty() {
            let now = board.now()?;
            slots.retain(|slot| now < slot.until);
        }
        Ok(slots)
    }
}

pub fn unique() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// An id for a job that is posted at this time. It is the lowest such id if `suffix` is empty.
pub fn job_id(time: Timestamp, suffix: &str) -> String {
    format!("{:020}-{suffix}", time.as_microsecond())
}

impl Record for Job {
    const TABLE: &'static str = "jobs";

    fn key(&self) -> String {
        self.id.clone()
    }
}

impl Record for Papers {
    const TABLE: &'static str = "papers";

    fn key(&self) -> String {
        self.job.clone()
    }
}

impl Record for Slot {
    const TABLE: &'static str = "slots";

    fn key(&self) -> String {
        self.id.clone()
    }
}
