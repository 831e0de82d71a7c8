//! One of a worker's slots: take a job, run it while showing life, answer, and again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accede_core::{Context, Error, ErrorKind, Result};
use accede_engine::jobs::{Assignment, Outcome, STOPPED, Seat, Site, Verdict, watched};

use super::Shop;
use crate::http::Call;
use crate::http::workers::{Answer, Envelope, Leave, Objects, Progress, Take, WorkerCall};
use crate::mutex::lock;

/// Also how soon a run is ended that nobody wants any more.
const REPORT_EVERY: Duration = Duration::from_millis(500);
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(500);
/// A server that takes longer is passed over, in time to show life through another.
const SHORTEST_CALL: Duration = Duration::from_secs(3);
const TRIES_FOR_OBJECTS: u32 = 10;

pub struct Slot {
    shop: Arc<Shop>,
    seat: Seat,
    /// What last kept it from its server, so that it is said once.
    trouble: Mutex<Option<Error>>,
}

impl Slot {
    pub fn new(shop: Arc<Shop>, seat: Seat) -> Self {
        Self { shop, seat, trouble: Mutex::default() }
    }

    /// Ends when the worker closes, or with an error if the server refuses it.
    pub fn work(&self) -> Result<()> {
        while !self.shop.is_closing.load(Ordering::Relaxed) {
            if let Some(mut assignment) = self.try_to_ask::<_, Option<Assignment>>(Take {})?.flatten() {
                // Checks that use accede themselves would otherwise ask the server.
                assignment.order.withheld.push(super::SERVER.to_owned());
                self.do_job(&assignment)?;
            }
        }
        self.leave()
    }

    /// Before any work it changes nothing, and shows whether the server refuses this worker.
    pub fn leave(&self) -> Result<()> {
        self.try_to_ask::<_, bool>(Leave {}).map(drop)
    }

    fn do_job(&self, assignment: &Assignment) -> Result<()> {
        let Assignment { ticket, about, order, .. } = assignment;
        let mut job = format!("`{}` on {}", about.name, about.label);
        (self.shop.note)(&format!("running {job}"));
        let stop = AtomicBool::new(false);
        let report = |output| {
            if !matches!(self.try_to_ask(Progress { ticket: ticket.clone(), output }), Ok(None | Some(true)))
            {
                stop.store(true, Ordering::Relaxed);
            }
        };
        let outcome = watched(REPORT_EVERY, report, |keep| {
            let pack = |haves| self.fetch(Objects { ticket: ticket.clone(), haves }, &stop);
            let repository = self.shop.store.prepare(self.seat.slot, assignment, pack)?;
            Site { repository: &repository, slot: Some(self.seat.slot) }.run(order, &stop, keep)
        });
        job += &format!(": {}", describe(&outcome));
        if !stop.load(Ordering::Relaxed) {
            let outcome = outcome.map_err(|error| error.message);
            let counts = loop {
                match self.try_to_ask(Answer { ticket: ticket.clone(), outcome: outcome.clone() })? {
                    Some(counts) => break counts,
                    None if self.shop.is_closing.load(Ordering::Relaxed) => return Ok(()),
                    None => {}
                }
            };
            job += if counts { "" } else { ", too late to count" };
        }
        (self.shop.note)(&job);
        Ok(())
    }

    /// A server that is away for a moment should not cost the job an attempt.
    fn fetch(&self, objects: Objects, stop: &AtomicBool) -> Result<Vec<u8>> {
        let call = self.call(objects)?;
        for _ in 1..TRIES_FOR_OBJECTS {
            match self.shop.client.post(&call) {
                Err(error) if may_pass(&error) && !stop.load(Ordering::Relaxed) => {}
                outcome => return outcome,
            }
            std::thread::sleep(TRY_AGAIN_AFTER);
        }
        self.shop.client.post(&call)
    }

    /// `None`, after a pause, if no server could answer now.
    fn try_to_ask<C: WorkerCall, T: serde::de::DeserializeOwned>(&self, call: C) -> Result<Option<T>> {
        let longest = Some(SHORTEST_CALL.max(self.seat.patience.0 / 3));
        let (answer, trouble) = match self.shop.client.json(&Call { longest, ..self.call(call)? }) {
            Ok(answer) => (Some(answer), None),
            Err(error) if may_pass(&error) => (None, Some(error)),
            Err(error) => return Err(error),
        };
        let before = std::mem::replace(&mut *lock(&self.trouble), trouble.clone());
        match &trouble {
            _ if before == trouble || self.seat.slot > 1 => {}
            Some(error) => (self.shop.note)(&format!("{error}; trying again")),
            None => (self.shop.note)("connected again"),
        }
        if answer.is_none() {
            std::thread::sleep(TRY_AGAIN_AFTER);
        }
        Ok(answer)
    }

    fn call<C: WorkerCall>(&self, call: C) -> Result<Call> {
        let body = serde_json::to_vec(&Envelope { seat: self.seat.clone(), call }).context("write JSON")?;
        Ok(Call { path: C::path(), body: body.into(), is_repeatable: true, ..Call::default() })
    }
}

fn may_pass(error: &Error) -> bool {
    error.kind == ErrorKind::Failed || ["too-slow", "too-many-calls"].contains(&&*error.code)
}

fn describe(outcome: &Result<Outcome>) -> &str {
    match outcome {
        Ok(Outcome { verdict: Verdict::Passed | Verdict::Flaky, .. }) => "passed",
        Ok(Outcome { verdict: Verdict::Rejected, .. }) => "rejected",
        Ok(Outcome { ending, .. }) => ending,
        Err(error) if error.code == STOPPED => "stopped, since it is no longer wanted here",
        Err(error) => &error.message,
    }
}
