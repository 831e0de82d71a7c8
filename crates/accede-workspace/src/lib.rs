//! The worker's side of accede: trees, claims, guards and retirement.

mod copy;
mod create;
mod files;
pub mod guards;
mod holder;
pub mod items;
mod presence;
mod processes;
mod propose;
mod retire;
mod scratch_index;
mod snapshot;
mod trees;
mod uncommitted;
mod update;

pub use create::{NewWorkspace, create};
pub use holder::{Holder, TreeLock, Warning, is_same_worker};
pub use presence::{Liveness, Presence};
pub use processes::{Processes, RunningProcess};
pub use propose::propose_policy;
pub use retire::{Question, Retired, Retirement, Risk, has_landed};
pub use snapshot::Snapshot;
pub use trees::{Tree, list_trees};
pub use uncommitted::{uncommitted, uncommitted_tree};
pub use update::{clear_dead_locks, commit_all, commit_found, commit_path, require_finished, update};
