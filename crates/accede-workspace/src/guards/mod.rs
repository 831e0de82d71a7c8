//! Git hooks that keep agents off the trunk, the shared stash and each other's trees.
//!
//! The hooks are small shell scripts that let people through by themselves, and call accede only about an agent.

mod install;
mod judge;

pub use install::{GuardState, guard_state, has_guards, install_guards, pre_receive_hook, remove_guards};
pub use judge::{GuardedTrunk, HookCall, Refusal, judge};
