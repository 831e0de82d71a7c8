//! One effect, charge or value as a unit of its own, named so that repeating the call is a replay.

use std::cell::Cell;

use accede_core::action::Action;
use accede_core::records::{Budget, Effect, Identity, StoredValue, Unit, UnitState};
use accede_core::state::Records;
use accede_core::validate::effect::{Resolved, canonical};
use accede_core::{Actor, Amount, Call, Error, Manifest, Proposed, Read, Result, check_key, digest};
use accede_ledger::Transaction;
use serde_json::Value;

use super::Submission;
use crate::commit::Direct;
use crate::outbox::Step;
use crate::{Engine, Rules};

const CHARGE_PREFIX: &str = "charge-";
const SET_PREFIX: &str = "set-";

/// Whether the unit stands for one `budget charge` or `value set`.
pub fn is_charge_or_set(unit: &Unit) -> bool {
    match unit.proposal.as_ref().map(|proposal| &proposal.manifest.proposed_effects[..]) {
        Some([Proposed::Spend { .. }]) => unit.name.starts_with(CHARGE_PREFIX),
        Some([Proposed::Set { .. }]) => unit.name.starts_with(SET_PREFIX),
        _ => false,
    }
}

/// What came of a caller's wish to perform an effect.
pub struct Begun {
    pub unit: Unit,
    /// `None` while the unit has not committed.
    pub effect: Option<Effect>,
    /// The attempt that the caller must now make. Without one, it must not perform the effect.
    pub attempt: Option<u32>,
}

/// One caller, under the rules as they were when it called.
struct Desk<'a> {
    engine: &'a Engine,
    actor: &'a Actor,
    rules: Rules<'a>,
}

impl Engine {
    /// Commits one effect, if it may, and returns its unit and, if it committed, its id. It does not send it.
    pub fn call_effect(
        &self,
        actor: &Actor,
        call: Call,
        reads: Vec<Read>,
        parent: Option<String>,
    ) -> Result<(Unit, Option<String>)> {
        self.desk(actor)?.call_effect(call, reads, parent, |_, unit, id| Ok((unit, id)))
    }

    /// Commits a `caller` effect and waits for its turn. With nothing before it, that is one transaction.
    pub fn begin_call(
        &self,
        actor: &Actor,
        call: Call,
        reads: Vec<Read>,
        parent: Option<String>,
    ) -> Result<Begun> {
        let desk = self.desk(actor)?;
        if !matches!(desk.rules.policy.effect(&call.effect)?.action(), Action::Caller(_)) {
            let error = Error::input("caller-effect", format!("{} is performed by accede", call.effect));
            return Err(error.hint("use accede effect run"));
        }
        let begun = desk.call_effect(call, reads, parent, |transaction, unit, id| {
            let Some(id) = id else { return Ok(Begun { unit, effect: None, attempt: None }) };
            let attempt =
                self.outbox_under(&desk.rules, actor, |outbox| outbox.begin_at_once(transaction, &id))?;
            Ok(Begun { unit, effect: Some(Effect::find(transaction, &id)?), attempt })
        })?;
        match &begun.effect {
            Some(Effect { id, progress, .. }) if begun.attempt.is_none() && !progress.state.is_finished() => {
                // It cannot rejoin its lane while a dead process's intent is open.
                if progress.is_aside {
                    self.catch_up(actor)?;
                }
                let step = self.begin_effect(actor, id)?;
                let attempt = if let Step::Begun(attempt) = step { Some(attempt) } else { None };
                Ok(Begun { effect: Some(self.read(|state| Effect::find(state, id))?), attempt, ..begun })
            }
            _ => Ok(begun),
        }
    }

    /// Charges a budget once for a key. Another actor's repeat is refused, not taken for a replay. Also gives the budget as the charge left it.
    pub fn call_charge(
        &self,
        actor: &Actor,
        budget: &str,
        amount: Amount,
        key: &str,
        estimate: bool,
    ) -> Result<(Unit, Budget)> {
        check_key("a charge's key", key)?;
        let spend = Proposed::Spend { budget: budget.to_owned(), amount, estimate };
        let manifest =
            Manifest { intent: Some(key.to_owned()), proposed_effects: vec![spend], ..Manifest::default() };
        let name = |transaction: &mut Transaction| {
            let name = Self::charge_unit(budget, key);
            let is_another = |earlier: Unit| match &earlier.proposal {
                Some(made) if earlier.state == UnitState::Committed => {
                    made.manifest != manifest || made.by.name != actor.name
                }
                // A person who repeats an agent's refused charge would be judged on that agent's authority.
                _ => !actor.is_agent() && earlier.actor().is_agent(),
            };
            if transaction.get::<Unit>(&name)?.is_some_and(is_another) {
                let message = format!("the key {key:?} was already used for another charge to {budget}");
                return Err(Error::input("key-reused", message).hint("give each charge a key of its own"));
            }
            Ok(name)
        };
        self.desk(actor)?.call(manifest.clone(), None, name, |transaction, unit| {
            Ok((unit, Budget::find(transaction, budget, transaction.now())?))
        })
    }

    /// The unit that a charge's key stands for.
    pub fn charge_unit(budget: &str, key: &str) -> String {
        format!("{CHARGE_PREFIX}{}", &digest(&(budget, key))[..20])
    }

    /// Sets a value, if it is still at `version` where one is given. Also gives the value as that left it.
    pub fn call_set(
        &self,
        actor: &Actor,
        key: &str,
        to: Value,
        version: Option<u64>,
    ) -> Result<(Unit, StoredValue)> {
        let read =
            |version: u64| Read { resource: format!("value:{key}"), version: Some(version.to_string()) };
        let proposed_effects = vec![Proposed::Set { key: key.to_owned(), to }];
        let manifest = Manifest {
            reads: version.map(read).into_iter().collect(),
            proposed_effects,
            ..Manifest::default()
        };
        let name = |transaction: &mut Transaction| {
            let mut names = (transaction.next().number..).map(|number| format!("{SET_PREFIX}{number}"));
            Ok(names.find(|name| !matches!(transaction.get::<Unit>(name), Ok(Some(_)))).unwrap_or_default())
        };
        let stored =
            |transaction: &mut Transaction, unit| Ok((unit, transaction.get(key)?.unwrap_or_default()));
        self.desk(actor)?.call(manifest, None, name, stored)
    }

    /// Proposes and decides a unit with no workspace. `name` names it in the same transaction, or refuses.
    pub fn call(
        &self,
        actor: &Actor,
        manifest: Manifest,
        parent: Option<String>,
        name: impl FnOnce(&mut Transaction) -> Result<String>,
    ) -> Result<Unit> {
        self.desk(actor)?.call(manifest, parent, name, |_, unit| Ok(unit))
    }

    fn desk<'a>(&'a self, actor: &'a Actor) -> Result<Desk<'a>> {
        Ok(Desk { engine: self, actor, rules: self.rules()? })
    }
}

impl Desk<'_> {
    /// `then` also gets the effect's id, if its unit has committed.
    fn call_effect<T>(
        &self,
        call: Call,
        reads: Vec<Read>,
        parent: Option<String>,
        then: impl Fn(&mut Transaction, Unit, Option<String>) -> Result<T>,
    ) -> Result<T> {
        let (call, actor) = (Call { args: canonical(&call.args), ..call }, &self.actor.name);
        let identity = Resolved::new(&self.rules.policy, &call)?.identity;
        let manifest =
            Manifest { reads, proposed_effects: vec![Proposed::Effect(call.clone())], ..Manifest::default() };
        let replayed = Cell::new(None);
        let name = |transaction: &mut Transaction| {
            let latest = Identity::latest(transaction, &identity)?;
            if let Some(holder) = latest.as_ref().filter(|holder| holder.holds_identity(transaction.now())) {
                let unit = Unit::find(transaction, &holder.unit)?;
                if unit.actor().name == *actor && canonical(&holder.args) == call.args {
                    replayed.set(Some(holder.id.clone()));
                    return Ok(unit.name);
                }
            }
            // A call that waits for an approval finds its own unit again. A freed identity gets a new one.
            let fingerprint =
                digest(&(actor, &identity, &call.args, &parent, latest.map(|effect| effect.id)));
            Ok(format!("{}-{}", &call.effect[..call.effect.len().min(60)], &fingerprint[..16]))
        };
        self.call(manifest, parent.clone(), name, |transaction, unit| {
            let committed = unit.proposal.as_ref().filter(|_| unit.state == UnitState::Committed);
            let id = replayed.take().or(committed.map(|proposal| proposal.id('e', 0)));
            then(transaction, unit, id)
        })
    }

    /// `then` runs once, in the transaction that decides the unit or, if that had to wait, in the next.
    fn call<T>(
        &self,
        mut manifest: Manifest,
        parent: Option<String>,
        name: impl FnOnce(&mut Transaction) -> Result<String>,
        then: impl Fn(&mut Transaction, Unit) -> Result<T>,
    ) -> Result<T> {
        let Self { engine, actor, rules } = self;
        engine.check_manifest(rules, &mut manifest, None)?;
        let (name, decided) = engine.ledger.write(actor, |transaction| {
            let name = name(transaction)?;
            // Asking again changes neither a commit nor an owner's refusal.
            let outcome = match transaction.get::<Unit>(&name)? {
                Some(unit) if unit.state == UnitState::Committed => Direct::Outdated,
                Some(unit) if unit.consents.last().is_some_and(|consent| consent.denied) => {
                    engine.decide_at_once(transaction, rules, &name)?
                }
                _ => {
                    let (unit, from_workspace) = (name.clone(), true);
                    let submission =
                        Submission { unit, parent, head: None, manifest, from_workspace, decide: true };
                    engine.propose(transaction, actor, rules, submission)?
                }
            };
            let unit = Unit::find(transaction, &name)?;
            let waits = matches!(outcome, Direct::Waits) && unit.state.is_proposed();
            Ok((name, if waits { None } else { Some((outcome, then(transaction, unit)?)) }))
        })?;
        if let Some((outcome, value)) = decided {
            return engine.announce_outcome(outcome).map(|()| value);
        }
        let work = engine.read(|state| crate::plan::Work::of(state, &Unit::find(state, &name)?))?;
        engine.decide_directly(actor, &work)?;
        engine.ledger.write(actor, |transaction| then(transaction, Unit::find(transaction, &name)?))
    }
}
