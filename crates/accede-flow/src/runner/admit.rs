//! Whether a run is new, and its first records.

use accede_core::policy::check_schema;
use accede_core::source::check_json;
use accede_core::state::{Record, Records, State};
use accede_core::validate::effect::canonical;
use accede_core::{Actor, Context, Error, Event, Result, check_name, digest};
use accede_ledger::Transaction;
use jiff::Timestamp;
use serde_json::json;

use super::{BUSY, NewRun, Runner};
use crate::Workflow;
use crate::journal::Journal;
use crate::records::{FORMAT, Run, RunState, Setup, StoredGraph};

impl Runner<'_> {
    pub(super) fn id(workflow: &Workflow, new: &NewRun) -> Result<String> {
        let unique =
            || digest(&(Timestamp::now(), std::process::id(), format!("{:?}", std::thread::current().id())));
        let id =
            new.id.clone().unwrap_or_else(|| format!("{:.40}-{:.10}", workflow.definition.name, unique()));
        check_name("a run", &id).map(|()| id)
    }

    /// Gives the journal of a new run, or nothing if this very run exists.
    pub(super) fn admit(
        &self,
        actor: &Actor,
        workflow: &Workflow,
        id: &str,
        new: NewRun,
    ) -> Result<Option<Journal>> {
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
}

/// Records a new run with its graph.
pub(super) fn begin(transaction: &mut Transaction, journal: &mut Journal) -> Result<()> {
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
