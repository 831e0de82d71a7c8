//! Which way each tool's calls go, and what the client is told of that.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use accede_core::action::Action;
use accede_core::{Policy, Result};
use serde_json::{Value, json};

use super::Relay;
use super::wire::Envelope;
use crate::mutex::lock;

/// The argument by which a deferred call names its unit. The server never sees it.
pub const UNIT_ARGUMENT: &str = "accede_unit";
/// Reads do not each pay for a look at the trunk. Effects are judged by the policy of their moment.
const POLICY_LIFE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Read,
    /// An effect that goes to the running server, between a begin and a finish.
    Live,
    /// An effect that accede performs at once, as the policy defines it.
    Run,
    /// An effect that waits for its unit's commit.
    Keep,
}

pub struct Gate {
    policy: Mutex<(Arc<Policy>, Instant)>,
    /// The tools that the server has marked as read-only.
    marked: Mutex<HashSet<String>>,
    /// The ids of `tools/list` requests that await their answer.
    lists: Mutex<Vec<Value>>,
}

impl Gate {
    pub fn new(policy: Arc<Policy>) -> Self {
        Self {
            policy: Mutex::new((policy, Instant::now())),
            marked: Mutex::default(),
            lists: Mutex::default(),
        }
    }

    pub fn expect_list(&self, id: &Value) {
        lock(&self.lists).push(id.clone());
    }
}

impl Relay {
    pub(super) fn policy(&self) -> Result<Arc<Policy>> {
        let mut known = lock(&self.gate.policy);
        if known.1.elapsed() > POLICY_LIFE {
            *known = (self.anonymous.engine.rules()?.policy, Instant::now());
        }
        Ok(known.0.clone())
    }

    pub(super) fn effect_name(&self, tool: &str) -> String {
        format!("{}.{tool}", self.options.name)
    }

    pub(super) fn route(&self, tool: &str) -> Result<Route> {
        let (policy, effect) = (self.policy()?, self.effect_name(tool));
        let server = policy.mcp_server(&self.options.name)?;
        let is_marked = server.trust_annotations && lock(&self.gate.marked).contains(tool);
        // A rule that makes it an effect outranks any that would let it through.
        Ok(if server.defers(tool) {
            Route::Keep
        } else if (server.reads(tool) || is_marked) && !policy.effects.contains_key(&effect) {
            Route::Read
        } else if matches!(policy.effect(&effect)?.action(), Action::Caller(_)) {
            Route::Live
        } else {
            Route::Run
        })
    }

    /// If this line answers a `tools/list`: the same, describing each tool as it behaves behind the proxy.
    pub(super) fn amend_list(&self, line: &[u8]) -> Option<Vec<u8>> {
        {
            let mut lists = lock(&self.gate.lists);
            lists.first()?;
            let Envelope { id, method } = serde_json::from_slice(line).ok()?;
            let index = lists.iter().position(|list| *list == id && method.is_none())?;
            lists.swap_remove(index);
        }
        let mut message: Value = serde_json::from_slice(line).ok()?;
        message
            .pointer_mut("/result/tools")?
            .as_array_mut()?
            .iter_mut()
            .for_each(|tool| _ = self.amend_tool(tool));
        Some(message.to_string().into_bytes())
    }

    fn amend_tool(&self, tool: &mut Value) -> Option<()> {
        let name = tool["name"].as_str()?.to_owned();
        match tool["annotations"]["readOnlyHint"] == true {
            true => lock(&self.gate.marked).insert(name.clone()),
            false => lock(&self.gate.marked).remove(&name),
        };
        let route = self.route(&name).ok().filter(|route| matches!(route, Route::Run | Route::Keep))?;
        tool.as_object_mut()?.remove("outputSchema");
        if route == Route::Keep {
            let note = "The call is not made now: it is kept until your accede unit commits.";
            tool["description"] =
                format!("{}\n{note}", tool["description"].as_str().unwrap_or_default()).into();
            let properties = tool["inputSchema"].as_object_mut()?.entry("properties").or_insert(json!({}));
            let unit = json!({"type": "string", "description": "The accede unit that this call belongs to"});
            properties.as_object_mut()?.insert(UNIT_ARGUMENT.to_owned(), unit);
        }
        Some(())
    }
}
