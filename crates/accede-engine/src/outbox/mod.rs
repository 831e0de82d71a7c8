//! Sending committed effects: in order, and none twice.
//!
//! [`Outbox::step`] knows only the ledger and an [`Outside`], so a seed can replay it.

mod answer;
mod aside;
mod drive;
mod next;
mod reversal;

use std::time::Duration;

use accede_core::action::Action;
use accede_core::records::{Effect, EffectState};
use accede_core::{Actor, Event, Policy, Result, digest};
use accede_ledger::{Ledger, Transaction};
use jiff::Timestamp;

use crate::adapters::{Answer, Outside, Request};
use crate::commit::{self, Sighting};
pub use answer::Resolution;
pub use aside::waits_for_caller;
pub use drive::effects_of;
use next::Move;

/// A command waits for a retry that is due within this long, and leaves later ones to `accede land`.
pub const PATIENCE: Duration = Duration::from_secs(60);
const OUTAGE_PAUSE: Duration = Duration::from_millis(250);
const LATEST_DEPARTURE: Duration = Duration::from_secs(2);

pub struct Outbox<'a> {
    pub ledger: &'a Ledger,
    pub outside: &'a dyn Outside,
    /// The policy now in force. It decides authority; an effect's definition is frozen.
    pub policy: &'a Policy,
    /// Taken just before `policy` was read.
    pub sighting: &'a Sighting,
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
    /// The policy may have changed since it was read. Read it again.
    Outdated,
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

    /// Begins a `caller` effect in the transaction that committed it, if nothing stands before it.
    pub(crate) fn begin_at_once(&self, transaction: &mut Transaction, id: &str) -> Result<Option<u32>> {
        let effect = Effect::find(transaction, id)?;
        if effect.progress.attempts > 0 {
            return Ok(None);
        }
        Ok(matches!(self.prepare(transaction, &effect, None, true)?, Move::Send).then_some(1))
    }

    fn step_as(&self, id: &str, is_caller: bool) -> Result<Step> {
        // A fixed set of leases, so that they do not pile up. Two effects that share one only take turns.
        let Some(_lease) = self.ledger.try_lease(&format!("effect-{}", &digest(&id)[..3]))? else {
            return Ok(Step::Busy);
        };
        let (effect, original, next) = self.ledger.write(self.actor, |transaction| {
            let effect = Effect::find(transaction, id)?;
            let original = effect.reverses.as_ref().map(|id| Effect::find(transaction, id)).transpose()?;
            let next = self.prepare(transaction, &effect, original.as_ref(), is_caller)?;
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
                let recorded = effect.progress.last_attempt.unwrap_or_default();
                let answer = match self.ledger.next()?.time > recorded + departure(&effect) {
                    true => Answer::not_sent("this process was held up before it could send"),
                    false => self.outside.send(&effect.action, &request),
                };
                self.finish_patiently(id, effect.progress.attempts, &answer)?;
            }
            (Move::Ask(at), Some((lookup, _))) => {
                self.learn(&effect, at, self.outside.lookup(lookup, &request))?
            }
            (Move::Ask(_), None) => unreachable!("only an effect with a lookup is asked about"),
        }
        Ok(Step::Advanced)
    }

    /// Only this process knows the answer, so it waits for a database that has gone away.
    fn finish_patiently(&self, id: &str, attempt: u32, answer: &Answer) -> Result<()> {
        for _ in 0..PATIENCE.as_millis() / OUTAGE_PAUSE.as_millis() {
            match self.finish(id, attempt, answer.clone()) {
                Err(error) if error.code == "database" => std::thread::sleep(OUTAGE_PAUSE),
                outcome => return outcome,
            }
        }
        self.finish(id, attempt, answer.clone())
    }

    /// Decides the next move and, if that is to send, records the attempt.
    fn prepare(
        &self,
        transaction: &mut Transaction,
        effect: &Effect,
        original: Option<&Effect>,
        is_caller: bool,
    ) -> Result<Move> {
        if !self.sighting.is_current(transaction, self.policy)? {
            return Ok(Move::Stop(Step::Outdated));
        }
        // The log must show the policy that an attempt's authority was judged under.
        commit::note(transaction, self.policy, None)?;
        let next = next::decide(transaction, self.policy, effect, is_caller)?;
        let action = match (&next, &effect.lookup) {
            (Move::Send, _) => &effect.action,
            (Move::Ask(_), Some((lookup, _))) => lookup,
            _ => return Ok(next),
        };
        if let Some(obstacle) = self.outside.obstacle(action, &request(effect, original, "")) {
            return Ok(Move::Stop(Step::Unable(obstacle)));
        }
        if matches!(next, Move::Send) {
            transaction.log(Event::EffectAttempted { effect: effect.id.clone() })?;
        }
        Ok(next)
    }
}

/// How soon after its attempt is recorded a request leaves, if it leaves at all.
/// Others reckon from this when it can no longer arrive.
fn departure(effect: &Effect) -> Duration {
    match effect.lookup.is_some() && !matches!(effect.action, Action::Caller(_)) {
        true => effect.timeout.0.min(LATEST_DEPARTURE),
        false => effect.timeout.0,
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
