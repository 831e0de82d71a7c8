//! One effect, charge or value as a unit of its own, named so that repeating the call is a replay.

use accede_core::records::{Identity, Unit, UnitState};
use accede_core::state::Records;
use accede_core::validate::effect::{Resolved, canonical};
use accede_core::{Actor, Amount, Call, Error, Manifest, Proposed, Read, Result, check_key, digest};
use accede_ledger::Transaction;
use serde_json::Value;

use super::Submission;
use crate::Engine;
use crate::commit::Direct;

impl Engine {
    /// Commits one effect, if it may, and returns its unit and, if it committed, its id. It does not send it.
    pub fn call_effect(
        &self,
        actor: &Actor,
        call: Call,
        reads: Vec<Read>,
        parent: Option<String>,
    ) -> Result<(Unit, Option<String>)> {
        let call = Call { args: canonical(&call.args), ..call };
        let identity = Resolved::new(&self.rules()?.policy, &call)?.identity;
        let manifest =
            Manifest { reads, proposed_effects: vec![Proposed::Effect(call.clone())], ..Manifest::default() };
        let mut replayed = None;
        let unit = self.call(actor, manifest, parent, |transaction| {
            let latest = Identity::latest(transaction, &identity)?;
            if let Some(holder) = latest.as_ref().filter(|holder| holder.holds_identity(transaction.now())) {
                let unit = Unit::find(transaction, &holder.unit)?;
                if unit.actor().name == actor.name && canonical(&holder.args) == call.args {
                    replayed = Some(holder.id.clone());
                    return Ok(unit.name);
                }
            }
            // A call that waits for an approval finds its own unit again. A freed identity gets a new one.
            let fingerprint = digest(&(&actor.name, &identity, &call.args, latest.map(|effect| effect.id)));
            Ok(format!("{}-{}", &call.effect[..call.effect.len().min(60)], &fingerprint[..16]))
        })?;
        let committed = unit.proposal.as_ref().filter(|_| unit.state == UnitState::Committed);
        let id = replayed.or(committed.map(|proposal| proposal.id('e', 0)));
        Ok((unit, id))
    }

    /// Charges a budget once for a key, whoever repeats it.
    pub fn call_charge(
        &self,
        actor: &Actor,
        budget: &str,
        amount: Amount,
        key: &str,
        estimate: bool,
    ) -> Result<Unit> {
        check_key("a charge's key", key)?;
        let spend = Proposed::Spend { budget: budget.to_owned(), amount, estimate };
        let manifest =
            Manifest { intent: Some(key.to_owned()), proposed_effects: vec![spend], ..Manifest::default() };
        let name = Self::charge_unit(budget, key);
        self.call(actor, manifest.clone(), None, |transaction| {
            let earlier = transaction.get::<Unit>(&name)?.filter(|unit| unit.state == UnitState::Committed);
            if earlier.and_then(|unit| unit.proposal).is_some_and(|earlier| earlier.manifest != manifest) {
                let message = format!("the key {key:?} was already used for another charge to {budget}");
                return Err(Error::input("key-reused", message).hint("give each charge a key of its own"));
            }
            Ok(name.clone())
        })
    }

    /// The unit that a charge's key stands for.
    pub fn charge_unit(budget: &str, key: &str) -> String {
        format!("charge-{}", &digest(&(budget, key))[..20])
    }

    /// Sets a value, if it is still at `version` where one is given.
    pub fn call_set(&self, actor: &Actor, key: &str, to: Value, version: Option<u64>) -> Result<Unit> {
        let read =
            |version: u64| Read { resource: format!("value:{key}"), version: Some(version.to_string()) };
        let proposed_effects = vec![Proposed::Set { key: key.to_owned(), to }];
        let manifest = Manifest {
            reads: version.map(read).into_iter().collect(),
            proposed_effects,
            ..Manifest::default()
        };
        self.call(actor, manifest, None, |transaction| {
            let mut names = (transaction.next().number..).map(|number| format!("set-{number}"));
            Ok(names.find(|name| !matches!(transaction.get::<Unit>(name), Ok(Some(_)))).unwrap_or_default())
        })
    }

    /// Proposes and decides a unit with no workspace. `name` names it in the same transaction, or refuses.
    pub fn call(
        &self,
        actor: &Actor,
        mut manifest: Manifest,
        parent: Option<String>,
        name: impl FnOnce(&mut Transaction) -> Result<String>,
    ) -> Result<Unit> {
        let rules = self.rules()?;
        self.check_manifest(&rules, &mut manifest, None)?;
        let (unit, outcome) = self.ledger.write(actor, |transaction| {
            let name = name(transaction)?;
            let is_settled = |unit: &Unit| {
                unit.state == UnitState::Committed
                    || unit.consents.last().is_some_and(|consent| consent.denied)
            };
            let outcome = match transaction.get::<Unit>(&name)?.filter(is_settled) {
                Some(unit) if unit.state != UnitState::Committed => {
                    self.decide_at_once(transaction, &rules, &name)?
                }
                Some(_) => Direct::Outdated,
                None => {
                    let (unit, from_workspace) = (name.clone(), true);
                    let submission =
                        Submission { unit, parent, head: None, manifest, from_workspace, decide: true };
                    self.propose(transaction, actor, &rules, submission)?
                }
            };
            Ok((Unit::find(transaction, &name)?, outcome))
        })?;
        if !matches!(outcome, Direct::Waits) || !unit.state.is_proposed() {
            return self.announce_outcome(outcome).map(|()| unit);
        }
        self.decide_directly(actor, &self.read(|state| crate::plan::Work::of(state, &unit))?)?;
        self.read(|state| Unit::find(state, &unit.name))
    }
}
