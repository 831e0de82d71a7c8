//! The store of facts, on real repositories.

mod files;
mod fleet;
mod judging;
mod merging;
mod provenance;
mod search;
mod support;
mod writing;
