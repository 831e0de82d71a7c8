//! Writers take turns, and those who arrive together share one transaction and one sync.
//!
//! Each sees all before it, as if it had committed, and none is answered before the whole group is on disk.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use accede_core::state::{Overlay, Writes};
use accede_core::{Actor, Result};
use jiff::Timestamp;

use crate::database::Connection;
use crate::known::Known;
use crate::log::Link;
use crate::store::Store;
use crate::{Ledger, Transaction};

/// After this long a group takes nobody more: its first member waits, and so do other processes.
const LONGEST_GROUP: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Writers {
    waiting: AtomicUsize,
    /// Threads queue here, which is quicker than polling the database's lock.
    turn: Mutex<(Option<Group>, Known)>,
}

/// An open transaction that holds the log's head. Nothing is sent to the database before its commit.
struct Group {
    connection: Box<dyn Connection>,
    /// By the database's clock, and by ours.
    opened: (Timestamp, Instant),
    head: Link,
    links: Vec<Link>,
    writes: Writes,
    outcome: Arc<OnceLock<Result<()>>>,
}

impl Ledger {
    /// Runs `write` alone among all writers. Its entries are durable when this returns; on an error none is kept.
    pub fn write<T>(&self, actor: &Actor, write: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        self.check_writable()?;
        let Writers { waiting, turn } = &self.writers;
        waiting.fetch_add(1, Ordering::SeqCst);
        let mut turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.fetch_sub(1, Ordering::SeqCst);
        let (open, known) = &mut *turn;
        let mut group = open.take().map_or_else(|| self.open_group(known), Ok)?;
        let now =
            self.clock.as_ref().map_or_else(|| group.opened.0 + group.opened.1.elapsed(), |clock| clock());
        // The others in the group must be answered whatever becomes of this one.
        let value = catch_unwind(AssertUnwindSafe(|| group.add(known, actor, now, write)));
        let outcome = group.outcome.clone();
        // Whoever is waiting is sure to come, and the commit is then theirs to make or to pass on.
        if waiting.load(Ordering::SeqCst) > 0
            && group.opened.1.elapsed() < LONGEST_GROUP
            && outcome.get().is_none()
        {
            *open = Some(group);
        } else if outcome.get().is_none() {
            outcome.get_or_init(|| self.commit(group, known));
        } else {
            drop(group);
        }
        drop(turn);
        let value = value.unwrap_or_else(|panic| resume_unwind(panic));
        // A refusal too may rest on what an earlier member wrote.
        outcome.wait().clone().and(value)
    }

    fn open_group(&self, known: &mut Known) -> Result<Group> {
        let mut connection = self.connection()?;
        connection.begin_write()?;
        let opened = (connection.now()?, Instant::now());
        let head = Store(RefCell::new(&mut *connection)).head()?;
        known.keep_if_at(&head);
        Ok(Group {
            connection,
            opened,
            head,
            links: Vec::new(),
            writes: Writes::new(),
            outcome: Arc::default(),
        })
    }

    /// On an error the connection is dropped, which rolls it back.
    fn commit(&self, mut group: Group, known: &mut Known) -> Result<()> {
        let store = Store(RefCell::new(&mut *group.connection));
        store.append(&group.links)?;
        store.save(&group.writes)?;
        store.query("COMMIT", &[])?;
        self.put_back(group.connection);
        known.advance(&group.head, group.writes);
        Ok(())
    }
}

impl Group {
    fn add<T>(
        &mut self,
        known: &mut Known,
        actor: &Actor,
        now: Timestamp,
        write: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let store = Store(RefCell::new(&mut *self.connection));
        // A failed read may have ended the transaction, even if the writer makes nothing of it.
        let fail = |error: &accede_core::Error| drop(self.outcome.set(Err(error.clone())));
        let stored = known.over(&store, &fail);
        let earlier = Overlay::lent(&stored, &self.writes);
        let mut transaction = Transaction::begin(&earlier, actor.clone(), &self.head, now);
        let value = write(&mut transaction)?;
        let (links, writes) = transaction.finish();
        self.head = links.last().unwrap_or(&self.head).clone();
        self.links.extend(links);
        for (table, rows) in writes {
            self.writes.entry(table).or_default().extend(rows);
        }
        Ok(value)
    }
}
