//! The one place where accede runs git.
//!
//! Only machine formats are parsed. Because this is the user's own `git`, their merge drivers,
//! hooks, signing, LFS and ref storage work as they do by hand.

mod batch;
mod bulk;
mod command;
mod hidden;
mod history;
mod layout;
mod look;
mod merge;
mod objects;
mod places;
mod recent;
mod ref_writer;
mod refs;
mod repository;
mod search;
mod tree;
mod version;

pub use batch::{Batch, ObjectKind};
pub use command::{Git, Output, REPOSITORY_VARIABLES};
pub use hidden::hidden_edits;
pub use look::{Found, git_dir_of, look, may_hide_edits};
pub use merge::Merge;
pub use objects::{Commit, Object};
pub use places::{Worktree, lock};
pub use ref_writer::RefWriter;
pub use repository::Repository;
pub use tree::{Entry, EntryKind};
pub use version::require_version;
