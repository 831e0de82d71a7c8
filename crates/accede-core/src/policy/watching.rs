//! What the policy says about conflicts and about observed commands. Both work without it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::check::default_timeout;
use crate::{Pattern, Span};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Advisor {
    /// A command, such as a model, that sees a pair of changes and may add findings.
    pub run: Option<String>,
    pub timeout: Span,
}

impl Default for Advisor {
    fn default() -> Self {
        Self { run: None, timeout: default_timeout() }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservePolicy {
    /// The effects of a unit that was seen to read one of these need an owner's approval.
    pub sensitive: Vec<Pattern>,
}

impl ObservePolicy {
    pub fn is_sensitive(&self, path: &str) -> bool {
        self.sensitive.iter().any(|pattern| pattern.matches(path.trim_start_matches('/')))
    }
}
