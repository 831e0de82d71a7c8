//! Opening the ledger, and reading and writing it in transactions.

use std::cell::RefCell;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use accede_core::derive::Moment;
use accede_core::state::State;
use accede_core::{Actor, Entry, Error, Event, Result};
use jiff::Timestamp;

use crate::Lease;
use crate::database::{Connection, Database};
use crate::known::Known;
use crate::log::Link;
use crate::sqlite::Sqlite;
use crate::store::Store;
use crate::writer::Writers;

const MOST_IDLE: usize = 20;

/// Stands in for the database's clock, so that a simulation can replay time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// Can be shared between threads. Opening costs nothing until the first use.
pub struct Ledger {
    database: Box<dyn Database>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    pub(crate) writers: Writers,
    pub(crate) clock: Option<Clock>,
    /// Why nothing may be written, if so.
    refusal: Option<Error>,
}

impl Ledger {
    /// The SQLite ledger in a folder. It is created at its first use.
    pub fn open(directory: &Path) -> Self {
        Self::new(Sqlite { directory: directory.to_owned() }, None)
    }

    /// The ledger in a PostgreSQL database, which many machines can share. Its tables are made at its first use.
    pub fn postgres(url: &str) -> Result<Self> {
        Ok(Self::new(crate::postgres::Postgres::new(url)?, None))
    }

    /// A ledger for simulations: it lives in memory, its time comes from `clock`, and its leases exclude nobody.
    pub fn simulated(clock: Clock) -> Self {
        Self::new(crate::memory::Memory::default(), Some(clock))
    }

    pub fn exists(directory: &Path) -> bool {
        Sqlite::exists(directory)
    }

    /// Whether other machines may be using it too.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// Whether nothing was ever recorded, so that a read would first have to create the ledger.
    pub fn is_new(&self) -> bool {
        self.database.is_new()
    }

    fn new(database: impl Database + 'static, clock: Option<Clock>) -> Self {
        Self {
            database: Box::new(database),
            idle: Mutex::default(),
            writers: Writers::default(),
            clock,
            refusal: None,
        }
    }

    /// From now on, every write and every lease fails with this error.
    pub fn refuse_writes(&mut self, refusal: Error) {
        self.refusal = Some(refusal);
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Reads one snapshot of the state. It takes no lock, and waits for nobody.
    pub fn read<T>(&self, read: impl FnOnce(&dyn State) -> Result<T>) -> Result<T> {
        self.snapshot(|store| read(store))
    }

    /// Like [`Self::read`], with no snapshot: each record is as it is when it is asked for. It saves a round trip.
    pub fn peek<T>(&self, read: impl FnOnce(&dyn State) -> Result<T>) -> Result<T> {
        let mut connection = self.connection()?;
        let value = read(&Known::default().over(&Store(RefCell::new(&mut *connection)), &|_| {}))?;
        self.put_back(connection);
        Ok(value)
    }

    /// Appends one entry that depends on nothing in the state.
    pub fn log(&self, actor: &Actor, event: Event) -> Result<u64> {
        self.write(actor, |transaction| transaction.log(event))
    }

    /// The number and time that an entry would have if it were written now.
    pub fn next(&self) -> Result<Moment> {
        self.snapshot(|store| {
            let (head, now) = (store.head()?, self.time(store)?);
            Ok(Moment { number: head.number + 1, time: head.time().map_or(now, |last| last.max(now)) })
        })
    }

    /// Up to `limit` entries that follow entry number `after`.
    pub fn entries(&self, after: u64, limit: u64) -> Result<Vec<Entry>> {
        self.snapshot(|store| store.links(after, limit)?.iter().map(Link::entry).collect())
    }

    /// Takes a named lease, or returns `None` if it is held. The name must be fit for a file.
    pub fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        self.check_writable()?;
        self.database.try_lease(name)
    }

    /// For a lease whose work is over for good, so that such leases do not pile up.
    pub fn forget_lease(&self, name: &str) {
        self.database.forget_lease(name);
    }

    pub(crate) fn snapshot<T>(&self, read: impl for<'a> FnOnce(&'a Store<'a>) -> Result<T>) -> Result<T> {
        self.transact(<dyn Connection>::begin_read, read)
    }

    fn time(&self, store: &Store) -> Result<Timestamp> {
        self.clock.as_ref().map_or_else(|| store.0.borrow_mut().now(), |clock| Ok(clock()))
    }

    pub(crate) fn transact<T>(
        &self,
        begin: fn(&mut (dyn Connection + 'static)) -> Result<()>,
        work: impl for<'a> FnOnce(&'a Store<'a>) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection()?;
        begin(&mut *connection)?;
        let outcome = work(&Store(RefCell::new(&mut *connection)));
        // A connection that fails to end its transaction is dropped, which rolls it back.
        match connection.query(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }, &[]) {
            Ok(_) => self.put_back(connection),
            Err(error) => return outcome.and(Err(error)),
        }
        outcome
    }

    pub(crate) fn connection(&self) -> Result<Box<dyn Connection>> {
        let mut waiting = std::iter::from_fn(|| self.idle().pop());
        let waiting = waiting.find_map(|mut connection| connection.is_alive().then_some(connection));
        waiting.map_or_else(|| self.database.connect(), Ok)
    }

    pub(crate) fn put_back(&self, connection: Box<dyn Connection>) {
        if self.idle().len() < MOST_IDLE {
            self.idle().push(connection);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Box<dyn Connection>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
