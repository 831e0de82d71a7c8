//! Showing and listing runs.

use accede_core::Result;
use accede_core::state::{Records, Select};

use super::{Runner, lease_name, trigger};
use crate::journal::Journal;
use crate::records::{Run, RunState};
use crate::{RunSummary, RunView};

impl Runner<'_> {
    pub fn show(&self, id: &str) -> Result<RunView> {
        let journal = self.engine.read(|state| Journal::load(state, id, None))?;
        Ok(RunView { summary: self.summary(&journal.run)?, ..RunView::of(journal) })
    }

    /// The runs that are not over, then the last `past` that are; each newest first.
    pub fn list(&self, past: usize) -> Result<Vec<RunSummary>> {
        let lists = [Select::Last(Run::OPEN, usize::MAX), Select::Last(Run::PAST, past)];
        let runs = self
            .engine
            .read(|state| lists.into_iter().map(|list| state.select(list)).collect::<Result<Vec<_>>>())?;
        runs.iter().flatten().map(|run| self.summary(run)).collect()
    }

    /// The runs that any process could take further now and that none is advancing, oldest first.
    pub fn unattended(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for run in self.engine.read(|state| state.select::<Run>(Select::list(Run::OPEN)))? {
            if !run.embedded && self.summary(&run)?.unattended {
                ids.push(run.id);
            }
        }
        Ok(ids)
    }

    fn summary(&self, run: &Run) -> Result<RunSummary> {
        let could_go_on = match run.state {
            RunState::Waiting => self.engine.read(|state| trigger::any_fired(state, &run.triggers))?,
            state => state == RunState::Running,
        };
        let unattended = could_go_on && self.engine.ledger.try_lease(&lease_name(&run.id))?.is_some();
        Ok(RunSummary { unattended, ..RunSummary::of(run) })
    }
}
