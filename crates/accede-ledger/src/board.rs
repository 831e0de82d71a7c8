//! The board: what is going on right now, kept beside the log but no part of it.
//!
//! Nothing on it is history, and all of it may be lost. It never takes the log's head, so it delays no commit.

use std::sync::{Mutex, PoisonError};

use accede_core::state::{Record, Row};
use accede_core::{Context, Result};
use jiff::Timestamp;

use crate::Ledger;
use crate::database::{Cell, Parameter};
use crate::store::Store;

/// Many threads watch the board, and together they should need one connection.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy)]
pub struct Board<'a>(&'a Ledger);

impl Ledger {
    pub fn board(&self) -> Board<'_> {
        Board(self)
    }
}

impl Board<'_> {
    /// Whether this process has one to use: it is no client, and looking would not create the ledger.
    pub fn is_at_hand(self) -> bool {
        self.0.check_writable().is_ok() && !self.0.is_new()
    }

    /// The one clock that all machines share.
    pub fn now(self) -> Result<Timestamp> {
        self.transact(|store| store.0.borrow_mut().now())
    }

    pub fn get<R: Record>(self, key: &str) -> Result<Option<R>> {
        self.body::<R>(key)?.as_deref().map(parse).transpose()
    }

    /// By key.
    pub fn all<R: Record>(self) -> Result<Vec<R>> {
        let bodies = self.texts("SELECT body FROM board WHERE kind = $1 ORDER BY key", &[R::TABLE])?;
        bodies.iter().map(|body| parse(body)).collect()
    }

    pub fn keys<R: Record>(self) -> Result<Vec<String>> {
        self.texts("SELECT key FROM board WHERE kind = $1", &[R::TABLE])
    }

    pub fn put<R: Record>(self, record: &R) -> Result<()> {
        const PUT: &str = "INSERT INTO board (kind, key, body) VALUES ($1, $2, $3)
            ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body";
        let Row { key, body, .. } = Row::of(record);
        self.texts(PUT, &[R::TABLE, &key, &body]).map(drop)
    }

    pub fn remove<R: Record>(self, key: &str) -> Result<()> {
        self.texts("DELETE FROM board WHERE kind = $1 AND key = $2", &[R::TABLE, key]).map(drop)
    }

    /// Changes a record by compare-and-swap, and gives it. `None` if it is absent, or `change` says no.
    pub fn change<R: Record>(self, key: &str, change: impl Fn(&mut R) -> bool) -> Result<Option<R>> {
        const SWAP: &str =
            "UPDATE board SET body = $1 WHERE kind = $2 AND key = $3 AND body = $4 RETURNING key";
        while let Some(old) = self.body::<R>(key)? {
            let mut record = parse(&old)?;
            if !change(&mut record) {
                break;
            }
            if !self.texts(SWAP, &[&Row::of(&record).body, R::TABLE, key, &old])?.is_empty() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn body<R: Record>(self, key: &str) -> Result<Option<String>> {
        Ok(self.texts("SELECT body FROM board WHERE kind = $1 AND key = $2", &[R::TABLE, key])?.pop())
    }

    fn texts(self, sql: &'static str, parameters: &[&str]) -> Result<Vec<String>> {
        let parameters: Vec<Parameter> = parameters.iter().map(|text| Parameter::from(*text)).collect();
        let rows = self.transact(|store| store.query(sql, &parameters))?;
        Ok(rows.into_iter().flatten().filter_map(Cell::text).collect())
    }

    fn transact<T>(self, work: impl for<'a> FnOnce(&'a Store<'a>) -> Result<T>) -> Result<T> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.transact(|connection| connection.query("BEGIN", &[]).map(drop), work)
    }
}

fn parse<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).context(format_args!("read one of the board's {}", R::TABLE))
}
