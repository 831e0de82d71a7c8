//! Versioned values.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::state::Record;

/// A key that was never set has version 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredValue {
    pub key: String,
    pub value: Value,
    pub version: u64,
    /// The unit that set it, and the entry that made that real.
    pub unit: String,
    pub entry: u64,
}

impl Record for StoredValue {
    const TABLE: &'static str = "values";

    fn key(&self) -> String {
        self.key.clone()
    }
}
