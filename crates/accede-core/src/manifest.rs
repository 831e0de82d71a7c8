//! What a unit declares: what it read, what it wants done, and what it relies on.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::action::shorthand;
use crate::source::Source;
use crate::{Amount, Pattern, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Read>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proposed_effects: Vec<Proposed>,
    /// Claims for the reviewer to confirm.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// Names of invariants, or claims for the reviewer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared_constraints: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authority: Option<Expected>,
    /// Names of checks and invariants, or claims for the reviewer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub acceptance: Vec<String>,
    /// What the author says it verified.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verified: Vec<String>,
    /// What the author says it did not verify.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_verified: Vec<String>,
}

impl Manifest {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        Source::new(name, "bad-manifest", bytes)?.yaml()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.proposed_effects.iter().filter_map(|proposed| match proposed {
            Proposed::Effect(call) => Some(call),
            _ => None,
        })
    }

    /// The conditions, each of which names a check or an invariant, or else is prose.
    pub fn conditions(&self) -> impl Iterator<Item = &String> {
        self.acceptance.iter().chain(&self.shared_constraints)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// `value:KEY`, `budget:NAME`, `fact:ID`, a URL, a named resource or a path.
    pub resource: String,
    /// A number, an ETag, or `git:COMMIT`. Files default to the commit that the unit builds on.
    #[serde(default, deserialize_with = "text_or_number", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["string", "integer", "null"]))]
    pub version: Option<String>,
}

/// What the unit expects to use. It gives nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = shorthand::alias("permissions", "scope"))]
pub struct Expected {
    #[serde(alias = "scope", deserialize_with = "one_or_many")]
    #[schemars(extend("type" = ["string", "array"]))]
    pub permissions: Vec<String>,
    /// Tried before any other approval.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(extend("type" = ["string", "array"]))]
    pub approvals: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ProposedTable", into = "ProposedTable")]
pub enum Proposed {
    Modify(Pattern),
    Set { key: String, to: Value },
    Spend { budget: String, amount: Amount, estimate: bool },
    Effect(Call),
}

/// A request for one of the policy's effects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub effect: String,
    pub args: Value,
    /// The identity, where the policy gives none.
    pub key: Option<String>,
    pub label: Option<String>,
    /// Labels or effect names within the task.
    pub after: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ProposedTable {
    #[serde(skip_serializing_if = "Option::is_none")]
    modify: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<String>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    to: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spend: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
    #[serde(deserialize_with = "text_or_number", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["string", "integer", "null"]))]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("type" = ["string", "array"]))]
    after: Vec<String>,
}

impl TryFrom<ProposedTable> for Proposed {
    type Error = &'static str;

    fn try_from(table: ProposedTable) -> Result<Self, Self::Error> {
        let ProposedTable { modify, set, to, spend, amount, estimate, effect, args, key, label, after } =
            table;
        let calls = args.is_some() || key.is_some() || label.is_some() || !after.is_empty();
        match (modify, (set, to), (spend, amount, estimate), (effect, calls)) {
            (Some(files), (None, None), (None, None, None), (None, false)) => Ok(Self::Modify(files)),
            (None, (Some(key), Some(to)), (None, None, None), (None, false)) => Ok(Self::Set { key, to }),
            (None, (None, None), (Some(budget), Some(amount), estimate), (None, false)) => {
                Ok(Self::Spend { budget, amount, estimate: estimate.unwrap_or(false) })
            }
            (None, (None, None), (None, None, None), (Some(effect), _)) => {
                let args = args.unwrap_or_else(|| Value::Object(Default::default()));
                Ok(Self::Effect(Call { effect, args, key, label, after }))
            }
            _ => Err("a proposed effect is one of {modify}, {set, to}, {spend, amount} and {effect, args}"),
        }
    }
}

impl From<Proposed> for ProposedTable {
    fn from(proposed: Proposed) -> Self {
        let empty = Self::default();
        match proposed {
            Proposed::Modify(files) => Self { modify: Some(files), ..empty },
            Proposed::Set { key, to } => Self { set: Some(key), to: Some(to), ..empty },
            Proposed::Spend { budget, amount, estimate } => Self {
                spend: Some(budget),
                amount: Some(amount),
                estimate: estimate.then_some(true),
                ..empty
            },
            Proposed::Effect(Call { effect, args, key, label, after }) => {
                Self { effect: Some(effect), args: Some(args), key, label, after, ..empty }
            }
        }
    }
}

/// Tells `to: null` from no `to` at all.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text)),
        Value::Number(number) if !number.is_f64() => Ok(Some(number.to_string())),
        other => {
            Err(de::Error::custom(format!("expected text or a whole number, not {other}: put it in quotes")))
        }
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(one) => Ok(vec![one]),
        many => Vec::deserialize(many).map_err(de::Error::custom),
    }
}
