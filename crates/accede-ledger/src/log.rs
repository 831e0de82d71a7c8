//! The hash-chained log in the database.

use std::sync::LazyLock;

use accede_core::{Context, Entry, Result};
use jiff::Timestamp;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::database::{Cell, cells};
use crate::store::{Insert, Store};

/// An entry as it is stored.
#[derive(Clone, Default)]
pub struct Link {
    pub number: u64,
    /// The entry as JSON. The hash covers exactly these bytes.
    pub text: String,
    pub hash: String,
}

impl Link {
    pub fn hash_after(&self, text: &str) -> String {
        hex::encode(Sha256::new().chain_update(&self.hash).chain_update(text).finalize())
    }

    pub fn followed_by(&self, entry: &Entry) -> Self {
        let text = serde_json::to_string(entry).expect("entries have string keys");
        Self { number: entry.number, hash: self.hash_after(&text), text }
    }

    pub fn entry(&self) -> Result<Entry> {
        serde_json::from_str(&self.text).context(format_args!("read entry {} of the log", self.number))
    }

    pub fn time(&self) -> Option<Timestamp> {
        #[derive(Deserialize)]
        struct Timed {
            time: Timestamp,
        }
        serde_json::from_str::<Timed>(&self.text).ok().map(|timed| timed.time)
    }

    fn from_row(row: Vec<Cell>) -> Self {
        let [number, text, hash] = cells(row);
        Self {
            number: number.integer().unwrap_or_default().unsigned_abs(),
            text: text.text().unwrap_or_default(),
            hash: hash.text().unwrap_or_default(),
        }
    }
}

impl Store<'_> {
    /// The last link; number 0 for an empty log.
    pub fn head(&self) -> Result<Link> {
        let rows = self.query("SELECT number, entry, hash FROM log ORDER BY number DESC LIMIT 1", &[])?;
        Ok(rows.into_iter().next().map(Link::from_row).unwrap_or_default())
    }

    pub fn links(&self, after: u64, limit: u64) -> Result<Vec<Link>> {
        let sql = "SELECT number, entry, hash FROM log WHERE number > $1 ORDER BY number LIMIT $2";
        Ok(self.query(sql, &[after.into(), limit.into()])?.into_iter().map(Link::from_row).collect())
    }

    pub fn append(&self, links: &[Link]) -> Result<()> {
        static APPEND: LazyLock<Insert> =
            LazyLock::new(|| Insert::new("log", &["number", "entry", "hash"], ""));
        let cells = links
            .iter()
            .flat_map(|link| [link.number.into(), link.text.as_str().into(), link.hash.as_str().into()]);
        self.insert(&APPEND, &cells.collect::<Vec<_>>())
    }
}
