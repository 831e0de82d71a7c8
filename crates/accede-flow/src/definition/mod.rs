//! A workflow as its author wrote it, before any check.

mod formula;
mod node;
mod target;

use std::fmt;

use accede_core::Result;
use accede_core::records::is_default;
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::{Contract, Workflow};
pub use formula::{Formula, Premise};
pub use node::{Function, Kind, Node, OnFailure};
pub use target::{Fetch, Remote, tool_call};

pub const LARGEST_WORKFLOW: usize = 8 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Workflow")]
pub struct Definition {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// A JSON Schema for a run's input.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<Value>,
    /// How many nodes may run at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parallel: Option<std::num::NonZeroU8>,
    #[serde(serialize_with = "write_nodes", deserialize_with = "read_nodes")]
    #[schemars(with = "std::collections::BTreeMap<String, Node>")]
    pub nodes: Vec<(String, Node)>,
    /// The node whose output is the run's. By default, the one that comes last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contract: Contract,
}

impl Definition {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn node(mut self, name: impl Into<String>, node: Node) -> Self {
        self.nodes.push((name.into(), node));
        self
    }

    /// Checks the shape. What depends on the policy is checked when a run starts, or by [`Workflow::fits`].
    pub fn build(self) -> Result<Workflow> {
        Workflow::new(self, None)
    }
}

fn write_nodes<S: Serializer>(nodes: &[(String, Node)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(nodes.iter().map(|(name, node)| (name, node)))
}

/// Keeps the nodes in the order of the file, each with its line.
fn read_nodes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, Node)>, D::Error> {
    struct Nodes;

    impl<'de> Visitor<'de> for Nodes {
        type Value = Vec<(String, Node)>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("nodes by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
            let mut nodes = Vec::new();
            while let Some((name, mut node)) = table.next_entry::<Spanned<String>, Node>()? {
                node.line = name.referenced.line() as usize;
                nodes.push((name.value, node));
            }
            Ok(nodes)
        }
    }

    deserializer.deserialize_map(Nodes)
}
