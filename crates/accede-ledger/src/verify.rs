//! Checking the log against its own hashes, and the stored state against the log.

use std::collections::BTreeSet;

use accede_core::state::{Empty, Overlay, Row, Select, State};
use accede_core::{Entry, Error, Result, derive};
use serde_json::Value;

use crate::Ledger;
use crate::log::Link;
use crate::store::Store;

pub(crate) const PAGE: u64 = 1_000;

pub struct Verified {
    pub entries: u64,
    /// The last entry's hash. Kept elsewhere, it shows later that the log was not rewritten whole.
    pub hash: String,
}

impl Ledger {
    /// Replays one snapshot of the log, and shows each entry to `audit`, which may object to it.
    pub fn verify(&self, audit: impl FnMut(&Entry) -> Result<(), String>) -> Result<Verified> {
        self.snapshot(|store| replay(store, audit))
    }
}

pub(crate) fn replay(store: &Store, mut audit: impl FnMut(&Entry) -> Result<(), String>) -> Result<Verified> {
    let mut replayed = Overlay::new(&Empty);
    let mut last = Link::default();
    loop {
        let links = store.links(last.number, PAGE)?;
        if links.is_empty() {
            break;
        }
        for link in links {
            let number = last.number + 1;
            let wrong = |cause: String| invalid(format!("entry {number}: {cause}"));
            if link.number != number || link.hash != last.hash_after(&link.text) {
                return Err(wrong("it is missing, or does not match its hash".to_owned()));
            }
            let entry = link.entry().map_err(|error| wrong(error.message))?;
            if entry.number != number {
                return Err(wrong(format!("it calls itself entry {}", entry.number)));
            }
            audit(&entry).map_err(wrong)?;
            derive::apply(&mut replayed, &entry).map_err(|error| wrong(error.message))?;
            last = link;
        }
    }
    compare(store, &replayed)?;
    Ok(Verified { entries: last.number, hash: last.hash })
}

fn compare(store: &Store, replayed: &Overlay) -> Result<()> {
    let tables: BTreeSet<String> =
        store.tables()?.into_iter().chain(replayed.writes.keys().cloned()).collect();
    let meaning =
        |row: &Row| (row.key.clone(), row.listing.clone(), serde_json::from_str::<Value>(&row.body).ok());
    for table in tables {
        let (stored, expected) = (store.rows(&table, Select::All)?, replayed.rows(&table, Select::All)?);
        let differs = |&index: &usize| {
            let (stored, expected) = (stored.get(index), expected.get(index));
            stored != expected && stored.map(meaning) != expected.map(meaning)
        };
        if let Some(index) = (0..stored.len().max(expected.len())).find(differs) {
            let key = stored.get(index).into_iter().chain(expected.get(index)).map(|row| &row.key).min();
            let key = key.cloned().unwrap_or_default();
            return Err(invalid(format!("the record {key:?} in {table} is not what the entries give")));
        }
    }
    Ok(())
}

fn invalid(cause: String) -> Error {
    Error::refused("log-invalid", format!("the log does not verify: {cause}"))
}
