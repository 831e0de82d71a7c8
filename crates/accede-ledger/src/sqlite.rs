//! The ledger in one SQLite file, with leases as OS locks beside it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use accede_core::{Context, Error, Result};
use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, ToSql, params_from_iter};

use crate::database::{Cell, Connection, Database, Parameter, check_format};
use crate::{FORMAT, Lease};

const FILE: &str = "ledger.db";
/// Says that the ledger is in PostgreSQL, whatever file is beside it.
const SIGNPOST: &str = "in-postgresql";
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_micros(500);

pub const SCHEMA: &str = "
    CREATE TABLE log (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, hash TEXT NOT NULL);
    CREATE TABLE records (
        kind TEXT NOT NULL, key TEXT NOT NULL, list TEXT, place INTEGER, body TEXT NOT NULL,
        PRIMARY KEY (kind, key)
    );
    CREATE INDEX lists ON records (kind, list, place) WHERE list IS NOT NULL;
    CREATE TABLE board (kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key));
";

pub struct Sqlite {
    pub directory: PathBuf,
}

impl Sqlite {
    pub fn exists(directory: &Path) -> bool {
        directory.join(FILE).exists()
    }

    /// Keeps a command that was not given the database from beginning a second ledger here.
    pub fn point_away(&self) -> Result<()> {
        fs::create_dir_all(&self.directory)
            .and_then(|()| fs::write(self.directory.join(".gitignore"), "*\n"))
            .and_then(|()| fs::write(self.directory.join(SIGNPOST), ""))
            .context(format_args!("write in {}", self.directory.display()))
    }

    pub fn points_away(&self) -> bool {
        self.directory.join(SIGNPOST).exists()
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.directory.join("leases");
        fs::create_dir_all(&folder)
            .and_then(|()| File::options().create(true).append(true).open(folder.join(name)))
            .context(format_args!("open a lock in {}", folder.display()))
    }

    /// Builds the file under another name first, so that a ledger that exists is whole.
    fn create(&self) -> Result<()> {
        if self.points_away() {
            return Err(Error::input(
                crate::NO_DATABASE,
                "this project's ledger is in PostgreSQL, and no URL was given",
            )
            .hint("set ACCEDE_SERVER, or on the server's machine ACCEDE_DATABASE")
            .hint(format!(
                "to begin anew in SQLite, move {SIGNPOST} and any {FILE} out of {}",
                self.directory.display()
            )));
        }
        let turn = self.lock_file("create")?;
        turn.lock().context("wait to create the ledger")?;
        if Self::exists(&self.directory) {
            return Ok(());
        }
        let draft = self.directory.join("ledger.new");
        File::create(&draft).context("create the ledger")?;
        let connection = rusqlite::Connection::open(&draft).map_err(failure)?;
        let script =
            format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL;");
        connection.execute_batch(&script).map_err(failure)?;
        connection.close().map_err(|(_, error)| failure(error))?;
        // Outside a repository's git directory, the ledger must not be committed by accident.
        fs::write(self.directory.join(".gitignore"), "*\n")
            .and_then(|()| fs::rename(&draft, self.directory.join(FILE)))
            .and_then(|()| File::open(&self.directory)?.sync_all())
            .context("create the ledger")
    }
}

impl Database for Sqlite {
    fn is_shared(&self) -> bool {
        false
    }

    fn is_new(&self) -> bool {
        !Self::exists(&self.directory) && !self.points_away()
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        if !Self::exists(&self.directory) || self.points_away() {
            self.create()?;
        }
        let mut connection = rusqlite::Connection::open(self.directory.join(FILE)).map_err(failure)?;
        keep_plans(&connection)?;
        connection.busy_handler(Some(wait_for_turn)).map_err(failure)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;").map_err(failure)?;
        check_format(
            connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)?,
        )?;
        Ok(Box::new(connection))
    }

    fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lease::new(Unlock(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("take a lock"),
        }
    }

    fn forget_lease(&self, name: &str) {
        // One that stays is only an empty file.
        let _ = fs::remove_file(self.directory.join("leases").join(name));
    }
}

/// SQLite would otherwise plan a statement anew whenever a range or a limit is bound to it.
pub fn keep_plans(connection: &rusqlite::Connection) -> Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop).map_err(failure)
}

/// Closing alone would leave the lock with any child that is between its fork and its exec.
struct Unlock(File);

impl Drop for Unlock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// SQLite's own handler backs off to 100 ms, which is hundreds of our transactions.
fn wait_for_turn(tries: i32) -> bool {
    std::thread::sleep(PAUSE);
    PAUSE * tries.unsigned_abs() < PATIENCE
}

impl Connection for rusqlite::Connection {
    fn begin_read(&mut self) -> Result<()> {
        self.query("BEGIN", &[]).map(drop)
    }

    fn begin_write(&mut self) -> Result<()> {
        self.query("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn now(&mut self) -> Result<Timestamp> {
        Ok(Timestamp::now())
    }

    fn query(&mut self, sql: &'static str, parameters: &[Parameter]) -> Result<Vec<Vec<Cell>>> {
        let mut statement = self.prepare_cached(sql).map_err(failure)?;
        let width = statement.column_count();
        let rows = statement.query_map(params_from_iter(parameters), |row| {
            (0..width).map(|column| row.get_ref(column).map(cell)).collect()
        });
        rows.and_then(Iterator::collect).map_err(failure)
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into_owned()),
        _ => Cell::Null,
    }
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(assign),
            Self::Integer(number) => number.to_sql(assign),
        }
    }
}

fn failure(cause: rusqlite::Error) -> Error {
    let error = Error::failed("ledger", format!("the ledger failed: {cause}"));
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => error
            .hint("if the disk is full, free some space and repeat the command; nothing recorded is lost"),
        _ => error,
    }
}
