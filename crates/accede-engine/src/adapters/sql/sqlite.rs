use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use accede_core::action::Statement;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rusqlite::types::{self, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};
use serde_json::Value;

use super::{Answer, CREATE_MARKERS, Database, Outcome, ROW_LIMIT};

pub struct Session {
    connection: Connection,
    /// Dropping it calls off the interruption.
    _in_use: Sender<()>,
}

/// The file must exist: a misspelt path must not become a new database.
pub fn open(file: &Path, timeout: Duration) -> Result<Session, Answer> {
    let connection =
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(no_effect)?;
    connection.busy_timeout(timeout.min(Duration::from_secs(86_400))).map_err(no_effect)?;
    // A statement that runs on would hold the database's write lock.
    let (in_use, dropped) = mpsc::channel();
    let handle = connection.get_interrupt_handle();
    thread::spawn(move || {
        if dropped.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            handle.interrupt();
        }
    });
    Ok(Session { connection, _in_use: in_use })
}

impl Database for Session {
    fn begin_writing(&mut self) -> Result<(), Answer> {
        let script =
            format!("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; BEGIN IMMEDIATE; {CREATE_MARKERS}");
        self.connection.execute_batch(&script).map_err(no_effect)
    }

    fn begin_reading(&mut self) -> Result<(), Answer> {
        self.connection.execute_batch("PRAGMA query_only = ON; BEGIN").map_err(no_effect)
    }

    fn run(&mut self, statement: &Statement) -> Result<Outcome, Answer> {
        query(&self.connection, statement).map_err(no_effect)
    }

    fn commit(&mut self) -> Result<(), Answer> {
        self.connection.execute_batch("COMMIT").map_err(|cause| match cause.sqlite_error_code() {
            Some(ErrorCode::ConstraintViolation | ErrorCode::DatabaseBusy) => no_effect(cause),
            _ => Answer::unknown(format!("SQLite: {cause}")),
        })
    }
}

fn query(connection: &Connection, statement: &Statement) -> rusqlite::Result<Outcome> {
    let mut prepared = connection.prepare(&statement.text)?;
    let names: Vec<String> = prepared.column_names().map(String::from).collect();
    let changed_before = connection.total_changes();
    let mut found = prepared.query(params_from_iter(statement.parameters.iter().map(parameter)))?;
    let mut rows = Vec::new();
    while let Some(row) = found.next()? {
        if rows.len() < ROW_LIMIT {
            let columns =
                names.iter().enumerate().map(|(index, name)| Ok((name, column(row.get_ref(index)?))));
            rows.push(columns.collect::<rusqlite::Result<Value>>()?);
        }
    }
    Ok(Outcome { changed: connection.total_changes() - changed_before, rows })
}

fn parameter(value: &Value) -> types::Value {
    match value {
        Value::Null => types::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) if number.is_i64() => number.as_i64().into(),
        Value::Number(number) => number.as_f64().into(),
        Value::String(text) => text.clone().into(),
        nested => nested.to_string().into(),
    }
}

fn column(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => BASE64_STANDARD.encode(bytes).into(),
    }
}

fn no_effect(cause: rusqlite::Error) -> Answer {
    use ErrorCode::{
        CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, OperationInterrupted, OutOfMemory,
        SystemIoFailure,
    };
    let reason = format!("SQLite: {cause}");
    match cause.sqlite_error_code() {
        Some(
            CannotOpen | DatabaseBusy | DatabaseLocked | DiskFull | OperationInterrupted | OutOfMemory
            | SystemIoFailure,
        ) => Answer::not_sent(reason),
        _ => Answer::Refused(reason),
    }
}
