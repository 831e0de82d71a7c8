use std::fmt::{self, Write};

use accede_core::records::{StoredValue, UnitState};
use accede_core::state::Records;
use accede_core::{Finding, Result};
use serde_json::Value;

use super::{Access, Exit, Operation, Report, input, request, response};
use crate::{Caller, text};

request! {
    /// Set a value, under the policy's invariants.
    pub struct ValueSet {
        pub key: String,
        #[arg(value_name = "JSON", value_parser = input::json, allow_negative_numbers = true)]
        pub value: Value,
        /// Set it only if it is still at this version; 0 for one that was never set
        #[arg(long, value_name = "VERSION")]
        pub if_version: Option<u64>,
    }
}

request! {
    /// Show a value and its version. One that was never set is null, at version 0.
    pub struct ValueGet {
        pub key: String,
    }
}

response! {
    pub struct Versioned {
        pub value: Value,
        pub version: u64,
        /// Why it was not set.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub findings: Vec<Finding>,
    }
}

impl Operation for ValueSet {
    const NAME: &'static str = "value set";
    const ACCESS: Access = Access::Write;
    type Response = Versioned;

    fn run(&self, caller: &Caller) -> Result<Versioned> {
        let (unit, StoredValue { value, version, .. }) =
            caller.engine.call_set(&caller.actor, &self.key, self.value.clone(), self.if_version)?;
        let findings = if unit.state == UnitState::Committed { Vec::new() } else { unit.findings };
        Ok(Versioned { value, version, findings })
    }

    fn exit(&self, versioned: &Versioned) -> Exit {
        Exit::unless(!versioned.findings.is_empty())
    }
}

impl Operation for ValueGet {
    const NAME: &'static str = "value get";
    const ACCESS: Access = Access::Read;
    type Response = Versioned;

    fn run(&self, caller: &Caller) -> Result<Versioned> {
        let stored = caller.engine.read(|state| state.get::<StoredValue>(&self.key))?.unwrap_or_default();
        Ok(Versioned { value: stored.value, version: stored.version, findings: Vec::new() })
    }
}

impl Report for Versioned {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        text::refusal(out, "not set", &self.findings)?;
        writeln!(out, "{}  (version {})", self.value, self.version)
    }
}
