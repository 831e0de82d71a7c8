//! The coordinator of accede: queue, checks, commit and outbox.
//!
//! A task with code goes through [`plan`], [`checks`] and [`commit`], driven by [`queue`].
//! A ledger-only task needs only [`commit`]. Effects then leave through the [`outbox`].

pub mod adapters;
mod audit;
pub mod checks;
pub mod commit;
mod engine;
pub mod forecast;
pub mod forge;
pub mod jobs;
pub mod notify;
pub mod outbox;
pub mod plan;
pub mod process;
mod project;
pub mod queue;
pub mod reviewer;
mod rules;
mod sharing;
pub mod trunk;
pub mod units;
pub mod view;

pub use engine::{Engine, Progress, Versions};
pub use project::Project;
pub use rules::Rules;
