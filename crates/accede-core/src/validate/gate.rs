//! Does the proposal change its own gate?

use super::{Tally, document, script};
use crate::action::{Action, Mcp, Run};
use crate::policy::{POLICY_FILE, Protected};
use crate::{Change, Code, Finding, Oid, Policy, Result};

pub use script::named as scripts;

impl Action {
    /// The project's files that it runs.
    pub fn scripts(&self) -> Vec<Protected> {
        match self {
            Self::Run(Run { command, .. }) | Self::Mcp(Mcp { command, .. }) => script::named(command),
            _ => Vec::new(),
        }
    }
}

/// The changed paths that only an owner may let change.
/// `commands` are the task's own conditions, and `read` gives a blob's contents.
pub fn protected(
    policy: &Policy,
    commands: &[&str],
    changes: &[Change],
    read: &dyn Fn(&Oid) -> Result<Vec<u8>>,
) -> Result<Vec<String>> {
    let checks = policy.checks.values();
    let mut rules: Vec<Protected> = checks.clone().flat_map(|check| check.protect.clone()).collect();
    let others = [
        &policy.review.run,
        &policy.workspace.setup,
        &policy.notify.run,
        &policy.advisor.run,
        &policy.facts.judge,
    ];
    rules.extend(
        checks.map(|check| &check.run).chain(others.into_iter().flatten()).flat_map(|run| script::named(run)),
    );
    rules.extend(
        policy.effects.values().flat_map(|effect| effect.actions()).flat_map(|action| action.scripts()),
    );
    rules.extend(
        policy.mcp.values().flat_map(|server| &server.command).flat_map(|command| script::named(command)),
    );
    // A task may bring the script of its own condition, but not rewrite one that was there.
    let own: Vec<Protected> = commands.iter().flat_map(|command| script::named(command)).collect();
    let mut paths = Vec::new();
    for change in changes {
        let mut is_protected = change.path == POLICY_FILE;
        let rules = rules.iter().chain(own.iter().filter(|_| change.old.is_some()));
        for rule in rules.filter(|rule| rule.files.matches(&change.path)) {
            let Some(key) = &rule.key else {
                is_protected = true;
                break;
            };
            let values = |blob: &Option<Oid>| match blob {
                Some(blob) => Ok(document::values_at(&change.path, &read(blob)?, key).ok()),
                None => Ok::<_, crate::Error>(Some(Vec::new())),
            };
            let new = values(&change.new)?;
            is_protected |= new.is_none() || new != values(&change.old)?;
        }
        paths.extend(is_protected.then(|| change.path.clone()));
    }
    Ok(paths)
}

pub(super) fn check(policy: &Policy, tally: &mut Tally) {
    let Some(paths) = tally.taken.code.as_ref().map(|code| &code.protected) else { return };
    let allowed = tally.unit.consents.iter().any(|consent| consent.gate && policy.is_owner(&consent.by));
    if let Some(first) = paths.first().filter(|_| !allowed) {
        let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        let message =
            format!("it changes {first}{more}, which decides what may land, so an owner must agree");
        let finding = Finding::block(Code::PolicyChange, first, message)
            .hint(format!("read the change: accede review {}", tally.unit.name));
        let finding = paths.iter().take(20).fold(finding, |finding, path| finding.at(path, None));
        tally.findings.push(tally.ask_owner(finding));
    }
}
