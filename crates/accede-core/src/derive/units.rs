//! The books on units.

use super::Moment;
use crate::records::{Accesses, Consent, Observation, Pin, Proposal, Review, Unit, UnitState, Waiver};
use crate::state::{Overlay, Records};
use crate::validate::waiver::covering;
use crate::{Actor, Code, Finding, Result};

pub fn enter(unit: &mut Unit, state: UnitState, moment: Moment) {
    (unit.state, unit.changed, unit.changed_at) = (state, moment.number, moment.time);
    unit.findings.clear();
}

pub fn propose(state: &mut Overlay, name: &str, proposal: &Proposal, moment: Moment) -> Result<()> {
    if let Some(head) = &proposal.head
        && state.get::<Pin>(head)?.is_none()
    {
        state.put(&Pin { head: head.clone(), unit: name.to_owned() });
    }
    state.change(name, |unit: &mut Unit| {
        // A rejection lasts as long as the head. An acceptance also confirmed the manifest's claims.
        let same_claims = unit.proposal.as_ref().is_some_and(|old| old.manifest == proposal.manifest);
        let stands = |review: &Review| {
            Some(&review.head) == proposal.head.as_ref() && (same_claims || !review.accepted)
        };
        unit.reviews.retain(stands);
        unit.waivers.retain(|waiver| Some(&waiver.head) == proposal.head.as_ref());
        unit.consents.clear();
        if proposal.by.is_agent() && !unit.agents().any(|agent| *agent == proposal.by) {
            unit.coauthors.push(proposal.by.clone());
        }
        unit.intent = proposal.manifest.intent.clone().or(unit.intent.take());
        unit.proposal = Some(proposal.clone());
        enter(unit, UnitState::Queued, moment);
    })?;
    Ok(())
}

pub fn review(state: &mut Overlay, name: &str, review: &Review, moment: Moment) -> Result<()> {
    state.change(name, |unit: &mut Unit| {
        unit.reviews.retain(|earlier| earlier.by.name != review.by.name);
        unit.reviews.push(review.clone());
        reconsider(unit, moment);
    })?;
    Ok(())
}

pub fn answer(state: &mut Overlay, name: &str, consent: &Consent, moment: Moment) -> Result<()> {
    state.change(name, |unit: &mut Unit| {
        // A denial takes back all that was allowed before it.
        unit.consents.retain(|_| !consent.denied);
        unit.consents.push(consent.clone());
        reconsider(unit, moment);
    })?;
    Ok(())
}

pub fn waive(state: &mut Overlay, name: &str, waiver: &Waiver, moment: Moment) -> Result<()> {
    state.change(name, |unit: &mut Unit| {
        unit.waivers.push(waiver.clone());
        let findings = std::mem::take(&mut unit.findings);
        unit.findings = findings.into_iter().filter(|finding| covering(unit, finding).is_none()).collect();
        reconsider(unit, moment);
    })?;
    Ok(())
}

pub fn observe(
    state: &mut Overlay,
    name: &str,
    actor: &Actor,
    seen: &Accesses,
    moment: Moment,
) -> Result<()> {
    let mut accesses = state.get::<Observation>(name)?.unwrap_or_default().accesses;
    accesses.extend(seen.clone());
    state.put(&Observation {
        unit: name.to_owned(),
        actor: actor.name.clone(),
        entry: moment.number,
        accesses,
    });
    Ok(())
}

/// Queues a unit again that only waited for, or was only stopped by, a reader's answer.
fn reconsider(unit: &mut Unit, moment: Moment) {
    let mut blocks = unit.findings.iter().filter(|finding| finding.blocks() && !finding.code.holds());
    let only_rejected = blocks.all(|finding| finding.code == Code::ReviewRejected);
    if matches!(unit.state, UnitState::Queued | UnitState::Held | UnitState::Returned) && only_rejected {
        enter(unit, UnitState::Queued, moment);
    }
}

pub fn judge(
    state: &mut Overlay,
    name: &str,
    verdict: UnitState,
    findings: &[Finding],
    moment: Moment,
) -> Result<()> {
    state.change(name, |unit: &mut Unit| {
        enter(unit, verdict, moment);
        unit.findings = findings.to_vec();
        if findings.iter().any(|finding| finding.code == Code::WriteConflict) {
            unit.informed = moment.number;
        }
    })?;
    Ok(())
}
