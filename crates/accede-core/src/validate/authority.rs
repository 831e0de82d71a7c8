//! Does the unit's authority cover what it really does?

use jiff::Timestamp;

use super::{Desk, Tally};
use crate::records::{Basis, Charge, Effect, Grant, Source, Unit, UnitState};
use crate::state::{Records, Select, State};
use crate::{Actor, Amount, Code, Finding, Policy, Result, Verb, quoted};

/// Something that an actor wants to do, and what it costs.
#[derive(Clone, Copy)]
struct Need<'a> {
    verb: Verb,
    name: &'a str,
    amount: Amount,
}

/// The authority behind one action.
#[derive(Default)]
pub(super) struct Cover {
    pub bases: Vec<Basis>,
    /// The grants whose limits its cost counts against.
    pub grants: Vec<String>,
}

/// One actor's authority, loaded once for many questions.
struct Holder {
    actor: Actor,
    /// Each of its grants, followed by that grant's parents.
    chains: Vec<Vec<Grant>>,
}

impl Holder {
    /// A unit may do only what its actor may and the actor of each parent may, too.
    fn all_of(state: &dyn State, policy: &Policy, unit: &Unit) -> Result<Result<Vec<Self>, String>> {
        let mut actors = vec![unit.actor().clone()];
        let mut parent = unit.parent.clone();
        while let Some(name) = parent {
            let unit = Unit::find(state, &name)?;
            if unit.state == UnitState::Withdrawn {
                return Ok(Err(format!("its parent unit, {name}, was withdrawn")));
            }
            actors.push(unit.actor().clone());
            parent = unit.parent;
        }
        let load = |actor: Actor| {
            let grants: Vec<Grant> =
                if policy.is_owner(&actor) { Vec::new() } else { state.select(Select::list(&actor.name))? };
            let chains = grants.into_iter().map(|grant| grant.chain(state)).collect::<Result<_>>()?;
            Ok(Self { actor, chains })
        };
        actors.into_iter().map(load).collect::<Result<_>>().map(Ok)
    }

    /// Adds this actor's basis to `cover`, or says why there is none.
    fn cover(&self, policy: &Policy, now: Timestamp, need: Need, cover: &mut Cover) -> Result<(), String> {
        let Need { verb, name, amount } = need;
        let basis = |permission: String, source| Basis { actor: self.actor.name.clone(), permission, source };
        if policy.is_owner(&self.actor) {
            cover.bases.push(basis(format!("{verb}:**"), Source::Owner));
            return Ok(());
        }
        if let Some(permission) = policy.agents.may.iter().find(|permission| permission.covers(verb, name)) {
            cover.bases.push(basis(permission.to_string(), Source::Standing));
            return Ok(());
        }
        let mut refusal = format!("{} lacks the permission {verb}:{name}", self.actor.name);
        let covering = |grant: &Grant| {
            grant.permissions.iter().find(|permission| permission.covers(verb, name)).cloned()
        };
        for chain in self.chains.iter().filter(|chain| chain.iter().all(|grant| covering(grant).is_some())) {
            let exceeded = |grant: &Grant| {
                let left = grant.limit? - grant.spent;
                (amount > left)
                    .then(|| format!("grant {} has {left} of its limit left, not {amount}", grant.id))
            };
            match chain.iter().find_map(|grant| grant.ended(now).or_else(|| exceeded(grant))) {
                Some(reason) => {
                    refusal = format!("{} lacks the permission {verb}:{name}: {reason}", self.actor.name)
                }
                None => {
                    let permission = covering(&chain[0]).map(String::from).unwrap_or_default();
                    cover.bases.push(basis(permission, Source::Grant(chain[0].id.clone())));
                    cover.grants.extend(chain.iter().map(|grant| grant.id.clone()));
                    return Ok(());
                }
            }
        }
        Err(refusal)
    }
}

fn cover(
    holders: &Result<Vec<Holder>, String>,
    policy: &Policy,
    now: Timestamp,
    need: Need,
) -> Result<Cover, Box<Finding>> {
    let permission = format!("{}:{}", need.verb, need.name);
    let refuse = |message: &str| Finding::block(Code::NoAuthority, &permission, message);
    let mut cover = Cover::default();
    for holder in holders.as_ref().map_err(|reason| refuse(reason))? {
        holder.cover(policy, now, need, &mut cover).map_err(|reason| {
            let grant = format!("accede grant add {} {}", quoted(&holder.actor.name), quoted(&permission));
            refuse(&reason).hint(format!("leave it out, or ask an owner for: {grant}; then submit again"))
        })?;
    }
    cover.grants.sort();
    cover.grants.dedup();
    Ok(cover)
}

impl Tally<'_> {
    fn rely_on(&mut self, cover: &Cover) {
        for basis in &cover.bases {
            if !self.taken.authority.contains(basis) {
                self.taken.authority.push(basis.clone());
            }
        }
    }
}

/// Notes the authority for one action or, failing that, the finding.
pub(super) fn require(
    desk: &Desk,
    tally: &mut Tally,
    verb: Verb,
    name: &str,
    amount: Amount,
) -> Result<Cover> {
    let holders = Holder::all_of(&desk.state, desk.policy, tally.unit)?;
    let cover =
        cover(&holders, desk.policy, desk.now, Need { verb, name, amount }).unwrap_or_else(|finding| {
            tally.findings.push(*finding);
            Cover::default()
        });
    tally.rely_on(&cover);
    Ok(cover)
}

pub(super) fn for_code(desk: &Desk, tally: &mut Tally) -> Result<()> {
    let Some(code) = tally.taken.code.clone() else { return Ok(()) };
    let holders = Holder::all_of(&desk.state, desk.policy, tally.unit)?;
    let mut refusal: Option<Finding> = None;
    for path in &code.paths {
        match cover(
            &holders,
            desk.policy,
            desk.now,
            Need { verb: Verb::Modify, name: path, amount: Amount::ZERO },
        ) {
            Ok(cover) => tally.rely_on(&cover),
            Err(finding) => refusal = Some(refusal.unwrap_or(*finding).at(path, None)),
        }
    }
    if let Some(mut finding) = refusal {
        if finding.locations.len() > 1 {
            finding.message +=
                &format!(", and that for {} more of the files that it changes", finding.locations.len() - 1);
        }
        finding.locations.truncate(20);
        tally.findings.push(finding);
    }
    Ok(())
}

/// Why a committed effect may no longer leave, if its authority has ended since.
pub fn lapsed(state: &dyn State, policy: &Policy, effect: &Effect, now: Timestamp) -> Result<Option<String>> {
    // The cost was counted against these very grants, so no other one can stand in for them.
    for basis in &effect.authority {
        if let Source::Grant(id) = &basis.source
            && let Some(grant) = state.get::<Grant>(id)?
            && let Some(reason) = grant.chain(state)?.iter().find_map(|grant| grant.ended(now))
        {
            return Ok(Some(reason));
        }
    }
    let mut holders = Holder::all_of(state, policy, &Unit::find(state, &effect.unit)?)?;
    let is_granted = |holder: &Holder| {
        let mut bases = effect.authority.iter().filter(|basis| basis.actor == holder.actor.name);
        bases.any(|basis| matches!(basis.source, Source::Grant(_)))
    };
    if let Ok(holders) = &mut holders {
        holders.retain(|holder| !is_granted(holder));
    }
    // A grant stands in for standing authority that has ended only if its limit has room for the cost.
    let charge = effect.charge.as_ref().map(|id| state.get::<Charge>(id)).transpose()?.flatten();
    let amount = charge.map_or(Amount::ZERO, |charge| charge.amount);
    match cover(&holders, policy, now, Need { verb: Verb::Effect, name: &effect.name, amount }) {
        Ok(_) => super::approval::lapsed(state, policy, effect, now),
        Err(finding) => Ok(Some(finding.message)),
    }
}
