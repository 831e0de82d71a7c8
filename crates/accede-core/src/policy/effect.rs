//! What the policy says about one effect: how it is performed, what it costs, and who must approve it.

use std::fmt::{self, Debug};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Window;
use crate::action::{Action, Caller, Http, Mcp, Run, Smtp, Sql};
use crate::{Expression, Span};

const SCHEMA_ADDRESS: &str = "urn:accede:schema";

/// In the order in which a task's effects leave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Reversible,
    Compensatable,
    #[default]
    Irreversible,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EffectPolicy {
    pub class: Class,
    pub http: Option<Http>,
    pub run: Option<Run>,
    pub sql: Option<Sql>,
    pub smtp: Option<Smtp>,
    pub mcp: Option<Mcp>,
    pub caller: Option<Caller>,
    /// Reverses a reversible effect.
    pub undo: Option<Action>,
    /// Makes up for a compensatable effect.
    pub compensate: Option<Action>,
    /// Asks the receiver whether the effect happened.
    pub lookup: Option<Action>,
    /// How long after a request has left it can no longer take effect. Twice the time-out by default.
    pub lookup_after: Option<Span>,
    /// A JSON Schema for the arguments.
    pub schema: Option<Value>,
    pub spends: Option<Spends>,
    /// True by default for an irreversible effect, and false for the others.
    pub approval: Option<NeedsApproval>,
    /// With the effect's name, its identity.
    pub key: Option<Expression>,
    /// Effects in one lane leave one at a time, in ledger order. The effect's name by default.
    pub lane: Option<Expression>,
    pub window: Option<Window>,
    /// How long an identity stays taken. For ever by default.
    pub dedupe_for: Option<Span>,
    /// For one attempt. 30s by default.
    pub timeout: Option<Span>,
    /// Further attempts, where they are safe. 6 by default.
    pub retries: Option<u8>,
    /// More variables to keep from checks and reviewers, beside those that the actions name.
    pub secrets: Vec<String>,
    #[serde(skip)]
    pub(super) compiled: OnceLock<Result<Arc<Compiled>, String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spends {
    pub budget: String,
    /// An expression over `args`, or a number.
    #[serde(deserialize_with = "expression_or_number")]
    #[schemars(extend("type" = ["string", "number"]))]
    pub amount: Expression,
    /// The amount is an estimate, to be settled with `accede budget settle`.
    #[serde(default)]
    pub estimate: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, try_from = "Value")]
#[schemars(extend("type" = ["boolean", "string"]))]
pub enum NeedsApproval {
    Fixed(bool),
    When(Expression),
}

impl TryFrom<Value> for NeedsApproval {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bool(needed) => Ok(Self::Fixed(needed)),
            Value::String(condition) => Ok(Self::When(condition.parse()?)),
            other => Err(format!("`approval` is true, false or a condition, not {other}")),
        }
    }
}

fn expression_or_number<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Expression, D::Error> {
    let value = Value::deserialize(deserializer)?;
    value.as_str().unwrap_or(&value.to_string()).parse().map_err(serde::de::Error::custom)
}

impl EffectPolicy {
    fn performers(&self) -> impl Iterator<Item = Action> {
        [
            self.http.clone().map(Action::Http),
            self.run.clone().map(Action::Run),
            self.sql.clone().map(Action::Sql),
            self.smtp.clone().map(Action::Smtp),
            self.mcp.clone().map(Action::Mcp),
            self.caller.clone().map(Action::Caller),
        ]
        .into_iter()
        .flatten()
    }

    pub fn action(&self) -> Action {
        self.performers().next().expect("a parsed policy gives each effect one action")
    }

    /// What takes the effect back, or makes up for it.
    pub fn reversal(&self) -> Option<&Action> {
        self.undo.as_ref().or(self.compensate.as_ref())
    }

    pub fn actions(&self) -> impl Iterator<Item = Action> {
        self.performers().chain(self.reversal().into_iter().chain(&self.lookup).cloned())
    }

    pub fn timeout(&self) -> Span {
        self.timeout.unwrap_or(Span(Duration::from_secs(30)))
    }

    /// Refuses arguments that fail the schema, or that no action could send.
    pub fn check_args(&self, args: &Value) -> Result<(), String> {
        self.compiled_schema()?.map_or(Ok(()), |schema| schema.check(args))?;
        self.actions().try_for_each(|action| action.check_args(args))
    }

    fn compiled_schema(&self) -> Result<Option<&Compiled>, String> {
        let compile = |schema| self.compiled.get_or_init(|| Compiled::new(schema).map(Arc::new)).as_deref();
        self.schema.as_ref().map(compile).transpose().map_err(String::clone)
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.performers().count() != 1 {
            return Err("give exactly one of `http`, `run`, `sql`, `smtp`, `mcp` and `caller`".to_owned());
        }
        match (self.class, &self.undo, &self.compensate) {
            (Class::Reversible, Some(_), None)
            | (Class::Compensatable, None, Some(_))
            | (Class::Irreversible, None, None) => {}
            _ => {
                return Err("class \"reversible\" goes with `undo`, \"compensatable\" with `compensate`, \
                            and the default, \"irreversible\", with neither"
                    .to_owned());
            }
        }
        if self.reversal().into_iter().chain(&self.lookup).any(|action| matches!(action, Action::Caller(_))) {
            return Err("accede itself must perform an undo, a compensation or a lookup".to_owned());
        }
        if matches!(self.lookup, Some(Action::Smtp(_) | Action::Mcp(_))) {
            return Err("a lookup is `http`, `run` or `sql`".to_owned());
        }
        if self.performers().chain(self.lookup.clone()).any(|action| action.uses_result()) {
            return Err("only an undo or a compensation has a {result}".to_owned());
        }
        if let Some(window) = &self.window {
            window.next_open(jiff::Timestamp::UNIX_EPOCH)?;
        }
        self.compiled_schema()?;
        self.actions().try_for_each(|action| action.validate())
    }
}

/// Checks that a JSON Schema is sound, and that `instance` fits it.
pub fn check_schema(schema: &Value, instance: Option<&Value>) -> Result<(), String> {
    let compiled = Compiled::new(schema)?;
    instance.map_or(Ok(()), |instance| compiled.check(instance))
}

pub(super) struct Compiled(boon::Schemas, boon::SchemaIndex);

impl Compiled {
    fn new(schema: &Value) -> Result<Self, String> {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        // With no loader, a `$ref` cannot read a file.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let unsound = |error| format!("the schema is wrong: {error:#}");
        compiler.add_resource(SCHEMA_ADDRESS, schema.clone()).map_err(unsound)?;
        let index = compiler.compile(SCHEMA_ADDRESS, &mut schemas).map_err(unsound)?;
        Ok(Self(schemas, index))
    }

    fn check(&self, instance: &Value) -> Result<(), String> {
        let outcome = self.0.validate(instance, self.1);
        outcome.map_err(|error| error.causes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl Debug for Compiled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Compiled")
    }
}
