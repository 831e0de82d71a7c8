//! Which nodes always run, and which can never run in the same run.

use std::rc::Rc;

use crate::definition::Premise;
use crate::workflow::Graph;

/// Knowing fewer premises only makes the check stricter, and keeps its cost in step with the graph.
const MOST_PREMISES: usize = 32;

pub struct Routes {
    /// For each node, what is so in every run in which it runs.
    premises: Vec<Rc<Vec<Premise>>>,
    always: Vec<bool>,
}

impl Routes {
    pub fn of(graph: &Graph) -> Self {
        let count = graph.order.len();
        let mut routes =
            Self { premises: std::iter::repeat_n(Rc::default(), count).collect(), always: vec![true; count] };
        for &number in &graph.order {
            let (node, before) = (graph.node(number), &graph.predecessors[number]);
            // A join runs whatever was skipped. Any other node runs if any predecessor did.
            if let (None, [first, rest @ ..]) = (&node.join, &before[..]) {
                let mut common = routes.premises[*first].clone();
                for &other in rest {
                    Rc::make_mut(&mut common).retain(|premise| routes.premises[other].contains(premise));
                }
                routes.premises[number] = common;
                routes.always[number] = before.iter().any(|&other| routes.always[other]);
            }
            if let Some(condition) = &node.when {
                let premises = Rc::make_mut(&mut routes.premises[number]);
                // `nodes` as a whole means something else at each node.
                premises.extend(condition.premises().into_iter().filter(|_| !condition.reads_all));
                premises.drain(..premises.len().saturating_sub(MOST_PREMISES));
                routes.always[number] = false;
            }
        }
        routes
    }

    pub fn always_runs(&self, node: usize) -> bool {
        self.always[node]
    }

    pub fn are_exclusive(&self, one: usize, other: usize) -> bool {
        let others = &self.premises[other];
        self.premises[one].iter().any(|premise| others.iter().any(|another| premise.contradicts(another)))
    }

    /// Whether the two can be under way at once.
    pub fn may_overlap(&self, graph: &Graph, one: usize, other: usize) -> bool {
        graph.are_parallel(one, other) && !self.are_exclusive(one, other)
    }
}
