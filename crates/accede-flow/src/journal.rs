//! A run's progress: replayed from its pages, and added to only by the holder of its turn.

use accede_core::records::{Intent, Unit};
use accede_core::state::{Records, Select, State};
use accede_core::{Context, Event, Result};
use accede_ledger::Transaction;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::records::{Change, Owned, Page, Run, RunState, Setup, StoredGraph, Wait, What};
use crate::{Attempt, NodeState, Workflow};

/// A node, or one item of a node that fans out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub node: usize,
    pub item: Option<usize>,
}

impl Slot {
    /// As a reply names it, given its node's name.
    pub fn label(self, name: &str) -> String {
        self.item.map_or(name.to_owned(), |item| format!("{name}[{item}]"))
    }
}

impl From<usize> for Slot {
    fn from(node: usize) -> Self {
        Self { node, item: None }
    }
}

#[derive(Clone, Default)]
pub struct Progress {
    pub state: NodeState,
    pub attempts: Vec<Attempt>,
    pub retries: u8,
    pub repairs: u8,
    /// The coming or open attempt is a repair.
    pub is_repair: bool,
    /// The error and the output of the last attempt that failed.
    pub previous: Value,
    pub memo: Value,
    pub output: Value,
    pub reason: Option<String>,
    pub blocked: bool,
    /// This process ended it with its run, while it was under way.
    pub abandoned: bool,
    pub wait: Option<Wait>,
    pub items: Option<Vec<Progress>>,
    pub changed: Timestamp,
}

impl Progress {
    pub fn open_attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.ended.is_none())
    }

    fn apply(&mut self, what: What, at: Timestamp) {
        (self.changed, self.wait) = (at, None);
        self.state = match what {
            What::Started => {
                self.close(at, Some("its process ended before it did"));
                self.attempts.push(Attempt { started: at, ended: None, error: None });
                NodeState::Running
            }
            What::Resumed => NodeState::Running,
            What::Expanded(count) => {
                self.items = Some(vec![Self::default(); count]);
                NodeState::Running
            }
            What::Noted(memo) => return self.memo = memo,
            What::Remarked(remark) => return self.reason = Some(remark),
            What::Waiting(wait) => {
                self.wait = Some(wait);
                NodeState::Waiting
            }
            What::Again { reason, output, is_repair } => {
                self.close(at, Some(&reason));
                *(if is_repair { &mut self.repairs } else { &mut self.retries }) += 1;
                (self.is_repair, self.memo) = (is_repair, Value::Null);
                self.previous = json!({"error": reason, "output": output});
                NodeState::Running
            }
            What::Done(output) => {
                self.close(at, None);
                self.output = output;
                NodeState::Done
            }
            What::Failed(reason) => {
                self.close(at, Some(&reason));
                self.reason = Some(reason);
                NodeState::Failed
            }
            What::Skipped { reason, blocked } => {
                (self.reason, self.blocked) = (Some(reason), blocked);
                NodeState::Skipped
            }
        };
    }

    fn close(&mut self, at: Timestamp, error: Option<&str>) {
        if let Some(attempt) = self.attempts.last_mut().filter(|attempt| attempt.ended.is_none()) {
            (attempt.ended, attempt.error) = (Some(at), error.map(String::from));
        }
    }
}

pub struct Journal {
    pub run: Run,
    pub setup: Setup,
    pub workflow: Workflow,
    pub nodes: Vec<Progress>,
    pages: u64,
    clock: i64,
    unwritten: Vec<Change>,
}

impl Journal {
    pub fn new(run: Run, setup: Setup, workflow: Workflow) -> Self {
        let nodes = vec![Progress::default(); workflow.order.len()];
        Self { run, setup, workflow, nodes, pages: 0, clock: 0, unwritten: Vec::new() }
    }

    /// `workflow` saves reading the graph back, and brings its closures.
    pub fn load(state: &dyn State, id: &str, workflow: Option<&Workflow>) -> Result<Self> {
        let run = Run::find(state, id)?;
        let lost = format_args!("read run {id}");
        let setup = state.get::<Setup>(id)?.ok_or("its input is missing").context(lost)?;
        let workflow = match workflow {
            Some(workflow) => workflow.clone(),
            None => state
                .get::<StoredGraph>(&run.graph)?
                .ok_or("its graph is missing")
                .context(lost)?
                .workflow()?,
        };
        let mut journal = Self::new(run, setup, workflow);
        while let Some(page) = state.get::<Page>(&Page::key_of(id, journal.pages))? {
            journal.pages += 1;
            for Change { node, item, at, what } in page.changes {
                let node = *journal.workflow.numbers.get(&node).ok_or("a node is missing").context(lost)?;
                journal.apply(Slot { node, item }, at, what);
            }
        }
        Ok(journal)
    }

    pub fn of(&self, slot: Slot) -> &Progress {
        let node = &self.nodes[slot.node];
        slot.item.zip(node.items.as_ref()).map_or(node, |(item, items)| &items[item])
    }

    /// Every node and item, each item before its node.
    pub fn slots(&self) -> Vec<Slot> {
        let of_node = |(node, progress): (usize, &Progress)| {
            let items = 0..progress.items.as_ref().map_or(0, Vec::len);
            items.map(Some).chain([None]).map(move |item| Slot { node, item })
        };
        self.nodes.iter().enumerate().flat_map(of_node).collect()
    }

    fn apply(&mut self, slot: Slot, at: i64, what: What) {
        self.clock = at;
        self.of_mut(slot).apply(what, Timestamp::from_microsecond(at).unwrap_or_default());
    }

    fn of_mut(&mut self, slot: Slot) -> &mut Progress {
        match (slot.item, &mut self.nodes[slot.node]) {
            (Some(item), Progress { items: Some(items), .. }) => &mut items[item],
            (_, node) => node,
        }
    }

    /// Notes a change, which becomes durable with the next [`Self::write`].
    pub fn record(&mut self, slot: impl Into<Slot>, what: What) {
        let (slot, at) = (slot.into(), Timestamp::now().as_microsecond().max(self.clock + 1));
        let node = self.workflow.name(slot.node).to_owned();
        self.unwritten.push(Change { node, item: slot.item, at, what: what.clone() });
        self.apply(slot, at, what);
    }

    pub fn unwritten(&self) -> usize {
        self.unwritten.len()
    }

    /// Adds a page, if this process still has the turn.
    pub fn write(&mut self, transaction: &mut Transaction) -> Result<()> {
        self.run.fence(transaction)?;
        if !self.unwritten.is_empty() {
            let changes = std::mem::take(&mut self.unwritten);
            transaction.log(Event::record(&Page {
                run: self.run.id.clone(),
                number: self.pages,
                changes,
            }))?;
            self.pages += 1;
        }
        Ok(())
    }

    /// Ends what is left of a run that cannot succeed.
    pub fn abandon(&mut self, cause: &str) {
        for slot in self.slots() {
            let (progress, mutates) = (self.of(slot), self.workflow.node(slot.node).kind().mutates());
            let what = match progress.state {
                NodeState::Pending => What::Skipped { reason: cause.to_owned(), blocked: true },
                state if state.is_over() => continue,
                _ if mutates => {
                    What::Failed(format!("{cause}; what had committed stands: see accede status"))
                }
                _ => What::Failed(cause.to_owned()),
            };
            self.record(slot, what);
            self.of_mut(slot).abandoned = true;
        }
    }

    /// Writes the last page of this turn. A run that is over withdraws its units that have not committed.
    pub fn close(&mut self, transaction: &mut Transaction, state: RunState) -> Result<()> {
        self.write(transaction)?;
        let waits = self.slots().into_iter().filter_map(|slot| self.of(slot).wait.as_ref());
        self.run.triggers = waits.map(|wait| wait.trigger.clone()).collect();
        (self.run.state, self.run.finished) = (state, state.is_over().then(|| transaction.now()));
        transaction.log(Event::record(&self.run))?;
        if !state.is_over() {
            return Ok(());
        }
        let intent = transaction.only::<Intent>()?;
        for Owned { unit, .. } in transaction.select(Select::list(&self.run.id))? {
            let is_committing =
                intent.as_ref().is_some_and(|intent| intent.units().any(|other| *other == unit));
            let is_live = |unit: Unit| !unit.state.is_over();
            if !is_committing && transaction.get(&unit)?.is_some_and(is_live) {
                transaction.log(Event::Withdrawn { unit })?;
            }
        }
        Ok(())
    }
}
