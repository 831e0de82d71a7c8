//! Who is calling.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ActorKind {
    Person,
    Agent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    pub name: String,
    pub kind: ActorKind,
    /// The harness session that an agent runs in, where its harness tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl Actor {
    pub fn person(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: ActorKind::Person, session: None }
    }

    pub fn agent(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: ActorKind::Agent, session: None }
    }

    pub fn is_agent(&self) -> bool {
        self.kind == ActorKind::Agent
    }

    /// Whether the two count as one reader: the same name, or the same harness session.
    pub fn shares_context_with(&self, other: &Actor) -> bool {
        self.name == other.name || (self.session.is_some() && self.session == other.session)
    }
}
