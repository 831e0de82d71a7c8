//! The coordinator of accede: queue, checks, commit and outbox.

pub mod adapters;
pub mod process;
