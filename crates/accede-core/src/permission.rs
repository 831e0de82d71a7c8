//! What an actor may do, written `verb:pattern`.

use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Modify,
    Set,
    Spend,
    Effect,
}

impl Display for Verb {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Permission {
    pub verb: Verb,
    pub pattern: Pattern,
}

impl Permission {
    pub fn covers(&self, verb: Verb, name: &str) -> bool {
        self.verb == verb && self.pattern.matches(name)
    }

    /// Whether `other` allows nothing beyond this permission.
    pub fn includes(&self, other: &Permission) -> bool {
        let deeper = other.pattern.as_str().replace("**", "any/depth/at/all");
        self == other || self.covers(other.verb, &deeper)
    }
}

impl FromStr for Permission {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verb, pattern) = text.split_once(':').unwrap_or_default();
        let verbs = [Verb::Modify, Verb::Set, Verb::Spend, Verb::Effect];
        let verb = verbs.into_iter().find(|known| known.to_string() == verb).ok_or_else(|| {
            format!("`{text}` is not a permission: write modify:PATHS, set:KEYS, spend:BUDGET or effect:NAME")
        })?;
        Ok(Self { verb, pattern: pattern.trim().parse()? })
    }
}

impl TryFrom<String> for Permission {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Permission> for String {
    fn from(permission: Permission) -> Self {
        permission.to_string()
    }
}

impl Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.verb, self.pattern)
    }
}
