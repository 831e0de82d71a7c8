//! Embeddings, kept by the key of their claim and searched in memory.

use accede_core::Result;

use super::{Index, Ranking, Stored};
use crate::embed::{self, Vector};

/// The rows read so far. The table only grows, so this only catches up.
#[derive(Default)]
pub struct Cache {
    model: Option<String>,
    numbers: Vec<i64>,
    vectors: Vec<(Vector, f32)>,
}

fn decode(bytes: [u8; embed::DIMENSIONS]) -> Vector {
    bytes.map(u8::cast_signed)
}

impl Index {
    /// Vectors of two models cannot be compared, so those of another are dropped.
    pub fn use_model(&self, name: &str) -> Result<()> {
        if self.meta("model")?.as_deref() != Some(name) {
            self.execute("DELETE FROM vectors", [])?;
            self.execute("UPDATE facts SET embedded = 0", [])?;
            self.set_meta("model", name)?;
        }
        Ok(())
    }

    pub fn unembedded(&self, limit: usize) -> Result<Vec<Stored>> {
        self.facts("NOT embedded ORDER BY number DESC LIMIT ?", [limit as i64])
    }

    pub fn set_vector(&self, key: &str, vector: &Vector) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO vectors (claim, vector) VALUES (?, ?)",
            (key, vector.map(i8::cast_unsigned)),
        )?;
        self.execute("UPDATE facts SET embedded = 1, compared = 0 WHERE claim = ?", [key])
    }

    pub fn vector(&self, key: &str) -> Result<Option<Vector>> {
        Ok(self.value("SELECT vector FROM vectors WHERE claim = ?", [key])?.map(decode))
    }

    /// The facts whose cosine with `query` is at least `least`, nearest first.
    pub fn nearest(&self, query: &Vector, least: f32) -> Result<impl Iterator<Item = Result<i64>>> {
        let mut cache = self.vectors.borrow_mut();
        let model = self.meta("model")?;
        if cache.model != model {
            *cache = Cache { model, ..Cache::default() };
        }
        let last = cache.numbers.last().copied().unwrap_or(0);
        self.rows("SELECT number, vector FROM vectors WHERE number > ? ORDER BY number", [last], |row| {
            let vector = decode(row.get(1)?);
            cache.numbers.push(row.get(0)?);
            cache.vectors.push((vector, embed::length(&vector)));
            Ok(())
        })?;
        let scale = embed::length(query);
        let cosines =
            cache.vectors.iter().map(|(vector, length)| embed::dot(query, vector) / (length * scale));
        let scores = cache.numbers.iter().map(|&number| number as usize).zip(cosines);
        let ranking = Ranking::new(scores.filter(|(_, cosine)| *cosine >= least));
        let sql = "SELECT facts.number FROM vectors JOIN facts USING (claim) WHERE vectors.number = ?";
        Ok(ranking.filter_map(move |number| self.value(sql, [number]).transpose()))
    }
}
