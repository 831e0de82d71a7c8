//! Looking into the outbox, and settling what accede could not.

use std::fmt::{self, Write};

use accede_core::records::{Approver, Basis, Charge, Effect, Unit};
use accede_core::state::{Records, Select};
use accede_core::{Amount, Error, Oid, Read, Result};
use accede_engine::outbox::Resolution;
use accede_engine::view::EffectView;
use jiff::Timestamp;
use serde_json::Value;

use crate::ops::{Access, Operation, Report, input, request, response};
use crate::{Caller, text};

const DEFAULT_LIMIT: usize = 200;

request! {
    /// List every unfinished effect, and the latest finished ones.
    pub struct EffectList {
        /// How many finished ones to list; 200 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<usize>,
    }
}

request! {
    /// Show which unit an effect came from, under what authority, on which versions, and when.
    pub struct EffectShow {
        pub id: String,
    }
}

request! {
    /// As an owner, say what became of an effect whose outcome is unknown.
    pub struct EffectResolve {
        pub id: String,
        /// It happened
        #[arg(long, required_unless_present = "not_done", conflicts_with = "not_done")]
        #[serde(default)]
        pub done: bool,
        /// It did not happen. It fails, and its cost goes back to the budget.
        #[arg(long)]
        #[serde(default)]
        pub not_done: bool,
        /// With --not-done: send it again instead
        #[arg(long, conflicts_with = "done")]
        #[serde(default)]
        pub retry: bool,
        /// With --done: what the receiver answered
        #[arg(long, value_name = "JSON", value_parser = input::json, conflicts_with = "not_done")]
        pub result: Option<Value>,
        /// How many attempts it had when you looked. If it was sent again since, nothing is recorded.
        #[arg(long, value_name = "COUNT")]
        pub attempts: Option<u32>,
    }
}

response! {
    pub struct Effects {
        pub effects: Vec<EffectView>,
    }
}

response! {
    pub struct Provenance {
        #[serde(flatten)]
        pub effect: EffectView,
        pub actor: String,
        pub authority: Vec<Basis>,
        pub approver: Option<Approver>,
        pub budget: Option<String>,
        /// What it costs now: nothing, once given back.
        pub amount: Option<Amount>,
        /// The versions that its unit declared, which were current at the commit.
        pub reads: Vec<Read>,
        /// The trunk commit that landed its unit's code.
        pub commit: Option<Oid>,
        /// The log entry that decided it.
        pub entry: u64,
        #[schemars(with = "String")]
        pub committed_at: Timestamp,
        #[schemars(with = "Option<String>")]
        pub sent_at: Option<Timestamp>,
        #[schemars(with = "Option<String>")]
        pub finished_at: Option<Timestamp>,
    }
}

impl Operation for EffectList {
    const NAME: &'static str = "effect list";
    const ACCESS: Access = Access::Read;
    type Response = Effects;

    fn run(&self, caller: &Caller) -> Result<Effects> {
        let finished = Select::Last(Effect::FINISHED, self.limit.unwrap_or(DEFAULT_LIMIT));
        let mut effects: Vec<Effect> = caller.engine.read(|state| {
            Ok([state.select(finished)?, state.select(Select::Lists(Effect::OPEN))?].concat())
        })?;
        effects.sort_by_key(|effect| (effect.progress.place, effect.reverses.is_some()));
        Ok(Effects { effects: effects.iter().map(EffectView::of).collect() })
    }
}

impl Operation for EffectShow {
    const NAME: &'static str = "effect show";
    const ACCESS: Access = Access::Read;
    type Response = Provenance;

    fn run(&self, caller: &Caller) -> Result<Provenance> {
        caller.engine.read(|state| {
            let effect = Effect::find(state, &self.id)?;
            let unit = Unit::find(state, &effect.unit)?;
            let charge = effect.charge.as_ref().map(|id| state.get::<Charge>(id)).transpose()?.flatten();
            let (budget, amount) = charge.map(|charge| (charge.budget, charge.amount)).unzip();
            Ok(Provenance {
                effect: EffectView::explained(state, &effect)?,
                actor: unit.actor().name.clone(),
                authority: effect.authority,
                approver: effect.approver,
                budget,
                amount,
                reads: unit.proposal.map(|proposal| proposal.manifest.reads).unwrap_or_default(),
                commit: unit.landed,
                entry: effect.progress.place >> 16,
                committed_at: effect.committed_at,
                sent_at: effect.progress.last_attempt,
                finished_at: effect.progress.finished_at,
            })
        })
    }
}

impl Operation for EffectResolve {
    const NAME: &'static str = "effect resolve";
    const ACCESS: Access = Access::Owner;
    type Response = Effects;

    fn run(&self, caller: &Caller) -> Result<Effects> {
        let resolution = match (self.done, self.not_done, self.retry) {
            (true, false, false) => Resolution::Done(self.result.clone().unwrap_or_default()),
            (false, true, false) => Resolution::NotDone,
            (false, true, true) => Resolution::Again,
            _ => return Err(Error::input("usage", "give either --done or --not-done")),
        };
        let engine = &caller.engine;
        engine.with_outbox(&caller.actor, |outbox| outbox.resolve(&self.id, self.attempts, resolution))?;
        // Its task and its lane were waiting for this.
        engine.send_effects(&caller.actor, None, std::time::Duration::ZERO)?;
        let unit = engine.read(|state| Effect::find(state, &self.id))?.unit;
        Ok(Effects { effects: caller.view(&unit)?.effects })
    }
}

impl Report for Effects {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.effects.iter().try_for_each(|effect| text::effect(out, effect, ""))
    }
}

impl Report for Provenance {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        text::effect(out, &self.effect, "")?;
        writeln!(out, "  args: {}\n  unit: {}, by {}", self.effect.args, self.effect.unit, self.actor)?;
        self.authority.iter().try_for_each(|basis| writeln!(out, "  authority: {basis}"))?;
        match &self.approver {
            Some(Approver::Approval(name)) => writeln!(out, "  approved by: approval {name}")?,
            Some(Approver::Owner(name)) => writeln!(out, "  approved by: {name}")?,
            None => {}
        }
        self.budget
            .iter()
            .zip(self.amount)
            .try_for_each(|(budget, amount)| writeln!(out, "  cost: {amount} of {budget}"))?;
        for Read { resource, version } in &self.reads {
            writeln!(out, "  read: {resource} at {}", version.as_deref().unwrap_or("the unit's base"))?;
        }
        self.commit.iter().try_for_each(|commit| writeln!(out, "  code: {}", commit.short()))?;
        writeln!(out, "  committed: {:.3}, in entry {}", self.committed_at, self.entry)?;
        self.sent_at
            .iter()
            .try_for_each(|at| writeln!(out, "  sent: {at:.3}, attempt {}", self.effect.attempts))?;
        self.finished_at
            .iter()
            .try_for_each(|at| writeln!(out, "  finished: {at:.3}\n  result: {}", self.effect.result))
    }
}
