//! Full-text search: BM25 over packed lists of postings.
//!
//! SQLite's own full-text search ranks a row at a time, so a common word in a large store takes tens of
//! milliseconds. Here a term's postings are a few arrays. Filters are terms too, and so apply before the cut.

use std::collections::{BinaryHeap, HashMap, HashSet};

use accede_core::Result;

use super::Index;
use crate::fact::word;
use crate::reference::Reference;
use crate::{Fact, Kind, Origin, Type, layout, text};

/// Facts are grouped by number, so that a write touches only the short lists of the newest block.
const BLOCK: i64 = 4096;
const TITLE_WEIGHT: u8 = 3;
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
/// Lengths are stored as a logarithm, with this many steps for each factor of e.
const LENGTH_STEPS: f32 = 16.0;

/// A fact's place in its block (two bytes), how often it has the term, and its length.
type Posting = [u8; 4];

/// Something that facts can be selected by.
pub enum Label<'a> {
    Title(&'a str),
    /// A topic, or any topic above it.
    Topic(&'a str),
    Kind(Kind),
    Type(Type),
    Origin(Origin),
    Domain(&'a str),
    Entity(&'a str),
    /// The path of a cited fact or file, or of a folder above that file.
    Cites(&'a str),
    /// The key of a claim that is not in front.
    Disputes(&'a str),
}

impl Label<'_> {
    fn term(&self) -> String {
        let (name, value) = match self {
            Self::Title(title) => ("title", text::digest(&[&text::normalise(title).to_lowercase()])),
            Self::Topic(topic) => ("topic", topic.to_lowercase()),
            Self::Kind(kind) => ("kind", word(kind)),
            Self::Type(r#type) => ("type", word(r#type)),
            Self::Origin(origin) => ("origin", word(origin)),
            Self::Domain(domain) => ("domain", domain.trim().to_lowercase()),
            Self::Entity(entity) => ("entity", entity.trim().to_lowercase()),
            Self::Disputes(key) => ("disputes", (*key).to_owned()),
            Self::Cites(path) => ("cites", (*path).to_owned()),
        };
        // No term of a text holds a space.
        format!(" {name} {value}")
    }
}

/// How often a fact has each term and label, and its length.
fn terms_of(path: &str, fact: &Fact) -> (HashMap<String, u8>, i64) {
    let topic = layout::topic(path);
    let mut texts: Vec<(&str, u8)> = vec![(&topic, 1)];
    texts.extend(fact.claims().flat_map(|claim| [(claim.title.as_str(), TITLE_WEIGHT), (&claim.body, 1)]));
    texts.extend(fact.domains.iter().chain(&fact.entities).map(|name| (name.as_str(), 1)));
    let (mut counts, mut length) = (HashMap::<String, u8>::new(), 1);
    for (text, weight) in texts {
        for term in text::terms(text) {
            let count = counts.entry(term).or_default();
            *count = count.saturating_add(weight);
            length += 1;
        }
    }
    let mut labels = vec![Label::Kind(fact.kind), Label::Type(fact.r#type), Label::Origin(fact.origin)];
    labels.extend(with_parents(&topic).map(Label::Topic));
    labels.extend(fact.claims().map(|claim| Label::Title(&claim.title)));
    labels.extend(fact.domains.iter().map(|domain| Label::Domain(domain)));
    labels.extend(fact.entities.iter().map(|entity| Label::Entity(entity)));
    for reference in &fact.refs {
        match Reference::parse(reference) {
            Reference::Fact(path) => labels.push(Label::Cites(path)),
            Reference::Code(code) => labels.extend(with_parents(code.path).map(Label::Cites)),
            Reference::Outside => {}
        }
    }
    counts.extend(labels.iter().map(|label| (label.term(), 1)));
    counts.extend(fact.disputes.iter().map(|claim| (Label::Disputes(&claim.key()).term(), 1)));
    (counts, length)
}

fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

/// Changes to the lists, gathered so that each list is written once.
#[derive(Default)]
pub struct Update {
    added: HashMap<(i64, String), Vec<u8>>,
    removed: HashSet<i64>,
    facts: i64,
    length: i64,
}

impl Update {
    pub fn add(&mut self, number: i64, path: &str, fact: &Fact) {
        let (counts, length) = terms_of(path, fact);
        let [low, high] = ((number % BLOCK) as u16).to_le_bytes();
        let size = ((length as f32).ln() * LENGTH_STEPS).round() as u8;
        for (term, count) in counts {
            self.added.entry((number / BLOCK, term)).or_default().extend([low, high, count, size]);
        }
        (self.facts, self.length) = (self.facts + 1, self.length + length);
    }

    pub fn remove(&mut self, number: i64, path: &str, fact: &Fact) {
        let (counts, length) = terms_of(path, fact);
        for term in counts.into_keys() {
            self.added.entry((number / BLOCK, term)).or_default();
        }
        self.removed.insert(number);
        (self.facts, self.length) = (self.facts - 1, self.length - length);
    }

    pub fn write(self, index: &Index) -> Result<()> {
        let mut lists: Vec<_> = self.added.into_iter().collect();
        lists.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        for ((block, term), added) in lists {
            let mut list = index.list(block, &term)?;
            if !self.removed.is_empty() {
                let kept = list
                    .as_chunks()
                    .0
                    .iter()
                    .filter(|posting| !self.removed.contains(&number(block, posting)));
                list = kept.flatten().copied().collect();
            }
            list.extend(added);
            let sql = "INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data";
            index.execute(sql, (block, term, list))?;
        }
        let (facts, length) = index.totals()?;
        index.set_meta("totals", &format!("{} {}", facts + self.facts, length + self.length))
    }
}

fn number(block: i64, posting: &Posting) -> i64 {
    block * BLOCK + i64::from(u16::from_le_bytes([posting[0], posting[1]]))
}

/// The numbers of facts, best first. Only as many are put in order as are taken.
pub struct Ranking(BinaryHeap<u64>);

impl Ranking {
    /// Scores are positive, so their bits are in the same order as they are.
    pub(super) fn new(scores: impl Iterator<Item = (usize, f32)>) -> Self {
        Self(scores.map(|(number, score)| u64::from(score.to_bits()) << 32 | number as u64).collect())
    }
}

impl Iterator for Ranking {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        self.0.pop().map(|entry| i64::from(entry as u32))
    }
}

impl Index {
    fn totals(&self) -> Result<(i64, i64)> {
        let text = self.meta("totals")?.unwrap_or_default();
        let mut numbers = text.split(' ').map(|number| number.parse().unwrap_or(0));
        Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
    }

    fn list(&self, block: i64, term: &str) -> Result<Vec<u8>> {
        Ok(self
            .value("SELECT data FROM postings WHERE block = ? AND term = ?", (block, term))?
            .unwrap_or_default())
    }

    fn blocks(&self) -> Result<i64> {
        Ok(self.value::<i64>("SELECT coalesce(max(number), 0) FROM facts", [])?.unwrap_or(0) / BLOCK + 1)
    }

    fn lists(&self, blocks: i64, term: &str) -> Result<Vec<(i64, Vec<u8>)>> {
        let sql = "WITH RECURSIVE blocks (block) AS (SELECT 0 UNION ALL SELECT block + 1 FROM blocks WHERE block + 1 < ?)
                   SELECT block, data FROM blocks CROSS JOIN postings USING (block) WHERE term = ?";
        self.rows(sql, (blocks, term), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The numbers of the facts that have a label, in order.
    pub fn labelled(&self, label: &Label) -> Result<Vec<i64>> {
        let lists = self.lists(self.blocks()?, &label.term())?;
        Ok(lists
            .iter()
            .flat_map(|(block, list)| list.as_chunks().0.iter().map(|posting| number(*block, posting)))
            .collect())
    }

    /// The facts that have any of the terms.
    pub fn search(&self, terms: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Ranking> {
        let ((facts, length), blocks) = (self.totals()?, self.blocks()?);
        let average = length.max(1) as f32 / facts.max(1) as f32;
        let damping: [f32; 256] = std::array::from_fn(|size| {
            SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * (size as f32 / LENGTH_STEPS).exp() / average)
        });
        let mut scores = vec![0_f32; (blocks * BLOCK) as usize];
        for term in terms {
            let lists = self.lists(blocks, term.as_ref())?;
            let having =
                lists.iter().map(|(_, list)| list.len() / size_of::<Posting>()).sum::<usize>() as f32;
            let rarity = ((facts as f32 - having + 0.5) / (having + 0.5)).ln_1p();
            for (block, list) in &lists {
                for posting in list.as_chunks().0 {
                    let count = f32::from(posting[2]);
                    scores[number(*block, posting) as usize] +=
                        rarity * count / (count + damping[usize::from(posting[3])]);
                }
            }
        }
        Ok(Ranking::new(scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0)))
    }
}
