//! One effect as a unit of its own, performed by accede or by its caller.

use std::fmt::{self, Write};

use accede_core::action::Action;
use accede_core::records::{Effect, Unit, UnitState};
use accede_core::{Call, Error, Finding, Read, Result};
use accede_engine::adapters::{Answer, RESULT_LIMIT};
use accede_engine::outbox::{PATIENCE, Step};
use accede_engine::plan::Work;
use accede_engine::view::{EffectView, UnitView};
use serde_json::{Value, json};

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
    /// The unit's effect with this id, or its only one.
    fn of(UnitView { state, findings, effects, .. }: UnitView, id: Option<&str>) -> Result<Self> {
        let effect = effects.into_iter().find(|effect| id.is_none_or(|id| effect.id == id));
        let effect = effect.ok_or_else(|| Error::failed("ledger", "the unit of an effect has lost it"))?;
        Ok(Self { effect, unit_state: state, findings, attempt: None, idempotency_key: None })
    }
}

impl EffectRun {
    /// Gives its unit and, once that has committed, the effect's id.
    fn commit(&self, caller: &Caller, by_caller: bool) -> Result<(Unit, Option<String>)> {
        let name = &self.name;
        match (matches!(caller.engine.rules()?.policy.effect(name)?.action(), Action::Caller(_)), by_caller) {
            (true, false) => {
                let error = Error::input("caller-effect", format!("{name} is performed by its caller"));
                return Err(error.hint("use accede effect begin, then accede effect finish"));
            }
            (false, true) => {
                let error = Error::input("caller-effect", format!("{name} is performed by accede"));
                return Err(error.hint("use accede effect run"));
            }
            _ => {}
        }
        let args = self.args.clone().unwrap_or_else(|| json!({}));
        let call = Call { effect: name.clone(), args, key: self.key.clone(), ..Call::default() };
        caller.engine.call_effect(&caller.actor, call, self.reads.clone(), self.parent.clone())
    }
}

impl Operation for EffectRun {
    const NAME: &'static str = "effect run";
    const ACCESS: Access = Access::Write;
    type Response = EffectOutcome;

    fn run(&self, caller: &Caller) -> Result<EffectOutcome> {
        let (engine, (unit, id)) = (&caller.engine, self.commit(caller, false)?);
        if id.is_some() {
            engine.send_effects(
                &caller.actor,
                Some(&engine.read(|state| Work::of(state, &unit))?),
                PATIENCE,
            )?;
        }
        EffectOutcome::of(caller.view(&unit.name)?, id.as_deref())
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
        let (engine, (unit, id)) = (&caller.engine, self.call.commit(caller, true)?);
        let step = id.as_ref().map(|id| engine.begin_effect(&caller.actor, id)).transpose()?;
        let mut outcome = EffectOutcome::of(caller.view(&unit.name)?, id.as_deref())?;
        if let Some(Step::Begun(attempt)) = step {
            let effect = engine.read(|state| Effect::find(state, &outcome.effect.id))?;
            (outcome.attempt, outcome.idempotency_key) = (Some(attempt), Some(effect.receiver_key()));
        }
        Ok(outcome)
    }

    fn exit(&self, outcome: &EffectOutcome) -> Exit {
        if outcome.attempt.is_some() { Exit::Done } else { Exit::of_effect(&outcome.effect) }
    }
}

impl Operation for EffectFinish {
    const NAME: &'static str = "effect finish";
    const ACCESS: Access = Access::Write;
    type Response = EffectOutcome;

    fn run(&self, caller: &Caller) -> Result<EffectOutcome> {
        let effect = caller.engine.read(|state| Effect::find(state, &self.id))?;
        let unit = caller.unit(Some(&effect.unit))?;
        let is_begun = (1..=effect.progress.attempts).contains(&self.attempt);
        if !matches!(effect.action, Action::Caller(_)) || !is_begun || unit.actor().name != caller.actor.name
        {
            let message =
                format!("{} began no attempt {} at effect {}", caller.actor.name, self.attempt, self.id);
            return Err(Error::refused("not-begun", message));
        }
        let answer = match (&self.failed, &self.unknown, self.result.clone().unwrap_or_default()) {
            (_, Some(reason), _) => Answer::unknown(reason),
            (Some(reason), ..) => Answer::Refused(reason.clone()),
            // It has happened, so a result that cannot be kept must not stop that from being recorded.
            (.., result) => match accede_core::source::check_json("the result", &result) {
                Ok(()) if result.to_string().len() <= RESULT_LIMIT => Answer::Done(result),
                _ => Answer::Done(
                    json!({"omitted": format!("the result is too deep, or over {RESULT_LIMIT} bytes")}),
                ),
            },
        };
        caller.engine.finish_effect(&caller.actor, &unit, &self.id, self.attempt, answer)?;
        EffectOutcome::of(caller.view(&unit.name)?, Some(&self.id))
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
