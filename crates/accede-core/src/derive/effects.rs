//! The books on the outbox.

use jiff::Timestamp;
use serde_json::Value;

use super::money;
use crate::policy::Class;
use crate::records::{Approval, Approver, Effect, EffectState, Identity, Lane, Outcome, Progress};
use crate::state::Overlay;
use crate::{Amount, Result};

pub fn release(state: &mut Overlay, effect: &Effect, place: u64) -> Result<()> {
    state.put(&Effect { progress: Progress { place, ..Progress::default() }, ..effect.clone() });
    state.put(&Identity { identity: effect.identity.clone(), effect: effect.id.clone() });
    use_approval(state, effect)
}

pub fn use_approval(state: &mut Overlay, effect: &Effect) -> Result<()> {
    if let Some(Approver::Approval(name)) = &effect.approver {
        state.change(name, |approval: &mut Approval| {
            approval.uses = approval.uses.saturating_sub(1);
            approval.used_by = Some(effect.unit.clone());
        })?;
    }
    Ok(())
}

pub fn attempt(state: &mut Overlay, id: &str, now: Timestamp) -> Result<()> {
    state.change(id, |Effect { progress, .. }: &mut Effect| {
        progress.state = EffectState::Sending;
        progress.attempts += 1;
        progress.first_attempt.get_or_insert(now);
        (progress.last_attempt, progress.not_before) = (Some(now), None);
    })?;
    Ok(())
}

pub fn set_aside(state: &mut Overlay, id: &str) -> Result<()> {
    state.change(id, |Effect { progress, .. }: &mut Effect| {
        let reason = "it waits for its caller to repeat the call, and meanwhile its lane goes on";
        (progress.is_aside, progress.reason) = (true, Some(reason.to_owned()));
    })?;
    Ok(())
}

pub fn rejoin(state: &mut Overlay, id: &str, entry: u64, now: Timestamp) -> Result<()> {
    state.change(id, |Effect { progress, .. }: &mut Effect| {
        (progress.is_aside, progress.reason) = (false, None);
        (progress.rejoined, progress.not_before) = (Some(entry << 16), Some(now));
    })?;
    Ok(())
}

pub fn advance(state: &mut Overlay, id: &str, outcome: &Outcome, now: Timestamp) -> Result<()> {
    let effect = state.change(id, |Effect { progress, .. }: &mut Effect| {
        let (state, reason) = match outcome {
            Outcome::Done(_) => (EffectState::Done, None),
            Outcome::Later { reason, .. } => (EffectState::Pending, Some(reason)),
            Outcome::Unknown(reason) => (EffectState::Unknown, Some(reason)),
            Outcome::Failed(reason) | Outcome::NeedsOwner(reason) => (EffectState::Failed, Some(reason)),
            Outcome::Cancelled(reason) => (EffectState::Cancelled, Some(reason)),
            Outcome::Again => (EffectState::Pending, None),
        };
        (progress.state, progress.reason) = (state, reason.cloned());
        progress.is_aside = false;
        progress.finished_at = state.is_finished().then_some(now);
        progress.needs_owner = matches!(outcome, Outcome::NeedsOwner(_));
        (progress.not_before, progress.in_doubt) = match outcome {
            Outcome::Later { at, in_doubt, .. } => (Some(*at), *in_doubt),
            other => (None, matches!(other, Outcome::Unknown(_))),
        };
        match outcome {
            Outcome::Done(result) => progress.result = result.clone(),
            Outcome::Again => (progress.tries, progress.first_attempt, progress.insisted) = (0, None, true),
            _ => progress.tries += 1,
        }
    })?;
    match (outcome, &effect.reverses) {
        (Outcome::Done(_), None) => state.put(&Lane { name: effect.lane, effect: effect.id }),
        (Outcome::Done(_), Some(original)) => {
            let original = state.change(original, |original: &mut Effect| {
                original.progress.state = EffectState::Compensated
            })?;
            // A compensation makes up for an effect, but the money stays spent.
            if original.class == Class::Reversible {
                refund(state, &original, now)?;
            }
        }
        (Outcome::Failed(_) | Outcome::Cancelled(_), None) => refund(state, &effect, now)?,
        _ => {}
    }
    Ok(())
}

pub fn note_late_success(state: &mut Overlay, id: &str, result: &Value) -> Result<()> {
    state.change(id, |Effect { progress, .. }: &mut Effect| {
        let reason = "it was settled as not done, and then the receiver said that it happened";
        (progress.reason, progress.result) = (Some(reason.to_owned()), result.clone());
    })?;
    Ok(())
}

fn refund(state: &mut Overlay, effect: &Effect, now: Timestamp) -> Result<()> {
    effect.charge.as_ref().map_or(Ok(()), |charge| money::revise(state, charge, Amount::ZERO, now))
}
