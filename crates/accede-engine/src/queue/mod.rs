//! The queue: oldest first, batched, bisected. Whoever finds work and gets the lease does it.

mod batch;
mod bisect;
mod direct;
mod drive;
mod partner;
mod pass;
mod trial;

use std::collections::HashSet;

use accede_core::records::{Intent, Unit};
use accede_core::state::{Records, Select};
use accede_core::validate::{Judgement, waits_for};
use accede_core::{Actor, Result};

use crate::Engine;
use crate::commit::{self, Published};
use crate::plan::Work;
use crate::trunk::GitTrunk;

pub(crate) use drive::Pause;

const QUEUE_LEASE: &str = "queue";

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
            self.record(actor, work.judge(&[waits_for(&work.task.name, &missing)]))?;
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
        commit::recover(&self.ledger, actor, &trunk, &intent).map(Some)
    }
}
