//! A unit does only what its actor may, and the actor of each unit above it.

use accede_core::records::{Charge, Grant};
use accede_core::{Actor, Permission, Verb};
use jiff::Timestamp;

use crate::Verdict;
use crate::books::{Books, known};

pub fn stands(revoked: bool, expires: Option<Timestamp>, now: Timestamp) -> bool {
    !revoked && expires.is_none_or(|expires| now < expires)
}

impl Books {
    pub fn grant(&mut self, grant: &Grant, giver: &Actor) -> Verdict {
        let id = &grant.id;
        require!(!self.grants.contains_key(id), "grant {id} was given twice");
        let passes_on = match &grant.parent {
            Some(parent) => known(&mut self.grants, parent)?.holder == giver.name,
            None => false,
        };
        require!(passes_on || !giver.is_agent(), "{}, an agent, gave what it did not hold", giver.name);
        self.holdings.entry(grant.holder.clone()).or_default().push(id.clone());
        self.grants.insert(id.clone(), grant.clone());
        Ok(())
    }

    pub fn is_owner(&self, actor: &Actor) -> bool {
        let listed = |owners: &Vec<String>| owners.contains(&actor.name);
        !actor.is_agent() && self.policy.owners.as_ref().is_none_or(listed)
    }

    /// A grant, and those that it was passed down from.
    pub fn lineage(&self, id: &str) -> impl Iterator<Item = &Grant> {
        std::iter::successors(self.grants.get(id), |grant| self.grants.get(grant.parent.as_ref()?))
    }

    /// A `charge` must count against every grant that allows it.
    pub fn require_authority(
        &self,
        unit: &str,
        (verb, name): (Verb, &str),
        charge: Option<&Charge>,
        now: Timestamp,
    ) -> Verdict {
        let any_covers = |permissions: &[Permission]| permissions.iter().any(|one| one.covers(verb, name));
        let allows = |grant: &Grant| {
            stands(grant.revoked, grant.expires, now)
                && any_covers(&grant.permissions)
                && charge.is_none_or(|charge| charge.grants.contains(&grant.id))
        };
        let mut work = self.unit(unit)?;
        for _ in 0..=self.units.len() {
            let actor = &work.actor;
            let mut held = self.holdings.get(&actor.name).into_iter().flatten();
            let may = self.is_owner(actor)
                || any_covers(&self.policy.agents.may)
                || held.any(|id| self.lineage(id).all(allows));
            require!(may, "{unit} acted while {} had no authority for {verb}:{name}", actor.name);
            let Some(parent) = &work.parent else { return Ok(()) };
            work = self.unit(parent)?;
            require!(!work.withdrawn, "{unit} acted after its parent, {parent}, was withdrawn");
        }
        Err(format!("the parents of {unit} go round in a circle"))
    }
}
