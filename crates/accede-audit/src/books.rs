//! The auditor's own picture of the project, and how each entry changes it.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use accede_core::policy::POLICY_FILE;
use accede_core::records::{Approval, Charge, CheckRun, Grant, Task, TrunkPosition};
use accede_core::{Entry, Event, Policy};
use serde_json::Value;

use crate::money::Account;
use crate::outbox::Tracked;
use crate::units::Work;
use crate::{Landed, Verdict};

#[derive(Clone, Default)]
pub struct Versioned {
    pub value: Value,
    pub version: u64,
    pub entry: u64,
}

#[derive(Clone, Default)]
pub struct Books {
    pub policy: Rc<Policy>,
    policies: HashMap<String, Rc<Policy>>,
    pub trunk: Option<TrunkPosition>,
    pub last_outside_move: u64,
    pub landed: Vec<Landed>,
    pub runs: HashMap<String, CheckRun>,
    pub tasks: HashMap<String, Task>,
    pub units: HashMap<String, Work>,
    pub values: HashMap<String, Versioned>,
    pub budgets: HashMap<String, Account>,
    pub charges: HashMap<String, Charge>,
    pub grants: HashMap<String, Grant>,
    /// The ids of each holder's grants.
    pub holdings: HashMap<String, Vec<String>>,
    pub approvals: HashMap<String, Approval>,
    pub effects: HashMap<String, Tracked>,
    /// The latest effect with each name and key.
    pub identities: HashMap<(String, String), String>,
    /// How many places in lanes have been given out.
    pub places: usize,
    /// The places of each lane's unfinished effects.
    pub lanes: HashMap<String, BTreeSet<usize>>,
    /// The place and the task of each lane's latest effect that was done.
    pub last_done: HashMap<String, (usize, String)>,
}

/// A record that an entry names, and that an earlier entry must have made.
pub fn known<'a, T>(records: &'a mut HashMap<String, T>, name: &str) -> Verdict<&'a mut T> {
    records.get_mut(name).ok_or_else(|| format!("no earlier entry made {name}"))
}

impl Books {
    pub fn enter(&mut self, entry: &Entry) -> Verdict {
        let by_person = || match entry.actor.is_agent() {
            true => Err(format!("{}, an agent, did what only an owner may", entry.actor.name)),
            false => Ok(()),
        };
        match &entry.event {
            Event::PolicySeen(seen) => self.adopt(&seen.text)?,
            Event::TrunkMoved(position) => {
                (self.trunk, self.last_outside_move) = (Some(position.clone()), entry.number);
            }
            Event::TaskCreated(task) => drop(self.tasks.insert(task.name.clone(), task.clone())),
            Event::Started(unit) => self.start(unit, entry.number)?,
            Event::Proposed { unit, proposal } => known(&mut self.units, unit)?.propose(proposal)?,
            Event::Reviewed { unit, review } => known(&mut self.units, unit)?.review(review),
            Event::Answered { unit, consent } => {
                by_person()?;
                known(&mut self.units, unit)?.answer(consent)?;
            }
            Event::Judged { unit, findings, .. } => {
                known(&mut self.units, unit)?.judge(findings, entry.number)?;
            }
            Event::Waived { unit, waiver } => known(&mut self.units, unit)?.waive(waiver, &entry.actor)?,
            Event::Withdrawn { unit } => known(&mut self.units, unit)?.withdraw()?,
            Event::Checked(run) => {
                self.runs.insert(run.key.clone(), CheckRun { output: String::new(), ..run.clone() });
            }
            Event::Committed(task) => {
                self.require_no_tree(task)?;
                self.commit(task, entry)?;
                self.release(task);
            }
            Event::BudgetSet { name, limit, period, .. } => {
                by_person()?;
                self.budgets.entry(name.clone()).or_default().set(*limit, *period, entry.time);
            }
            Event::EstimateSettled { charge, amount } => {
                require!(known(&mut self.charges, charge)?.estimate, "charge {charge} was no estimate");
                self.revise(charge, *amount, entry.time)?;
            }
            Event::Granted(grant) => self.grant(grant, &entry.actor)?,
            Event::GrantRevoked { grant } => known(&mut self.grants, grant)?.revoked = true,
            Event::ApprovalIssued(approval) => {
                by_person()?;
                self.approvals.insert(approval.name.clone(), approval.clone());
            }
            Event::ApprovalRevoked { approval } => known(&mut self.approvals, approval)?.revoked = true,
            Event::EffectAttempted { effect } => self.attempt(effect, entry.time)?,
            Event::EffectSetAside { effect } => self.set_aside(effect)?,
            Event::EffectRejoined { effect } => self.rejoin(effect)?,
            Event::EffectAdvanced { effect, outcome } => self.advance(effect, outcome, entry)?,
            Event::ReversalQueued(reversal) => self.queue_reversal(reversal)?,
            // The life of an intent is the `Auditor`'s own concern, and the rest takes no part in the commit.
            _ => {}
        }
        Ok(())
    }

    fn adopt(&mut self, text: &str) -> Verdict {
        if !self.policies.contains_key(text) {
            let policy = Policy::parse(POLICY_FILE, text.as_bytes()).map_err(|error| error.message)?;
            self.policies.insert(text.to_owned(), Rc::new(policy));
        }
        self.policy = self.policies[text].clone();
        Ok(())
    }
}
