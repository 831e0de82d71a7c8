//! What the ledger knows of the trunk: where it is, how it is about to move, and what passed on it.

use serde::{Deserialize, Serialize};

use super::{Commitment, is_default};
use crate::Oid;
use crate::state::Record;

/// Where the trunk was last seen or put.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrunkPosition {
    pub name: String,
    pub tip: Oid,
}

/// A decided batch whose trunk move is not yet known to have happened. There is at most one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// The entry that decided it, which is its tasks' place in the serial order.
    pub number: u64,
    pub trunk: String,
    pub old: Oid,
    pub new: Oid,
    pub tree: Oid,
    /// The keys of the runs that passed on `tree`.
    pub checks: Vec<String>,
    pub tasks: Vec<Commitment>,
    /// Swaps that were begun and not definitely refused. Any of them may still arrive.
    pub attempts_in_doubt: u32,
}

impl Intent {
    pub fn units(&self) -> impl Iterator<Item = &str> {
        self.tasks.iter().flat_map(|task| &task.units).map(|unit| unit.unit.as_str())
    }
}

/// The policy that decisions were last made under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownPolicy {
    pub digest: String,
    pub text: String,
}

macro_rules! only_one {
    ($($record:ty => $table:literal),*) => {$(
        impl Record for $record {
            const TABLE: &'static str = $table;

            fn key(&self) -> String {
                String::new()
            }
        }
    )*};
}

only_one!(TrunkPosition => "trunk", Intent => "intent", KnownPolicy => "policy");

/// The latest run of one check definition on one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    /// The digest of the tree and the definition.
    pub key: String,
    pub name: String,
    pub run: String,
    pub tree: Oid,
    pub passed: bool,
    /// It passed only on a retry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flaky: bool,
    pub milliseconds: u64,
    /// For a failure: how it ended, and the end of its output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ending: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: String,
    /// The worker whose word this is, unless the coordinator ran the check itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worker: Option<String>,
}

impl Record for CheckRun {
    const TABLE: &'static str = "checks";

    fn key(&self) -> String {
        self.key.clone()
    }
}
