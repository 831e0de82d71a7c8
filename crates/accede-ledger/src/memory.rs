//! A ledger in memory, for simulations. It has one connection, and so one transaction at a time.

use std::sync::atomic::{AtomicBool, Ordering};

use accede_core::{Context, Error, Result};

use crate::Lease;
use crate::database::{Connection, Database};

#[derive(Default)]
pub struct Memory {
    connected: AtomicBool,
}

impl Database for Memory {
    fn is_new(&self) -> bool {
        false
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        if self.connected.swap(true, Ordering::SeqCst) {
            return Err(Error::failed("ledger", "a simulated ledger has one transaction at a time"));
        }
        let connection = rusqlite::Connection::open_in_memory().context("make a ledger in memory")?;
        connection.execute_batch(crate::sqlite::SCHEMA).context("make a ledger in memory")?;
        crate::sqlite::keep_plans(&connection)?;
        Ok(Box::new(connection))
    }

    /// Everyone gets every lease, as if each holder had lost its own.
    fn try_lease(&self, _: &str) -> Result<Option<Lease>> {
        Ok(Some(Lease::new(())))
    }
}
