//! Gathering effects for a unit's commit, one call at a time.

use std::fmt::{self, Write};

use accede_core::{Call, Proposed, Result};
use serde_json::{Value, json};

use crate::Caller;
use crate::ops::{Access, Operation, Report, input, request, response};

request! {
    /// Keep an effect for a unit's commit. It joins each of the unit's proposals, and leaves only if one commits.
    pub struct EffectKeep {
        pub name: String,
        #[arg(long, value_name = "JSON", value_parser = input::json)]
        pub args: Option<Value>,
        /// Its identity, where the policy gives none. By default that is its arguments.
        #[arg(long)]
        pub key: Option<String>,
        /// Defaults to the unit whose workspace this is
        #[arg(long)]
        pub unit: Option<String>,
    }
}

request! {
    /// Take back the calls of one effect that a unit keeps.
    pub struct EffectDrop {
        pub name: String,
        /// Defaults to the unit whose workspace this is
        #[arg(long)]
        pub unit: Option<String>,
    }
}

response! {
    pub struct KeptEffects {
        pub unit: String,
        pub kept: Vec<Proposed>,
    }
}

fn own_unit(caller: &Caller, name: Option<&str>) -> Result<String> {
    let unit = caller.unit(name)?;
    caller.require_author(&unit)?;
    Ok(unit.name)
}

impl Operation for EffectKeep {
    const NAME: &'static str = "effect keep";
    const ACCESS: Access = Access::Write;
    type Response = KeptEffects;

    fn run(&self, caller: &Caller) -> Result<KeptEffects> {
        let (unit, args) =
            (own_unit(caller, self.unit.as_deref())?, self.args.clone().unwrap_or_else(|| json!({})));
        let call = Call { effect: self.name.clone(), args, key: self.key.clone(), ..Call::default() };
        Ok(KeptEffects { kept: caller.engine.keep_effect(&caller.actor, &unit, call)?.calls, unit })
    }
}

impl Operation for EffectDrop {
    const NAME: &'static str = "effect drop";
    const ACCESS: Access = Access::Write;
    type Response = KeptEffects;

    fn run(&self, caller: &Caller) -> Result<KeptEffects> {
        let unit = own_unit(caller, self.unit.as_deref())?;
        Ok(KeptEffects { kept: caller.engine.drop_effect(&caller.actor, &unit, &self.name)?.calls, unit })
    }
}

impl Report for KeptEffects {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let Self { unit, kept } = self;
        writeln!(
            out,
            "not sent yet; kept until {unit} commits:{}",
            if kept.is_empty() { " nothing" } else { "" }
        )?;
        for proposed in kept {
            if let Proposed::Effect(call) = proposed {
                writeln!(out, "  {} {:.100}", call.effect, call.args.to_string())?;
            }
        }
        writeln!(out, "  next: accede submit {unit}")
    }
}
