//! One write to the ledger.

use accede_core::derive::{self, Moment};
use accede_core::state::{Overlay, Row, Select, State, Writes};
use accede_core::{Actor, Entry, Event, Result};
use jiff::Timestamp;

use crate::log::Link;

/// Holds the log's head. It reads as the state with its own entries applied.
/// No subprocess or outside call may run while one is open.
pub struct Transaction<'a> {
    state: Overlay<'a>,
    actor: Actor,
    /// The log's head before it, and its own entries.
    head: &'a Link,
    links: Vec<Link>,
    now: Timestamp,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(state: &'a dyn State, actor: Actor, head: &'a Link, clock: Timestamp) -> Self {
        // A clock that is set back must not revive a grant that had expired.
        let now = head.time().map_or(clock, |last| last.max(clock));
        Self { state: Overlay::new(state), actor, head, links: Vec::new(), now }
    }

    pub(crate) fn finish(self) -> (Vec<Link>, Writes) {
        (self.links, self.state.into_writes())
    }

    fn last(&self) -> &Link {
        self.links.last().unwrap_or(self.head)
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The number and time that the next entry will have.
    pub fn next(&self) -> Moment {
        Moment { number: self.last().number + 1, time: self.now }
    }

    /// Appends an entry, and returns its number.
    pub fn log(&mut self, event: Event) -> Result<u64> {
        let entry = Entry { number: self.next().number, time: self.now, actor: self.actor.clone(), event };
        derive::apply(&mut self.state, &entry)?;
        self.links.push(self.last().followed_by(&entry));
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
