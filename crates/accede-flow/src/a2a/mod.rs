//! A2A 1.0, over JSON-RPC: asking other agents, and answering as one.

mod client;
mod node;
mod server;

use serde_json::{Value, json};

use crate::list;

pub(crate) use node::{ask, cancel_tasks};
pub use server::{Agent, card};

pub const VERSION: &str = "1.0";
/// Where a card lies, below its agent's address.
pub const CARD_PATH: &str = "/.well-known/agent-card.json";

/// Patch numbers do not change the protocol.
fn is_our_version(version: &str) -> bool {
    version.strip_prefix(VERSION).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn part(value: &Value) -> Value {
    if value.is_string() { json!({ "text": value }) } else { json!({ "data": value }) }
}

/// The text or data of some parts: one by itself, pieces of text joined, and otherwise a list.
fn content<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Value {
    let content = |part: &'a Value| part.get("data").or(part.get("text")).unwrap_or(part);
    let values: Vec<&Value> = parts.into_iter().map(content).collect();
    // Protocol Buffers write every number with a fraction.
    let whole = accede_core::validate::effect::canonical;
    match values[..] {
        [] => Value::Null,
        [one] => whole(one),
        _ if values.iter().all(|value| value.is_string()) => {
            values.iter().filter_map(|value| value.as_str()).collect::<String>().into()
        }
        _ => values.into_iter().map(whole).collect(),
    }
}
