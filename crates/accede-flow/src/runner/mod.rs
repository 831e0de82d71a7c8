//! Starting, resuming, cancelling and listing runs.

mod drive;
mod questions;
mod schedule;
mod terms;
mod trigger;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use accede_core::policy::check_schema;
use accede_core::source::check_json;
use accede_core::state::{Record, Records, Select, State};
use accede_core::validate::effect::canonical;
use accede_core::{Actor, Context, Error, Event, Result, check_name, digest};
use accede_engine::Engine;
use accede_ledger::{Lease, Transaction};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::journal::Journal;
use crate::records::{FORMAT, Run, RunState, Setup, StoredGraph};
use crate::{RunSummary, RunView, Workflow, Workspaces, a2a};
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

    fn id(workflow: &Workflow, new: &NewRun) -> Result<String> {
        let unique =
            || digest(&(Timestamp::now(), std::process::id(), format!("{:?}", std::thread::current().id())));
        let id =
            new.id.clone().unwrap_or_else(|| format!("{:.40}-{:.10}", workflow.definition.name, unique()));
        check_name("a run", &id).map(|()| id)
    }

    /// Gives the journal of a new run, or nothing if this very run exists.
    fn admit(&self, actor: &Actor, workflow: &Workflow, id: &str, new: NewRun) -> Result<Option<Journal>> {
        let graph = workflow.stored_form().digest.clone();
        if let Some((run, setup)) =
            self.engine.read(|state| Ok(state.get::<Run>(id)?.zip(state.get::<Setup>(id)?)))?
        {
            let (code, what) = match new.input {
                _ if run.graph != graph => ("graph-changed", "graph"),
                Some(input) if canonical(&input) != canonical(&setup.input) => ("input-changed", "input"),
                _ => return self.require_control(actor, &run, "resume").map(|()| None),
            };
            return Err(Error::input(code, format!("run {id} began with another {what}"))
                .hint(format!("to go on with the {what} that it began with: accede flow resume {id}"))
                .hint("or start a new run, under another id"));
        }
        workflow.fits(&self.engine.rules()?.policy)?;
        if workflow.nodes().any(|(_, node)| node.agent.is_some()) {
            self.engine.project.repository()?;
        }
        let input = new.input.unwrap_or_else(|| json!({}));
        check_json("the input", &input)?;
        if let Some(Err(cause)) =
            workflow.definition.input.as_ref().map(|schema| check_schema(schema, Some(&input)))
        {
            return Err(Error::input(
                "bad-input",
                format!("the input does not fit the workflow's schema: {cause}"),
            ));
        }
        let run = Run {
            format: FORMAT,
            id: id.to_owned(),
            workflow: workflow.definition.name.clone(),
            graph,
            actor: actor.clone(),
            number: 0,
            turn: 0,
            state: RunState::Running,
            started: Timestamp::now(),
            finished: None,
            reason: None,
            cancelled: false,
            embedded: workflow.nodes().any(|(_, node)| node.function.is_some()),
            context: None,
            triggers: Vec::new(),
        };
        let folder = new.folder.strip_prefix(&self.engine.project.root).unwrap_or(&new.folder).to_owned();
        folder.to_str().ok_or("its name is not UTF-8").context(format_args!("use {}", folder.display()))?;
        Ok(Some(Journal::new(run, Setup { run: id.to_owned(), input, folder }, workflow.clone())))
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

/// Records a new run with its graph.
fn begin(transaction: &mut Transaction, journal: &mut Journal) -> Result<()> {
    let Journal { run, setup, workflow, .. } = journal;
    if transaction.body(Run::TABLE, &run.id)?.is_some() {
        return Err(Error::refused(BUSY, format!("another process has just started run {}", run.id)));
    }
    if transaction.body(StoredGraph::TABLE, &run.graph)?.is_none() {
        transaction.log(Event::record(workflow.stored_form()))?;
    }
    run.number = transaction.next().number;
    transaction.log(Event::record(run))?;
    transaction.log(Event::record(setup)).map(drop)
}
