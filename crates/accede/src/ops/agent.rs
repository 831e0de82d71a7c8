//! What an agent's process gets, and what it is kept from, whether a supervisor or a workflow starts it.

use std::path::Path;

use accede_core::records::Unit;
use accede_core::{Actor, Policy, harness};
use accede_engine::process::Process;
use accede_engine::units::ports;

/// Makes `process`, which runs in the unit's `workspace`, that agent's own.
pub(super) fn as_agent<'a>(
    process: Process<'a>,
    policy: &Policy,
    agent: &Actor,
    unit: &Unit,
    workspace: &Path,
) -> Process<'a> {
    let process = process
        .without(policy.secrets())
        .without(harness::variables().chain(["ACCEDE_BYPASS", "ACCEDE_ITEM"]))
        .env("ACCEDE_AGENT", &agent.name)
        .env("ACCEDE_UNIT", &unit.name)
        .env("PWD", workspace);
    let variables = ports::environment(workspace, &unit.ports);
    variables.into_iter().fold(process, |process, (name, value)| process.env(name, value))
}
