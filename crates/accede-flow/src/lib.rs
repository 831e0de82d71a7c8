//! Durable workflows on accede's ledger, whose shape is checked before they run.
//!
//! A [`Workflow`] comes from YAML or from a [`Definition`] built in Rust. A [`Runner`] advances its runs,
//! and keeps each as a journal in the ledger. Effects and approvals are ordinary units of the engine.
//!
//! ```
//! use accede_core::Actor;
//! use accede_engine::Engine;
//! use accede_flow::{Definition, NewRun, Node, Runner};
//! use serde_json::json;
//!
//! let workflow = Definition::new("totals")
//!     .node("net", Node::function(|step| Ok(step.input()["price"].clone())))
//!     .node("tax", Node::function(|_| Ok(json!(20))))
//!     .node("both", Node::join(["net", "tax"]))
//!     .node("total", Node::expr("nodes.both.net + nodes.both.tax")?.after(["both"]))
//!     .build()?;
//! # let folder = tempfile::tempdir()?;
//! let engine = Engine::open(folder.path())?;
//! let new = NewRun { id: Some("order-17".into()), input: Some(json!({"price": 100})), ..NewRun::default() };
//! let run = Runner::new(&engine).run(&Actor::agent("shop"), &workflow, new)?;
//! assert_eq!(run.output, 120);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod a2a;
mod check;
mod contract;
mod definition;
mod journal;
mod nodes;
mod records;
mod runner;
mod step;
pub mod trace;
mod view;
mod workflow;

pub use contract::{Contract, Verdict, Violation};
pub use definition::{Definition, Formula, LARGEST_WORKFLOW, Node, OnFailure};
pub use nodes::Workspaces;
pub use records::RunState;
pub use runner::{NewRun, Question, Runner};
pub use step::Step;
pub use view::{Attempt, NodeState, NodeView, RunSummary, RunView, elapsed};
pub use workflow::Workflow;

/// The stack for a thread that advances a run: as much as a main thread has, since expressions recurse.
pub const STACK: usize = 8 << 20;

/// The items of a JSON list, and none for anything else.
fn list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
