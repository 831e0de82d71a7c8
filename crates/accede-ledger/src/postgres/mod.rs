//! The ledger in PostgreSQL, which does the locking for every machine that shares it.

mod address;
mod leases;
mod session;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use accede_core::Result;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

pub use address::{connect_postgres, describe};
use leases::Leases;
use session::Session;

use crate::database::{Cell, Connection, Database, check_format};
use crate::{FORMAT, Lease};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Keys sort by their bytes, as they do in SQLite and in Rust.
const SCHEMA: &str = r#"
    SELECT pg_advisory_xact_lock(hashtextextended('accede schema', 0));
    CREATE SCHEMA IF NOT EXISTS accede;
    CREATE TABLE IF NOT EXISTS format (version BIGINT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS log (number BIGINT PRIMARY KEY, entry TEXT NOT NULL, hash TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS records (
        kind TEXT COLLATE "C", key TEXT COLLATE "C", list TEXT COLLATE "C", place BIGINT, body TEXT NOT NULL,
        PRIMARY KEY (kind, key)
    );
    CREATE INDEX IF NOT EXISTS lists ON records (kind, list, place) WHERE list IS NOT NULL;
    CREATE UNLOGGED TABLE IF NOT EXISTS board (
        kind TEXT COLLATE "C", key TEXT COLLATE "C", body TEXT NOT NULL, PRIMARY KEY (kind, key)
    );
"#;

#[derive(Clone)]
struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

pub struct Postgres {
    address: Address,
    is_checked: AtomicBool,
    leases: Arc<Leases>,
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self> {
        let (config, tls) = address::settings(url, CONNECT_TIMEOUT)?;
        let address = Address { config, tls };
        Ok(Self { leases: Leases::new(address.clone()), address, is_checked: AtomicBool::new(false) })
    }
}

impl Database for Postgres {
    fn is_new(&self) -> bool {
        false
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut session = Session::open(&self.address)?;
        if !self.is_checked.load(Ordering::Relaxed) {
            let mut number =
                |sql| session.query(sql, &[]).map(|rows| rows.into_iter().flatten().find_map(Cell::integer));
            match number("SELECT 1::BIGINT WHERE to_regclass('accede.format') IS NOT NULL")? {
                Some(_) => check_format(number("SELECT max(version) FROM format")?.unwrap_or(FORMAT))?,
                // One script is one transaction, so the tables appear together.
                None => session.script(&format!(
                    "{SCHEMA} INSERT INTO format VALUES ({FORMAT}) ON CONFLICT DO NOTHING;"
                ))?,
            }
            self.is_checked.store(true, Ordering::Relaxed);
        }
        Ok(Box::new(session))
    }

    fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        self.leases.take(name)
    }
}
