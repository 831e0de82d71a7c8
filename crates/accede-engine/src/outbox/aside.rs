//! A `caller` effect that nobody begins must neither stop its lane nor be lost.

use accede_core::action::Action;
use accede_core::records::{Approver, Effect, EffectState, Intent, Lane, Outcome, Unit};
use accede_core::state::{Records, State};
use accede_core::{Event, Result};
use accede_ledger::Transaction;

use super::Step;
use super::answer::advance;
use super::next::{ahead, unfinished_previous};

/// Takes an effect out of its lane if it waits, itself or behind one of its task, for a caller who has gone.
pub fn clear_lane(transaction: &mut Transaction, effect: &Effect) -> Result<bool> {
    let mut first = effect.clone();
    while let Some(previous) = unfinished_previous(transaction, &first)? {
        first = previous;
    }
    if !is_abandoned(transaction, &first)? {
        return Ok(false);
    }
    if is_whole_call(transaction, &first)? {
        let reason = "its caller never began it, and its lane waited";
        advance(transaction, &first, Outcome::Cancelled(reason.to_owned()))?;
    } else {
        log_from(transaction, &first, |effect| Event::EffectSetAside { effect })?;
    }
    Ok(true)
}

/// The step for an effect that is aside.
pub fn rejoin(transaction: &mut Transaction, effect: &Effect, is_caller: bool) -> Result<Step> {
    if let Some(previous) = unfinished_previous(transaction, effect)? {
        return Ok(Step::Behind(previous.id));
    }
    if !is_caller && matches!(effect.action, Action::Caller(_)) {
        return Ok(Step::Stuck);
    }
    // An intent's effects have earlier places, but are not in their lanes yet.
    if transaction.only::<Intent>()?.is_some() {
        return Ok(Step::Busy);
    }
    log_from(transaction, effect, |effect| Event::EffectRejoined { effect }).map(|()| Step::Advanced)
}

/// Whether it is aside, and the first of its task to be. Only that one may be given up: the rest end with it.
pub fn waits_for_caller(state: &dyn State, effect: &Effect) -> Result<bool> {
    Ok(effect.progress.is_aside && unfinished_previous(state, effect)?.is_none())
}

/// Logs an event for this effect and for each later one of its task.
fn log_from(transaction: &mut Transaction, effect: &Effect, event: fn(String) -> Event) -> Result<()> {
    let mut next = Some(effect.id.clone());
    while let Some(id) = next {
        let effect = Effect::find(transaction, &id)?;
        if !effect.progress.state.is_finished() {
            transaction.log(event(id))?;
        }
        next = effect.next;
    }
    Ok(())
}

/// Nothing committed with it and nobody approved it, so the same call can simply be made anew.
fn is_whole_call(transaction: &Transaction, effect: &Effect) -> Result<bool> {
    let unit = Unit::find(transaction, &effect.unit)?;
    let is_alone =
        unit.proposal.as_ref().is_some_and(|proposal| proposal.manifest.proposed_effects.len() == 1);
    Ok(is_alone && unit.head().is_none() && unit.task.is_none() && effect.approver.is_none())
}

/// Nobody has begun it, though its turn came more than a time-out ago or its caller left to wait for an owner.
fn is_abandoned(transaction: &Transaction, effect: &Effect) -> Result<bool> {
    let progress = &effect.progress;
    let is_unbegun = matches!(effect.action, Action::Caller(_)) && progress.state == EffectState::Pending;
    if !is_unbegun || progress.in_doubt || ahead(transaction, effect)?.is_some() {
        return Ok(false);
    }
    if matches!(effect.approver, Some(Approver::Owner(_))) && progress.not_before.is_none() {
        return Ok(true);
    }
    let mut turn = effect.committed_at.max(progress.not_before.unwrap_or_default());
    for id in transaction.get::<Lane>(&effect.lane)?.map(|lane| lane.effect).iter().chain(&effect.previous) {
        turn = turn.max(Effect::find(transaction, id)?.progress.finished_at.unwrap_or_default());
    }
    let turn = effect.window.as_ref().and_then(|window| window.next_open(turn).ok()).unwrap_or(turn);
    Ok(turn + effect.timeout.0 < transaction.now())
}
