//! Authority that an owner gave: a grant stands until it ends, an approval is used up.

use std::fmt::{self, Display};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::state::{Record, Records, State};
use crate::{Amount, Expression, Permission, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub id: String,
    pub holder: String,
    pub by: String,
    pub permissions: Vec<Permission>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Timestamp>,
    /// The most that it and its children may spend together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<Amount>,
    pub spent: Amount,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revoked: bool,
}

impl Grant {
    /// The grant and its parents, nearest first.
    pub fn chain(self, state: &dyn State) -> Result<Vec<Self>> {
        let mut chain = vec![self];
        while let Some(parent) = chain.last().and_then(|grant| grant.parent.as_deref()) {
            let Some(parent) = state.get(parent)? else { break };
            chain.push(parent);
        }
        Ok(chain)
    }

    /// Why it gives nothing any more, whatever its parents say.
    pub fn ended(&self, now: Timestamp) -> Option<String> {
        ended(&format!("grant {}", self.id), self.revoked, self.expires, now)
    }
}

impl Record for Grant {
    const TABLE: &'static str = "grants";

    fn key(&self) -> String {
        self.id.clone()
    }

    /// Listed under its holder's name, oldest first.
    fn listing(&self) -> Option<(String, u64)> {
        Some((self.holder.clone(), self.id.trim_start_matches('g').parse().unwrap_or(0)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub name: String,
    pub by: String,
    /// The entry that issued it.
    pub issued: u64,
    pub effect: String,
    /// The digest of the effect's definition when it was issued. Another definition is not covered.
    pub definition: String,
    /// The most that one use may spend.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max: Option<Amount>,
    /// A condition over `args` and `actor`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub condition: Option<Expression>,
    /// How many uses are left.
    pub uses: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revoked: bool,
    /// The unit that used it last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used_by: Option<String>,
}

impl Approval {
    /// Why it no longer covers even the effects that have used it.
    pub fn ended(&self, now: Timestamp) -> Option<String> {
        ended(&format!("approval {}", self.name), self.revoked, self.expires, now)
    }

    /// The list of an effect's approvals that are used up or revoked.
    pub fn spent_list(effect: &str) -> String {
        format!("spent/{effect}")
    }
}

impl Record for Approval {
    const TABLE: &'static str = "approvals";

    fn key(&self) -> String {
        self.name.clone()
    }

    /// Listed under its effect's name while it has uses left.
    fn listing(&self) -> Option<(String, u64)> {
        let usable = self.uses > 0 && !self.revoked;
        Some((if usable { self.effect.clone() } else { Self::spent_list(&self.effect) }, self.issued))
    }
}

fn ended(what: &str, revoked: bool, expires: Option<Timestamp>, now: Timestamp) -> Option<String> {
    match expires {
        _ if revoked => Some(format!("{what} was revoked")),
        Some(expires) if expires <= now => Some(format!("{what} expired at {expires:.0}")),
        _ => None,
    }
}

/// Why an actor was allowed to do something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Basis {
    pub actor: String,
    pub permission: String,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Owner,
    /// The policy's `[agents] may`.
    Standing,
    Grant(String),
}

impl Display for Basis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} may {} ", self.actor, self.permission)?;
        match &self.source {
            Source::Owner => formatter.write_str("as an owner"),
            Source::Standing => formatter.write_str("by the policy"),
            Source::Grant(id) => write!(formatter, "by grant {id}"),
        }
    }
}
