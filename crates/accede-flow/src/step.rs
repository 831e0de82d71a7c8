//! What a node knows while it runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use accede_core::digest;
use jiff::Timestamp;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use crate::definition::{Formula, Node};
use crate::journal::Slot;
use crate::records::Run;
use crate::{NodeState, Workflow};

/// How a node ended.
pub(crate) struct Ending {
    pub state: NodeState,
    pub output: Value,
    /// Why it failed, or which failure kept it from running.
    pub failure: Option<String>,
    pub at: Timestamp,
}

/// What all the nodes of a run share. A node ends once, so they read it with no lock.
pub(crate) struct Shared {
    pub run: Run,
    pub workflow: Workflow,
    pub input: Value,
    pub endings: Vec<OnceLock<Ending>>,
    /// This process no longer advances the run.
    pub stopped: AtomicBool,
}

/// One attempt at a node, or at one item of its fan-out.
#[derive(Clone)]
pub struct Step {
    pub(crate) shared: Arc<Shared>,
    pub(crate) slot: Slot,
    pub(crate) item: Value,
    pub(crate) args: Option<Value>,
    pub(crate) previous: Value,
}

impl Step {
    pub(crate) fn new(shared: &Arc<Shared>, slot: Slot) -> Self {
        Self { shared: shared.clone(), slot, item: Value::Null, args: None, previous: Value::Null }
    }

    pub fn run(&self) -> &str {
        &self.shared.run.id
    }

    pub fn name(&self) -> &str {
        self.shared.workflow.name(self.slot.node)
    }

    pub fn input(&self) -> &Value {
        &self.shared.input
    }

    /// The output of a node that leads to this one: null if it was skipped. Any other name is an error.
    pub fn node(&self, name: &str) -> Result<&Value, String> {
        let workflow = &self.shared.workflow;
        match workflow.numbers.get(name).filter(|&&other| workflow.precedes(other, self.slot.node)) {
            Some(&other) => Ok(&self.ending(other).output),
            None => Err(format!("{name} need not have finished: add it to `after` of {}", self.name())),
        }
    }

    /// In a fan-out, this attempt's item.
    pub fn item(&self) -> &Value {
        &self.item
    }

    pub fn args(&self) -> Option<&Value> {
        self.args.as_ref()
    }

    /// The `error` and `output` of the attempt before this one; null for the first.
    pub fn previous(&self) -> &Value {
        &self.previous
    }

    /// Whether the run was cancelled or taken over, so that the result will be discarded.
    pub fn is_stopped(&self) -> bool {
        self.shared.stopped.load(Ordering::Relaxed)
    }

    pub(crate) fn definition(&self) -> &Node {
        self.shared.workflow.node(self.slot.node)
    }

    pub(crate) fn ending(&self, ancestor: usize) -> &Ending {
        self.shared.endings[ancestor].get().expect("a node's ancestors have ended")
    }

    /// The same for a slot whenever its run is resumed, and unlike any other's.
    pub(crate) fn unit_name(&self, slot: Slot, variant: impl Serialize) -> String {
        let (run, node) = (&self.shared.run, self.shared.workflow.name(slot.node));
        let fingerprint = digest(&(&run.id, run.started, node, slot.item, variant));
        format!("{:.40}-{node:.40}-{fingerprint:.8}", run.id)
    }

    pub(crate) fn evaluate(&self, formula: &Formula) -> Result<Value, String> {
        self.with_variables(formula, &Value::Null, |variables| formula.expression.evaluate(variables))
    }

    pub(crate) fn holds(&self, formula: &Formula, output: &Value) -> Result<bool, String> {
        self.with_variables(formula, output, |variables| formula.expression.holds(variables))
    }

    /// Gives an expression only what it names, so that its cost does not grow with the run.
    fn with_variables<T>(
        &self,
        formula: &Formula,
        output: &Value,
        evaluate: impl FnOnce(&[(&str, &Value)]) -> T,
    ) -> T {
        let workflow = &self.shared.workflow;
        let entry = |node: usize| (workflow.name(node).to_owned(), self.ending(node).output.clone());
        let nodes: Map<_, _> = match formula.reads_all {
            true => workflow.ancestors(self.slot.node).map(entry).collect(),
            false => formula.nodes.iter().map(|name| entry(workflow.numbers[name])).collect(),
        };
        let (nodes, run, index) = (nodes.into(), self.run().into(), self.slot.item.into());
        let mut variables = vec![
            ("input", self.input()),
            ("nodes", &nodes),
            ("run", &run),
            ("item", &self.item),
            ("index", &index),
            ("previous", &self.previous),
            ("output", output),
        ];
        variables.retain(|(name, _)| formula.variables.iter().any(|used| used == name));
        evaluate(&variables)
    }
}

/// What a command gets on standard input.
impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("input", self.input())?;
        fields.serialize_entry("nodes", &Outputs(self))?;
        if let Some(index) = self.slot.item {
            fields.serialize_entry("item", &self.item)?;
            fields.serialize_entry("index", &index)?;
        }
        self.args.iter().try_for_each(|args| fields.serialize_entry("args", args))?;
        if !self.previous.is_null() {
            fields.serialize_entry("previous", &self.previous)?;
        }
        fields.end()
    }
}

/// The outputs of all that leads to a step; with `args`, only of what it follows directly.
struct Outputs<'a>(&'a Step);

impl Serialize for Outputs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(step) = self;
        let workflow = &step.shared.workflow;
        let entry = |node: usize| (workflow.name(node), &step.ending(node).output);
        match step.args {
            None => serializer.collect_map(workflow.ancestors(step.slot.node).map(entry)),
            Some(_) => {
                serializer.collect_map(workflow.predecessors[step.slot.node].iter().copied().map(entry))
            }
        }
    }
}
