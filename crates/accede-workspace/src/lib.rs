//! The worker's side of accede: trees, claims, guards and retirement.

mod copy;
mod create;
mod files;
mod propose;
mod uncommitted;
mod update;

pub use create::{NewWorkspace, create, home};
pub use propose::propose_policy;
pub use uncommitted::{uncommitted, uncommitted_tree};
pub use update::{commit_all, require_finished, update};
