//! Can the graph meet its own contract?

use accede_core::Error;

use super::routes::Routes;
use super::{Problems, edge};

fn unmeetable(cause: String) -> Error {
    Error::input("unmeetable-contract", format!("the contract {cause}"))
}

pub fn check(problems: &mut Problems, routes: &Routes) {
    let graph = problems.graph;
    let contract = &graph.definition.contract;
    let named =
        contract.required.iter().chain(contract.order.iter().flatten()).chain(contract.at_most.keys());
    if let Some(label) = named.into_iter().find(|label| graph.labelled(label).is_empty()) {
        let error = unmeetable(format!("names {label}, which is no node and no node's effect"));
        return problems.in_contract(error.suggest(label, graph.numbers.keys()));
    }
    if let Err(cause) = contract.validate() {
        problems.in_contract(unmeetable(cause));
    }
    for (label, most) in contract.limits() {
        let is_certain =
            |number: &&usize| routes.always_runs(**number) && graph.node(**number).for_each.is_none();
        let certain = graph.labelled(label).iter().filter(is_certain).count();
        if certain > most {
            let rule =
                if most == 0 { format!("forbids {label}") } else { format!("limits {label} to {most}") };
            let error = unmeetable(format!("{rule}, but every run has {certain} of it"));
            problems.in_contract(error.hint(format!("remove {label}, or give it a `when`")));
        }
    }
    let exclusive = |one: &str, other: &str| {
        let others = graph.labelled(other);
        graph.labelled(one).iter().all(|&one| others.iter().all(|&other| routes.are_exclusive(one, other)))
    };
    let is_optional =
        |label: &&String| !graph.labelled(label).iter().any(|&number| routes.always_runs(number));
    let optional: Vec<&String> = contract.required.iter().filter(is_optional).collect();
    for (place, one) in optional.iter().enumerate() {
        if let Some(other) = optional[..place].iter().find(|other| exclusive(one, other)) {
            problems.in_contract(unmeetable(format!("requires {other} and {one}, but no run has both")));
        }
    }
    for (first, second) in contract.pairs() {
        for &later in graph.labelled(second) {
            let candidates = graph.labelled(first);
            if !candidates.iter().any(|&earlier| graph.precedes(earlier, later)) {
                let error = unmeetable(format!("puts {first} before {second}, and the graph does not"));
                let fix = candidates.iter().find(|&&earlier| graph.are_parallel(earlier, later));
                problems.in_contract(
                    fix.iter().fold(error, |error, &&earlier| error.hint(edge(graph, earlier, later))),
                );
            } else if exclusive(first, second) {
                problems
                    .in_contract(unmeetable(format!("puts {first} before {second}, but no run has both")));
            }
        }
    }
}
