//! One write to the ledger.

use accede_core::derive::{self, Moment};
use accede_core::state::{Overlay, Row, Select, State};
use accede_core::{Actor, Entry, Event, Result};
use jiff::Timestamp;

use crate::log::Link;
use crate::store::Store;

/// Holds the log's head. It reads as the state with its own entries applied.
/// No subprocess or outside call may run while one is open.
pub struct Transaction<'a> {
    store: &'a Store<'a>,
    state: Overlay<'a>,
    actor: Actor,
    head: Link,
    now: Timestamp,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(store: &'a Store<'a>, actor: Actor, clock: Timestamp) -> Result<Self> {
        let head = store.head()?;
        // A clock that is set back must not revive a grant that had expired.
        let now = head.time().map_or(clock, |last| last.max(clock));
        Ok(Self { store, state: Overlay::new(store), actor, head, now })
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.store.save(&self.state.writes)
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The number and time that the next entry will have.
    pub fn next(&self) -> Moment {
        Moment { number: self.head.number + 1, time: self.now }
    }

    /// Appends an entry, and returns its number.
    pub fn log(&mut self, event: Event) -> Result<u64> {
        let entry = Entry { number: self.next().number, time: self.now, actor: self.actor.clone(), event };
        derive::apply(&mut self.state, &entry)?;
        self.head = self.head.followed_by(&entry);
        self.store.append(&self.head)?;
        Ok(entry.number)
    }
}

impl State for Transaction<'_> {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        self.state.body(table, key)
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        self.state.rows(table, select)
    }
}
