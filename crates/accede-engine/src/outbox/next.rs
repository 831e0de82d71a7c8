//! What is the next thing to do with an effect? Asked in the transaction that records the attempt.

use accede_core::action::Action;
use accede_core::records::{Effect, EffectState, Outcome};
use accede_core::state::{Records, Select, State};
use accede_core::validate::authority::lapsed;
use accede_core::{Policy, Result};
use accede_ledger::Transaction;
use jiff::Timestamp;

use super::answer::{advance, doubt};
use super::{Step, aside, reversal};

pub enum Move {
    Send,
    /// Ask the receiver whether it happened. Holds the time of asking.
    Ask(Timestamp),
    Stop(Step),
}

/// The caller holds the effect's lease, so nobody alive on this ledger is sending it.
pub fn decide(
    transaction: &mut Transaction,
    policy: &Policy,
    effect: &Effect,
    is_caller: bool,
) -> Result<Move> {
    let (progress, now) = (&effect.progress, transaction.now());
    let by_caller = matches!(effect.action, Action::Caller(_));
    let conclude = |transaction: &mut Transaction, outcome| {
        advance(transaction, effect, outcome).map(|()| Move::Stop(Step::Advanced))
    };
    match progress.state {
        EffectState::Pending => {}
        // A caller that comes back, however late, can settle it with a receiver that deduplicates.
        EffectState::Unknown
            if is_caller
                && may_repeat(effect, now)
                && lapsed(transaction, policy, effect, now)?.is_none() => {}
        EffectState::Unknown => return Ok(Move::Stop(Step::Stuck)),
        EffectState::Sending => {
            // A caller holds no lease, so only its time-out tells that it is gone.
            let deadline = progress.last_attempt.unwrap_or(now) + effect.timeout.0;
            return match by_caller && now < deadline {
                true => Ok(Move::Stop(Step::Busy)),
                false => conclude(
                    transaction,
                    doubt(effect, now, "its sender stopped before the answer was recorded"),
                ),
            };
        }
        _ => return Ok(Move::Stop(Step::Finished)),
    }
    let refusal = if effect.reverses.is_some() { None } else { lapsed(transaction, policy, effect, now)? };
    if let Some(reason) = refusal.as_ref().filter(|_| !progress.in_doubt) {
        return conclude(transaction, Outcome::Cancelled(reason.clone()));
    }
    if let Some(forge) = &policy.forge
        && progress.attempts == 0
        && !crate::forge::unmerged(transaction, policy, effect)?.is_empty()
    {
        let reason = format!("it waits until the pull request to {} has merged", forge.base);
        return Ok(Move::Stop(Step::Unable(reason)));
    }
    if progress.is_aside {
        return aside::rejoin(transaction, effect, is_caller).map(Move::Stop);
    }
    if let Some(other) = ahead(transaction, effect)? {
        let has_left = other.unit != effect.unit && aside::clear_lane(transaction, &other)?;
        return Ok(Move::Stop(if has_left { Step::Advanced } else { Step::Behind(other.id) }));
    }
    if let Some(at) = progress.not_before.filter(|&at| now < at) {
        return Ok(Move::Stop(Step::NotBefore(at)));
    }
    let opens = effect.window.as_ref().map_or(Ok(now), |window| window.next_open(now));
    let awaits_caller = by_caller && !is_caller;
    let repeats_now = may_repeat(effect, now) && refusal.is_none() && opens == Ok(now) && !awaits_caller;
    if progress.in_doubt && !repeats_now {
        if effect.lookup.is_some() {
            return Ok(Move::Ask(now));
        }
        let is_deserted = awaits_caller && progress.not_before.unwrap_or(now) + effect.timeout.0 < now;
        if refusal.is_some() || !may_repeat(effect, now) || is_deserted {
            let reason =
                [progress.reason.clone(), refusal].into_iter().flatten().collect::<Vec<_>>().join("; ");
            return conclude(transaction, Outcome::Unknown(reason));
        }
    }
    if let Some(reason) = reversal::superseded(transaction, effect)? {
        return conclude(transaction, Outcome::NeedsOwner(reason));
    }
    Ok(match opens {
        Ok(opens) if now < opens => Move::Stop(Step::NotBefore(opens)),
        Err(cause) => Move::Stop(Step::Unable(cause)),
        Ok(_) if awaits_caller => Move::Stop(Step::Stuck),
        Ok(_) => Move::Send,
    })
}

/// Whether the receiver would still recognise the key when a repeat arrives, and tries are left.
pub fn may_repeat(effect: &Effect, now: Timestamp) -> bool {
    let age = now.duration_since(effect.progress.first_attempt.unwrap_or(now)).unsigned_abs();
    effect.action.deduplicates_for().is_some_and(|lifetime| age + effect.timeout.0 * 2 < lifetime)
        && effect.progress.tries <= u32::from(effect.retries)
}

/// The unfinished effect that must go first: the one before it in its task, or in its lane.
pub fn ahead(transaction: &Transaction, effect: &Effect) -> Result<Option<Effect>> {
    if let Some(previous) = unfinished_previous(transaction, effect)? {
        return Ok(Some(previous));
    }
    let lane = Effect::lane_list(&effect.lane);
    // A reversal keeps its original's place, and so waits only for a request that is under way.
    if effect.reverses.is_some() {
        let in_flight = |other: &Effect| other.progress.state == EffectState::Sending;
        return Ok(transaction.select(Select::list(&lane))?.into_iter().find(in_flight));
    }
    let first = transaction.select::<Effect>(Select::First(&lane, 1))?.pop();
    // A repeat goes on even if a reversal has come in ahead of it: it may have arrived already.
    Ok(first.filter(|first| first.id != effect.id && !effect.progress.in_doubt))
}

pub fn unfinished_previous(state: &dyn State, effect: &Effect) -> Result<Option<Effect>> {
    let previous = effect.previous.as_ref().map(|id| Effect::find(state, id)).transpose()?;
    Ok(previous.filter(|previous| !previous.progress.state.is_finished()))
}
