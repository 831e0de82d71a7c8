//! One task at its place in the serial order: whole, on current reads, and within every constraint.

use std::collections::HashSet;

use accede_core::policy::Invariant;
use accede_core::records::{Commitment, CommittedUnit, Proposal};
use accede_core::{Amount, Entry, Expression, Proposed, Verb};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::Verdict;
use crate::books::{Books, known};

impl Books {
    pub fn commit(&mut self, task: &Commitment, entry: &Entry) -> Verdict {
        let mut proposals = Vec::new();
        for unit in &task.units {
            let proposal = self.require_whole(task, unit)?.clone();
            self.require_current(unit, &proposal, entry.time)?;
            self.require_readers(unit, &proposal)?;
            proposals.push(proposal);
        }
        let policy = self.policy.clone();
        let mut binding = Vec::new();
        for (name, invariant) in &policy.invariants {
            let Invariant::Expr(condition) = invariant else { continue };
            let asked_for = self.conditions(task).contains(&name);
            if asked_for || (touches(task, condition) && self.holds(condition, entry.time)) {
                binding.push((name, condition));
            }
        }
        for (unit, proposal) in task.units.iter().zip(&proposals) {
            self.take(unit, proposal, entry)?;
        }
        self.admit_effects(task, &proposals, entry.time)?;
        for (name, condition) in binding {
            require!(self.holds(condition, entry.time), "{} broke the invariant {name}", task.task);
        }
        task.units.iter().try_for_each(|unit| {
            let work = known(&mut self.units, &unit.unit)?;
            work.live_proposal()?;
            (work.committed, work.proposal, work.reviews, work.consents) = (true, None, vec![], vec![]);
            Ok(())
        })
    }

    /// What the task and its units' manifests ask to hold.
    pub fn conditions(&self, task: &Commitment) -> Vec<&String> {
        let units = task.units.iter().filter_map(|unit| self.units.get(&unit.unit));
        let own = units.flat_map(|work| &work.proposal).flat_map(|proposal| proposal.manifest.conditions());
        self.acceptance(task).iter().chain(own).collect()
    }

    pub fn acceptance(&self, task: &Commitment) -> &[String] {
        let first = task.units.first().and_then(|unit| self.units.get(&unit.unit));
        first.and_then(|work| self.tasks.get(work.task.as_ref()?)).map_or(&[], |task| &task.accept)
    }

    fn require_whole(&self, task: &Commitment, unit: &CommittedUnit) -> Verdict<&Proposal> {
        let (name, work) = (&unit.unit, self.unit(&unit.unit)?);
        for sibling in work.task.iter().filter_map(|task| self.tasks.get(task)).flat_map(|task| &task.units) {
            let is_here = task.units.iter().any(|unit| unit.unit == *sibling);
            require!(is_here, "{name} committed without {sibling}, of its own task");
        }
        let proposal = work.live_proposal()?;
        require!(proposal.number == unit.proposal, "{name} committed a proposal that it had replaced");
        require!(!work.denied, "{name} committed a proposal that was denied");
        Ok(proposal)
    }

    fn require_current(&self, unit: &CommittedUnit, proposal: &Proposal, now: Timestamp) -> Verdict {
        let (name, reads) = (&unit.unit, &proposal.manifest.reads);
        for read in reads {
            let version = match read.resource.split_once(':') {
                Some(("value", key)) => self.values.get(key).map_or(0, |stored| stored.version),
                Some(("budget", key)) => self.budgets.get(key).map_or(0, |account| account.version),
                _ => continue,
            };
            let declared = read.version.as_ref().and_then(|version| version.parse().ok());
            require!(declared == Some(version), "{name} committed on a stale read of {}", read.resource);
        }
        let knows = self.unit(name)?.knows;
        for key in unit.sets.iter().map(|set| &set.key) {
            let was_read = reads.iter().any(|read| read.resource.strip_prefix("value:") == Some(key));
            let was_seen = self.values.get(key).is_none_or(|stored| stored.entry <= knows);
            require!(was_read || was_seen, "{name} overwrote a change to {key} that it never saw");
            self.require_authority(name, (Verb::Set, key), None, now)?;
        }
        let mut paths = unit.code.iter().flat_map(|code| &code.paths);
        paths.try_for_each(|path| self.require_authority(name, (Verb::Modify, path), None, now))
    }

    /// Sets and spends exactly what was proposed. The cost of effects is taken with them.
    fn take(&mut self, unit: &CommittedUnit, proposal: &Proposal, entry: &Entry) -> Verdict {
        let (name, mut sets) = (&unit.unit, unit.sets.iter());
        for (index, proposed) in proposal.manifest.proposed_effects.iter().enumerate() {
            match proposed {
                Proposed::Set { key, to } => {
                    let as_proposed = sets.next().is_some_and(|set| (&set.key, &set.value) == (key, to));
                    require!(as_proposed, "{name} did not set {key} as it proposed");
                    let stored = self.values.entry(key.clone()).or_default();
                    (stored.value, stored.entry) = (to.clone(), entry.number);
                    stored.version += 1;
                }
                Proposed::Spend { budget, amount, .. } => {
                    let cost = Some((budget.as_str(), *amount));
                    self.pay(unit, &proposal.id('c', index), (Verb::Spend, budget), cost, entry.time)?;
                }
                Proposed::Modify(_) | Proposed::Effect(_) => {}
            }
        }
        require!(sets.next().is_none(), "{name} set a value that it did not propose");
        Ok(())
    }

    /// Requires the authority for an action and, where it has a `cost`, the charge with this id.
    pub fn pay(
        &mut self,
        unit: &CommittedUnit,
        id: &str,
        action: (Verb, &str),
        cost: Option<(&str, Amount)>,
        now: Timestamp,
    ) -> Verdict {
        let charge = unit.charges.iter().find(|charge| charge.id == id);
        let charged = charge.map(|charge| (charge.budget.as_str(), charge.amount));
        require!(charged == cost, "{} was not charged what {id} costs", unit.unit);
        self.require_authority(&unit.unit, action, charge, now)?;
        charge.map_or(Ok(()), |charge| self.charge(charge, now))
    }

    fn holds(&self, condition: &Expression, now: Timestamp) -> bool {
        let keys = |variable, all: Vec<&String>| -> Vec<String> {
            match condition.keys_of(variable) {
                Some(keys) => keys.into_iter().map(String::from).collect(),
                None => all.into_iter().cloned().collect(),
            }
        };
        let every_value = condition.keys_of("values").is_none();
        let stored = if every_value { self.values.keys().collect() } else { Vec::new() };
        let value = |key: String| self.values.get(&key).map(|stored| (key, stored.value.clone()));
        let values: Map<String, Value> = keys("values", stored).into_iter().filter_map(value).collect();
        let mut budgets = Map::new();
        for name in keys("budgets", self.budgets.keys().collect()) {
            let Some(mut account) = self.budgets.get(&name).cloned() else { continue };
            account.renew(now);
            let [limit, spent, remaining] =
                [account.limit, account.spent, account.limit - account.spent].map(Amount::approximate);
            budgets.insert(name, json!({"limit": limit, "spent": spent, "remaining": remaining}));
        }
        condition.holds(&[("values", &values.into()), ("budgets", &budgets.into())]) == Ok(true)
    }
}

fn touches(task: &Commitment, condition: &Expression) -> bool {
    let any = |variable, written: HashSet<&str>| match condition.keys_of(variable) {
        Some(keys) => keys.iter().any(|key| written.contains(key)),
        None => !written.is_empty(),
    };
    let units = task.units.iter();
    any("values", units.clone().flat_map(|unit| &unit.sets).map(|set| &*set.key).collect())
        || any("budgets", units.flat_map(|unit| &unit.charges).map(|charge| &*charge.budget).collect())
}
