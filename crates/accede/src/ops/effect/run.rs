//! One effect as a unit of its own, performed by accede or by its caller.

use std::fmt::{self, Write};

use accede_core::records::{Effect, EffectState, Unit, UnitState};
use accede_core::{Call, Error, Finding, Read, Result};
use accede_engine::adapters::{Answer, RESULT_LIMIT, Redactor};
use accede_engine::outbox::PATIENCE;
use accede_engine::plan::Work;
use accede_engine::units::Begun;
use accede_engine::view::{EffectView, UnitView};
use serde_json::{Value, json};

use crate::http::Client;
use crate::ops::{Access, Exit, Operation, Report, input, request, response};
use crate::{Caller, text};

request! {
    /// Commit and send one effect. Repeating the call gives the stored result, and sends nothing.
    pub struct EffectRun {
        pub name: String,
        #[arg(long, value_name = "JSON", value_parser = input::json)]
        pub args: Option<Value>,
        /// Its identity, where the policy gives none. By default that is its arguments.
        #[arg(long)]
        pub key: Option<String>,
        /// The unit that it works for. It can do nothing that its parent may not.
        #[arg(long, value_name = "UNIT")]
        pub parent: Option<String>,
        /// What it rests on. It commits only if these are still current.
        #[arg(skip)]
        #[serde(default)]
        pub reads: Vec<Read>,
    }
}

request! {
    /// Commit a `caller` effect and take its turn. Perform it only if `attempt` is given, then call `effect finish`.
    pub struct EffectBegin {
        #[command(flatten)]
        #[serde(flatten)]
        pub call: EffectRun,
    }
}

request! {
    /// Record how an attempt at a `caller` effect ended. With no --failed or --unknown, it was done.
    pub struct EffectFinish {
        pub id: String,
        /// The number that `effect begin` gave
        #[arg(long)]
        pub attempt: u32,
        #[arg(long, value_name = "JSON", value_parser = input::json)]
        pub result: Option<Value>,
        /// It certainly did not happen, for this reason
        #[arg(long, value_name = "REASON", conflicts_with_all = ["result", "unknown"])]
        pub failed: Option<String>,
        /// It may have happened; this went wrong
        #[arg(long, value_name = "REASON", conflicts_with = "result")]
        pub unknown: Option<String>,
    }
}

response! {
    pub struct EffectOutcome {
        #[serde(flatten)]
        pub effect: EffectView,
        pub unit_state: UnitState,
        /// Why its unit is held or returned.
        pub findings: Vec<Finding>,
        /// The caller must now perform it, and finish this attempt.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub attempt: Option<u32>,
        /// With `attempt`: the key to give a receiver that deduplicates.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub idempotency_key: Option<String>,
    }
}

impl EffectOutcome {
    fn of(caller: &Caller, effect: &Effect) -> Result<Self> {
        let effect = match effect.progress.state {
            EffectState::Pending => caller.engine.read(|state| EffectView::explained(state, effect))?,
            _ => EffectView::of(effect),
        };
        let unit_state = UnitState::Committed;
        Ok(Self { effect, unit_state, findings: Vec::new(), attempt: None, idempotency_key: None })
    }

    /// For a unit that has not committed, and so has nothing in the outbox.
    fn refused(caller: &Caller, unit: &Unit) -> Result<Self> {
        let policy = caller.engine.rules()?.policy;
        let UnitView { state, findings, mut effects, .. } =
            caller.engine.read(|state| UnitView::of(state, &policy, unit))?;
        let effect =
            effects.pop().ok_or_else(|| Error::failed("ledger", "the unit of an effect has lost it"))?;
        Ok(Self { effect, unit_state: state, findings, attempt: None, idempotency_key: None })
    }
}

impl EffectRun {
    fn call(&self) -> Call {
        let args = self.args.clone().unwrap_or_else(|| json!({}));
        Call { effect: self.name.clone(), args, key: self.key.clone(), ..Call::default() }
    }
}

impl Operation for EffectRun {
    const NAME: &'static str = "effect run";
    const ACCESS: Access = Access::Write;
    type Response = EffectOutcome;

    fn run(&self, caller: &Caller) -> Result<EffectOutcome> {
        let Caller { engine, actor, .. } = caller;
        if engine.rules()?.policy.effect(&self.name)?.caller.is_some() {
            let error = Error::input("caller-effect", format!("{} is performed by its caller", self.name));
            return Err(error.hint("use accede effect begin, then accede effect finish"));
        }
        let (unit, id) = engine.call_effect(actor, self.call(), self.reads.clone(), self.parent.clone())?;
        let Some(id) = id else { return EffectOutcome::refused(caller, &unit) };
        engine.send_effects(actor, Some(&engine.read(|state| Work::of(state, &unit))?), PATIENCE)?;
        EffectOutcome::of(caller, &engine.read(|state| Effect::find(state, &id))?)
    }

    fn exit(&self, outcome: &EffectOutcome) -> Exit {
        Exit::of_effect(&outcome.effect)
    }
}

impl Operation for EffectBegin {
    const NAME: &'static str = "effect begin";
    const ACCESS: Access = Access::Write;
    type Response = EffectOutcome;

    fn run(&self, caller: &Caller) -> Result<EffectOutcome> {
        let EffectRun { reads, parent, .. } = &self.call;
        let Begun { unit, effect, attempt } =
            caller.engine.begin_call(&caller.actor, self.call.call(), reads.clone(), parent.clone())?;
        let Some(effect) = effect else { return EffectOutcome::refused(caller, &unit) };
        let idempotency_key = attempt.map(|_| effect.receiver_key());
        Ok(EffectOutcome { attempt, idempotency_key, ..EffectOutcome::of(caller, &effect)? })
    }

    fn exit(&self, outcome: &EffectOutcome) -> Exit {
        if outcome.attempt.is_some() { Exit::Done } else { Exit::of_effect(&outcome.effect) }
    }
}

impl EffectFinish {
    /// Every agent can read the ledger. The caller had the secrets, so its own process looks for them.
    fn redacted(&self, caller: &Caller) -> Self {
        let redactor = Redactor::of_variables(&caller.engine.callers_secrets());
        let reason = |reason: &Option<String>| reason.as_ref().map(|reason| redactor.reason(reason));
        let result = self.result.clone().map(|result| redactor.value(result));
        Self {
            id: self.id.clone(),
            attempt: self.attempt,
            result,
            failed: reason(&self.failed),
            unknown: reason(&self.unknown),
        }
    }
}

impl Operation for EffectFinish {
    const NAME: &'static str = "effect finish";
    const ACCESS: Access = Access::Write;
    type Response = EffectOutcome;

    fn run(&self, caller: &Caller) -> Result<EffectOutcome> {
        let Self { failed, unknown, result, .. } = self.redacted(caller);
        let answer = match (failed, unknown, result.unwrap_or_default()) {
            (_, Some(reason), _) => Answer::unknown(reason),
            (Some(reason), ..) => Answer::Refused(reason),
            // It has happened, so a result that cannot be kept must not stop that from being recorded.
            (.., result) => match accede_core::source::check_json("the result", &result) {
                Ok(()) if result.to_string().len() <= RESULT_LIMIT => Answer::Done(result),
                _ => Answer::Done(
                    json!({"omitted": format!("the result is too deep, or over {RESULT_LIMIT} bytes")}),
                ),
            },
        };
        EffectOutcome::of(
            caller,
            &caller.engine.finish_effect(&caller.actor, &self.id, self.attempt, answer)?,
        )
    }

    fn ask(&self, caller: &Caller, server: &Client) -> Result<EffectOutcome> {
        server.perform(caller, &self.redacted(caller))
    }

    fn exit(&self, outcome: &EffectOutcome) -> Exit {
        Exit::of_effect(&outcome.effect)
    }
}

impl Report for EffectOutcome {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.unit_state != UnitState::Committed {
            return text::refusal(out, &format!("{}  {}", self.unit_state, self.effect.unit), &self.findings);
        }
        text::effect(out, &self.effect, "")?;
        match self.attempt {
            Some(attempt) => writeln!(
                out,
                "  next: perform it, then: accede effect finish {} --attempt {attempt}",
                self.effect.id
            ),
            None if self.effect.result.is_null() => Ok(()),
            None => writeln!(out, "  result: {}", self.effect.result),
        }
    }
}
