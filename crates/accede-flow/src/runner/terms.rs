//! Holding a run to its contract while it goes.

use std::collections::HashMap;

use crate::journal::Journal;
use crate::{NodeState, Workflow};

/// A workflow's contract, by node.
#[derive(Default)]
pub struct Terms<'a> {
    /// The steps that must have succeeded before a node begins.
    after: HashMap<usize, Vec<&'a str>>,
    limits: HashMap<usize, Vec<(&'a str, usize)>>,
    /// The attempts so far at each step that has a limit.
    begun: HashMap<&'a str, usize>,
}

impl<'a> Terms<'a> {
    pub fn new(workflow: &'a Workflow, journal: &Journal) -> Self {
        let (contract, mut terms) = (&workflow.definition.contract, Self::default());
        for (first, second) in contract.pairs() {
            workflow
                .labelled(second)
                .iter()
                .for_each(|&node| terms.after.entry(node).or_default().push(first));
        }
        for (step, most) in contract.limits() {
            let mut begun = 0;
            for &node in workflow.labelled(step) {
                terms.limits.entry(node).or_default().push((step, most));
                let slots = journal.nodes[node].items.iter().flatten().chain([&journal.nodes[node]]);
                begun += slots.map(|progress| progress.attempts.len()).sum::<usize>();
            }
            terms.begun.insert(step, begun);
        }
        terms
    }

    /// Counts an attempt at a node, or says why there may be none.
    pub fn begin(&mut self, journal: &Journal, node: usize) -> Result<(), String> {
        if let Some(step) =
            self.after.get(&node).into_iter().flatten().find(|step| !has_succeeded(journal, step))
        {
            return Err(format!("the contract lets it run only once {step} has succeeded"));
        }
        self.has_room(node, 1)?;
        for (step, _) in self.limits.get(&node).into_iter().flatten() {
            *self.begun.entry(step).or_default() += 1;
        }
        Ok(())
    }

    /// Refuses so many more attempts, if they would pass a limit.
    pub fn has_room(&self, node: usize, more: usize) -> Result<(), String> {
        match self
            .limits
            .get(&node)
            .into_iter()
            .flatten()
            .find(|(step, most)| self.begun[step] + more > *most)
        {
            Some((step, 0)) => Err(format!("the contract forbids {step}")),
            Some((step, most)) => Err(format!("the contract limits {step} to {most}")),
            None => Ok(()),
        }
    }
}

/// A fan-out over an empty list has done nothing.
fn has_succeeded(journal: &Journal, step: &str) -> bool {
    journal.workflow.labelled(step).iter().map(|&node| &journal.nodes[node]).any(|progress| {
        progress.state == NodeState::Done && progress.items.as_ref().is_none_or(|items| !items.is_empty())
    })
}

/// Why the run can no longer have a step that its contract requires, if so.
pub fn lost_requirement(journal: &Journal, node: usize) -> Option<String> {
    let workflow = &journal.workflow;
    let is_lost = |step: &&String| {
        let nodes = workflow.labelled(step);
        nodes.contains(&node)
            && nodes.iter().all(|&node| journal.nodes[node].state.is_over())
            && !has_succeeded(journal, step)
    };
    let is_fine = journal.nodes[node].state == NodeState::Done && journal.nodes[node].items.is_none();
    let lost = workflow.definition.contract.required.iter().take_while(|_| !is_fine).find(is_lost)?;
    Some(format!("the contract requires {lost}, which did not succeed"))
}
