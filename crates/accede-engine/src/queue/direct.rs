//! Ledger-only tasks, which never wait for anyone's checks.

use std::time::Duration;

use accede_core::records::{TrunkPosition, Unit};
use accede_core::validate::read::Resource;
use accede_core::{Actor, Error, Policy, Result};
use accede_ledger::Transaction;

use crate::commit::{Direct, commit_directly};
use crate::plan::Work;
use crate::{Engine, Rules};

const PAUSE: Duration = Duration::from_millis(2);

impl Rules<'_> {
    /// The trunk's position as these rules found it.
    pub(crate) fn seen(&self) -> Option<TrunkPosition> {
        Some(TrunkPosition { name: self.trunk.as_ref()?.name.clone(), tip: self.tip.clone()? })
    }

    /// Whether no landing has settled, and no other policy was seen, since these rules were read.
    pub(crate) fn are_current(&self, transaction: &Transaction) -> Result<bool> {
        self.sighting.is_current(transaction, &self.policy)
    }
}

/// Whether the ledger alone can judge all that the task read.
fn reads_only_ledger(policy: &Policy, work: &Work) -> bool {
    let mut reads =
        work.units.iter().flat_map(|unit| &unit.proposal).flat_map(|proposal| &proposal.manifest.reads);
    reads.all(|read| {
        matches!(Resource::parse(policy, &read.resource), Ok(Resource::Value(_) | Resource::Budget(_)))
    })
}

impl Engine {
    /// Decides a task in the transaction that completed it, if that needs nothing from outside.
    pub(crate) fn decide_at_once(
        &self,
        transaction: &mut Transaction,
        rules: &Rules,
        unit: &str,
    ) -> Result<Direct> {
        let work = Work::of(transaction, &Unit::find(transaction, unit)?)?;
        let policy = &rules.policy;
        let is_simple =
            work.missing().is_empty() && !work.needs_queue(policy) && reads_only_ledger(policy, &work);
        if !is_simple || self.replacing_policy || !rules.are_current(transaction)? {
            return Ok(Direct::Waits);
        }
        commit_directly(transaction, policy, rules.seen(), &work.candidate(), false)
    }

    /// Decides a complete ledger-only task, waiting out an open intent that matters to it.
    pub(crate) fn decide_directly(&self, actor: &Actor, work: &Work) -> Result<()> {
        if self.replacing_policy {
            return Err(Error::input("bad-policy", "with --replace-policy, only a new policy can commit"));
        }
        loop {
            let mut rules = self.rules()?;
            // Its candidate would have no code, and would commit as if that had landed.
            if work.needs_queue(&rules.policy) {
                return Ok(());
            }
            let reads_trunk = !reads_only_ledger(&rules.policy, work);
            if reads_trunk {
                rules = self.fetch_rules()?;
            }
            let mut candidate = work.candidate();
            for (unit, member) in work.units.iter().zip(&mut candidate.members) {
                member.findings = self.stale_reads(&rules.policy, unit, rules.tip.as_ref())?;
            }
            let outcome =
                self.ledger.write(actor, |transaction| match rules.are_current(transaction)? {
                    true => {
                        commit_directly(transaction, &rules.policy, rules.seen(), &candidate, reads_trunk)
                    }
                    false => Ok(Direct::Waits),
                })?;
            match outcome {
                Direct::Committed | Direct::Outdated => return Ok(()),
                Direct::Blocked(news) => return self.announce(&news),
                Direct::Waits => {
                    self.catch_up(actor)?;
                    std::thread::sleep(PAUSE);
                }
            }
        }
    }
}
