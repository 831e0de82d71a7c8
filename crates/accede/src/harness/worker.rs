//! Who a hook's caller is. Its shell, its MCP client and its hooks each know it by different means.

use accede_core::Actor;
use accede_core::harness::session_name;

use super::Harness;

pub struct Worker {
    pub harness: Harness,
    /// Shared with its subagents.
    pub session: Option<String>,
    pub subagent: Option<String>,
    /// As its shell would give it.
    pub actor: Actor,
    /// `ACCEDE_AGENT` names it.
    is_named: bool,
}

impl Worker {
    pub fn new(harness: Harness, session: Option<String>, subagent: Option<String>) -> Self {
        // A Codex subagent's shell has a thread of its own. Other subagents have their parent's session.
        let in_shell = subagent.clone().filter(|_| harness == Harness::Codex).or(session.clone());
        let given = std::env::var("ACCEDE_AGENT").ok().filter(|name| !name.is_empty());
        let is_named = given.is_some();
        let name = given.unwrap_or_else(|| session_name(harness.name(), in_shell.as_deref()));
        Self {
            harness,
            session,
            subagent,
            actor: Actor { session: in_shell, ..Actor::agent(name) },
            is_named,
        }
    }

    /// Whether `other` certainly acted in this session.
    pub fn shares_session_with(&self, other: &Actor) -> bool {
        other.session.is_some() && [&self.session, &self.actor.session].contains(&&other.session)
    }

    /// Whether `other` may be this worker. Without two sessions to compare, the name decides:
    /// a harness's MCP client goes by one such as `claude-code`.
    pub fn may_be(&self, other: &Actor) -> bool {
        match (&self.session, &other.session) {
            (Some(_), Some(_)) => self.shares_session_with(other),
            _ if self.is_named => other.name == self.actor.name,
            _ => other.name.to_lowercase().contains(self.harness.name()),
        }
    }
}
