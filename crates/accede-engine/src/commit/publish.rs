//! Steps 4 and 5, and recovery, which is the same steps taken by whoever finds an open intent.

use accede_core::records::Intent;
use accede_core::state::Records;
use accede_core::{Actor, Error, Event, Result};
use accede_ledger::Ledger;

use crate::trunk::{Swap, Trunk};

#[derive(Clone, Debug, PartialEq)]
pub enum Published {
    Settled,
    /// The trunk moved on without it. Its tasks are back in the queue.
    Overtaken,
    /// Every attempt was refused. Its tasks are back in the queue.
    Refused(String),
    /// Another process closed it.
    Closed,
}

/// Makes the attempt that Decide recorded. On an error the intent stays open.
pub fn publish(ledger: &Ledger, actor: &Actor, trunk: &dyn Trunk, intent: &Intent) -> Result<Published> {
    let closer = Closer { ledger, actor, trunk, intent };
    let (reason, refused) = match trunk.swap(&intent.old, &intent.new) {
        Swap::Moved => return closer.settle(true),
        Swap::Refused(reason) => (reason, true),
        Swap::Unknown(reason) => (reason, false),
    };
    if refused {
        // With no attempt in doubt, the abort shares the transaction, so that none can begin in between.
        let outcome = ledger.write(actor, |transaction| {
            let Some(open) = closer.open(transaction)? else { return Ok(Some(Published::Closed)) };
            transaction.log(Event::PublishRefused { intent: open.number, reason: reason.clone() })?;
            if open.attempts_in_doubt > 1 {
                return Ok(None);
            }
            transaction
                .log(Event::Aborted { intent: open.number, reason: "the move was refused".to_owned() })?;
            Ok(Some(Published::Refused(reason.clone())))
        })?;
        match outcome {
            Some(Published::Refused(_)) if trunk.tip().is_ok_and(|tip| tip != intent.old) => {
                return Ok(Published::Overtaken);
            }
            Some(outcome) => return Ok(outcome),
            None => {}
        }
    }
    closer.close_if_moved()?.ok_or_else(|| {
        Error::failed("publish-unknown", format!("{} may or may not be moving: {reason}", intent.trunk))
            .hint("nothing is lost; once the cause is cleared, finish with: accede land")
    })
}

/// Finishes an intent that its maker left open. A trunk that still reads `old` proves nothing,
/// since the maker's push may yet arrive, so the swap is repeated.
pub fn recover(ledger: &Ledger, actor: &Actor, trunk: &dyn Trunk, intent: &Intent) -> Result<Published> {
    let closer = Closer { ledger, actor, trunk, intent };
    if let Some(outcome) = closer.close_if_moved()? {
        return Ok(outcome);
    }
    match closer.log(Event::PublishAttempted { intent: intent.number })? {
        true => publish(ledger, actor, trunk, intent),
        false => Ok(Published::Closed),
    }
}

/// Aborts an intent whose commit a local trunk's repository has lost, as to `git gc`: no swap can succeed now.
pub fn give_up(ledger: &Ledger, actor: &Actor, intent: &Intent) -> Result<Published> {
    ledger.write(actor, |transaction| {
        let open = transaction.only::<Intent>()?.filter(|open| open.number == intent.number);
        let Some(open) = open else { return Ok(Published::Closed) };
        let reason = format!("the repository no longer has {}", open.new.short());
        for _ in 0..open.attempts_in_doubt {
            transaction.log(Event::PublishRefused { intent: open.number, reason: reason.clone() })?;
        }
        transaction.log(Event::Aborted { intent: open.number, reason }).map(|_| Published::Overtaken)
    })
}

struct Closer<'a> {
    ledger: &'a Ledger,
    actor: &'a Actor,
    trunk: &'a dyn Trunk,
    intent: &'a Intent,
}

impl Closer<'_> {
    fn open(&self, state: &impl Records) -> Result<Option<Intent>> {
        Ok(state.only::<Intent>()?.filter(|open| open.number == self.intent.number))
    }

    /// Logs an event if the intent is still open, and says whether it was.
    fn log(&self, event: Event) -> Result<bool> {
        self.ledger.write(self.actor, |transaction| match self.open(transaction)? {
            Some(_) => transaction.log(event).map(|_| true),
            None => Ok(false),
        })
    }

    fn settle(&self, is_tip: bool) -> Result<Published> {
        if is_tip {
            self.trunk.follow(&self.intent.old, &self.intent.new)?;
        }
        let closed = self.log(Event::Settled { intent: self.intent.number })?;
        Ok(if closed { Published::Settled } else { Published::Closed })
    }

    fn close_if_moved(&self) -> Result<Option<Published>> {
        let Intent { number, old, new, .. } = self.intent;
        let tip = self.trunk.tip()?;
        if self.trunk.contains(&tip, new)? {
            return self.settle(tip == *new).map(Some);
        }
        if tip == *old {
            return Ok(None);
        }
        let reason = format!("the trunk moved on to {} without it", tip.short());
        let closed = self.log(Event::Aborted { intent: *number, reason })?;
        Ok(Some(if closed { Published::Overtaken } else { Published::Closed }))
    }
}
