//! One suite for both databases, and what only PostgreSQL can do or suffer.

mod postgres;
mod suite;

use accede_core::state::Record;
use accede_core::{Actor, Event};
use accede_ledger::Ledger;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    key: String,
    list: Option<String>,
    count: u64,
}

impl Record for Note {
    const TABLE: &'static str = "notes";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        self.list.clone().map(|list| (list, self.count))
    }
}

fn actor() -> Actor {
    Actor::person("owner")
}

fn note(key: &str, list: Option<&str>, count: u64) -> Event {
    Event::record(&Note { key: key.to_owned(), list: list.map(String::from), count })
}

fn entries(ledger: &Ledger) -> u64 {
    ledger.verify(|_| Ok(())).unwrap().entries
}
