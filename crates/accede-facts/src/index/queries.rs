//! Looking up facts, retirements and verdicts.

use std::collections::BTreeMap;

use accede_core::{Oid, Result};
use rusqlite::types::Type;
use rusqlite::{Params, Row};
use serde::de::DeserializeOwned;

use super::Index;
use crate::records::{Judgement, Retirement};
use crate::{Fact, layout};

/// A fact where it lies, at one version.
#[derive(Clone)]
pub struct Stored {
    pub number: i64,
    pub path: String,
    pub blob: Oid,
    /// The key of the claim in front.
    pub key: String,
    pub fact: Fact,
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

impl Index {
    pub(super) fn facts(&self, condition: &str, parameters: impl Params) -> Result<Vec<Stored>> {
        self.rows(
            &format!("SELECT number, path, blob, claim, fact FROM facts WHERE {condition}"),
            parameters,
            |row| {
                let blob = Oid::new(row.get::<_, String>(2)?);
                Ok(Stored {
                    number: row.get(0)?,
                    path: row.get(1)?,
                    blob,
                    key: row.get(3)?,
                    fact: json(row, 4)?,
                })
            },
        )
    }

    pub fn fact(&self, path: &str) -> Result<Option<Stored>> {
        Ok(self.facts("path = ?", [path])?.pop())
    }

    pub fn numbered(&self, number: i64) -> Result<Option<Stored>> {
        Ok(self.facts("number = ?", [number])?.pop())
    }

    pub fn claiming(&self, key: &str) -> Result<Vec<Stored>> {
        self.facts("claim = ? ORDER BY path", [key])
    }

    /// The numbers of all facts, from the one that changed last.
    pub fn newest_first(&self) -> impl Iterator<Item = Result<i64>> {
        let mut last = i64::MAX;
        std::iter::from_fn(move || {
            let next =
                self.value("SELECT number FROM facts WHERE number < ? ORDER BY number DESC LIMIT 1", [last]);
            next.transpose().map(|next| next.inspect(|&number| last = number))
        })
    }

    pub fn count(&self) -> Result<usize> {
        Ok(self.value::<i64>("SELECT count(*) FROM facts", [])?.unwrap_or(0) as usize)
    }

    /// The ids and paths of facts, present or gone, whose id starts so. An exact match comes first.
    pub fn with_id_prefix(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT id, path FROM facts WHERE id >= ?1 AND id < ?1 || char(1114111)
                   UNION SELECT id, path FROM retired WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY 1 LIMIT 20";
        self.rows(sql, [prefix], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The keys that several facts have in front.
    pub fn repeated_claims(&self) -> Result<Vec<String>> {
        self.rows("SELECT claim FROM facts GROUP BY claim HAVING count(*) > 1", [], |row| row.get(0))
    }

    pub fn retirement(&self, path: &str) -> Result<Option<Retirement>> {
        Ok(self.rows("SELECT record FROM retired WHERE path = ?", [path], |row| json(row, 0))?.pop())
    }

    pub fn retirements_of_claim(&self, key: &str) -> Result<Vec<(String, Retirement)>> {
        self.rows("SELECT path, record FROM retired WHERE claim = ?", [key], |row| {
            Ok((row.get(0)?, json(row, 1)?))
        })
    }

    /// The retirements that a living fact is at odds with: its own, or the retraction of its text.
    pub fn retirements_against(&self, path: &str, key: &str) -> Result<Vec<(String, Retirement)>> {
        let sql = "SELECT path, record FROM retired WHERE path = ? OR (claim = ? AND retracted)";
        self.rows(sql, [path, key], |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    pub fn is_judged(&self, question: &str) -> Result<bool> {
        Ok(self
            .value::<i64>("SELECT 1 FROM verdicts WHERE file = ?", [layout::verdict_file(question)])?
            .is_some())
    }

    pub fn contradictions(&self, key: &str) -> Result<Vec<Judgement>> {
        self.rows("SELECT record FROM verdicts WHERE one = ?1 OR other = ?1", [key], |row| json(row, 0))
    }

    /// The paths of all facts that are in dispute, by number.
    pub fn disputed(&self) -> Result<BTreeMap<i64, String>> {
        let sql = "SELECT number, path FROM facts WHERE clashes
                   UNION SELECT number, facts.path FROM retired CROSS JOIN facts USING (path)
                   UNION SELECT number, facts.path FROM retired CROSS JOIN facts USING (claim) WHERE retracted
                   UNION SELECT number, facts.path FROM verdicts CROSS JOIN facts ON claim IN (one, other) WHERE one IS NOT NULL
                       AND EXISTS (SELECT 1 FROM facts AS rival WHERE rival.claim = iif(facts.claim = one, other, one))";
        Ok(self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// Facts whose neighbours have not been looked for, newest first.
    pub fn uncompared(&self) -> Result<Vec<i64>> {
        self.rows("SELECT number FROM facts WHERE NOT compared ORDER BY number DESC", [], |row| row.get(0))
    }

    /// Records the claims that are related to a fact's, each with its similarity and whether it is near.
    pub fn set_related(&self, stored: &Stored, related: &[(&str, f32, bool)]) -> Result<()> {
        for (key, similarity, near) in related {
            let row = (&stored.key, key, f64::from(*similarity), near);
            self.execute("INSERT OR REPLACE INTO pairs VALUES (min(?1, ?2), max(?1, ?2), ?3, ?4)", row)?;
        }
        self.execute("UPDATE facts SET compared = 1 WHERE number = ?", [stored.number])
    }

    /// Related claims that both stand, most similar first. `near` keeps those that may be the same.
    pub fn pairs(&self, near: bool) -> Result<Vec<([String; 2], f32)>> {
        let sql = "SELECT one, other, similarity FROM pairs WHERE near >= ? AND EXISTS (SELECT 1 FROM facts WHERE claim = one)
                   AND EXISTS (SELECT 1 FROM facts WHERE claim = other) ORDER BY similarity DESC, one, other";
        self.rows(sql, [near], |row| Ok(([row.get(0)?, row.get(1)?], row.get::<_, f64>(2)? as f32)))
    }
}
