//! Replays a log and checks the promise: that all that was committed has one serial order in which
//! each task's reads were current, its constraints held, its authority covered it, its checks had
//! passed, and its effects left afterwards, in order, and none twice.
//!
//! It keeps books of its own. Of `accede_core` it uses the stored types and the parsed policy,
//! and nothing of `validate`, `derive` or `state`.

/// Objects to the entry unless the condition holds.
macro_rules! require {
    ($condition:expr, $($objection:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($objection)+));
        }
    };
}

mod authority;
mod books;
mod code;
mod effects;
mod money;
mod outbox;
mod task;
mod units;

use accede_core::records::Intent;
use accede_core::{Entry, Event, Oid};
use jiff::Timestamp;

use books::Books;

/// `Err` says which part of the promise was broken.
type Verdict<T = ()> = Result<T, String>;

/// A move of the trunk that the log says has happened.
#[derive(Clone, Debug)]
pub struct Landed {
    pub entry: u64,
    pub trunk: String,
    pub old: Oid,
    pub new: Oid,
    /// The tree that the checks ran on.
    pub tree: Oid,
    /// The paths that authority and the gate were judged on.
    pub paths: Vec<String>,
    /// The log records that the trunk was later moved from outside, which may have rewritten it.
    pub moved_since: bool,
}

/// Is shown each entry in turn, and then asked to [`finish`](Self::finish).
#[derive(Default)]
pub struct Auditor {
    books: Books,
    time: Option<Timestamp>,
    /// An open intent's entry, and all since. Its tasks' place is there, but only if it settles,
    /// so these are judged once that is known.
    undecided: Vec<Entry>,
}

impl Auditor {
    pub fn examine(&mut self, entry: &Entry) -> Verdict {
        require!(self.time.replace(entry.time) <= Some(entry.time), "it is older than the entry before it");
        let open = self.undecided.first().map(|decided| decided.number);
        match &entry.event {
            Event::Decided(_) => {
                require!(open.is_none(), "it opens a second intent");
            }
            Event::PublishAttempted { intent } | Event::PublishRefused { intent, .. } => {
                require!(open == Some(*intent), "intent {intent} is not open");
            }
            Event::Settled { intent } | Event::Aborted { intent, .. } => {
                require!(open == Some(*intent), "intent {intent} is not open");
                let settled = matches!(entry.event, Event::Settled { .. });
                return replay(&mut self.books, &std::mem::take(&mut self.undecided), settled);
            }
            _ if open.is_none() => return self.books.enter(entry),
            _ => {}
        }
        self.undecided.push(entry.clone());
        Ok(())
    }

    /// Gives the landings, for whoever has the repository to compare them with.
    pub fn finish(mut self) -> Verdict<Vec<Landed>> {
        // An intent that is still open may end either way, so the promise must hold for both.
        if !self.undecided.is_empty() {
            replay(&mut self.books.clone(), &self.undecided, true)?;
            replay(&mut self.books, &self.undecided, false)?;
        }
        let moved = self.books.last_outside_move;
        let mark = |landed: Landed| Landed { moved_since: landed.entry < moved, ..landed };
        Ok(self.books.landed.into_iter().map(mark).collect())
    }
}

fn replay(books: &mut Books, entries: &[Entry], settled: bool) -> Verdict {
    let mut decided: Option<&Intent> = None;
    for entry in entries {
        let verdict = match &entry.event {
            Event::Decided(intent) if settled => books.land(decided.insert(intent), entry),
            _ => books.enter(entry),
        };
        verdict.map_err(|objection| format!("at entry {}, {objection}", entry.number))?;
    }
    decided.into_iter().flat_map(|intent| &intent.tasks).for_each(|task| books.release(task));
    Ok(())
}
