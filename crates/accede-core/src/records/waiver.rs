//! A second reader's word that one finding is harmless.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Actor, Oid};

/// Like a review, it covers one head and dies with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    pub by: Actor,
    pub head: Oid,
    /// The subject of a `semantic-conflict`.
    pub subject: String,
    pub reason: String,
}
