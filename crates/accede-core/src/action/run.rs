//! Effects that the user's own code performs: a command, or the client that asked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::shorthand::{self, Shorthand};
use super::template::{Scope, check_variable, scalar};
use crate::Span;

/// Systems limit the size of the environment. Larger arguments would stop the command from starting.
const ARGS_LIMIT: usize = 100_000;

/// A shell command. The arguments reach it on standard input and in variables, never in its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = shorthand::or_text)]
pub struct Run {
    pub command: String,
    /// Environment variables that it needs, and that nothing else may see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// Running it again with the same `ACCEDE_KEY` does no harm.
    #[serde(default)]
    pub idempotent: bool,
    /// How long that holds; 24h by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_lifetime: Option<Span>,
    /// Exit statuses that mean that nothing happened, and that trying again will not help.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_on: Vec<i32>,
    /// Exit statuses that mean that nothing happened, and that it should be tried again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retry_on: Vec<i32>,
    /// In a lookup, exit statuses that mean that the effect did not happen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_on: Vec<i32>,
}

impl Run {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.command.trim().is_empty() {
            return Err("the command is empty".into());
        }
        if ["{args.", "{result.", "{secret."].iter().any(|start| self.command.contains(start)) {
            return Err(
                "a command takes no placeholders: use \"$ACCEDE_ARG_NAME\", or the JSON on standard input"
                    .into(),
            );
        }
        let statuses = [&self.refused_on[..], &self.retry_on, &self.absent_on].concat();
        for (index, status) in statuses.iter().enumerate() {
            if !(1..=255).contains(status) || statuses[..index].contains(status) {
                return Err(format!("exit status {status} must be from 1 to 255, and listed once"));
            }
        }
        self.secrets.iter().try_for_each(|name| check_variable(name).map(drop))
    }

    /// The variables that carry the arguments and the original's result.
    pub fn variables(&self, scope: &Scope) -> Result<BTreeMap<String, String>, String> {
        let args = scope.args.unwrap_or(&Value::Null);
        if args.to_string().len() > ARGS_LIMIT {
            return Err(format!("a command's arguments are limited to {ARGS_LIMIT} bytes of JSON"));
        }
        let mut variables = BTreeMap::new();
        for (name, value) in args.as_object().into_iter().flatten() {
            let Some(text) = scalar(value) else { continue };
            let suffix = name.to_ascii_uppercase().replace(|next: char| !next.is_ascii_alphanumeric(), "_");
            if text.contains('\0') {
                return Err(format!("`args.{name}` holds a NUL character, which a command cannot be given"));
            }
            // Otherwise `Amount` could slip past a rule on `amount` and take its place.
            if variables.insert(format!("ACCEDE_ARG_{suffix}"), text).is_some() {
                return Err(format!("two arguments would both become ACCEDE_ARG_{suffix}"));
            }
        }
        variables.insert("ACCEDE_ARGS".into(), args.to_string());
        variables.extend(scope.result.map(|result| ("ACCEDE_RESULT".into(), result.to_string())));
        Ok(variables)
    }
}

/// The client's own code performs the effect, between a begin and a finish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = shorthand::or_flag)]
pub struct Caller {
    /// The client passes the key on to a receiver that deduplicates by it.
    #[serde(default)]
    pub idempotent: bool,
    /// How long the receiver remembers a key; 24h by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_lifetime: Option<Span>,
}

impl Shorthand for Run {
    const EXPECTED: &'static str = "a command, or a table with `command`";

    fn from_text(command: &str) -> Option<Self> {
        Some(Self { command: command.to_owned(), ..Self::default() })
    }

    fn from_long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

impl Shorthand for Caller {
    const EXPECTED: &'static str = "true, or a table";

    fn from_flag(flag: bool) -> Option<Self> {
        flag.then(Self::default)
    }

    fn from_long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

/// `remote = "Self"` derives the table form as inherent functions; the traits add the short form.
macro_rules! with_shorthand {
    ($($name:ty),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                shorthand::deserialize(deserializer)
            }
        }
    )*};
}

with_shorthand!(Run, Caller);
