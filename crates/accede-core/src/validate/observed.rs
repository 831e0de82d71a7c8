//! What was the unit seen to do that its manifest omits, and did it read anything sensitive?

use std::net::SocketAddr;

use super::Tally;
use crate::records::{Accesses, Observation, Unit};
use crate::state::{Records, Select, State};
use crate::{Code, Finding, Policy, Result};

const MOST_SHOWN: usize = 5;
const LATEST_OF_AN_ACTOR: usize = 64;
const NAME_SERVICE_PORT: u16 = 53;
/// Where tools keep what they can fetch or build again.
const CACHES: [&str; 9] = [
    "~/.cache/",
    "~/.cargo/",
    "~/.rustup/",
    "~/.npm/",
    "~/.gradle/",
    "~/.m2/",
    "~/go/",
    "~/.local/share/pnpm/",
    "~/.config/go/",
];

pub(super) fn check(state: &dyn State, tally: &mut Tally) -> Result<()> {
    let observation = state.get::<Observation>(&tally.unit.name)?;
    tally.findings.extend(observation.iter().flat_map(|seen| undeclared(tally.unit, &seen.accesses)));
    Ok(())
}

/// Writes inside the workspace are left to the diff, which shows what became of them.
pub fn undeclared(unit: &Unit, accesses: &Accesses) -> Vec<Finding> {
    let reads = || unit.proposal.iter().flat_map(|proposal| &proposal.manifest.reads);
    let is_effect = |path: &&String| {
        !Accesses::is_in_project(path)
            && !CACHES.iter().any(|cache| path.starts_with(cache))
            && !path.contains("/__pycache__/")
    };
    let is_contact = |text: &&String| match text.parse::<SocketAddr>() {
        Ok(address) => {
            let is_own = address.ip().is_loopback() && unit.ports.contains(&address.port());
            let is_declared = reads().any(|read| read.resource.split('/').nth(2) == Some(text));
            !is_own && !is_declared && address.port() != NAME_SERVICE_PORT
        }
        // The C library asks these about users and hosts.
        Err(_) => !text.contains("/nscd/") && !text.contains("/systemd/"),
    };
    let warn = |verb: &str, subjects: Vec<&String>| {
        let shown: Vec<&str> = subjects.iter().take(MOST_SHOWN).map(|subject| subject.as_str()).collect();
        let more = Some(subjects.len() - shown.len())
            .filter(|&more| more > 0)
            .map(|more| format!(" and {more} more"));
        let message = format!(
            "it was seen to {verb} {}{}, which its manifest omits",
            shown.join(", "),
            more.unwrap_or_default()
        );
        let hint =
            "if that changed anything outside, propose it as an effect, so that it waits for the commit";
        Some(Finding::warn(Code::UndeclaredEffect, subjects.first()?, message).hint(hint))
    };
    let (writes, contacts) =
        (accesses.writes.iter().filter(is_effect), accesses.addresses.iter().filter(is_contact));
    warn("write", writes.collect()).into_iter().chain(warn("contact", contacts.collect())).collect()
}

/// Says which sensitive path may have informed the unit's effects, if any did.
///
/// What a unit read, its task and its children may know. A unit with no workspace, as `effect run`
/// makes, is taken to know what its actor has read in units that are still under way.
pub(super) fn sensitive_read(state: &dyn State, policy: &Policy, unit: &Unit) -> Result<Option<String>> {
    if policy.observe.sensitive.is_empty() {
        return Ok(None);
    }
    let mut names = crate::records::Task::of(state, unit)?.units;
    let mut parent = unit.parent.clone();
    while let Some(name) = parent.filter(|name| !names.contains(name)) {
        parent = state.get::<Unit>(&name)?.and_then(|unit| unit.parent);
        names.push(name);
    }
    let mut observations = Vec::new();
    for name in &names {
        observations.extend(state.get::<Observation>(name)?);
    }
    if unit.workspace.is_none() {
        for observation in
            state.select::<Observation>(Select::Last(&unit.actor().name, LATEST_OF_AN_ACTOR))?
        {
            let state = Unit::find(state, &observation.unit)?.state;
            observations.extend(Some(observation).filter(|_| !state.is_over()));
        }
    }
    Ok(observations.iter().find_map(|Observation { unit, accesses, .. }| {
        let path = accesses.reads.iter().find(|path| policy.observe.is_sensitive(path))?;
        Some(format!("{unit} read {path}, which the policy marks sensitive"))
    }))
}
