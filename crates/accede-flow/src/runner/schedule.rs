//! What happens next in a run. It reads and adds to the journal, and performs nothing itself.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::terms::{Terms, lost_requirement};
use crate::definition::OnFailure;
use crate::journal::{Journal, Slot};
use crate::nodes::{Job, Outcome};
use crate::records::What;
use crate::step::{Ending, Shared};
use crate::{NodeState, Step, Workflow};

const USUAL_MOST_ITEMS: u16 = 100;
const USUAL_PARALLEL_ITEMS: u8 = 8;

/// A fan-out that is under way.
struct Fan {
    items: Vec<Value>,
    /// The items that are yet to be taken up in this turn.
    untouched: VecDeque<usize>,
    unfinished: usize,
}

pub struct Schedule<'a> {
    pub journal: &'a mut Journal,
    pub shared: Arc<Shared>,
    workflow: &'a Workflow,
    terms: Terms<'a>,
    /// For each node, how many of its predecessors have not ended.
    unmet: Vec<usize>,
    /// For each node, whether every path from it leads to a join that may go on without it.
    dispensable: Vec<bool>,
    /// Nodes whose predecessors have all ended.
    reached: VecDeque<usize>,
    runnable: VecDeque<Slot>,
    fans: HashMap<usize, Fan>,
    /// Why the run cannot succeed. From then on, no new work begins.
    pub doom: Option<String>,
}

impl<'a> Schedule<'a> {
    pub fn new(workflow: &'a Workflow, journal: &'a mut Journal) -> Self {
        let shared = Arc::new(Shared {
            run: journal.run.clone(),
            workflow: workflow.clone(),
            input: journal.setup.input.clone(),
            endings: workflow.order.iter().map(|_| OnceLock::new()).collect(),
            stopped: AtomicBool::new(false),
        });
        let mut dispensable = vec![false; workflow.order.len()];
        for &node in workflow.order.iter().rev() {
            let bears = |&next: &usize| dispensable[next] || tolerates(workflow, next, node);
            dispensable[node] =
                !workflow.successors[node].is_empty() && workflow.successors[node].iter().all(bears);
        }
        let unmet: Vec<usize> = workflow.predecessors.iter().map(Vec::len).collect();
        let reached = (0..unmet.len()).filter(|&node| unmet[node] == 0).collect();
        let (terms, (runnable, fans, doom)) = (Terms::new(workflow, journal), Default::default());
        Self { journal, shared, workflow, terms, unmet, dispensable, reached, runnable, fans, doom }
    }

    /// Begins the next attempt that may begin now.
    pub fn next(&mut self) -> Option<Job> {
        loop {
            // All that is reached goes first, so that a resumed run knows its failures before it starts work.
            while let Some(node) = self.reached.pop_front() {
                self.reach(node);
            }
            let slot = self.runnable.pop_front()?;
            if let Some(job) = self.begin(slot) {
                return Some(job);
            }
        }
    }

    /// Has a waiting slot looked at again.
    pub fn wake(&mut self, slot: Slot) {
        self.runnable.push_back(slot);
    }

    fn reach(&mut self, number: usize) {
        if self.journal.nodes[number].state.is_over() {
            return self.ended(number);
        }
        let (node, step) = (self.workflow.node(number), Step::new(&self.shared, number.into()));
        let before = || self.workflow.predecessors[number].iter().map(|&other| (other, step.ending(other)));
        let skip = |reason: String, blocked| What::Skipped { reason, blocked };
        if node.join.is_none() {
            if let Some((other, ending)) = before().find(|(_, ending)| ending.failure.is_some()) {
                let cause = ending.failure.clone().filter(|_| ending.state == NodeState::Skipped);
                return self.end(
                    number.into(),
                    skip(cause.unwrap_or(format!("{} failed", self.workflow.name(other))), true),
                );
            }
            if before().next().is_some() && before().all(|(_, ending)| ending.state == NodeState::Skipped) {
                return self.end(number.into(), skip("all that it follows was skipped".into(), false));
            }
        }
        match node.when.as_ref().map(|condition| (condition, step.holds(condition, &Value::Null))) {
            Some((condition, Ok(false))) => {
                // A condition on a join must not hide a failure that the run was counting on the join to judge.
                let failed = before().find(|(other, ending)| {
                    ending.failure.is_some() && !tolerates(self.workflow, number, *other)
                });
                let failed =
                    failed.map(|(other, _)| skip(format!("{} failed", self.workflow.name(other)), true));
                self.end(
                    number.into(),
                    failed.unwrap_or_else(|| skip(format!("`{condition}` is false"), false)),
                );
            }
            Some((_, Err(cause))) => self.end(number.into(), What::Failed(cause)),
            _ if node.for_each.is_some() => {
                if let Err(cause) = self.fan_out(&step) {
                    self.end(number.into(), What::Failed(cause));
                }
            }
            _ => self.runnable.push_back(number.into()),
        }
    }

    fn fan_out(&mut self, step: &Step) -> Result<(), String> {
        let (number, node) = (step.slot.node, step.definition());
        let list = node.for_each.as_ref().map(|list| step.evaluate(list)).transpose()?;
        let Some(Value::Array(items)) = list else { return Err("`for_each` did not give a list".into()) };
        let most = usize::from(node.max_items.unwrap_or(USUAL_MOST_ITEMS));
        if items.len() > most {
            return Err(format!("`for_each` gave {} items, and `max_items` allows {most}", items.len()));
        }
        if self.journal.nodes[number].items.is_none() {
            self.terms.has_room(number, items.len())?;
            self.journal.record(number, What::Expanded(items.len()));
        }
        let state = |item: usize| self.journal.of(Slot { node: number, item: Some(item) }).state;
        let untouched: VecDeque<usize> = (0..items.len()).filter(|&item| !state(item).is_over()).collect();
        let failed = (0..items.len()).any(|item| state(item) == NodeState::Failed);
        self.fans.insert(number, Fan { items, unfinished: untouched.len(), untouched });
        if failed {
            self.drop_untouched(number);
        }
        (0..node.parallel.map_or(USUAL_PARALLEL_ITEMS, u8::from)).for_each(|_| self.next_item(number));
        self.gather(number);
        Ok(())
    }

    fn next_item(&mut self, node: usize) {
        let item = self.fans.get_mut(&node).and_then(|fan| fan.untouched.pop_front());
        self.runnable.extend(item.map(|item| Slot { node, item: Some(item) }));
    }

    /// Once an item has failed, so has its node, and no further item begins.
    fn drop_untouched(&mut self, node: usize) {
        // A run that cannot succeed must not go on to ask an owner for the items that wait.
        if let Some(reason) =
            self.failed_item(node).filter(|_| self.doom.is_none() && !self.dispensable[node])
        {
            self.doom = Some(format!("{} failed: {reason}", self.workflow.name(node)));
        }
        let Some(fan) = self.fans.get_mut(&node) else { return };
        for item in std::mem::take(&mut fan.untouched) {
            let slot = Slot { node, item: Some(item) };
            if self.journal.of(slot).state == NodeState::Pending {
                self.journal
                    .record(slot, What::Skipped { reason: "another item failed".into(), blocked: true });
                fan.unfinished -= 1;
            } else {
                fan.untouched.push_back(item);
            }
        }
    }

    /// Ends a fan-out whose items have all ended.
    fn gather(&mut self, node: usize) {
        if self.fans.get(&node).is_none_or(|fan| fan.unfinished > 0) {
            return;
        }
        self.fans.remove(&node);
        let items = self.journal.nodes[node].items.as_deref().unwrap_or_default();
        let what = match self.failed_item(node) {
            Some(reason) => What::Failed(reason),
            None => What::Done(items.iter().map(|item| item.output.clone()).collect()),
        };
        self.end(node.into(), what);
    }

    fn failed_item(&self, node: usize) -> Option<String> {
        let mut items = self.journal.nodes[node].items.iter().flatten().enumerate();
        let (index, item) = items.find(|(_, item)| item.state == NodeState::Failed)?;
        Some(format!("item {index}: {}", item.reason.as_deref().unwrap_or_default()))
    }

    fn begin(&mut self, slot: Slot) -> Option<Job> {
        let (node, progress) = (self.workflow.node(slot.node), self.journal.of(slot));
        if self.doom.is_some() && !node.is_pure() {
            return None;
        }
        let goes_on =
            progress.open_attempt().is_some() && (node.kind().is_reentrant() || !progress.memo.is_null());
        if !goes_on && let Err(objection) = self.terms.begin(self.journal, slot.node) {
            let cause = match (progress.open_attempt(), progress.previous["error"].as_str()) {
                (Some(_), _) => "it was cut short, and may have done its work; ".to_owned(),
                (None, error) => error.map(|error| format!("{error}; ")).unwrap_or_default(),
            };
            self.end(slot, What::Failed(format!("{cause}{objection}")));
            return None;
        }
        self.journal.record(slot, if goes_on { What::Resumed } else { What::Started });
        let (progress, fan) = (self.journal.of(slot), self.fans.get(&slot.node));
        let item = slot.item.zip(fan).map(|(item, fan)| fan.items[item].clone()).unwrap_or_default();
        Some(Job {
            step: Step { item, previous: progress.previous.clone(), ..Step::new(&self.shared, slot) },
            items: fan.map(|fan| fan.items.len()),
            began: progress.open_attempt().map_or(progress.changed, |attempt| attempt.started),
            memo: progress.memo.clone(),
            retries: progress.retries,
            repairs: progress.repairs,
            is_repair: progress.is_repair && !goes_on,
            is_retry: progress.retries > 0 && !progress.is_repair && !goes_on,
        })
    }

    pub fn conclude(&mut self, slot: Slot, outcome: Outcome) {
        let (node, progress) = (self.workflow.node(slot.node), self.journal.of(slot));
        let (may_retry, may_repair) =
            (progress.retries < node.retries, progress.repairs < node.repairs && node.commit.is_none());
        let (reason, output, is_repair) = match outcome {
            Outcome::Done(output, remark) => {
                remark.into_iter().for_each(|remark| self.journal.record(slot, What::Remarked(remark)));
                return self.end(slot, What::Done(output));
            }
            Outcome::Waiting(wait) => {
                self.journal.record(slot, What::Waiting(wait));
                // A person can then answer all the items at one sitting.
                return self.next_item(slot.node);
            }
            Outcome::Refused(reason, output) => (reason, output, may_repair),
            Outcome::Failed(reason) => (reason, Value::Null, may_repair && !may_retry),
        };
        if !is_repair && !may_retry {
            return self.end(slot, What::Failed(reason));
        }
        self.journal.record(slot, What::Again { reason, output, is_repair });
        self.runnable.push_back(slot);
    }

    fn end(&mut self, slot: Slot, what: What) {
        let failed = matches!(what, What::Failed(_));
        self.journal.record(slot, what);
        let Some(fan) = self.fans.get_mut(&slot.node).filter(|_| slot.item.is_some()) else {
            return self.ended(slot.node);
        };
        fan.unfinished -= 1;
        if failed {
            self.drop_untouched(slot.node);
        }
        self.next_item(slot.node);
        self.gather(slot.node);
    }

    /// Passes the end of a node on to those that follow it.
    fn ended(&mut self, node: usize) {
        let progress = &self.journal.nodes[node];
        let failure =
            progress.reason.clone().filter(|_| progress.state == NodeState::Failed || progress.blocked);
        if self.doom.is_none() {
            let is_fatal = progress.state == NodeState::Failed && !self.dispensable[node];
            let fatal = failure
                .as_ref()
                .filter(|_| is_fatal)
                .map(|reason| format!("{} failed: {reason}", self.workflow.name(node)));
            self.doom = fatal.or_else(|| lost_requirement(self.journal, node));
        }
        let ending =
            Ending { state: progress.state, output: progress.output.clone(), failure, at: progress.changed };
        assert!(self.shared.endings[node].set(ending).is_ok(), "a node ends once");
        for &next in &self.workflow.successors[node] {
            self.unmet[next] -= 1;
            self.reached.extend((self.unmet[next] == 0).then_some(next));
        }
    }
}

/// Whether `join` is a join that may go on although `branch` has failed.
fn tolerates(workflow: &Workflow, join: usize, branch: usize) -> bool {
    let node = workflow.node(join);
    node.on_failure != OnFailure::Fail && !node.require.iter().any(|name| name == workflow.name(branch))
}
