//! Runs as every interface shows them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use accede_core::records::is_default;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::journal::{Journal, Progress};
use crate::records::{Run, RunState};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// The run has not reached it.
    #[default]
    Pending,
    Running,
    Waiting,
    Done,
    Failed,
    Skipped,
}

impl NodeState {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Skipped)
    }
}

impl Display for NodeState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    #[schemars(with = "String")]
    pub started: Timestamp,
    #[schemars(with = "Option<String>")]
    pub ended: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodeView {
    pub state: NodeState,
    pub output: Value,
    pub kind: String,
    /// Its place in an order in which each node follows its predecessors; for an item, its index.
    pub position: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    /// The effect that it sends.
    #[serde(skip_serializing_if = "is_default")]
    pub effect: Option<String>,
    /// Why it waits, failed or was skipped, or what to know of its output.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hints: Vec<String>,
    /// The units that it waits for.
    #[serde(skip_serializing_if = "is_default")]
    pub units: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    #[serde(skip_serializing_if = "is_default")]
    pub items: Vec<NodeView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunSummary {
    pub run: String,
    pub state: RunState,
    pub workflow: String,
    pub actor: String,
    #[schemars(with = "String")]
    pub started: Timestamp,
    #[schemars(with = "Option<String>")]
    pub finished: Option<Timestamp>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
    /// The A2A conversation that it belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<String>,
    /// It could go on, and no process is advancing it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unattended: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub nodes: BTreeMap<String, NodeView>,
    /// The output of the workflow's `output` node, or else of the last that ran.
    pub output: Value,
    /// A join went on without a branch that had failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub degraded: bool,
    /// It waits for an owner to say whether an effect happened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unknown: bool,
}

impl RunSummary {
    pub(crate) fn of(run: &Run) -> Self {
        Self {
            run: run.id.clone(),
            state: run.state,
            workflow: run.workflow.clone(),
            actor: run.actor.name.clone(),
            started: run.started,
            finished: run.finished,
            reason: run.reason.clone(),
            cancelled: run.cancelled,
            context: run.context.clone(),
            unattended: false,
        }
    }
}

impl RunView {
    pub(crate) fn of(mut journal: Journal) -> Self {
        let unknown = journal
            .slots()
            .iter()
            .any(|&slot| journal.of(slot).wait.as_ref().is_some_and(|wait| wait.unknown));
        let (workflow, all) = (&journal.workflow, &mut journal.nodes);
        let last = workflow.order.iter().rev().copied().find(|&number| all[number].state == NodeState::Done);
        let result = workflow.definition.output.as_ref().map(|name| workflow.numbers[name]).or(last);
        let output =
            result.filter(|_| journal.run.state == RunState::Done).map(|number| all[number].output.clone());
        let is_degraded = |(number, node): (usize, &crate::Node)| {
            node.join.is_some() && all[number].output.get(crate::nodes::DEGRADED).is_some()
        };
        let degraded = workflow.nodes().any(is_degraded);
        let view = |(position, &number): (usize, &usize)| {
            let node = workflow.node(number);
            let after = workflow.predecessors[number].iter().map(|&other| workflow.name(other).to_owned());
            let view = NodeView::of(std::mem::take(&mut all[number]), node.kind().name(), position);
            (
                workflow.name(number).to_owned(),
                NodeView { after: after.collect(), effect: node.effect.clone(), ..view },
            )
        };
        let nodes = workflow.order.iter().enumerate().map(view).collect();
        Self {
            summary: RunSummary::of(&journal.run),
            nodes,
            output: output.unwrap_or_default(),
            degraded,
            unknown,
        }
    }

    /// The nodes, each after its predecessors.
    pub fn in_order(&self) -> Vec<(&str, &NodeView)> {
        let mut nodes: Vec<_> = self.nodes.iter().map(|(name, node)| (name.as_str(), node)).collect();
        nodes.sort_by_key(|(_, node)| node.position);
        nodes
    }
}

impl NodeView {
    fn of(progress: Progress, kind: &str, position: usize) -> Self {
        let items = progress.items.into_iter().flatten().enumerate();
        let items: Vec<Self> = items.map(|(index, item)| Self::of(item, kind, index)).collect();
        let any = |state| items.iter().any(|item| item.state == state);
        let waits =
            progress.state == NodeState::Running && any(NodeState::Waiting) && !any(NodeState::Running);
        let (reason, hints, units) = match progress.wait {
            Some(wait) => (Some(wait.reason), wait.hints, wait.trigger.units),
            None => (progress.reason, Vec::new(), Vec::new()),
        };
        let state = if waits { NodeState::Waiting } else { progress.state };
        let (output, attempts, kind) = (progress.output, progress.attempts, kind.to_owned());
        Self { state, output, kind, position, reason, hints, units, attempts, items, ..Self::default() }
    }

    /// Its own attempts, and its items'.
    pub fn all_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().chain(self.items.iter().flat_map(|item| &item.attempts))
    }

    pub fn started(&self) -> Option<Timestamp> {
        self.all_attempts().map(|attempt| attempt.started).min()
    }

    /// How long it took, in words, once it is over.
    pub fn took(&self) -> Option<String> {
        let ended =
            self.all_attempts().filter_map(|attempt| attempt.ended).max().filter(|_| self.state.is_over());
        Some(elapsed(self.started()?, ended?))
    }
}

/// The time between two moments, as people read it.
pub fn elapsed(from: Timestamp, to: Timestamp) -> String {
    match to.duration_since(from).as_secs_f64().max(0.0) {
        seconds if seconds < 1.0 => format!("{:.0}ms", seconds * 1000.0),
        seconds if seconds < 120.0 => format!("{seconds:.1}s"),
        seconds if seconds < 7200.0 => format!("{:.0}m", seconds / 60.0),
        seconds => format!("{:.1}h", seconds / 3600.0),
    }
}
