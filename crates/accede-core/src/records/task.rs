//! Tasks, and which unit belongs to which.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Unit;
use crate::Result;
use crate::state::{Record, Records, State};

/// Units that commit together or not at all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub name: String,
    pub units: Vec<String>,
    /// Names of checks and invariants, or commands.
    pub accept: Vec<String>,
}

impl Task {
    /// The task of a unit; a lone unit is a task of one.
    pub fn of(state: &dyn State, unit: &Unit) -> Result<Self> {
        let declared = unit.task.as_deref().map(|name| state.get(name)).transpose()?.flatten();
        Ok(declared.unwrap_or_else(|| Self {
            name: unit.name.clone(),
            units: vec![unit.name.clone()],
            accept: Vec::new(),
        }))
    }

    /// The task that expects a unit of this name.
    pub fn expecting(state: &dyn State, unit: &str) -> Result<Option<String>> {
        Ok(state.get::<Membership>(unit)?.map(|membership| membership.task))
    }
}

impl Record for Task {
    const TABLE: &'static str = "tasks";

    fn key(&self) -> String {
        self.name.clone()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub unit: String,
    pub task: String,
}

impl Record for Membership {
    const TABLE: &'static str = "memberships";

    fn key(&self) -> String {
        self.unit.clone()
    }
}
