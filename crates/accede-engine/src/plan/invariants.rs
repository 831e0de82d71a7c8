//! Running the tree invariants that a task could have broken, and saying whose repair it is.

use std::collections::HashSet;

use accede_core::validate::tree_invariants::{self, Tree};
use accede_core::{Finding, Result};

use super::tree::GitTree;
use super::{Planned, Planner, blame, repair};

impl Planner<'_> {
    pub(super) fn check_invariants(&self, planned: &mut Planned) -> Result<()> {
        let policy = planned.policy.clone();
        let invariants = &policy.as_deref().unwrap_or(self.policy).invariants;
        let changed: HashSet<&str> = planned.paths().map(String::as_str).collect();
        let [before, after] = [&planned.before, &planned.tree].map(|id| GitTree::new(self.repository, id));
        let mut findings = Vec::new();
        for (name, invariant) in invariants {
            // One that the task brings or asks for must hold outright, old breaches included.
            let outright = self.policy.invariants.get(name) != Some(invariant)
                || planned.work.conditions().any(|condition| condition == name);
            let touched =
                invariant.files().iter().any(|files| changed.iter().any(|path| files.matches(path)));
            if outright || touched {
                let before = (!outright).then_some(&before as &dyn Tree);
                findings.extend(tree_invariants::check(name, invariant, before, &after, &|path| {
                    changed.contains(path)
                })?);
            }
        }
        findings.into_iter().try_for_each(|finding| self.assign(planned, finding))
    }

    /// Gives a finding to the units that wrote its places or, if none did, to all of the task.
    fn assign(&self, planned: &mut Planned, finding: Finding) -> Result<()> {
        let wrote =
            |paths: &[String]| finding.locations.iter().any(|location| paths.contains(&location.path));
        let writers: Vec<bool> = planned
            .candidate
            .members
            .iter()
            .map(|member| member.code.as_ref().is_some_and(|code| wrote(&code.paths)))
            .collect();
        for (index, unit) in planned.work.units.iter().enumerate() {
            if !writers[index] && writers.contains(&true) {
                continue;
            }
            let mut finding = match unit.head() {
                Some(head) => blame(self.repository, head, &planned.before, finding.clone())?,
                None => finding.clone(),
            };
            if !finding.with.is_empty() {
                finding.message += &format!(" (changed by {})", finding.with.join(" and "));
            }
            planned.candidate.members[index].findings.push(finding.hint(repair(unit, "make it hold")));
        }
        Ok(())
    }
}
