//! Does each node make sense by itself?

use accede_core::action::Action;
use accede_core::policy::check_schema;
use accede_core::{Error, check_name};

use super::Problems;
use crate::Formula;
use crate::definition::{Kind, Node, OnFailure};

const MOST_NODES: usize = 20_000;
const KINDS: &str = "run, expr, http, mcp, a2a, agent, join, approval, ask, effect and commit";

fn wrong(cause: impl std::fmt::Display) -> Error {
    Error::input("bad-workflow", cause)
}

pub fn settings(problems: &mut Problems) {
    let graph = problems.graph;
    let definition = &graph.definition;
    if !(1..=MOST_NODES).contains(&definition.nodes.len()) {
        return problems.at_line(1, wrong(format!("a workflow has 1 to {MOST_NODES} nodes")));
    }
    if let Err(error) = check_name("a workflow", &definition.name) {
        problems.at_line(1, error);
    }
    if let Some(Err(cause)) = definition.input.as_ref().map(|schema| check_schema(schema, None)) {
        problems.at_line(1, wrong(format!("`input`: {cause}")));
    }
    let unknown = |user: &str, name: &str| {
        let error = Error::input("unknown-node", format!("{user} names {name}, which is no node"));
        error.suggest(name, graph.numbers.keys())
    };
    if let Some(name) = definition.output.as_ref().filter(|name| !graph.numbers.contains_key(*name)) {
        problems.at_line(1, unknown("`output`", name));
    }
    for (number, node) in graph.nodes() {
        let name = graph.name(number);
        if problems.is_full() {
            return;
        } else if let Err(error) = check_name("a node", name) {
            problems.at(number, error);
        } else if graph.numbers[name] != number {
            problems.at(number, wrong(format!("there are two nodes named {name}")));
        } else if let Err(cause) = check_node(node) {
            problems.at(number, wrong(format!("{name}: {cause}")));
        } else if let Some(other) = node.predecessors().find(|other| !graph.numbers.contains_key(*other)) {
            problems.at(number, unknown(name, other));
        }
    }
}

fn check_node(node: &Node) -> Result<(), String> {
    let [kind] = node.kinds().collect::<Vec<_>>()[..] else {
        return Err(format!("a node has exactly one of {KINDS}"));
    };
    let is = |names: &[&str]| names.contains(&kind.name());
    let fans_out = node.for_each.is_some();
    let settings = [
        ("on_failure", node.on_failure != OnFailure::Fail, is(&["join"])),
        ("require", !node.require.is_empty(), is(&["join"])),
        ("fresh", node.fresh.is_some(), is(&["join"])),
        ("accept", !node.accept.is_empty(), is(&["commit"])),
        ("intent", node.intent.is_some(), is(&["agent"])),
        ("key", node.key.is_some(), is(&["effect", "approval"])),
        ("args", node.args.is_some(), !is(&["join", "commit", "expr"])),
        ("for_each", fans_out, !is(&["join", "commit"])),
        ("repair", node.repair.is_some(), !kind.is_reentrant()),
        ("repairs", node.repairs > 0, is(&["commit"]) || !kind.is_reentrant()),
    ];
    if let Some((setting, ..)) = settings.iter().find(|(_, is_given, applies)| *is_given && !applies) {
        return Err(format!("`{setting}` does not go with `{}`", kind.name()));
    }
    if !fans_out && (node.max_items.is_some() || node.parallel.is_some()) {
        return Err("`max_items` and `parallel` mean nothing without `for_each`".into());
    }
    let differs = |key: &Formula| key.variables.iter().any(|name| name == "item" || name == "index");
    if fans_out && !node.key.iter().all(differs) {
        return Err(
            "`key` is the same for every item: use `item` or `index` in it, as in `key: [run, index]`".into(),
        );
    }
    if node.repair.is_some() && node.repairs == 0 {
        return Err("`repair` needs `repairs`, which says how often it may run".into());
    }
    if let Some(name) =
        node.require.iter().find(|name| !node.join.iter().flatten().any(|branch| branch == *name))
    {
        return Err(format!("it requires {name}, which it does not join"));
    }
    node.schema.iter().try_for_each(|schema| check_schema(schema, None))?;
    requests(node).iter().try_for_each(Action::validate)?;
    match kind {
        Kind::Join([]) | Kind::Commit([]) => Err(format!("`{}` needs at least one node", kind.name())),
        Kind::Run(text) | Kind::Agent(text) | Kind::Ask(text) if text.trim().is_empty() => {
            Err(format!("`{}` is empty", kind.name()))
        }
        _ => Ok(()),
    }
}

/// The requests that a node makes by itself.
pub fn requests(node: &Node) -> Vec<Action> {
    let remotes = node
        .a2a
        .iter()
        .flat_map(|remote| [&remote.url].into_iter().chain(&remote.endpoint).map(|url| remote.request(url)));
    node.http.iter().map(|fetch| fetch.request()).chain(remotes).map(Action::Http).collect()
}
