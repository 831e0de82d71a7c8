//! Starting, resuming and cancelling runs.

mod admit;
mod drive;
mod look;
mod questions;
mod schedule;
mod terms;
mod trigger;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use accede_core::{Actor, Error, Event, Result, digest};
use accede_engine::Engine;
use accede_ledger::Lease;
use serde_json::Value;

use crate::journal::Journal;
use crate::records::{Run, RunState};
use crate::{RunView, Workflow, Workspaces, a2a};
use admit::begin;
pub use questions::Question;

/// Someone who only looks holds a run's lease for a moment.
const LEASE_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default)]
pub struct NewRun {
    /// A run that has this id already is resumed.
    pub id: Option<String>,
    /// `{}` by default. On resuming it may be left out, and may not differ.
    pub input: Option<Value>,
    /// Where commands run; the project's root by default.
    pub folder: PathBuf,
}

/// Advances the runs of one project. All their state is in the ledger, so any process can take one over.
pub struct Runner<'a> {
    pub engine: &'a Engine,
    /// Needed by `agent` and `commit` nodes.
    pub workspaces: Option<&'a dyn Workspaces>,
    /// Answers for A2A agents that have asked for input, by node.
    pub replies: BTreeMap<String, Value>,
    /// The run's turn when its [`Question`]s were read. At any other, it is not resumed.
    pub turn: Option<u64>,
}

impl<'a> Runner<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, workspaces: None, replies: BTreeMap::new(), turn: None }
    }

    /// Starts or resumes a run, and advances it until it is over or must wait.
    pub fn run(&self, actor: &Actor, workflow: &Workflow, new: NewRun) -> Result<RunView> {
        let id = Self::id(workflow, &new)?;
        let (new, lease) = (self.admit(actor, workflow, &id, new)?, self.lease(&id)?);
        match new {
            Some(journal) => self.advance(journal, true, lease),
            None => self.take_over(&id, Some(workflow), lease),
        }
    }

    /// Records a run, if it is new, and leaves it for [`Self::resume`]. Gives its id.
    pub fn queue(
        &self,
        actor: &Actor,
        workflow: &Workflow,
        new: NewRun,
        context: Option<&str>,
    ) -> Result<String> {
        let id = Self::id(workflow, &new)?;
        context.iter().try_for_each(|context| accede_core::check_key("a context's id", context))?;
        if let Some(mut journal) = self.admit(actor, workflow, &id, new)? {
            require_closures(workflow)?;
            journal.run.context = context.map(String::from);
            self.engine.ledger.write(actor, |transaction| begin(transaction, &mut journal))?;
        }
        Ok(id)
    }

    /// Advances a run from the graph that the ledger keeps.
    pub fn resume(&self, actor: &Actor, id: &str) -> Result<RunView> {
        self.require_control(actor, &self.engine.read(|state| Run::find(state, id))?, "resume")?;
        self.take_over(id, None, self.lease(id)?)
    }

    /// Advances a run for whoever started it, as a server does with those that are [`Self::unattended`].
    pub fn adopt(&self, id: &str) -> Result<RunView> {
        self.resume(&self.engine.read(|state| Run::find(state, id))?.actor, id)
    }

    /// Ends a run. A process that is advancing it notices within a moment, and can add nothing meanwhile.
    pub fn cancel(&self, actor: &Actor, id: &str) -> Result<RunView> {
        let Journal { run, workflow, .. } = self.engine.read(|state| Journal::load(state, id, None))?;
        self.require_control(actor, &run, "cancel")?;
        let journal = self.engine.ledger.write(actor, |transaction| {
            let mut journal = Journal::load(transaction, id, Some(&workflow))?;
            if journal.run.state.is_over() {
                return Err(Error::refused("run-over", format!("run {id} is {} already", journal.run.state)));
            }
            let cause = format!("{} cancelled the run", actor.name);
            journal.abandon(&cause);
            (journal.run.turn, journal.run.cancelled, journal.run.reason) =
                (journal.run.turn + 1, true, Some(cause));
            transaction.log(Event::record(&journal.run))?;
            journal.close(transaction, RunState::Failed).map(|()| journal)
        })?;
        Ok(self.conclude(journal))
    }

    fn take_over(&self, id: &str, workflow: Option<&Workflow>, lease: Lease) -> Result<RunView> {
        let Journal { run, workflow, .. } =
            match self.engine.read(|state| Journal::load(state, id, workflow))? {
                journal if journal.run.state.is_over() => {
                    self.require_turn(&journal.run)?;
                    self.engine.ledger.forget_lease(&lease_name(id));
                    return Ok(RunView::of(journal));
                }
                journal => journal,
            };
        require_closures(&workflow)?;
        if let Some(name) = self
            .replies
            .keys()
            .find(|name| !workflow.numbers.contains_key(name.split('[').next().unwrap_or(name)))
        {
            return Err(Error::input("unknown-node", format!("the reply is for {name}, which is no node")));
        }
        let journal = self.engine.ledger.write(&run.actor, |transaction| {
            let mut journal = Journal::load(transaction, id, Some(&workflow))?;
            self.require_turn(&journal.run)?;
            if !journal.run.state.is_over() {
                (journal.run.turn, journal.run.state) = (journal.run.turn + 1, RunState::Running);
                transaction.log(Event::record(&journal.run))?;
            }
            Ok(journal)
        })?;
        if journal.run.state.is_over() {
            Ok(RunView::of(journal))
        } else {
            self.advance(journal, false, lease)
        }
    }

    fn advance(&self, mut journal: Journal, is_new: bool, _lease: Lease) -> Result<RunView> {
        require_closures(&journal.workflow)?;
        match drive::drive(self, &mut journal, is_new) {
            Ok(()) => Ok(self.conclude(journal)),
            Err(error) => match self.show(&journal.run.id) {
                Ok(view) if view.summary.cancelled => Ok(view),
                Ok(view)
                    if view.summary.state == RunState::Running
                        && error.kind == accede_core::ErrorKind::Failed =>
                {
                    Err(error
                        .hint(format!("nothing is lost; to go on: accede flow resume {}", journal.run.id)))
                }
                _ => Err(error),
            },
        }
    }

    /// Clears up after a run, if it is over.
    fn conclude(&self, journal: Journal) -> RunView {
        if journal.run.state.is_over() {
            self.engine.ledger.forget_lease(&lease_name(&journal.run.id));
            a2a::cancel_tasks(self.engine, &journal);
        }
        RunView::of(journal)
    }

    fn lease(&self, id: &str) -> Result<Lease> {
        let asked = Instant::now();
        loop {
            if let Some(lease) = self.engine.ledger.try_lease(&lease_name(id))? {
                return Ok(lease);
            } else if asked.elapsed() > LEASE_PATIENCE {
                return Err(Error::refused(BUSY, format!("another process is advancing run {id}"))
                    .hint(format!("see how far it is: accede flow show {id}")));
            }
            std::thread::sleep(LEASE_PATIENCE / 20);
        }
    }

    fn require_control(&self, actor: &Actor, run: &Run, verb: &str) -> Result<()> {
        if (&run.actor.name, run.actor.kind) == (&actor.name, actor.kind)
            || self.engine.rules()?.policy.is_owner(actor)
        {
            return Ok(());
        }
        let message =
            format!("run {} acts for {}, so {} may not {verb} it", run.id, run.actor.name, actor.name);
        Err(Error::refused("not-author", message).hint("ask whoever started it, or an owner"))
    }
}

pub const BUSY: &str = "run-busy";

fn lease_name(id: &str) -> String {
    format!("run-{}", digest(&id))
}

fn require_closures(workflow: &Workflow) -> Result<()> {
    match workflow
        .nodes()
        .find(|(_, node)| node.function.as_ref().is_some_and(|function| function.0.is_none()))
    {
        Some((number, _)) => {
            let message =
                format!("{} is a Rust closure, so only its own program can run it", workflow.name(number));
            Err(Error::refused("embedded-run", message))
        }
        None => Ok(()),
    }
}
