//! A call to one tool of an MCP server, which accede starts for the purpose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::http::{fill, strings};
use super::template::{Scope, check_variable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// One of the policy's `[mcp.NAME]` tables, which gives the command and the secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// A shell command that runs the server on standard input and output.
    pub command: String,
    /// By default, what follows the first dot in the effect's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The tool's arguments, with placeholders. By default they are the effect's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// Environment variables that the server needs, and that nothing else may see.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// When the tool reports an error, it has done nothing.
    pub atomic: bool,
}

impl Mcp {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.command.trim().is_empty() {
            return Err("`mcp` needs a `command`, or a `server` that has one".into());
        }
        self.secrets.iter().try_for_each(|name| check_variable(name).map(drop))
    }

    pub(super) fn templates(&self) -> Vec<&str> {
        self.arguments.iter().flat_map(strings).collect()
    }

    pub fn tool<'a>(&'a self, effect: &'a str) -> &'a str {
        self.tool.as_deref().unwrap_or_else(|| effect.split_once('.').map_or(effect, |(_, tool)| tool))
    }

    pub fn arguments(&self, scope: &Scope) -> Result<Value, String> {
        let arguments = match &self.arguments {
            Some(template) => fill(template, scope)?,
            None => scope.args.cloned().unwrap_or_default(),
        };
        let is_guess = self.templates().iter().any(|template| scope.is_guess(template));
        if arguments.is_object() || is_guess {
            Ok(arguments)
        } else {
            Err("a tool's arguments are an object".into())
        }
    }
}
