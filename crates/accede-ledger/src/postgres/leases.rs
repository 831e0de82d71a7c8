//! Leases as advisory locks, all on one connection that lives only while this process shows life.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use accede_core::Result;

use super::Address;
use super::session::Session;
use crate::Lease;
use crate::database::Connection;

const HEARTBEAT: Duration = Duration::from_secs(2);
/// A process that is paused or cut off loses its leases after this long.
const EXPIRY: &str = "SET idle_session_timeout = '10s'";

pub struct Leases {
    address: Address,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    session: Option<Session>,
    /// A session can take its own lock again, so this keeps our own threads apart.
    names: HashSet<String>,
    has_heartbeat: bool,
}

struct Guard(Arc<Leases>, String);

impl Leases {
    pub(super) fn new(address: Address) -> Arc<Self> {
        Arc::new(Self { address, held: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, name: &str) -> Result<Option<Lease>> {
        let mut held = self.held();
        if held.names.contains(name) {
            return Ok(None);
        }
        if !held.session.as_mut().is_some_and(Connection::is_alive) {
            let session = Session::open(&self.address)?;
            session.script(EXPIRY)?;
            held.session = Some(session);
        }
        if !std::mem::replace(&mut held.has_heartbeat, true) {
            let leases = Arc::downgrade(self);
            std::thread::spawn(move || beat(&leases));
        }
        if !held.ask("SELECT 1::BIGINT WHERE pg_try_advisory_lock(hashtextextended($1, 0))", name)? {
            return Ok(None);
        }
        held.names.insert(name.to_owned());
        Ok(Some(Lease::new(Guard(self.clone(), name.to_owned()))))
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    /// Says whether a query gave a row. A failure ends the session, and with it every lease.
    fn ask(&mut self, sql: &'static str, name: &str) -> Result<bool> {
        let Some(mut session) = self.session.take() else { return Ok(false) };
        let rows = session.query(sql, &[name.into()])?;
        self.session = Some(session);
        Ok(!rows.is_empty())
    }
}

fn beat(leases: &Weak<Leases>) {
    loop {
        std::thread::sleep(HEARTBEAT);
        let Some(leases) = leases.upgrade() else { return };
        let _ = leases.held().ask("SELECT $1::TEXT", "");
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut held = self.0.held();
        held.names.remove(&self.1);
        let _ = held.ask("SELECT 1::BIGINT WHERE pg_advisory_unlock(hashtextextended($1, 0))", &self.1);
    }
}
