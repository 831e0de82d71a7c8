//! Has everything that a node relies on finished before it starts?

use accede_core::Error;

use super::{Problems, edge};
use crate::definition::Formula;

const CYCLE_SHOWN: usize = 20;

pub fn cycles(problems: &mut Problems) {
    let graph = problems.graph;
    let mut is_stuck = vec![true; graph.definition.nodes.len()];
    graph.order.iter().for_each(|&number| is_stuck[number] = false);
    let Some(mut current) = is_stuck.iter().position(|&stuck| stuck) else { return };
    // Each stuck node follows another, so walking back must come round.
    let (mut path, mut seen_at) = (Vec::new(), vec![None; is_stuck.len()]);
    while seen_at[current].is_none() {
        seen_at[current] = Some(path.len());
        path.push(current);
        current =
            graph.predecessors[current].iter().copied().find(|&other| is_stuck[other]).unwrap_or(current);
    }
    let cycle = &path[seen_at[current].unwrap_or(0)..];
    let mut names: Vec<&str> = cycle.iter().take(CYCLE_SHOWN).map(|&number| graph.name(number)).collect();
    names.extend((cycle.len() > CYCLE_SHOWN).then_some("…"));
    names.push(graph.name(current));
    let error = Error::input("cycle", format!("a cycle: {}", names.join(" after ")))
        .hint(format!("take {} out of the nodes that {} follows", names[1], names[0]))
        .hint("to try a node again until it is right, use `ensure` and `repairs`");
    problems.at(current, error);
}

pub fn check(problems: &mut Problems) {
    for (number, node) in problems.graph.nodes() {
        for (setting, formula) in node.formulas() {
            if !problems.is_full() {
                check_formula(problems, number, setting, formula);
            }
        }
    }
}

fn check_formula(problems: &mut Problems, number: usize, setting: &str, formula: &Formula) {
    let graph = problems.graph;
    let name = graph.name(number);
    for other in &formula.nodes {
        let error = match graph.numbers.get(other) {
            Some(&other) if graph.precedes(other, number) => continue,
            Some(&later) if !graph.are_parallel(later, number) => Error::input(
                "unfinished-reference",
                format!("{name} reads {other}, which cannot finish before it"),
            ),
            Some(&parallel) => {
                let message = format!("{name} reads {other}, which need not have finished");
                Error::input("unfinished-reference", message).hint(edge(graph, parallel, number))
            }
            None => {
                let error = Error::input("unknown-node", format!("{name} reads {other}, which is no node"));
                let text = formula.to_string();
                match graph.numbers.keys().find(|whole| whole.starts_with(other) && text.contains(*whole)) {
                    Some(whole) => error.hint(format!("write nodes[\"{whole}\"]")),
                    None => error.suggest(other, graph.numbers.keys()),
                }
            }
        };
        return problems.at(number, error);
    }
    let mut known = vec!["input", "nodes", "run"];
    if !matches!(setting, "when" | "for_each") {
        known.push("previous");
        known.extend(graph.node(number).for_each.iter().flat_map(|_| ["item", "index"]));
        known.extend((setting == "ensure").then_some("output"));
    }
    if let Some(variable) = formula.variables.iter().find(|variable| !known.contains(&variable.as_str())) {
        let message = format!("`{setting}` of {name} uses `{variable}`; it can use {}", known.join(", "));
        let hint = match graph.numbers.contains_key(variable) {
            true => format!("write nodes.{variable}"),
            false => format!("text in an expression needs quotes of its own: \"'{variable}'\""),
        };
        problems.at(number, Error::input("bad-workflow", message).hint(hint));
    }
}
