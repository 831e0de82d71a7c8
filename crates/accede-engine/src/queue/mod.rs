//! The queue: oldest first, batched, bisected. Whoever finds work and gets the lease does it.

mod batch;
mod bisect;
mod direct;
mod drive;
mod partner;
mod pass;
mod search;
mod trial;

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use accede_core::records::{Intent, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::validate::{Judgement, waits_for};
use accede_core::{Actor, Result};

use crate::Engine;
use crate::commit::{self, Published};
use crate::plan::Work;
use crate::trunk::GitTrunk;

pub use batch::LARGEST_BATCH;
pub(crate) use drive::Pause;
pub use search::Search;

const QUEUE_LEASE: &str = "queue";

/// Does `work` for each item, so many at once. The results are in no order.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    at_once: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let left = Mutex::new(items.iter());
    let next = || left.lock().unwrap_or_else(PoisonError::into_inner).next();
    let results: Vec<Result<R>> = std::thread::scope(|scope| {
        let start = |_| scope.spawn(|| std::iter::from_fn(next).map(&work).collect::<Vec<_>>());
        let threads: Vec<_> = (0..at_once.max(1).min(items.len())).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("the work does not panic")).collect()
    });
    results.into_iter().collect()
}

impl Engine {
    /// The tasks with a proposal waiting, by their oldest one.
    fn waiting_work(&self) -> Result<Vec<Work>> {
        self.read(|state| {
            let mut seen = HashSet::new();
            let mut units = state.select::<Unit>(Select::list(Unit::QUEUE))?;
            units.retain(|unit| seen.insert(unit.task_name().to_owned()));
            units.iter().map(|unit| Work::of(state, unit)).collect()
        })
    }

    /// Holds a task until each of its units has a proposal, and says whether it had to.
    fn hold_if_incomplete(&self, actor: &Actor, work: &Work) -> Result<bool> {
        let missing = work.missing();
        if !missing.is_empty() {
            let mut finding = waits_for(&work.task.name, &missing);
            if let Some(Unit { name, .. }) = work.units.iter().find(|unit| unit.state == UnitState::Returned)
            {
                finding.hints = vec![format!(
                    "{name} was returned, so its author or an owner must, repaired or not: accede submit {name} --wait"
                )];
            }
            self.record(actor, work.judge(&[finding]))?;
        }
        Ok(!missing.is_empty())
    }

    /// Holds or returns units, and tells a person where one is needed.
    pub(crate) fn record(&self, actor: &Actor, judgements: Vec<Judgement>) -> Result<()> {
        let news = self.ledger.write(actor, |transaction| commit::record(transaction, judgements))?;
        self.announce(&news)
    }

    /// Finishes a commit that a dead process left open. With a living one at work, it does nothing.
    pub fn catch_up(&self, actor: &Actor) -> Result<()> {
        if self.read(|state| state.only::<Intent>())?.is_some()
            && let Some(_lease) = self.ledger.try_lease(QUEUE_LEASE)?
        {
            self.recover(actor)?;
        }
        Ok(())
    }

    fn recover(&self, actor: &Actor) -> Result<Option<Published>> {
        let Some(intent) = self.read(|state| state.only::<Intent>())? else { return Ok(None) };
        let trunk = GitTrunk::new(self.project.repository()?, &intent.trunk)?;
        self.obtain(std::slice::from_ref(&intent.new))?;
        if !trunk.is_remote() && trunk.repository.resolve(&intent.new)?.is_none() {
            return commit::give_up(&self.ledger, actor, &intent).map(Some);
        }
        commit::recover(&self.ledger, actor, &trunk, &intent).map(Some)
    }
}
