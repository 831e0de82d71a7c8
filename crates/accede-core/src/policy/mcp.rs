//! What the policy knows of an MCP server. Its tool `T` is the effect `NAME.T`, defined or not.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{EffectPolicy, NeedsApproval, Policy};
use crate::action::{Action, Caller, Mcp};
use crate::{Error, Pattern, Result, Span, check_name};

/// The server that needs no table: nothing is known of its tools.
pub const UNLISTED_SERVER: &str = "mcp";
const DEFAULT_TIMEOUT: Span = Span(Duration::from_secs(300));

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// A shell command that runs it on standard input and output.
    pub command: Option<String>,
    /// Environment variables that it needs, and that checks must not see.
    pub secrets: Vec<String>,
    /// Tools that only read. They pass straight through.
    pub read: Vec<Pattern>,
    /// Believe the server when it marks a tool as read-only.
    pub trust_annotations: bool,
    /// Tools whose calls are kept, and made only once their unit has committed.
    pub defer: Vec<Pattern>,
    /// Tools for which the same arguments again mean another call, not a replay.
    pub repeatable: Vec<Pattern>,
    /// Tools that have done nothing when they report an error.
    pub atomic: Vec<Pattern>,
    /// For tools with no `[effects]` table of their own. True by default.
    pub approval: Option<NeedsApproval>,
    /// For one call of such a tool. 5m by default.
    pub timeout: Option<Span>,
    /// What such a tool is taken for: live, deferred, and deferred and atomic.
    #[serde(skip)]
    implied: [OnceLock<EffectPolicy>; 3],
}

fn any(patterns: &[Pattern], tool: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(tool))
}

impl McpServer {
    pub fn reads(&self, tool: &str) -> bool {
        any(&self.read, tool)
    }

    pub fn defers(&self, tool: &str) -> bool {
        any(&self.defer, tool)
    }

    pub fn repeats(&self, tool: &str) -> bool {
        any(&self.repeatable, tool)
    }

    pub fn is_atomic(&self, tool: &str) -> bool {
        any(&self.atomic, tool)
    }

    fn implied(&self, tool: &str) -> &EffectPolicy {
        let (defers, atomic) = (self.defers(tool), self.is_atomic(tool));
        self.implied[if defers { 1 + usize::from(atomic) } else { 0 }].get_or_init(|| {
            let (command, secrets) = (self.command.clone().unwrap_or_default(), self.secrets.clone());
            EffectPolicy {
                mcp: defers.then(|| Mcp { command, secrets, atomic, ..Mcp::default() }),
                caller: (!defers).then(Caller::default),
                approval: self.approval.clone(),
                timeout: self.timeout.or(Some(DEFAULT_TIMEOUT)),
                ..EffectPolicy::default()
            }
        })
    }

    pub(super) fn validate(&self, name: &str) -> Result<(), String> {
        if name.contains('.') || check_name("", name).is_err() {
            return Err("a server's name has only letters, digits, `_` and `-`".to_owned());
        }
        if !self.defer.is_empty() && self.command.as_ref().is_none_or(|command| command.trim().is_empty()) {
            return Err(
                "`defer` needs a `command`, by which accede starts the server after the commit".to_owned()
            );
        }
        Ok(())
    }
}

impl Policy {
    pub fn mcp_server(&self, name: &str) -> Result<&McpServer> {
        static UNLISTED: LazyLock<McpServer> = LazyLock::new(McpServer::default);
        self.mcp.get(name).or((name == UNLISTED_SERVER).then(|| &*UNLISTED)).ok_or_else(|| {
            Error::input("unknown-server", format!("the policy has no [mcp.{name}]"))
                .suggest(name, self.mcp.keys())
        })
    }

    /// A server's tool that has no definition is irreversible.
    pub(super) fn implied_effect(&self, name: &str) -> Option<&EffectPolicy> {
        let (server, tool) = name.split_once('.').filter(|_| check_name("", name).is_ok())?;
        Some(self.mcp_server(server).ok()?.implied(tool))
    }

    /// Gives each `mcp` action what its `server` stands for, so that a frozen effect is whole.
    pub(super) fn resolve_servers(&mut self) -> Result<(), (String, String)> {
        for (name, effect) in &mut self.effects {
            let reversals = [&mut effect.undo, &mut effect.compensate].into_iter().flatten();
            let reversals =
                reversals.filter_map(|action| if let Action::Mcp(mcp) = action { Some(mcp) } else { None });
            let wrong = |cause: &str| (name.clone(), cause.to_owned());
            for (is_reversal, mcp) in
                effect.mcp.iter_mut().map(|mcp| (false, mcp)).chain(reversals.map(|mcp| (true, mcp)))
            {
                if is_reversal && mcp.tool.is_none() {
                    return Err(wrong("an `mcp` undo or compensation needs a `tool`"));
                }
                let Some(server) = &mcp.server else { continue };
                let server = self.mcp.get(server).filter(|_| mcp.command.is_empty());
                let server = server
                    .ok_or_else(|| wrong("`server` names an [mcp.NAME] table, in place of `command`"))?;
                mcp.command = server.command.clone().unwrap_or_default();
                mcp.secrets.extend(server.secrets.iter().cloned());
                mcp.atomic |= server.is_atomic(mcp.tool(name));
            }
            let server = name.split_once('.').and_then(|(server, tool)| Some((self.mcp.get(server)?, tool)));
            if effect.caller.is_some() && server.is_some_and(|(server, tool)| server.defers(tool)) {
                return Err(wrong(
                    "its tool is deferred, so accede must perform it: use `mcp`, not `caller`",
                ));
            }
        }
        Ok(())
    }
}
