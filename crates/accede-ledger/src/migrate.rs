//! Moving a SQLite ledger to PostgreSQL, whole.

use std::path::Path;

use accede_core::state::{Select, State, Writes};
use accede_core::{Error, Result};

use crate::database::{Connection, Database};
use crate::sqlite::Sqlite;
use crate::store::Store;
use crate::verify::{PAGE, replay};
use crate::{Ledger, Verified};

/// Two ledgers with one history would each spend the same budget.
const CLOSE: &str = "CREATE TRIGGER IF NOT EXISTS moved BEFORE INSERT ON log BEGIN
    SELECT RAISE(ABORT, 'it has moved to PostgreSQL: set `server` in accede.toml, or ACCEDE_SERVER'); END";

impl Ledger {
    /// The ledger in a database, for the project whose SQLite ledger would be in `directory`.
    /// A project has one ledger: whichever of the two is not in use refuses.
    pub fn postgres_instead_of(directory: &Path, url: &str) -> Result<Self> {
        let (sqlite, mut ledger) = (Sqlite { directory: directory.to_owned() }, Self::postgres(url)?);
        if sqlite.points_away() {
            return Ok(ledger);
        }
        if sqlite.is_new() || Self::open(directory).is_empty_or_moved()? {
            ledger.next()?;
            sqlite.point_away()?;
        } else {
            let refusal = Error::input(
                "not-moved",
                "this project has a SQLite ledger, which was never moved to a database",
            )
            .hint("if the database is another project's, unset ACCEDE_DATABASE")
            .hint("an owner moves it to an empty one, with all that was spent: accede ledger move URL")
            .hint(format!("or gives it up, by moving ledger.db out of {}", directory.display()));
            ledger.refuse_writes(refusal);
        }
        Ok(ledger)
    }

    fn is_empty_or_moved(&self) -> Result<bool> {
        self.transact(<dyn Connection>::begin_read, |store| {
            Ok(store.head()?.number == 0
                || !store.query("SELECT 1 FROM sqlite_master WHERE name = 'moved'", &[])?.is_empty())
        })
    }

    /// Moves the SQLite ledger in `directory`, and keeps later commands from reading what is left of it.
    pub fn move_out(directory: &Path, url: &str) -> Result<Verified> {
        let verified = Self::open(directory).move_to(&Self::postgres(url)?)?;
        Sqlite { directory: directory.to_owned() }.point_away().map(|()| verified)
    }

    /// Copies this ledger into an empty one, verifies the copy, and closes this one to writes.
    /// If it is cut short, it can be repeated.
    pub fn move_to(&self, target: &Ledger) -> Result<Verified> {
        if self.is_shared() || self.is_new() {
            return Err(Error::input("no-ledger", "this project has no SQLite ledger to move"));
        }
        self.transact(<dyn Connection>::begin_write, |source| {
            let verified = replay(source, |_| Ok(()))?;
            target.transact(<dyn Connection>::begin_write, |target| match target.head()? {
                head if head.number == 0 => copy(source, target),
                head if head.hash == verified.hash => Ok(()),
                head => {
                    let message =
                        format!("that database already has another ledger, of {} entries", head.number);
                    Err(Error::refused("not-empty", message).hint("give it an empty database"))
                }
            })?;
            if target.verify(|_| Ok(()))?.hash != verified.hash {
                return Err(Error::failed(
                    "not-empty",
                    "something else wrote to that database during the move",
                ));
            }
            source.query(CLOSE, &[]).map(|_| verified)
        })
    }
}

fn copy(source: &Store, target: &Store) -> Result<()> {
    for after in (0..source.head()?.number).step_by(PAGE as usize) {
        target.append(&source.links(after, PAGE)?)?;
    }
    for table in source.tables()? {
        let rows = source.rows(&table, Select::All)?.into_iter().map(|row| (row.key.clone(), Some(row)));
        target.save(&Writes::from([(table, rows.collect())]))?;
    }
    Ok(())
}
