//! What the store keeps beside the facts: why a fact is gone, and what judges have said.

use accede_core::{Context, Oid, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::text;

/// Why a fact is no longer in the tree. It is too unlike the fact for git to take it for a rename.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub by: String,
    pub reason: String,
    /// The key of the claim, and the last version of the file.
    pub claim: String,
    pub blob: Oid,
    /// The fact that took its place. A retracted fact has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub into: Option<String>,
    /// That fact before and after, from which the merge can be undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<[Oid; 2]>,
}

/// How two facts relate. Where two judges disagree, the later in this list stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Same,
    Different,
    Contradicts,
}

/// A judge's answer. It is about texts, so it lapses when one of them is rewritten.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// The keys of the claims, in order: two for a pair, more for a cluster or a bridge.
    pub claims: Vec<String>,
    /// `None` for a cluster or a bridge, which only needs to be remembered as seen.
    pub verdict: Option<Verdict>,
    pub by: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// Names the question about a pair of claims, or about a group, whatever their order.
pub fn question_key(is_pair: bool, claims: &[String]) -> String {
    let mut parts: Vec<&str> = claims.iter().map(String::as_str).collect();
    parts.sort_unstable();
    parts.push(if is_pair { "pair" } else { "group" });
    text::digest(&parts)
}

pub fn encode(record: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(record).context("write a record")? + "\n")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).context("read the record")
}

impl Retirement {
    /// Completes the sentence "the fact was …".
    pub fn describe(&self) -> String {
        let what = self
            .into
            .as_ref()
            .map_or("retracted".to_owned(), |path| format!("merged into {}", crate::layout::id(path)));
        let why = if self.reason.is_empty() { String::new() } else { format!(": {}", self.reason) };
        format!("{what} by {}{why}", self.by)
    }
}
