//! Sending committed effects: in order, and none twice.
//!
//! [`Outbox::step`] knows only the ledger and an [`Outside`], so a seed can replay it.

mod answer;
mod drive;
mod next;
mod reversal;

use std::time::Duration;

use accede_core::action::Action;
use accede_core::records::{Effect, EffectState};
use accede_core::{Actor, Event, Policy, Result, digest};
use accede_ledger::Ledger;
use jiff::Timestamp;

use crate::adapters::{Answer, Outside, Request};
pub use answer::Resolution;
pub use drive::effects_of;
use next::Move;

/// A command waits for a retry that is due within this long, and leaves later ones to `accede land`.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Outbox<'a> {
    pub ledger: &'a Ledger,
    pub outside: &'a dyn Outside,
    /// The policy now in force. It decides authority; an effect's definition is frozen.
    pub policy: &'a Policy,
    pub actor: &'a Actor,
}

/// What came of trying to move one effect on.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Its state changed.
    Advanced,
    /// It is over.
    Finished,
    /// This other effect must go first.
    Behind(String),
    NotBefore(Timestamp),
    /// Another process is sending it.
    Busy,
    /// It waits for an owner or for its caller.
    Stuck,
    /// This process cannot send it, and says why. Another may.
    Unable(String),
    /// The attempt with this number is recorded, and its caller must now perform it.
    Begun(u32),
}

impl Outbox<'_> {
    /// Takes the next step with one effect: at most one request.
    pub fn step(&self, id: &str) -> Result<Step> {
        self.step_as(id, false)
    }

    /// Like [`Self::step`], for the client that performs a `caller` effect itself.
    pub fn begin(&self, id: &str) -> Result<Step> {
        self.step_as(id, true)
    }

    fn step_as(&self, id: &str, is_caller: bool) -> Result<Step> {
        // A fixed set of leases, so that they do not pile up. Two effects that share one only take turns.
        let Some(_lease) = self.ledger.try_lease(&format!("effect-{}", &digest(&id)[..2]))? else {
            return Ok(Step::Busy);
        };
        let (effect, original, next) = self.ledger.write(self.actor, |transaction| {
            let effect = Effect::find(transaction, id)?;
            let original = effect.reverses.as_ref().map(|id| Effect::find(transaction, id)).transpose()?;
            let mut next = next::decide(transaction, self.policy, &effect, is_caller)?;
            let key = effect.receiver_key();
            let action = match (&next, &effect.lookup) {
                (Move::Send, _) => Some(&effect.action),
                (Move::Ask(_), Some((lookup, _))) => Some(lookup),
                _ => None,
            };
            let request = request(&effect, original.as_ref(), &key);
            if let Some(obstacle) = action.and_then(|action| self.outside.obstacle(action, &request)) {
                next = Move::Stop(Step::Unable(obstacle));
            }
            if matches!(next, Move::Send) {
                transaction.log(Event::EffectAttempted { effect: effect.id })?;
            }
            Ok((Effect::find(transaction, id)?, original, next))
        })?;
        let key = original.as_ref().unwrap_or(&effect).receiver_key();
        let request = request(&effect, original.as_ref(), &key);
        match (next, &effect.lookup) {
            (Move::Stop(step), _) => return Ok(step),
            (Move::Send, _) if matches!(effect.action, Action::Caller(_)) => {
                return Ok(Step::Begun(effect.progress.attempts));
            }
            (Move::Send, _) => {
                let answer = match self.is_late(&effect)? {
                    true => Answer::not_sent("this process was held up before it could send"),
                    false => self.outside.send(&effect.action, &request),
                };
                self.finish(id, effect.progress.attempts, answer)?;
            }
            (Move::Ask(at), Some((lookup, _))) => {
                self.learn(&effect, at, self.outside.lookup(lookup, &request))?
            }
            (Move::Ask(_), None) => unreachable!("only an effect with a lookup is asked about"),
        }
        Ok(Step::Advanced)
    }

    /// Others reckon from the recorded time when a request can no longer arrive, so it must leave soon after.
    fn is_late(&self, effect: &Effect) -> Result<bool> {
        let Some(recorded) = effect.progress.last_attempt else { return Ok(false) };
        let is_reckoned = effect.lookup.is_some() || effect.action.deduplicates_for().is_some();
        Ok(is_reckoned && self.ledger.next()?.time > recorded + effect.timeout.0)
    }
}

fn request<'a>(effect: &'a Effect, original: Option<&'a Effect>, key: &'a str) -> Request<'a> {
    let result = original.map(|original| &original.progress.result);
    Request { effect: &effect.name, key, args: &effect.args, result, timeout: effect.timeout.0 }
}

/// Whether only an owner can move it on.
pub fn needs_owner(effect: &Effect) -> bool {
    effect.progress.needs_owner || effect.progress.state == EffectState::Unknown
}
