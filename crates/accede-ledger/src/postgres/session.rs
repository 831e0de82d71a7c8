//! One connection to PostgreSQL, with a blocking face.
//!
//! Writers go one at a time, so each round trip counts. Statements that return no rows
//! are held back, and travel with the next one that must be answered.

use std::collections::HashMap;
use std::time::Duration;

use accede_core::{Context, Error, Result};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use tokio::runtime::Runtime;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::address::CONNECTING;
use super::{Address, describe};
use crate::database::{Cell, Connection, Parameter};

/// Longer than the server's own limits, so that this one only ends a connection that has gone silent.
const PATIENCE: Duration = Duration::from_secs(45);
const MOST_HELD_BACK: usize = 1_000;

/// A process that is paused while it holds the log's head loses it, so that the others go on.
/// A commit is never acknowledged before it is on disk, whatever the server's default.
const SETTINGS: &str = "
    SET search_path = accede;
    SET idle_in_transaction_session_timeout = '10s';
    SET lock_timeout = '30s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
";

type Values = Vec<Box<dyn ToSql + Send + Sync>>;

pub struct Session {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    held_back: Vec<(Statement, Values)>,
    /// Drives the connection, and only while we wait for it. `None` only while being dropped.
    runtime: Option<Runtime>,
}

impl Session {
    pub(super) fn open(address: &Address) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().context(CONNECTING)?;
        let (client, connection) = wait(&runtime, address.config.connect(address.tls.clone()))?;
        runtime.spawn(connection);
        let session =
            Self { client, prepared: HashMap::new(), held_back: Vec::new(), runtime: Some(runtime) };
        session.script(SETTINGS).map(|()| session)
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        wait(self.runtime(), self.client.batch_execute(sql))
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the runtime stays until the session is dropped")
    }

    /// Sends all that was held back, and gives the last statement's rows.
    fn flush(&mut self) -> Result<Vec<Row>> {
        let statements = std::mem::take(&mut self.held_back);
        let values: Vec<Vec<&(dyn ToSql + Sync)>> =
            statements.iter().map(|(_, values)| values.iter().map(|value| &**value as _).collect()).collect();
        let queries = statements
            .iter()
            .zip(&values)
            .map(|((statement, _), values)| self.client.query(statement, values));
        // Each is sent when it is first polled, which is in this order.
        Ok(wait(self.runtime(), try_join_all(queries))?.pop().unwrap_or_default())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A plain drop would panic on a thread that runs a server's own runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Connection for Session {
    fn is_alive(&mut self) -> bool {
        // Lets the connection notice that the server has closed it.
        self.runtime().block_on(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
        !self.client.is_closed()
    }

    fn begin_read(&mut self) -> Result<()> {
        self.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[]).map(drop)
    }

    /// Each statement then sees all earlier writers. Without the lock, two could each spend what both saw.
    fn begin_write(&mut self) -> Result<()> {
        self.query("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
        self.query("LOCK TABLE log IN SHARE ROW EXCLUSIVE MODE", &[]).map(drop)
    }

    fn now(&mut self) -> Result<Timestamp> {
        let rows = self.query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT", &[])?;
        let microseconds = rows.into_iter().flatten().find_map(Cell::integer).unwrap_or_default();
        Timestamp::from_microsecond(microseconds).context("read the database's clock")
    }

    fn query(&mut self, sql: &'static str, parameters: &[Parameter]) -> Result<Vec<Vec<Cell>>> {
        if sql == "ROLLBACK" {
            self.held_back.clear();
            return self.script(sql).map(|()| Vec::new());
        }
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql, wait(self.runtime(), self.client.prepare(sql))?);
        }
        let statement = self.prepared[sql].clone();
        let can_wait =
            statement.columns().is_empty() && sql != "COMMIT" && self.held_back.len() < MOST_HELD_BACK;
        self.held_back.push((statement, parameters.iter().map(owned).collect()));
        if can_wait {
            return Ok(Vec::new());
        }
        Ok(self.flush()?.iter().map(|row| (0..row.len()).map(|column| cell(row, column)).collect()).collect())
    }
}

fn owned(parameter: &Parameter) -> Box<dyn ToSql + Send + Sync> {
    match parameter {
        // PostgreSQL's text cannot hold a NUL. No stored key has one, so such a key is simply not found.
        Parameter::Text(text) => Box::new(text.map(|text| text.replace('\0', "\u{1}"))),
        Parameter::Integer(number) => Box::new(*number),
    }
}

fn cell(row: &Row, column: usize) -> Cell {
    row.try_get(column)
        .map(Cell::Integer)
        .or_else(|_| row.try_get(column).map(Cell::Text))
        .unwrap_or_default()
}

fn wait<T>(runtime: &Runtime, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let cause = match runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => describe(&cause),
        Err(_) => format!("no answer within {} seconds", PATIENCE.as_secs()),
    };
    Err(Error::failed("database", format!("the ledger's database failed: {cause}"))
        .hint("repeat the command once it is back: nothing that was acknowledged is lost"))
}
