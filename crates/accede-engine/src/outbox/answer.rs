//! Recording what an attempt, a lookup or an owner showed, and all that follows from it.

use std::time::Duration;

use accede_core::records::{Effect, EffectState, Outcome};
use accede_core::{Error, Event, Result};
use accede_ledger::Transaction;
use jiff::Timestamp;
use serde_json::Value;

use super::next::may_repeat;
use super::{Outbox, departure, needs_owner, reversal};
use crate::adapters::{Answer, Lookup};

const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// What an owner found out about an effect.
#[derive(Clone, Debug)]
pub enum Resolution {
    Done(Value),
    NotDone,
    /// It did not happen, and should be sent again.
    Again,
}

impl Outbox<'_> {
    /// Records the answer to attempt number `attempt`.
    pub fn finish(&self, id: &str, attempt: u32, answer: Answer) -> Result<()> {
        let late = self.ledger.write(self.actor, |transaction| {
            let effect = Effect::find(transaction, id)?;
            record(transaction, &effect, attempt, answer)
        })?;
        late.map_or(Ok(()), Err)
    }

    /// Records what the receiver said when it was asked, at `asked_at`, about `asked`.
    pub(super) fn learn(&self, asked: &Effect, asked_at: Timestamp, lookup: Lookup) -> Result<()> {
        self.ledger.write(self.actor, |transaction| {
            let (effect, now) = (Effect::find(transaction, &asked.id)?, transaction.now());
            let progress = &effect.progress;
            let flight = effect.lookup.as_ref().map_or(Duration::ZERO, |(_, span)| span.0);
            let arrived_by = progress.last_attempt.unwrap_or(now) + departure(&effect) + flight;
            let later =
                |at, in_doubt, reason: &str| Outcome::Later { at, in_doubt, reason: reason.to_owned() };
            let outcome = match lookup {
                Lookup::Found(result) if !progress.state.is_finished() => Outcome::Done(result),
                Lookup::Found(result) => return note_success(transaction, &effect, result).map(drop),
                _ if *progress != asked.progress => return Ok(()),
                Lookup::Absent if asked_at < arrived_by => {
                    later(arrived_by, true, "the receiver does not have it yet, but it may still arrive")
                }
                Lookup::Absent if progress.attempts <= u32::from(effect.retries) => {
                    later(now, false, "the receiver does not have it")
                }
                Lookup::Absent => {
                    Outcome::Failed("the receiver does not have it, and no tries are left".to_owned())
                }
                Lookup::Unknown(reason) if has_tries(&effect, 2) => {
                    later(back_off(&effect, now, None), true, &reason)
                }
                Lookup::Unknown(reason) => {
                    Outcome::Unknown(format!("the receiver could not be asked: {reason}"))
                }
            };
            advance(transaction, &effect, outcome)
        })
    }

    /// An owner settles an effect that accede could not. `attempts` is how many there were when they looked.
    pub fn resolve(&self, id: &str, attempts: Option<u32>, resolution: Resolution) -> Result<()> {
        self.policy.require_owner(self.actor, "resolve an effect")?;
        self.ledger.write(self.actor, |transaction| {
            let effect = Effect::find(transaction, id)?;
            let is_given_up =
                matches!(resolution, Resolution::NotDone) && super::waits_for_caller(transaction, &effect)?;
            if !needs_owner(&effect) && !is_given_up {
                let message =
                    format!("effect {id} is {}, so there is nothing to resolve", effect.progress.state);
                return Err(Error::refused("not-unknown", message));
            }
            if attempts.is_some_and(|attempts| attempts != effect.progress.attempts) {
                return Err(Error::refused("stale-attempt", format!("effect {id} was sent again since"))
                    .hint(format!("look at the receiver again, and at: accede effect show {id}")));
            }
            let reason = format!("{} found that it did not happen", self.actor.name);
            let outcome = match resolution {
                Resolution::Done(result) => Outcome::Done(result),
                Resolution::NotDone if effect.reverses.is_some() => Outcome::Cancelled(reason),
                Resolution::NotDone => Outcome::Failed(reason),
                Resolution::Again => Outcome::Again,
            };
            advance(transaction, &effect, outcome)
        })
    }
}

/// Logs what follows from the answer to attempt number `attempt`. The error that it may give is for after the commit.
pub(super) fn record(
    transaction: &mut Transaction,
    effect: &Effect,
    attempt: u32,
    answer: Answer,
) -> Result<Option<Error>> {
    let (progress, now) = (&effect.progress, transaction.now());
    let is_latest = progress.state == EffectState::Sending && progress.attempts == attempt;
    let later = |reason, retry_after| Outcome::Later {
        at: back_off(effect, now, retry_after),
        in_doubt: progress.in_doubt,
        reason,
    };
    let outcome = match answer {
        // However late it comes, a success is the truth.
        Answer::Done(result) if !progress.state.is_finished() => Outcome::Done(result),
        Answer::Done(result) => return note_success(transaction, effect, result),
        _ if !is_latest => return Ok(None),
        Answer::Unknown { reason, retry_after } => doubt(effect, back_off(effect, now, retry_after), &reason),
        // A refused retry proves nothing about earlier attempts.
        Answer::Refused(reason) if progress.in_doubt && effect.lookup.is_none() => Outcome::Unknown(format!(
            "an earlier attempt may have happened, and the next was refused: {reason}"
        )),
        Answer::Refused(reason) if progress.in_doubt => later(reason, None),
        Answer::NotSent { reason, retry_after } if progress.in_doubt || has_tries(effect, 1) => {
            later(reason, retry_after)
        }
        Answer::Refused(reason) | Answer::NotSent { reason, .. } => Outcome::Failed(reason),
    };
    advance(transaction, effect, outcome).map(|()| None)
}

/// A success of an effect that is over matters only if the books say that it did not happen.
fn note_success(transaction: &mut Transaction, effect: &Effect, result: Value) -> Result<Option<Error>> {
    let Effect { id, progress, .. } = effect;
    if !matches!(progress.state, EffectState::Failed | EffectState::Cancelled) {
        return Ok(None);
    }
    transaction.log(Event::EffectHappenedLate { effect: id.clone(), result })?;
    let message = format!("effect {id} happened, but was meanwhile recorded as {}", progress.state);
    let hint = format!("tell an owner, since its budget was given back: accede effect show {id}");
    Ok(Some(Error::failed("late-answer", message).hint(hint)))
}

/// `rounds` is how many times the policy's retries may be used.
fn has_tries(effect: &Effect, rounds: u32) -> bool {
    effect.progress.tries < u32::from(effect.retries) * rounds + (rounds - 1)
}

fn back_off(effect: &Effect, now: Timestamp, asked: Option<Duration>) -> Timestamp {
    let ours = (FIRST_BACK_OFF * 2u32.pow(effect.progress.tries.min(16))).min(LONGEST_BACK_OFF);
    now + ours.max(asked.unwrap_or_default().min(LONGEST_RETRY_AFTER))
}

/// The outcome of an attempt that may have happened.
pub(super) fn doubt(effect: &Effect, at: Timestamp, reason: &str) -> Outcome {
    match may_repeat(effect, at) || effect.lookup.is_some() {
        true => Outcome::Later { at, in_doubt: true, reason: reason.to_owned() },
        false => Outcome::Unknown(reason.to_owned()),
    }
}

/// Logs an outcome. One that ends the effect undone cancels the rest of its task,
/// and a certain failure also takes back what the task has done.
pub(super) fn advance(transaction: &mut Transaction, effect: &Effect, outcome: Outcome) -> Result<()> {
    let outcome = match outcome {
        Outcome::Failed(reason) if effect.reverses.is_some() => Outcome::NeedsOwner(reason),
        outcome => outcome,
    };
    let (failed, cancelled) =
        (matches!(outcome, Outcome::Failed(_)), matches!(outcome, Outcome::Cancelled(_)));
    transaction.log(Event::EffectAdvanced { effect: effect.id.clone(), outcome })?;
    let mut next = effect.next.clone().filter(|_| failed || cancelled);
    while let Some(id) = next {
        let later = Effect::find(transaction, &id)?;
        if !later.progress.state.is_finished() {
            let outcome =
                Outcome::Cancelled(format!("{} ({}), before it, did not happen", effect.name, effect.id));
            transaction.log(Event::EffectAdvanced { effect: id, outcome })?;
        }
        next = later.next;
    }
    if failed { reversal::queue(transaction, effect) } else { Ok(()) }
}
