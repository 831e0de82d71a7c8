//! What is refused before anything runs, one file for each kind of fault.

mod contract;
mod mutations;
mod references;
mod resources;
mod routes;
mod settings;

use accede_core::action::Action;
use accede_core::source::line_at;
use accede_core::{Error, Policy, Result};

use crate::workflow::Graph;
pub use references::cycles;
pub use settings::settings;

const MOST_SHOWN: usize = 10;

/// The file that a workflow came from.
pub struct Origin {
    file: String,
    contract_line: usize,
}

impl Origin {
    pub fn new(file: &str, text: &str) -> Self {
        let contract = text.rfind("contract:").or_else(|| text.rfind("\"contract\""));
        Self { file: file.to_owned(), contract_line: line_at(text.as_bytes(), contract.unwrap_or(0)) }
    }
}

/// The faults found so far in a graph.
pub struct Problems<'a> {
    graph: &'a Graph,
    found: Vec<Error>,
}

impl<'a> Problems<'a> {
    /// Runs a check, and gives all that it found as one error, under the code of the first.
    pub fn find(graph: &'a Graph, check: impl FnOnce(&mut Self)) -> Result<()> {
        let mut problems = Self { graph, found: Vec::new() };
        check(&mut problems);
        let combine = |mut all: Error, next: Error| {
            all.message = format!("{}\n{}", all.message, next.message);
            let new: Vec<_> = next.hints.into_iter().filter(|hint| !all.hints.contains(hint)).collect();
            all.hints.extend(new);
            all
        };
        problems.found.into_iter().reduce(combine).map_or(Ok(()), Err)
    }

    fn is_full(&self) -> bool {
        self.found.len() >= MOST_SHOWN
    }

    fn at(&mut self, node: usize, error: Error) {
        self.at_line(self.graph.node(node).line, error);
    }

    fn in_contract(&mut self, error: Error) {
        self.at_line(self.graph.origin.as_ref().map_or(0, |origin| origin.contract_line), error);
    }

    fn at_line(&mut self, line: usize, mut error: Error) {
        if let Some(Origin { file, .. }) = &self.graph.origin {
            error.message = format!("{file}:{}: {}", line.max(1), error.message);
        }
        if !self.is_full() {
            self.found.push(error);
        }
    }
}

/// The hint that puts one node after another.
fn edge(graph: &Graph, earlier: usize, later: usize) -> String {
    format!("add `after: [{}]` to {}", graph.name(earlier), graph.name(later))
}

pub fn shape(problems: &mut Problems) {
    let routes = routes::Routes::of(problems.graph);
    references::check(problems);
    resources::check(problems, &routes, &Policy::default());
    mutations::check(problems, &routes);
    contract::check(problems, &routes);
}

pub fn against(policy: &Policy, problems: &mut Problems) {
    let (graph, reserved) = (problems.graph, policy.secrets());
    for (number, node) in graph.nodes() {
        let name = graph.name(number);
        if let Some(effect) = node.effect.as_ref().or(node.approval.as_ref()) {
            match policy.effect(effect).map(|definition| definition.action()) {
                Err(error) => problems.at(number, Error { message: format!("{name}: {error}"), ..error }),
                Ok(Action::Caller(_)) if node.effect.is_some() => {
                    let message =
                        format!("{name}: {effect} is performed by its caller, so no node can send it");
                    problems.at(number, Error::input("bad-workflow", message));
                }
                Ok(_) => {}
            }
        }
        if let Some(Err(error)) = node.mcp.as_ref().map(|tool| crate::definition::tool_call(policy, tool)) {
            problems.at(number, Error { message: format!("{name}: {error}"), ..error });
        }
        for request in settings::requests(node) {
            if let Some(secret) =
                request.secrets().iter().find(|secret| reserved.contains(&secret.to_string()))
            {
                let message = format!("{name} uses {secret}, which only the policy's effects may receive");
                let hint = "give the node a credential of its own, in another variable";
                problems.at(number, Error::input("bad-workflow", message).hint(hint));
            }
        }
    }
    if !policy.resources.is_empty() {
        resources::check(problems, &routes::Routes::of(graph), policy);
    }
}

/// The variables that the workflow's own requests name.
pub(crate) fn secrets(workflow: &crate::Workflow) -> Vec<String> {
    let requests = workflow.nodes().flat_map(|(_, node)| settings::requests(node));
    requests.flat_map(|request| request.secrets().into_iter().map(String::from).collect::<Vec<_>>()).collect()
}
