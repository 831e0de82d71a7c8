//! One turn at a run: commit what has changed, then start what that allows, until nothing more can happen.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;

use accede_core::{Context, Result};
use serde_json::Value;

use super::schedule::Schedule;
use super::{Runner, begin, trigger};
use crate::journal::{Journal, Slot};
use crate::nodes::{Job, Outcome, Services};
use crate::records::{RunState, What};

const USUAL_PARALLEL: u8 = 32;
/// How often a run that is busy looks for a cancellation, or for an answer.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Keeps an entry of the log small where many expressions follow each other.
const MOST_CHANGES: usize = 256;

enum Message {
    Noted(Slot, Value),
    Ended(Slot, Result<Outcome>),
    Panicked(Box<dyn Any + Send>),
}

struct Turn<'a> {
    schedule: Schedule<'a>,
    services: &'a Services<'a>,
    /// The run is not in the ledger yet. It is recorded with its first page.
    is_new: bool,
    running: usize,
    waiting: Vec<Slot>,
}

pub fn drive(runner: &Runner, journal: &mut Journal, is_new: bool) -> Result<()> {
    let (workflow, folder) =
        (journal.workflow.clone(), runner.engine.project.root.join(&journal.setup.folder));
    let services = Services::new(runner, &workflow, folder);
    let schedule = Schedule::new(&workflow, journal);
    let mut turn = Turn { schedule, services: &services, is_new, running: 0, waiting: Vec::new() };
    let (jobs, queue) = mpsc::channel();
    let queue = Mutex::new(queue);
    thread::scope(|scope| {
        let outcome = turn.work(scope, jobs, &queue);
        turn.schedule.shared.stopped.store(true, Ordering::Relaxed);
        outcome
    })?;
    let Schedule { journal, doom, .. } = &mut turn.schedule;
    let state = match doom.take() {
        Some(reason) => {
            journal.abandon("the run failed");
            journal.run.reason = Some(reason);
            RunState::Failed
        }
        None if turn.waiting.is_empty() => RunState::Done,
        None => RunState::Waiting,
    };
    turn.commit(Some(state))
}

impl<'a> Turn<'a> {
    fn work<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        jobs: Sender<Job>,
        queue: &'scope Mutex<Receiver<Job>>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let (report, reports) = mpsc::channel();
        let (services, mut workers, mut has_looked) = (self.services, 0, false);
        loop {
            let mut begun = self.begin_all()?;
            if begun.is_empty() && self.running == 0 {
                // An answer may have come while other nodes ran.
                if std::mem::replace(&mut has_looked, true) || !self.wake()? {
                    return Ok(());
                }
                continue;
            }
            self.commit(None)?;
            // A closure that runs alone needs no other thread.
            if let Some(job) =
                begun.pop_if(|job| self.running == 1 && job.step.definition().function.is_some())
            {
                self.hear(Message::Ended(job.step.slot, job.perform(services, &|_| {})))?;
                continue;
            }
            while workers < self.running {
                let report = report.clone();
                let worker = thread::Builder::new().stack_size(crate::STACK);
                worker
                    .spawn_scoped(scope, move || serve(services, queue, &report))
                    .context("start a thread")?;
                workers += 1;
            }
            begun.into_iter().try_for_each(|job| jobs.send(job).context("hand a node to a thread"))?;
            match reports.recv_timeout(LOOK_EVERY) {
                Ok(first) => [first]
                    .into_iter()
                    .chain(reports.try_iter())
                    .try_for_each(|message| self.hear(message))?,
                Err(_) => {
                    services.engine.read(|state| self.schedule.journal.run.fence(state))?;
                    self.wake()?;
                }
            }
        }
    }

    /// Begins all that there is room for. Nothing outside sees a pure node, so that is done at once.
    fn begin_all(&mut self) -> Result<Vec<Job>> {
        let most = self.schedule.shared.workflow.definition.parallel.map_or(USUAL_PARALLEL, u8::from);
        let mut begun = Vec::new();
        while self.running < usize::from(most)
            && let Some(job) = self.schedule.next()
        {
            self.running += 1;
            if job.step.definition().is_pure() {
                self.hear(Message::Ended(job.step.slot, job.perform(self.services, &|_| {})))?;
            } else {
                begun.push(job);
            }
            if self.schedule.journal.unwritten() >= MOST_CHANGES {
                self.commit(None)?;
            }
        }
        Ok(begun)
    }

    fn hear(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Noted(slot, memo) => self.schedule.journal.record(slot, What::Noted(memo)),
            Message::Panicked(cause) => resume_unwind(cause),
            Message::Ended(slot, outcome) => {
                // What has finished is kept, even when the surroundings fail another node.
                let outcome = outcome.or_else(|error| self.commit(None).and(Err(error)))?;
                self.running -= 1;
                self.waiting.extend(matches!(outcome, Outcome::Waiting(_)).then_some(slot));
                self.schedule.conclude(slot, outcome);
            }
        }
        Ok(())
    }

    /// Takes up the waiting nodes whose answer may have come, and says whether there were any.
    fn wake(&mut self) -> Result<bool> {
        let waiting = std::mem::take(&mut self.waiting);
        for &slot in &waiting {
            let wait = self.schedule.journal.of(slot).wait.as_ref();
            match wait.map(|wait| self.services.engine.read(|state| trigger::has_fired(state, &wait.trigger)))
            {
                Some(Ok(true)) => self.schedule.wake(slot),
                Some(Err(error)) => return Err(error),
                _ => self.waiting.push(slot),
            }
        }
        Ok(self.waiting.len() < waiting.len())
    }

    /// Makes the journal durable. With a state, it ends the turn.
    fn commit(&mut self, closing: Option<RunState>) -> Result<()> {
        let Schedule { journal, shared, .. } = &mut self.schedule;
        if closing.is_none() && journal.unwritten() == 0 {
            return Ok(());
        }
        self.services.engine.ledger.write(&shared.run.actor, |transaction| {
            if std::mem::take(&mut self.is_new) {
                begin(transaction, journal)?;
            }
            match closing {
                Some(state) => journal.close(transaction, state),
                None => journal.write(transaction),
            }
        })
    }
}

fn serve(services: &Services, queue: &Mutex<Receiver<Job>>, report: &Sender<Message>) {
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    while let Some(job) = next().filter(|job| !job.step.is_stopped()) {
        let slot = job.step.slot;
        // Nobody listens once the turn has stopped, and then the result is meant to be lost.
        let note = |memo| drop(report.send(Message::Noted(slot, memo)));
        let outcome = catch_unwind(AssertUnwindSafe(|| job.perform(services, &note)));
        let _ = report.send(outcome.map_or_else(Message::Panicked, |outcome| Message::Ended(slot, outcome)));
    }
}
