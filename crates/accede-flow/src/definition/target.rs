//! The outside services that nodes ask.

use std::collections::BTreeMap;

use accede_core::action::shorthand::Shorthand;
use accede_core::action::{Action, Http, Mcp};
use accede_core::records::is_default;
use accede_core::{Error, Policy, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// A GET. Its URL and headers may hold `{args.PATH}` and `{secret.VARIABLE}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    pub url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
}

/// An agent that speaks A2A.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remote {
    /// The agent's address, or its card's.
    pub url: String,
    /// The variable that holds a credential, which is sent as the card asks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub token: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// Where to send requests, whatever the card says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub endpoint: Option<String>,
}

impl Fetch {
    pub fn request(&self) -> Http {
        Http { url: self.url.clone(), headers: self.headers.clone(), ..Http::default() }
    }
}

impl Remote {
    /// The placeholder for its credential.
    pub fn credential(&self) -> Option<String> {
        self.token.as_ref().map(|variable| format!("{{secret.{variable}}}"))
    }

    /// A request with its own headers, and its credential as a bearer token.
    pub fn request(&self, url: &str) -> Http {
        let mut headers = self.headers.clone();
        headers.extend(self.credential().map(|token| ("authorization".into(), format!("Bearer {token}"))));
        headers.insert("a2a-version".into(), crate::a2a::VERSION.into());
        Http { url: url.to_owned(), headers, ..Http::default() }
    }
}

/// The call for `SERVER.TOOL`. The policy says how the server starts, and that the tool only reads.
pub fn tool_call(policy: &Policy, name: &str) -> Result<Action> {
    let wrong = |cause: String| Error::input("bad-workflow", cause);
    let (label, tool) =
        name.split_once('.').ok_or_else(|| wrong(format!("`mcp` is SERVER.TOOL, not {name}")))?;
    let server = policy.mcp_server(label)?;
    let command = server
        .command
        .clone()
        .ok_or_else(|| wrong(format!("the policy's [mcp.{label}] has no `command`")))?;
    if !server.reads(tool) {
        return Err(wrong(format!("the policy does not know {name} to only read")).hint(format!(
            "if it does, an owner adds it to `read` in [mcp.{label}]; if not, send it as an effect"
        )));
    }
    Ok(Action::Mcp(Mcp {
        command,
        tool: Some(tool.to_owned()),
        secrets: server.secrets.clone(),
        ..Mcp::default()
    }))
}

/// Lets a URL stand for the whole table.
macro_rules! or_url {
    ($($name:ident),*) => {$(
        impl Shorthand for Box<$name> {
            const EXPECTED: &'static str = "a URL, or a table with `url`";

            fn from_text(url: &str) -> Option<Self> {
                Some(Box::new($name { url: url.to_owned(), ..$name::default() }))
            }

            fn from_long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
                Self::deserialize(table)
            }
        }
    )*};
}

or_url!(Fetch, Remote);
