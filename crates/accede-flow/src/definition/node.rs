//! One node: what it does, and the settings around that.

use std::fmt;
use std::num::NonZeroU8;
use std::sync::Arc;
use std::time::Duration;

use accede_core::action::shorthand::{self, Shorthand};
use accede_core::records::is_default;
use accede_core::{Error, Result, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Fetch, Formula, Remote};
use crate::Step;

const MINUTE: Duration = Duration::from_secs(60);

/// Declares the settings, each of which may be left out and is then not stored.
macro_rules! settings {
    ($($(#[$attribute:meta])* $name:ident: $kind:ty,)*) => {
        /// A node has exactly one of the settings from `run` to `function`, which says what it does.
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[schemars(transform = shorthand::alias("require", "required"))]
        pub struct Node {
            $($(#[$attribute])* #[serde(skip_serializing_if = "is_default")] pub $name: $kind,)*
            /// Its line in its file; 0 if it has none.
            #[serde(skip)]
            pub line: usize,
        }
    };
}

settings! {
    run: Option<String>,
    expr: Option<Formula>,
    #[serde(deserialize_with = "short")]
    #[schemars(transform = shorthand::or_text)]
    http: Option<Box<Fetch>>,
    #[serde(deserialize_with = "short")]
    #[schemars(transform = shorthand::or_text)]
    a2a: Option<Box<Remote>>,
    /// `SERVER.TOOL`
    mcp: Option<String>,
    agent: Option<String>,
    #[serde(deserialize_with = "short")]
    #[schemars(transform = shorthand::or_text)]
    join: Option<Vec<String>>,
    approval: Option<String>,
    ask: Option<String>,
    effect: Option<String>,
    #[serde(deserialize_with = "short")]
    #[schemars(transform = shorthand::or_text)]
    commit: Option<Vec<String>>,
    #[schemars(skip)]
    function: Option<Function>,

    #[serde(deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    after: Vec<String>,
    when: Option<Formula>,
    args: Option<Formula>,
    /// An effect's identity, where the policy gives none.
    key: Option<Formula>,
    for_each: Option<Formula>,
    /// The longest list that `for_each` accepts.
    max_items: Option<u16>,
    /// How many of the items may run at once.
    parallel: Option<NonZeroU8>,
    timeout: Option<Span>,
    retries: u8,
    /// A JSON Schema for the output.
    schema: Option<Value>,
    /// A condition on the output.
    ensure: Option<Formula>,
    /// How often it may run again, knowing what was wrong.
    repairs: u8,
    /// A command that runs before each repair.
    repair: Option<String>,
    #[serde(deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    reads: Vec<String>,
    #[serde(deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    writes: Vec<String>,
    on_failure: OnFailure,
    /// The branches that a join cannot do without.
    #[serde(alias = "required", deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    require: Vec<String>,
    /// How old a branch's output may be when the join runs.
    fresh: Option<Span>,
    /// What an agent's unit is for.
    intent: Option<String>,
    /// A commit's conditions: names of checks and invariants, or commands.
    #[serde(deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    accept: Vec<String>,
}

fn short<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    shorthand::deserialize(deserializer).map(Some)
}

/// What a join does when a branch has failed or is stale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Fail,
    Degrade,
    Ask,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Run(&'a str),
    Expr(&'a Formula),
    Http(&'a Fetch),
    A2a(&'a Remote),
    Mcp(&'a str),
    Agent(&'a str),
    Join(&'a [String]),
    Approval(&'a str),
    Ask(&'a str),
    Effect(&'a str),
    Commit(&'a [String]),
    Function(&'a Function),
}

impl Kind<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Expr(_) => "expr",
            Self::Http(_) => "http",
            Self::A2a(_) => "a2a",
            Self::Mcp(_) => "mcp",
            Self::Agent(_) => "agent",
            Self::Join(_) => "join",
            Self::Approval(_) => "approval",
            Self::Ask(_) => "ask",
            Self::Effect(_) => "effect",
            Self::Commit(_) => "commit",
            Self::Function(_) => "function",
        }
    }

    pub fn mutates(self) -> bool {
        matches!(self, Self::Effect(_) | Self::Commit(_))
    }

    /// Whether all its work is in the ledger, so that taking it up again repeats nothing.
    pub fn is_reentrant(self) -> bool {
        self.mutates() || matches!(self, Self::Join(_) | Self::Approval(_) | Self::Ask(_))
    }
}

impl Node {
    /// A closure. After a crash, only a program that builds the same workflow can resume its run.
    pub fn function(call: impl Fn(&Step) -> Result<Value, String> + Send + Sync + 'static) -> Self {
        Self { function: Some(Function(Some(Arc::new(call)))), ..Self::default() }
    }

    pub fn run(command: &str) -> Self {
        Self { run: Some(command.to_owned()), ..Self::default() }
    }

    pub fn expr(expression: &str) -> Result<Self> {
        Ok(Self { expr: formula(expression)?, ..Self::default() })
    }

    pub fn join(branches: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { join: Some(branches.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    pub fn approval(effect: &str, args: &str) -> Result<Self> {
        Ok(Self { approval: Some(effect.to_owned()), args: formula(args)?, ..Self::default() })
    }

    pub fn effect(effect: &str, args: &str) -> Result<Self> {
        Ok(Self { effect: Some(effect.to_owned()), args: formula(args)?, ..Self::default() })
    }

    #[must_use]
    pub fn after(mut self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.after.extend(nodes.into_iter().map(Into::into));
        self
    }

    pub fn when(self, condition: &str) -> Result<Self> {
        Ok(Self { when: formula(condition)?, ..self })
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Kind<'_>> {
        let kinds = [
            self.run.as_deref().map(Kind::Run),
            self.expr.as_ref().map(Kind::Expr),
            self.http.as_deref().map(Kind::Http),
            self.a2a.as_deref().map(Kind::A2a),
            self.mcp.as_deref().map(Kind::Mcp),
            self.agent.as_deref().map(Kind::Agent),
            self.join.as_deref().map(Kind::Join),
            self.approval.as_deref().map(Kind::Approval),
            self.ask.as_deref().map(Kind::Ask),
            self.effect.as_deref().map(Kind::Effect),
            self.commit.as_deref().map(Kind::Commit),
            self.function.as_ref().map(Kind::Function),
        ];
        kinds.into_iter().flatten()
    }

    pub(crate) fn kind(&self) -> Kind<'_> {
        self.kinds().next().expect("a checked node has one kind")
    }

    /// The names of the nodes that it follows directly.
    pub(crate) fn predecessors(&self) -> impl Iterator<Item = &String> {
        self.join.iter().chain(&self.commit).flatten().chain(&self.after)
    }

    /// Its expressions, by the name of their setting.
    pub(crate) fn formulas(&self) -> impl Iterator<Item = (&'static str, &Formula)> {
        let all = [&self.when, &self.for_each, &self.expr, &self.args, &self.key, &self.ensure];
        let names = ["when", "for_each", "expr", "args", "key", "ensure"];
        names.into_iter().zip(all).filter_map(|(name, formula)| Some((name, formula.as_ref()?)))
    }

    /// Whether its outcome follows from the journal alone, so that it can share the next node's commit.
    pub(crate) fn is_pure(&self) -> bool {
        self.repair.is_none()
            && (self.expr.is_some() || self.join.is_some() && self.on_failure != OnFailure::Ask)
    }

    /// The time for one attempt at work. Waiting for a person has no limit but the node's own `timeout`.
    pub(crate) fn time_limit(&self) -> Duration {
        let usual = match self.kind() {
            Kind::Http(_) => MINUTE / 2,
            Kind::Effect(_) => MINUTE,
            Kind::Agent(_) => 60 * MINUTE,
            _ => 10 * MINUTE,
        };
        self.timeout.map_or(usual, |timeout| timeout.0)
    }
}

fn formula(text: &str) -> Result<Option<Formula>> {
    text.parse().map(Some).map_err(|cause| Error::input("bad-workflow", cause))
}

type Closure = dyn Fn(&Step) -> Result<Value, String> + Send + Sync;

/// A closure, or the place of one in a graph that was read back from the ledger.
#[derive(Clone, Deserialize)]
#[serde(from = "bool")]
pub struct Function(pub(crate) Option<Arc<Closure>>);

impl From<bool> for Function {
    fn from(_: bool) -> Self {
        Self(None)
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(true)
    }
}

/// Closures cannot be compared, so they are no part of a graph's identity.
impl PartialEq for Function {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Function")
    }
}
