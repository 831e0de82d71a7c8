//! A proposal that is made early, so that an owner can answer it before its turn has come.

use serde::{Deserialize, Serialize};

use super::{Approval, Unit, UnitState};
use crate::Result;
use crate::state::{Record, Records, Select, State};

/// Terms on a unit, beyond the policy's. They can only make it wait.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hold {
    pub unit: String,
    /// With one, its effects need an approval whatever the policy says. With no effect, an owner answers it.
    pub question: Option<String>,
    /// Even once approved, it waits for this. It completes the sentence "it waits until …".
    pub until: Option<String>,
    /// The entry that issued the approval of which one use is set aside for it.
    pub reserved: Option<u64>,
}

impl Hold {
    /// The units, other than `asking`, for which a use of the approval is set aside and not yet taken.
    pub fn reserving(state: &dyn State, approval: &Approval, asking: &str) -> Result<Vec<String>> {
        let mut units = Vec::new();
        for Self { unit, .. } in state.select(Select::list(&approval.issued.to_string()))? {
            if unit != asking && Unit::find(state, &unit)?.state != UnitState::Committed {
                units.push(unit);
            }
        }
        Ok(units)
    }
}

impl Record for Hold {
    const TABLE: &'static str = "holds";

    fn key(&self) -> String {
        self.unit.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        self.reserved.map(|issued| (issued.to_string(), 0))
    }
}
