//! Performing one attempt at a node.

mod call;
mod code;
mod command;
mod function;
mod join;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use accede_core::action::Action;
use accede_core::policy::check_schema;
use accede_core::source::check_json;
use accede_core::{Actor, Error, ErrorKind, Result};
use accede_engine::adapters::{Adapters, Request};
use accede_engine::{Engine, Progress};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::definition::{Kind, tool_call};
use crate::records::{TAKEN_OVER, Wait};
use crate::{Runner, Step, a2a};
pub use code::Workspaces;
pub use join::DEGRADED;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

pub enum Outcome {
    /// The output, and what a reader should know of it.
    Done(Value, Option<String>),
    Waiting(Wait),
    /// Why this output is not good enough.
    Refused(String, Value),
    Failed(String),
}

impl From<Result<Value, String>> for Outcome {
    fn from(result: Result<Value, String>) -> Self {
        result.map_or_else(Self::Failed, |output| Self::Done(output, None))
    }
}

/// What nodes work with.
pub struct Services<'a> {
    pub engine: &'a Engine,
    pub workspaces: Option<&'a dyn Workspaces>,
    pub replies: &'a BTreeMap<String, Value>,
    pub folder: PathBuf,
    workflow: &'a crate::Workflow,
    secrets: OnceLock<Result<Vec<String>>>,
}

impl<'a> Services<'a> {
    pub fn new(runner: &'a Runner, workflow: &'a crate::Workflow, folder: PathBuf) -> Self {
        let Runner { engine, workspaces, replies, .. } = runner;
        Self { engine, workspaces: *workspaces, replies, folder, workflow, secrets: OnceLock::new() }
    }

    /// The variables that only effects and requests may receive.
    fn secrets(&self) -> Result<Vec<String>> {
        self.secrets
            .get_or_init(|| {
                Ok([self.engine.rules()?.policy.secrets(), crate::check::secrets(self.workflow)].concat())
            })
            .clone()
    }
}

pub struct Job {
    pub step: Step,
    /// How many items its node has, if it fans out.
    pub items: Option<usize>,
    /// When its attempt began, perhaps in another process.
    pub began: Timestamp,
    pub memo: Value,
    pub retries: u8,
    pub repairs: u8,
    pub is_repair: bool,
    pub is_retry: bool,
}

impl Job {
    /// An error ends the turn and leaves the attempt open: the surroundings failed, not the node.
    /// `note` keeps what the attempt must know if it is taken up again.
    pub fn perform(mut self, services: &Services, note: &dyn Fn(Value)) -> Result<Outcome> {
        let outcome = match self.attempt(services, note) {
            Err(error) if error.code == TAKEN_OVER || error.code == "ledger" => return Err(error),
            // An effect may have committed, so the node must not be said to have failed.
            Err(error) if error.kind == ErrorKind::Failed && self.step.definition().kind().mutates() => {
                return Err(error);
            }
            Err(error) => Outcome::Failed(error.message),
            Ok(outcome) => outcome,
        };
        Ok(match outcome {
            Outcome::Done(output, remark) => {
                match (check_json("its output", &output), self.objection(&output)) {
                    (Err(error), _) if self.step.definition().join.is_none() => {
                        Outcome::Failed(error.message)
                    }
                    (_, Err(objection)) => Outcome::Refused(objection, output),
                    _ => Outcome::Done(output, remark),
                }
            }
            other => other,
        })
    }

    fn attempt(&mut self, services: &Services, note: &dyn Fn(Value)) -> Result<Outcome> {
        let workflow = self.step.shared.workflow.clone();
        let node = workflow.node(self.step.slot.node);
        if !node.is_pure() && node.function.is_none() {
            services.engine.report(Progress::Step(&format!("{}: {}", self.step.run(), self.step.name())));
        }
        if self.is_retry && !node.is_pure() {
            self.rest((FIRST_BACKOFF * (1 << (self.retries - 1).min(10))).min(LONGEST_BACKOFF));
        }
        self.step.args =
            node.args.as_ref().map(|args| self.step.evaluate(args)).transpose().map_err(failure)?;
        if let Some(repair) = node.repair.as_ref().filter(|_| self.is_repair) {
            command::repair(self, services, repair)?;
        }
        Ok(match node.kind() {
            Kind::Expr(formula) => self.step.evaluate(formula).into(),
            Kind::Function(closure) => function::call(closure, &self.step).into(),
            Kind::Run(script) => command::run(self, services, script)?,
            Kind::Http(fetch) => {
                self.read(&Adapters::new(services.folder.clone()), &Action::Http(fetch.request()))
            }
            Kind::Mcp(tool) => {
                let policy = services.engine.rules()?.policy;
                self.read(&services.engine.outside(&policy), &tool_call(&policy, tool)?)
            }
            Kind::A2a(remote) => a2a::ask(self, services, remote, note),
            Kind::Join(branches) => join::join(self, services, branches)?,
            Kind::Ask(question) => call::ask(self, services, question)?,
            Kind::Approval(effect) => call::approval(self, services, effect)?,
            Kind::Effect(effect) => call::effect(self, services, effect)?,
            Kind::Agent(script) => code::agent(self, services, script)?,
            Kind::Commit(agents) => code::commit(self, services, agents, note)?,
        })
    }

    fn objection(&self, output: &Value) -> Result<(), String> {
        let node = self.step.definition();
        if let Some(schema) = &node.schema {
            check_schema(schema, Some(output))
                .map_err(|cause| format!("its output does not fit the schema: {cause}"))?;
        }
        match &node.ensure {
            Some(condition) if !self.step.holds(condition, output)? => Err(format!("`{condition}` is false")),
            _ => Ok(()),
        }
    }

    fn args(&self) -> Value {
        self.step.args.clone().unwrap_or_else(|| json!({}))
    }

    fn read(&self, adapters: &Adapters, action: &Action) -> Outcome {
        let (args, timeout) = (&self.args(), self.step.definition().time_limit());
        let request = Request { effect: self.step.name(), key: self.step.run(), args, result: None, timeout };
        adapters.fetch(action, &request).into()
    }

    /// Sleeps, unless the turn stops first.
    pub fn rest(&self, length: Duration) {
        let started = Instant::now();
        while !self.step.is_stopped() && started.elapsed() < length {
            std::thread::sleep(length.saturating_sub(started.elapsed()).min(FIRST_BACKOFF));
        }
    }
}

/// Who a node's command is. It is never a person, since it could then answer for an owner.
fn agent_of(step: &Step, node: usize) -> Actor {
    let actor = &step.shared.run.actor;
    if actor.is_agent() { actor.clone() } else { Actor::agent(step.shared.workflow.name(node)) }
}

/// An error that fails the node.
fn failure(reason: impl std::fmt::Display) -> Error {
    Error::refused("node-failed", reason)
}
