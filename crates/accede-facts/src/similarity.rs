//! Finding facts that resemble a text. Similarity only ever makes a shortlist: it never merges anything.

use std::collections::BTreeSet;
use std::path::Path;

use accede_core::{Context, Result};

use crate::embed::{self, Embedder, MODEL_FILES, Vector};
use crate::index::{Label, Stored};
use crate::{Claim, Facts, text};

/// From these on, two facts may be the same or may contradict: by shared terms, and by embedding.
const NEAR: [f32; 2] = [0.5, 0.65];
/// From these on, they are about one subject.
const RELATED: [f32; 2] = [0.25, 0.5];
/// How many facts each way of searching puts forward.
const CANDIDATES: usize = 8;
/// The start of a long text stands for it in the search.
const QUERY_TERMS: usize = 32;
/// How many facts an operation embeds in passing. Sync, import, review and `embed` do them all.
pub(crate) const IN_PASSING: usize = 32;

pub(crate) struct Related {
    pub stored: Stored,
    pub similarity: f32,
    pub near: bool,
}

impl Facts {
    /// The model, if the user has fetched it.
    pub(crate) fn embedder(&self) -> Result<Option<&Embedder>> {
        if let Some(folder) = self.model_folder().filter(|_| self.embedder.get().is_none()) {
            let embedder = Embedder::load(folder, self.settings.long_lived);
            let embedder = embedder.map_err(|error| error.hint("fetch it again: accede fact embed"))?;
            let size = std::fs::metadata(folder.join(MODEL_FILES[1].path)).context("read the model")?.len();
            let _lock = self.lock()?;
            self.index.use_model(&size.to_string())?;
            self.embedder.get_or_init(|| embedder);
        }
        Ok(self.embedder.get())
    }

    pub(crate) fn model_folder(&self) -> Option<&Path> {
        self.settings.model.as_deref().filter(|folder| Embedder::is_in(folder))
    }

    /// The vector of a text, if there is a model. The caller must not hold the lock.
    pub(crate) fn vector_of(&self, text: &str) -> Result<Option<Vector>> {
        self.embedder()?.map(|embedder| embedder.embed(text)).transpose()
    }

    /// Embeds up to `limit` facts that lack a vector, and says how many. The model runs outside the lock.
    pub(crate) fn embed_pending(&self, limit: usize) -> Result<usize> {
        let Some(embedder) = self.embedder()? else { return Ok(0) };
        drop(self.begin()?);
        let (mut done, mut vectors) = (0, Vec::<(String, Vector)>::new());
        loop {
            let pending = {
                let _lock = self.lock()?;
                let transaction = self.index.transaction()?;
                vectors.iter().try_for_each(|(key, vector)| self.index.set_vector(key, vector))?;
                transaction.commit().context("store embeddings")?;
                self.index.unembedded((limit - done).min(IN_PASSING))?
            };
            if pending.is_empty() {
                return Ok(done);
            }
            done += pending.len();
            let embed = |stored: Stored| Ok((stored.key, embedder.embed(&stored.fact.claim.text())?));
            vectors = pending.into_iter().map(embed).collect::<Result<_>>()?;
        }
    }

    /// The facts about the same subject as a claim, most similar first, without those that equal it.
    pub(crate) fn related(&self, claim: &Claim, vector: Option<&Vector>) -> Result<Vec<Related>> {
        let (key, terms) = (claim.key(), text::terms(&claim.text()));
        let query: BTreeSet<&String> = terms.iter().take(QUERY_TERMS).collect();
        let mut numbers: BTreeSet<i64> = self.index.search(query)?.take(CANDIDATES).collect();
        let namesakes = self.index.labelled(&Label::Title(&claim.title))?;
        numbers.extend(namesakes.iter().rev().take(CANDIDATES));
        if let Some(vector) = vector {
            for number in self.index.nearest(vector, RELATED[1])?.take(CANDIDATES) {
                numbers.insert(number?);
            }
        }
        let own = parts(claim);
        let mut related = Vec::new();
        for number in numbers {
            let Some(stored) = self.index.numbered(number)?.filter(|stored| stored.key != key) else {
                continue;
            };
            let overlaps =
                own.iter().zip(parts(&stored.fact.claim)).map(|(one, other)| text::overlap(one, &other));
            let by_terms = overlaps.fold(0.0, f32::max);
            let other_vector = vector.map(|_| self.index.vector(&stored.key)).transpose()?.flatten();
            let cosine = |(one, other): (&Vector, Vector)| {
                embed::dot(one, &other) / (embed::length(one) * embed::length(&other))
            };
            let by_meaning = vector.zip(other_vector).map_or(0.0, cosine);
            let reaches = |[terms, meaning]: [f32; 2]| {
                by_terms >= terms || by_meaning >= meaning || namesakes.binary_search(&number).is_ok()
            };
            if reaches(RELATED) {
                related.push(Related { similarity: by_terms.max(by_meaning), near: reaches(NEAR), stored });
            }
        }
        related.sort_by(|one, other| other.similarity.total_cmp(&one.similarity));
        Ok(related)
    }
}

/// The terms of the whole, of the title and of the body. Claims may be alike in any of them.
fn parts(claim: &Claim) -> [BTreeSet<String>; 3] {
    let (title, body) = (text::distinct_terms(&claim.title), text::distinct_terms(&claim.body));
    [&title | &body, title, body]
}

/// Two decimals say all that a similarity can.
pub(crate) fn rounded(similarity: f32) -> f64 {
    (f64::from(similarity) * 100.0).round() / 100.0
}
