//! What writers have read lately. The state follows from the log, so all of it holds while the log's head is the same.

use std::cell::RefCell;
use std::collections::HashMap;

use accede_core::records::{Hold, KnownPolicy, Membership, Observation, Task, TrunkPosition, Unit};
use accede_core::state::{Record, Row, Select, State, Writes};
use accede_core::{Error, Result};

use crate::log::Link;
use crate::store::Store;

const MOST_BYTES: usize = 2 << 20;
/// What keeping anything costs, beside its text.
const OVERHEAD: usize = 64;
/// Whoever reads a key in the first of these tables goes on to read it in the rest, so one query asks for all.
const TOGETHER: [&[&str]; 2] = [
    &[Unit::TABLE, Membership::TABLE, Task::TABLE, Observation::TABLE, Hold::TABLE],
    &[TrunkPosition::TABLE, KnownPolicy::TABLE],
];

#[derive(Default)]
pub struct Known {
    /// The hash of the entry after which this was the state.
    head: String,
    tables: HashMap<String, Table>,
    bytes: usize,
}

#[derive(Default)]
struct Table {
    bodies: HashMap<String, Option<String>>,
    selections: HashMap<String, Vec<Row>>,
}

/// A state that is asked only for what is not known.
struct Remembering<'a> {
    known: RefCell<&'a mut Known>,
    store: &'a Store<'a>,
    on_failure: &'a dyn Fn(&Error),
}

impl Known {
    pub fn keep_if_at(&mut self, head: &Link) {
        if self.head != head.hash || self.bytes > MOST_BYTES {
            *self = Self { head: head.hash.clone(), ..Self::default() };
        }
    }

    /// Takes in a commit of our own.
    pub fn advance(&mut self, head: &Link, writes: Writes) {
        self.head.clone_from(&head.hash);
        for (table, rows) in writes {
            self.tables.entry(table.clone()).or_default().selections.clear();
            rows.into_iter().for_each(|(key, row)| self.keep(&table, key, row.map(|row| row.body)));
        }
    }

    pub fn over<'a>(&'a mut self, store: &'a Store<'a>, on_failure: &'a dyn Fn(&Error)) -> impl State + 'a {
        Remembering { known: RefCell::new(self), store, on_failure }
    }

    fn keep(&mut self, table: &str, key: String, body: Option<String>) {
        self.bytes += OVERHEAD + key.len() + body.as_ref().map_or(0, String::len);
        self.tables.entry(table.to_owned()).or_default().bodies.insert(key, body);
    }
}

impl State for Remembering<'_> {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        let mut known = self.known.borrow_mut();
        if let Some(body) = known.tables.get(table).and_then(|table| table.bodies.get(key)) {
            return Ok(body.clone());
        }
        let Some(tables) = TOGETHER.iter().find(|tables| tables[0] == table) else {
            let body = self.store.body(table, key).inspect_err(self.on_failure)?;
            known.keep(table, key.to_owned(), body.clone());
            return Ok(body);
        };
        let mut bodies = self.store.bodies(tables, key).inspect_err(self.on_failure)?;
        tables.iter().for_each(|table| known.keep(table, key.to_owned(), bodies.get(*table).cloned()));
        Ok(bodies.remove(table))
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        let (mut known, selection) = (self.known.borrow_mut(), format!("{select:?}"));
        if let Some(rows) = known.tables.get(table).and_then(|table| table.selections.get(&selection)) {
            return Ok(rows.clone());
        }
        let rows = self.store.rows(table, select).inspect_err(self.on_failure)?;
        known.bytes +=
            OVERHEAD + selection.len() + rows.iter().map(|row| OVERHEAD + row.body.len()).sum::<usize>();
        known.tables.entry(table.to_owned()).or_default().selections.insert(selection, rows.clone());
        Ok(rows)
    }
}
