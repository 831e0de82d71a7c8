//! Code lands reviewed, with an owner's consent where it changes the gate, and on the very tree that passed.

use accede_core::Entry;
use accede_core::policy::POLICY_FILE;
use accede_core::records::{Commitment, CommittedUnit, Intent, Proposal, TrunkPosition};

use crate::books::Books;
use crate::{Landed, Verdict};

impl Books {
    pub fn land(&mut self, intent: &Intent, entry: &Entry) -> Verdict {
        let Intent { trunk, old, new, tree, .. } = intent.clone();
        let from = TrunkPosition { name: trunk.clone(), tip: old.clone() };
        require!(self.trunk.as_ref() == Some(&from), "the batch was planned on a trunk that had moved");
        let landings = intent.tasks.iter().flat_map(|task| &task.units).flat_map(|unit| &unit.code);
        let paths: Vec<String> = landings.flat_map(|code| code.paths.clone()).collect();
        self.require_checks(intent, &paths)?;
        intent.tasks.iter().try_for_each(|task| self.commit(task, entry))?;
        self.trunk = Some(TrunkPosition { tip: new.clone(), ..from });
        self.landed.push(Landed { entry: entry.number, trunk, old, new, tree, paths, moved_since: false });
        Ok(())
    }

    fn require_checks(&self, intent: &Intent, paths: &[String]) -> Verdict {
        let mut passed = Vec::new();
        for key in &intent.checks {
            let run = self.runs.get(key).filter(|run| run.passed && run.tree == intent.tree);
            passed.push(&run.ok_or("it counts a check that did not pass on the published tree")?.run);
        }
        // A new policy must pass its own checks, and the log does not hold it yet.
        if paths.iter().any(|path| path == POLICY_FILE) {
            require!(intent.tasks.len() == 1, "a change to the policy did not land alone");
            return Ok(());
        }
        let checks = self.policy.checks.values();
        let concerned = checks.filter(|check| paths.iter().any(|path| check.concerns(path)));
        let own = intent.tasks.iter().flat_map(|task| self.commands(task));
        for command in concerned.map(|check| &check.run).chain(own) {
            require!(passed.contains(&command), "`{command}` had not passed on the published tree");
        }
        Ok(())
    }

    /// The commands that the task itself asks to pass.
    fn commands(&self, task: &Commitment) -> Vec<&String> {
        let policy = &self.policy;
        let named = self.conditions(task).into_iter().filter_map(|name| policy.checks.get(name));
        let is_command =
            |text: &&String| !policy.checks.contains_key(*text) && !policy.invariants.contains_key(*text);
        named.map(|check| &check.run).chain(self.acceptance(task).iter().filter(is_command)).collect()
    }

    pub fn require_no_tree(&self, task: &Commitment) -> Verdict {
        let is_plain = task.units.iter().all(|unit| unit.code.is_none()) && self.commands(task).is_empty();
        require!(is_plain, "{} committed with no tree for its code or its checks", task.task);
        Ok(())
    }

    pub fn require_readers(&self, unit: &CommittedUnit, proposal: &Proposal) -> Verdict {
        let (name, work) = (&unit.unit, self.unit(&unit.unit)?);
        let Some(head) = &proposal.head else { return Ok(()) };
        let code = unit.code.as_ref().ok_or_else(|| format!("{name} committed without its code"))?;
        for finding in unit.warnings.iter().filter(|finding| finding.is_waived()) {
            let is_waived =
                work.waivers.iter().any(|waiver| waiver.head == *head && waiver.subject == finding.subject);
            require!(is_waived, "{name} landed past the conflict about {} with no waiver", finding.subject);
        }
        let mut consents = work.consents.iter().filter(|consent| self.is_owner(&consent.by));
        let protected = self.policy.checks.values().flat_map(|check| &check.protect);
        let is_gate = |path: &String| {
            path == POLICY_FILE
                || protected.clone().any(|rule| rule.key.is_none() && rule.files.matches(path))
        };
        let changes_gate = !code.protected.is_empty() || code.paths.iter().any(is_gate);
        let is_allowed = !changes_gate || consents.clone().any(|consent| consent.gate);
        require!(is_allowed, "{name} changed its own gate with no owner's consent");
        if consents.any(|consent| consent.unreviewed.is_some()) {
            return Ok(());
        }
        let mut reviews = work.reviews.iter().filter(|review| review.head == *head);
        let readers = reviews.clone().filter(|review| work.is_other(&review.by)).count();
        require!(reviews.all(|review| review.accepted), "{name} landed a head that was rejected");
        let is_reviewed = work.agents.is_empty() || readers >= self.policy.review.required;
        require!(is_reviewed, "{name} landed an agent's code without the reviews that it needed");
        Ok(())
    }
}
