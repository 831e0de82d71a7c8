//! What a supervised agent is told.

use std::path::Path;

use accede_core::policy::{Check, POLICY_FILE};
use accede_core::records::{Unit, UnitState};
use accede_core::{Context, Result};

use super::job::Job;
use crate::ops::update::Update;
use crate::text;

pub const REPORTING: &str = "\
## When you finish
Leave your work in this folder, committed or not, and exit. accede commits it, has it reviewed, checks it and lands it.
Report in lines of your last message that begin with these words:
- `VERIFIED: what you ran, and saw pass`
- `NOT VERIFIED: what you could not run, and why`. A check that cannot run here has not passed: hand it back with this line.
- `BLOCKED: what you need`, if you cannot finish without a person. Your work is kept, and not submitted.";

impl Job<'_> {
    /// `trouble` is what went wrong in the last run, short of a verdict.
    pub fn brief(&self, unit: &Unit, workspace: &Path, trouble: Option<&str>) -> Result<String> {
        let rules = self.caller.engine.rules()?;
        let trunk = &rules.trunk(&self.caller.engine)?.0.name;
        let mut parts = vec![format!(
            "You are working alone and unattended on the unit {}, in {}. You have {}.",
            unit.name,
            workspace.display(),
            self.supervision.timeout
        )];
        let task = self.item.as_ref().map(|item| &item.text).or(unit.intent.as_ref());
        parts.extend(task.map(|task| format!("## Your task\n{}", task.trim())));
        if unit.state == UnitState::Returned {
            parts.push(self.repair(unit, trunk)?);
        }
        parts.extend(trouble.map(|trouble| format!("## The last run\nIt did not finish: {trouble}")));
        if self.runs > 0 || self.has_earlier_work(unit, workspace)? {
            parts.push(
                "Earlier work on this task is here: see `git status` and `git log`, and continue from it."
                    .to_owned(),
            );
        }

        let checks: Vec<String> =
            rules.policy.checks.iter().map(|(name, check)| describe(name, check)).collect();
        parts
            .extend((!checks.is_empty()).then(|| format!("## Checks that must pass\n{}", checks.join("\n"))));
        let protected =
            rules.policy.checks.values().flat_map(|check| check.protect.iter().cloned().map(String::from));
        let protected: Vec<String> = [POLICY_FILE.to_owned()].into_iter().chain(protected).collect();
        parts.push(format!(
            "## Do not\n\
             - work outside this folder, or on another task\n\
             - move or push {trunk}, switch branches, use `git stash`, or get around a hook\n\
             - delete, skip or weaken a test to make it pass\n\
             - change {}: that waits for an owner\n\
             - look for credentials, deploy, send messages or spend money\n\
             - review your own work",
            protected.join(", ")
        ));
        parts.push(REPORTING.to_owned());
        Ok(parts.join("\n\n") + "\n")
    }

    /// Merges the trunk in first: the repair must fit what has landed, and a sandboxed agent cannot merge.
    fn repair(&self, unit: &Unit, trunk: &str) -> Result<String> {
        let mut part = "## Your work was returned\n".to_owned();
        for finding in &unit.findings {
            text::finding(&mut part, finding, text::Detail::Brief).context("write the brief")?;
        }
        Ok(part
            + &match self.agent.perform(&Update::default()) {
                Ok(updated) if updated.conflicts.is_empty() => {
                    format!("{trunk} is already merged into this folder.")
                }
                Ok(updated) => format!(
                    "{trunk} is being merged into this folder. Resolve the conflicts in: {}",
                    updated.conflicts.join(", ")
                ),
                Err(error) => format!("{trunk} could not be merged into this folder: {error}"),
            })
    }

    fn has_earlier_work(&self, unit: &Unit, workspace: &Path) -> Result<bool> {
        let head = accede_git::Git::new(workspace, ["rev-parse", "HEAD"]).text()?;
        Ok(unit.base.as_deref() != Some(&head) || !accede_workspace::uncommitted(workspace)?.is_empty())
    }
}

fn describe(name: &str, check: &Check) -> String {
    let needs =
        if check.needs.is_empty() { String::new() } else { format!(" (needs {})", check.needs.join(", ")) };
    format!("- {name}: `{}`{needs}", check.run)
}
