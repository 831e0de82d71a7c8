//! A command that the combined tree must pass.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Pattern, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    #[serde(deserialize_with = "not_blank")]
    pub run: String,
    #[serde(default = "default_timeout")]
    pub timeout: Span,
    /// Run only if the batch touches one of these.
    pub paths: Option<Vec<Pattern>>,
    /// A pass on a retry is recorded as flaky.
    #[serde(default)]
    pub retries: u8,
    /// Untracked files that stay in the check tree between runs, as in `.gitignore`.
    #[serde(default)]
    pub caches: Vec<String>,
    /// Paths, or `file#key`, that only an owner may let change.
    #[serde(default)]
    pub protect: Vec<Protected>,
    /// What it cannot run without, such as "a network", "a browser" or "credentials". A supervised agent is told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

fn not_blank<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let command = Some(String::deserialize(deserializer)?).filter(|command| !command.trim().is_empty());
    command.ok_or_else(|| serde::de::Error::custom("an empty command would pass everything"))
}

pub(super) fn default_timeout() -> Span {
    Span(Duration::from_secs(20 * 60))
}

impl Check {
    /// A task's own condition, given as a command.
    pub fn command(run: &str) -> Self {
        let (caches, protect, needs) = Default::default();
        Self {
            run: run.to_owned(),
            timeout: default_timeout(),
            paths: None,
            retries: 0,
            caches,
            protect,
            needs,
        }
    }

    pub fn concerns(&self, path: &str) -> bool {
        self.paths.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(path)))
    }
}

/// Files, or one key within each of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Protected {
    pub files: Pattern,
    pub key: Option<String>,
}

impl TryFrom<String> for Protected {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (files, key) = text.split_once('#').map_or((&*text, None), |(files, key)| (files, Some(key)));
        Ok(Self { files: files.parse()?, key: key.map(str::to_owned) })
    }
}

impl From<Protected> for String {
    fn from(Protected { files, key }: Protected) -> Self {
        key.map_or(files.to_string(), |key| format!("{files}#{key}"))
    }
}
