//! The little that the ledger asks of a database. The queries themselves are the same for all.

use accede_core::{Error, Result};
use jiff::Timestamp;

use crate::Lease;

#[derive(Clone, Copy)]
pub enum Parameter<'a> {
    Text(Option<&'a str>),
    Integer(Option<i64>),
}

impl<'a> From<&'a str> for Parameter<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl From<u64> for Parameter<'_> {
    fn from(number: u64) -> Self {
        Self::Integer(Some(i64::try_from(number).unwrap_or(i64::MAX)))
    }
}

#[derive(Default)]
pub enum Cell {
    #[default]
    Null,
    Text(String),
    Integer(i64),
}

impl Cell {
    pub fn text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn integer(self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(number) } else { None }
    }
}

pub trait Database: Send + Sync {
    fn is_new(&self) -> bool;

    fn is_shared(&self) -> bool;

    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// Takes a named lease, or returns `None` if a living process has it.
    fn try_lease(&self, name: &str) -> Result<Option<Lease>>;

    /// Clears whatever a lease leaves behind.
    fn forget_lease(&self, _name: &str) {}
}

pub trait Connection: Send {
    /// Whether an idle connection can still be used.
    fn is_alive(&mut self) -> bool {
        true
    }

    /// Begins a transaction that sees one snapshot and blocks nobody.
    fn begin_read(&mut self) -> Result<()>;

    /// Begins a transaction that holds the log's head, so that writers go one at a time.
    fn begin_write(&mut self) -> Result<()>;

    /// The time by the database's clock.
    fn now(&mut self) -> Result<Timestamp>;

    /// Runs one statement. Its parameters are `$1`, `$2`…, first used in that order.
    /// One that returns no rows may be put off, and then fails with a later one.
    fn query(&mut self, sql: &'static str, parameters: &[Parameter]) -> Result<Vec<Vec<Cell>>>;
}

/// A row's cells, in the order in which they were selected.
pub fn cells<const COUNT: usize>(row: Vec<Cell>) -> [Cell; COUNT] {
    let mut row = row.into_iter();
    std::array::from_fn(|_| row.next().unwrap_or_default())
}

/// Refuses a ledger that a later release wrote.
pub fn check_format(found: i64) -> Result<()> {
    if found > crate::FORMAT {
        let message = format!("the ledger has format {found}, and this accede reads up to {}", crate::FORMAT);
        return Err(Error::failed("newer-format", message).hint("upgrade accede"));
    }
    Ok(())
}
