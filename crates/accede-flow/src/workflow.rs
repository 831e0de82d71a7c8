//! A workflow whose shape has been checked: its nodes by number, and their order.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use accede_core::source::Source;
use accede_core::{Policy, Result, digest};

use crate::check::{self, Origin, Problems};
use crate::definition::{Definition, LARGEST_WORKFLOW, Node};
use crate::records::StoredGraph;

/// Only a sound workflow can be made. Cloning is cheap.
#[derive(Clone)]
pub struct Workflow(Arc<Graph>);

/// Nodes are numbered as they stand in the definition.
pub struct Graph {
    pub definition: Definition,
    pub(crate) origin: Option<Origin>,
    pub(crate) numbers: HashMap<String, usize>,
    pub(crate) predecessors: Vec<Vec<usize>>,
    pub(crate) successors: Vec<Vec<usize>>,
    /// Each node after its predecessors. Those on or behind a cycle are missing.
    pub(crate) order: Vec<usize>,
    /// Each node's place in `order`.
    places: Vec<usize>,
    /// For each node, one bit for each earlier place: whether the node there leads to it.
    ancestry: Vec<Vec<u64>>,
    /// The nodes that send each effect.
    senders: HashMap<String, Vec<usize>>,
    stored: OnceLock<StoredGraph>,
}

impl Workflow {
    /// Reads YAML or JSON. `file` is how errors refer to it.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        let source = Source::within(LARGEST_WORKFLOW, file, "bad-workflow", bytes)?;
        Self::new(source.yaml()?, Some(Origin::new(file, source.text)))
    }

    pub(crate) fn new(definition: Definition, origin: Option<Origin>) -> Result<Self> {
        let mut graph = Graph::unlinked(definition, origin);
        Problems::find(&graph, check::settings)?;
        graph.link();
        Problems::find(&graph, check::cycles)?;
        graph.complete_approvals();
        Problems::find(&graph, check::shape)?;
        Ok(Self(Arc::new(graph)))
    }

    /// A definition that was checked when its run began. Rules that came later must not strand that run.
    pub(crate) fn stored(definition: Definition) -> Self {
        let mut graph = Graph::unlinked(definition, None);
        graph.link();
        Self(Arc::new(graph))
    }

    /// Refuses what this policy could never let run.
    pub fn fits(&self, policy: &Policy) -> Result<()> {
        Problems::find(self, |problems| check::against(policy, problems))
    }
}

impl Deref for Workflow {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.0
    }
}

impl Graph {
    fn unlinked(definition: Definition, origin: Option<Origin>) -> Self {
        let (mut numbers, mut senders) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (number, (name, node)) in definition.nodes.iter().enumerate() {
            numbers.entry(name.clone()).or_insert(number);
            node.effect.iter().for_each(|effect| senders.entry(effect.clone()).or_default().push(number));
        }
        let (predecessors, successors, order, places, ancestry, stored) = Default::default();
        Self {
            definition,
            origin,
            numbers,
            predecessors,
            successors,
            order,
            places,
            ancestry,
            senders,
            stored,
        }
    }

    fn link(&mut self) {
        let count = self.definition.nodes.len();
        (self.successors, self.places, self.ancestry) =
            (vec![Vec::new(); count], vec![0; count], vec![Vec::new(); count]);
        for (number, (_, node)) in self.definition.nodes.iter().enumerate() {
            let mut before: Vec<usize> = node.predecessors().map(|name| self.numbers[name]).collect();
            before.sort_unstable();
            before.dedup();
            before.iter().for_each(|&other| self.successors[other].push(number));
            self.predecessors.push(before);
        }
        let mut unmet: Vec<usize> = self.predecessors.iter().map(Vec::len).collect();
        self.order = (0..count).filter(|&number| unmet[number] == 0).collect();
        let mut place = 0;
        while let Some(&number) = self.order.get(place) {
            self.places[number] = place;
            let reach = self.predecessors[number].iter().map(|&other| self.places[other] / 64 + 1).max();
            let mut bits = vec![0; reach.unwrap_or(0)];
            for &other in &self.predecessors[number] {
                bits.iter_mut().zip(&self.ancestry[other]).for_each(|(word, inherited)| *word |= inherited);
                bits[self.places[other] / 64] |= 1 << (self.places[other] % 64);
            }
            self.ancestry[number] = bits;
            for &next in &self.successors[number] {
                unmet[next] -= 1;
                self.order.extend((unmet[next] == 0).then_some(next));
            }
            place += 1;
        }
    }

    /// An owner approves one exact call, so an approval takes what it leaves out from the effect that follows.
    fn complete_approvals(&mut self) {
        for number in 0..self.definition.nodes.len() {
            let senders = self.node(number).approval.iter().flat_map(|effect| self.senders_of(effect));
            let [&sender] = senders.filter(|&&sender| self.precedes(number, sender)).collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let Node { args, key, for_each, max_items, .. } = self.node(sender).clone();
            let approval = &mut self.definition.nodes[number].1;
            if approval.args.is_none() && approval.for_each.is_none() {
                (approval.args, approval.for_each, approval.max_items) = (args, for_each, max_items);
            }
            approval.key = approval.key.take().or(key);
        }
    }

    /// Its digest does not depend on comments, spacing, or the order of the nodes.
    pub(crate) fn stored_form(&self) -> &StoredGraph {
        self.stored.get_or_init(|| StoredGraph {
            digest: digest(&self.definition),
            text: serde_json::to_string(&self.definition).expect("a definition has string keys"),
        })
    }

    pub(crate) fn name(&self, number: usize) -> &str {
        &self.definition.nodes[number].0
    }

    pub(crate) fn node(&self, number: usize) -> &Node {
        &self.definition.nodes[number].1
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = (usize, &Node)> + Clone {
        self.definition.nodes.iter().map(|(_, node)| node).enumerate()
    }

    /// Whether `earlier` has always ended before `later` begins.
    pub(crate) fn precedes(&self, earlier: usize, later: usize) -> bool {
        let place = self.places[earlier];
        self.ancestry[later].get(place / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
    }

    pub(crate) fn are_parallel(&self, one: usize, other: usize) -> bool {
        one != other && !self.precedes(one, other) && !self.precedes(other, one)
    }

    pub(crate) fn ancestors(&self, number: usize) -> impl Iterator<Item = usize> {
        let earlier = self.order.iter().take(self.ancestry[number].len() * 64);
        earlier.copied().filter(move |&other| self.precedes(other, number))
    }

    pub(crate) fn senders_of(&self, effect: &str) -> &[usize] {
        self.senders.get(effect).map_or(&[], Vec::as_slice)
    }

    /// The nodes that a name in a contract stands for: the one so named, or else those that send that effect.
    pub(crate) fn labelled(&self, label: &str) -> &[usize] {
        self.numbers.get(label).map_or_else(|| self.senders_of(label), std::slice::from_ref)
    }

    /// The commit node that takes an agent node's units.
    pub(crate) fn commit_of(&self, agent: usize) -> Option<usize> {
        let takes =
            |other: &usize| self.node(*other).commit.iter().flatten().any(|name| name == self.name(agent));
        self.successors[agent].iter().copied().find(takes)
    }
}
