//! What a unit's commands were seen to do.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::state::Record;

/// A path in the project is relative to its top. Any other starts with `~/` or `/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Accesses {
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    pub programs: BTreeSet<String>,
    /// `HOST:PORT`, or the path of a local socket.
    pub addresses: BTreeSet<String>,
    /// Whether some were left out, for being too many.
    pub incomplete: bool,
}

impl Accesses {
    pub fn sets(&mut self) -> [&mut BTreeSet<String>; 4] {
        [&mut self.reads, &mut self.writes, &mut self.programs, &mut self.addresses]
    }

    pub fn extend(&mut self, mut more: Self) {
        self.incomplete |= more.incomplete;
        self.sets().into_iter().zip(more.sets()).for_each(|(set, more)| set.append(more));
    }

    pub fn is_in_project(path: &str) -> bool {
        !path.starts_with('/') && !path.starts_with("~/")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub unit: String,
    /// Whose command was observed last.
    pub actor: String,
    /// The entry that last added to it.
    pub entry: u64,
    pub accesses: Accesses,
}

impl Record for Observation {
    const TABLE: &'static str = "observations";

    fn key(&self) -> String {
        self.unit.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((self.actor.clone(), self.entry))
    }
}
