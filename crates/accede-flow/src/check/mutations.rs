//! Has each mutation one owner, and is everything decided before it happens?

use accede_core::Error;

use super::routes::Routes;
use super::{Problems, edge};
use crate::workflow::Graph;

pub fn check(problems: &mut Problems, routes: &Routes) {
    let graph = problems.graph;
    let mutations: Vec<usize> =
        graph.order.iter().copied().filter(|&number| graph.node(number).kind().mutates()).collect();
    for &number in &mutations {
        if problems.is_full() {
            return;
        }
        let error = second_sender(graph, routes, number)
            .or_else(|| bad_commit(graph, number))
            .or_else(|| undecided(graph, routes, number));
        error.into_iter().for_each(|error| problems.at(number, error));
    }
}

fn second_sender(graph: &Graph, routes: &Routes, number: usize) -> Option<Error> {
    let (node, name) = (graph.node(number), graph.name(number));
    let effect = node.effect.as_ref()?;
    graph.senders_of(effect).iter().take_while(|&&other| other != number).find_map(|&other| {
        let rival = graph.node(other);
        let is_same = (&rival.args, &rival.key, &rival.for_each) == (&node.args, &node.key, &node.for_each);
        if !(is_same || graph.are_parallel(number, other)) || routes.are_exclusive(number, other) {
            return None;
        }
        let message = format!("{} and {name} both own the effect {effect}", graph.name(other));
        let error =
            Error::input("two-owners", message).hint("keep one of them, after a join of both branches");
        Some(if is_same {
            error
        } else {
            error.hint(format!("or, if both are meant, {}", edge(graph, other, number)))
        })
    })
}

fn bad_commit(graph: &Graph, number: usize) -> Option<Error> {
    let (name, agents) = (graph.name(number), graph.node(number).commit.as_ref()?);
    agents.iter().enumerate().find_map(|(place, agent)| {
        let other = graph.numbers[agent];
        let wrong =
            |cause: &str| Some(Error::input("bad-workflow", format!("{name} commits {agent}, {cause}")));
        match graph.commit_of(other).filter(|&owner| owner != number) {
            _ if graph.node(other).agent.is_none() => wrong("which is no agent node and so has no unit"),
            _ if agents[..place].contains(agent) => wrong("and names it twice"),
            _ if graph.node(other).for_each.is_some() && agents.len() > 1 => {
                wrong("which fans out and so needs a commit to itself")
            }
            Some(owner) => {
                let message = format!("{} and {name} both commit the unit of {agent}", graph.name(owner));
                Some(Error::input("two-owners", message).hint("keep one of them"))
            }
            None => None,
        }
    })
}

/// A parallel mutation, and what follows from it, is past deciding. Any other parallel node may yet fail or say no.
fn undecided(graph: &Graph, routes: &Routes, number: usize) -> Option<Error> {
    let mut is_past = vec![false; graph.order.len()];
    let mut last = None;
    for &other in graph.order.iter().filter(|&&other| graph.are_parallel(number, other)) {
        is_past[other] = graph.node(other).kind().mutates()
            || graph.predecessors[other].iter().any(|&before| is_past[before]);
        if !is_past[other] && !routes.are_exclusive(number, other) {
            last = Some(other);
        }
    }
    let other = last?;
    let message = format!(
        "{} would take effect while {}, in parallel, is still undecided",
        graph.name(number),
        graph.name(other)
    );
    let error = Error::input("undecided-branch", message).hint(edge(graph, other, number));
    Some(error.hint(format!("or, if it only follows up, {}", edge(graph, number, other))))
}
