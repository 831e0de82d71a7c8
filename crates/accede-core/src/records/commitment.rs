//! All that one task makes real.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Basis, Charge, Effect, is_default};
use crate::{Finding, Oid};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commitment {
    pub task: String,
    pub units: Vec<CommittedUnit>,
    /// In the order in which they leave.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects: Vec<Effect>,
}

impl Commitment {
    /// The values, effect identities and lanes that it writes. Two orders of such writes differ.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let values = self.units.iter().flat_map(|unit| &unit.sets).map(|set| ("value", &*set.key));
        let effects = self.effects.iter();
        values.chain(effects.flat_map(|effect| [("identity", &*effect.identity), ("lane", &*effect.lane)]))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommittedUnit {
    pub unit: String,
    pub proposal: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<Landing>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sets: Vec<Assignment>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub charges: Vec<Charge>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub authority: Vec<Basis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warnings: Vec<Finding>,
}

/// What a unit's head does to the planned trunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub before: Oid,
    pub commit: Oid,
    /// The diff between the two, whatever the manifest says.
    pub paths: Vec<String>,
    /// Those of them that are part of the gate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protected: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub key: String,
    pub value: Value,
}
