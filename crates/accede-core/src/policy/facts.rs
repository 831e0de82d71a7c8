//! The `[facts]` table: where the facts live, and how they reach consensus.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Span;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FactsPolicy {
    /// The URL or path of a separate repository for the facts. Without it they live in the project's own.
    pub repository: Option<String>,
    /// The project's remote that facts are synced with.
    pub remote: String,
    /// Whether sync happens by itself. If left out, it does once the facts have first been shared.
    pub sync: Option<bool>,
    /// How long after one sync the next is due.
    pub sync_every: Span,
    pub promote: PromotedBy,
    /// A command that reads one question as JSON, and prints its answer as JSON.
    pub judge: Option<String>,
    /// How long the judge may take over one question.
    pub timeout: Span,
    /// The fingerprints of the keys whose branches may be promoted. With none, any key will do.
    pub signers: Vec<String>,
}

impl Default for FactsPolicy {
    fn default() -> Self {
        Self {
            repository: None,
            remote: "origin".to_owned(),
            sync: None,
            sync_every: Span(std::time::Duration::from_secs(60)),
            promote: PromotedBy::default(),
            judge: None,
            timeout: super::check::default_timeout(),
            signers: Vec::new(),
        }
    }
}

/// Who decides what joins consensus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PromotedBy {
    /// Anyone may promote a branch that brings no dispute. An owner may promote any.
    #[default]
    Auto,
    /// Only an owner may promote.
    Person,
    /// The judge accepts or holds each branch.
    Judge,
}
