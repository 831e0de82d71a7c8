//! The state that the log gives rise to, as typed records over a plain store.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Result};

/// One kind of thing in the ledger's state.
pub trait Record: Serialize + DeserializeOwned {
    const TABLE: &'static str;

    fn key(&self) -> String;

    /// The one list that the record is on, if any, and its place in that list.
    fn listing(&self) -> Option<(String, u64)> {
        None
    }
}

/// A record as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub key: String,
    pub listing: Option<(String, u64)>,
    pub body: String,
}

impl Row {
    pub fn of(record: &impl Record) -> Self {
        let body = serde_json::to_string(record).expect("records have string keys");
        Self { key: record.key(), listing: record.listing(), body }
    }

    fn place(&self) -> Option<u64> {
        self.listing.as_ref().map(|(_, place)| *place)
    }
}

/// Which rows of a table to read. Each costs what it returns, however large the table.
#[derive(Clone, Copy, Debug)]
pub enum Select<'a> {
    /// The whole table, by key.
    All,
    /// A list, from its first place on, up to a limit.
    First(&'a str, usize),
    /// A list, from its last place back, up to a limit.
    Last(&'a str, usize),
    /// Every list whose name starts so, merged by place.
    Lists(&'a str),
}

impl<'a> Select<'a> {
    pub fn list(name: &'a str) -> Self {
        Self::First(name, usize::MAX)
    }

    fn includes(self, row: &Row) -> bool {
        match (self, &row.listing) {
            (Self::All, _) => true,
            (Self::First(name, _) | Self::Last(name, _), Some((list, _))) => list == name,
            (Self::Lists(prefix), Some((list, _))) => list.starts_with(prefix),
            (_, None) => false,
        }
    }
}

pub trait State {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>>;

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>>;
}

/// Typed reading, for every [`State`].
pub trait Records: State {
    fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        self.body(R::TABLE, key)?.as_deref().map(parse).transpose()
    }

    /// The record of a table that holds at most one, under the empty key.
    fn only<R: Record>(&self) -> Result<Option<R>> {
        self.get("")
    }

    fn select<R: Record>(&self, select: Select) -> Result<Vec<R>> {
        self.rows(R::TABLE, select)?.iter().map(|row| parse(&row.body)).collect()
    }
}

impl<S: State + ?Sized> Records for S {}

fn parse<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).context(format_args!("read a record of {} in the ledger", R::TABLE))
}

/// The state before the first entry.
pub struct Empty;

impl State for Empty {
    fn body(&self, _: &str, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn rows(&self, _: &str, _: Select) -> Result<Vec<Row>> {
        Ok(Vec::new())
    }
}

/// Rows by table and key; `None` marks a removal.
pub type Writes = BTreeMap<String, BTreeMap<String, Option<Row>>>;

/// A state with writes on top that nobody else sees: a transaction, or a "what if".
pub struct Overlay<'a> {
    base: &'a dyn State,
    pub writes: Cow<'a, Writes>,
}

impl<'a> Overlay<'a> {
    pub fn new(base: &'a dyn State) -> Self {
        Self { base, writes: Cow::default() }
    }

    /// With writes that were made before.
    pub fn lent(base: &'a dyn State, writes: &'a Writes) -> Self {
        Self { base, writes: Cow::Borrowed(writes) }
    }

    pub fn into_writes(self) -> Writes {
        self.writes.into_owned()
    }

    pub fn put<R: Record>(&mut self, record: &R) {
        self.write(R::TABLE, record.key(), Some(Row::of(record)));
    }

    pub fn write(&mut self, table: &str, key: String, row: Option<Row>) {
        self.writes.to_mut().entry(table.to_owned()).or_default().insert(key, row);
    }

    /// Changes a record that must exist.
    pub fn change<R: Record>(&mut self, key: &str, change: impl FnOnce(&mut R)) -> Result<R> {
        let missing = format_args!("find {key:?} among the ledger's {}", R::TABLE);
        let mut record = self.get::<R>(key)?.ok_or("there is none").context(missing)?;
        change(&mut record);
        self.put(&record);
        Ok(record)
    }
}

impl State for Overlay<'_> {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        match self.writes.get(table).and_then(|rows| rows.get(key)) {
            Some(row) => Ok(row.as_ref().map(|row| row.body.clone())),
            None => self.base.body(table, key),
        }
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        let Some(written) = self.writes.get(table) else { return self.base.rows(table, select) };
        // Each write may hide one stored row, so ask for as many more.
        let (wider, limit) = match select {
            Select::First(name, limit) => (Select::First(name, limit.saturating_add(written.len())), limit),
            Select::Last(name, limit) => (Select::Last(name, limit.saturating_add(written.len())), limit),
            other => (other, usize::MAX),
        };
        let mut rows = self.base.rows(table, wider)?;
        rows.retain(|row| !written.contains_key(&row.key));
        rows.extend(written.values().flatten().filter(|row| select.includes(row)).cloned());
        rows.sort_by(|one, other| match select {
            Select::All => one.key.cmp(&other.key),
            Select::Last(..) => other.place().cmp(&one.place()),
            _ => one.place().cmp(&other.place()),
        });
        rows.truncate(limit);
        Ok(rows)
    }
}
