//! Writing down something new.

use std::collections::BTreeSet;
use std::thread;

use accede_core::{Error, Result, Span};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::embed::Vector;
use crate::fact::{check_confidence, parse_moment};
use crate::freshness::cite_fact;
use crate::index::{Label, Stored};
use crate::ontology::Ontology;
use crate::reference::Reference;
use crate::similarity::{IN_PASSING, Related, rounded};
use crate::{
    Brief, Caller, Claim, Fact, FactView, Facts, Kind, Origin, Problem, Type, layout, merge, records,
};

const NEIGHBOURS: usize = 3;

/// Write down a fact for every agent on the project. Gives its near neighbours.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Learn {
    /// The claim, in one line.
    #[arg(long, allow_hyphen_values = true)]
    pub title: String,
    /// The details, in Markdown.
    #[serde(default)]
    #[arg(long, allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    pub body: String,
    /// Where to file it, such as deploy/regions.
    #[arg(long)]
    pub topic: Option<String>,
    /// From 0 to 1; 0.7 if left out.
    #[arg(long, allow_negative_numbers = true)]
    pub confidence: Option<f64>,
    #[arg(long)]
    pub kind: Option<Kind>,
    #[arg(long)]
    pub r#type: Option<Type>,
    #[arg(long)]
    pub origin: Option<Origin>,
    #[serde(default)]
    #[arg(long = "domain", value_name = "DOMAIN")]
    pub domains: Vec<String>,
    #[serde(default)]
    #[arg(long = "entity", value_name = "ENTITY")]
    pub entities: Vec<String>,
    /// What it rests on: PATH, PATH#L3-L9, fact:ID or a URL. It goes stale when cited code or facts change.
    #[serde(default)]
    #[arg(long = "ref", value_name = "REF")]
    pub refs: Vec<String>,
    /// The ids of the facts that it is derived from.
    #[serde(default)]
    #[arg(long, value_name = "ID")]
    pub from: Vec<String>,
    /// When it stops holding: a date, a timestamp, or a duration such as 30d.
    #[arg(long)]
    pub expires: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Created,
    /// The text was known, and the fact gained a source or a detail.
    Confirmed,
    Unchanged,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Neighbour {
    #[serde(flatten)]
    pub fact: Brief,
    pub similarity: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Learned {
    #[serde(flatten)]
    pub fact: FactView,
    pub outcome: Outcome,
    /// Facts that may say the same or contradict it. Tell `review` which: same, different or contradicts.
    pub neighbours: Vec<Neighbour>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

impl Facts {
    pub fn learn(&self, caller: &Caller, request: &Learn) -> Result<Learned> {
        let stated = Fact::from_text(&request.title, &request.body)?;
        let claim = stated.claim.clone();
        let topic = layout::check_topic(request.topic.as_deref().unwrap_or(layout::DEFAULT_TOPIC))?;
        // A damaged model must not cost a write.
        let warn = |error: &Error| tracing::warn!("{error}");
        let embedder = self.embed_pending(IN_PASSING).and_then(|_| self.embedder());
        let (embedder, text) = (embedder.inspect_err(warn).unwrap_or_default(), &claim.text());
        // The model runs while the commit waits for the disk, and nobody holds the lock to wait for the model.
        let (written, vector) = thread::scope(|scope| {
            let embedding = embedder.map(|embedder| scope.spawn(move || embedder.embed(text)));
            let written = self.write_down(caller, request, stated, &topic);
            (written, embedding.and_then(|embedding| embedding.join().ok()?.inspect_err(warn).ok()))
        });
        let (path, learned) = written?;

        let _lock = self.lock()?;
        if let Some(vector) = vector.as_ref().filter(|_| learned.outcome == Outcome::Created) {
            self.index.set_vector(&claim.key(), vector)?;
        }
        Ok(Learned { neighbours: self.neighbours(&claim, &path, vector.as_ref())?, ..learned })
    }

    /// Commits the fact. Gives its path, and the response without neighbours.
    fn write_down(
        &self,
        caller: &Caller,
        request: &Learn,
        stated: Fact,
        topic: &str,
    ) -> Result<(String, Learned)> {
        let (claim, key) = (stated.claim.clone(), stated.claim.key());
        let mut locked = self.begin()?;
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        let known = self.holder_of(&claim)?;
        let mut fact = match &known {
            Some(stored) => {
                let mut fact = stored.fact.clone();
                fact.unknown.extend(stated.unknown);
                fact.expires.take_if(|moment| *moment <= Timestamp::now());
                fact
            }
            None => stated,
        };
        let observed =
            fact.disputes.iter_mut().find(|dispute| dispute.key() == key).unwrap_or(&mut fact.claim);
        observed.evidence.insert(draft.source.clone());
        self.describe(caller, request, &mut fact, known.is_none())?;

        let retractions = self.index.retirements_of_claim(&key)?;
        for (path, _) in
            retractions.iter().filter(|(_, record)| record.into.is_none() && record.by == self.source(caller))
        {
            draft.reinstate(path);
        }
        let path = match &known {
            Some(stored) => {
                merge::drop_references_to(&mut fact, &[&stored.path]);
                draft.revise(stored, &fact)?;
                stored.path.clone()
            }
            None => {
                self.check_ontology(&locked.head, topic)?;
                let path = draft.place(topic, &key)?;
                draft.put(&path, fact.render()?);
                path
            }
        };
        if known.is_none() && request.from.len() > 1 {
            // This answers `review`'s question about that cluster or bridge.
            let sources = request.from.iter().map(|name| Ok(self.select(name, None)?.key));
            draft.record(sources.collect::<Result<_>>()?, None, "")?;
        }
        let outcome = match known {
            None => Outcome::Created,
            Some(_) if draft.is_empty() => Outcome::Unchanged,
            Some(_) => Outcome::Confirmed,
        };
        draft.save(&mut locked, "learn", &claim.title)?;
        let (fact, problems) = (self.view_of(&path)?, self.problems()?);
        Ok((path, Learned { fact, outcome, neighbours: Vec::new(), problems }))
    }

    /// The facts near a claim, other than its own at `path`, that nobody has judged against it.
    fn neighbours(&self, claim: &Claim, path: &str, vector: Option<&Vector>) -> Result<Vec<Neighbour>> {
        let (key, mut neighbours) = (claim.key(), Vec::new());
        for Related { stored, similarity, near } in self.related(claim, vector)? {
            let question = records::question_key(true, &[key.clone(), stored.key.clone()]);
            if near && stored.path != path && !self.index.is_judged(&question)? {
                neighbours.push(Neighbour { fact: stored.brief(), similarity: rounded(similarity) });
            }
        }
        neighbours.truncate(NEIGHBOURS);
        Ok(neighbours)
    }

    /// The fact that already says this: in front, in a dispute, or in other words that a judge found the same.
    pub(crate) fn holder_of(&self, claim: &Claim) -> Result<Option<Stored>> {
        let key = claim.key();
        if let Some(stored) = self.index.claiming(&key)?.into_iter().next() {
            return Ok(Some(stored));
        }
        if let Some(&number) = self.index.labelled(&Label::Disputes(&key))?.first() {
            return self.index.numbered(number);
        }
        for (path, record) in self.index.retirements_of_claim(&key)? {
            if record.into.is_some() && self.fact_change(&path, Some(&record.blob))?.is_none() {
                return self.successor(&path);
            }
        }
        Ok(None)
    }

    /// Adds to a fact what the request says about it.
    fn describe(&self, caller: &Caller, request: &Learn, fact: &mut Fact, is_new: bool) -> Result<()> {
        if let Some(confidence) = request.confidence.map(check_confidence).transpose()? {
            fact.confidence = if is_new { confidence } else { fact.confidence.max(confidence) };
        }
        fact.domains.extend(names(&request.domains));
        fact.entities.extend(names(&request.entities));
        if let Some(expires) = &request.expires {
            fact.expires = Some(parse_expiry(expires)?);
        }
        for reference in &request.refs {
            self.cite(caller, fact, reference)?;
        }
        for name in &request.from {
            cite_fact(fact, &self.select(name, None)?);
        }
        if !is_new {
            return Ok(());
        }
        if !request.from.is_empty() {
            let guessed = request.r#type == Some(Type::Hypothesis);
            (fact.r#type, fact.origin) =
                (Type::Synthesis, if guessed { Origin::Discovered } else { Origin::Distilled });
        }
        fact.r#type = request.r#type.unwrap_or(fact.r#type);
        fact.kind = request.kind.unwrap_or(fact.kind.max(fact.r#type.usual_kind()));
        fact.origin = request.origin.unwrap_or(fact.origin);
        if fact.origin != Origin::Authored {
            fact.evidence_weight = Some(self.evidence_weight(fact)?);
        }
        Ok(())
    }

    /// S / (S + 1), where S sums confidence × sources over the distinct leaves of the derivation.
    pub(crate) fn evidence_weight(&self, fact: &Fact) -> Result<f64> {
        let mut pending: Vec<String> = fact.refs.iter().cloned().collect();
        let (mut seen, mut sum) = (BTreeSet::new(), 0.0);
        while let Some(reference) = pending.pop() {
            let Reference::Fact(path) = Reference::parse(&reference) else { continue };
            let Some(Stored { fact, .. }) =
                self.successor(path)?.filter(|stored| seen.insert(stored.path.clone()))
            else {
                continue;
            };
            match fact.origin != Origin::Authored || fact.evidence_weight.is_some() {
                true => pending.extend(fact.refs),
                false => sum += fact.confidence * f64::from(fact.claim.sources()),
            }
        }
        Ok((sum / (sum + 1.0) * 10_000.0).round() / 10_000.0)
    }

    pub(crate) fn check_ontology(&self, head: &str, topic: &str) -> Result<()> {
        // One that does not parse is reported with the other problems, and stops no write.
        let ontology = self
            .repository
            .read_file(head, layout::ONTOLOGY_FILE)?
            .and_then(|bytes| Ontology::parse(&bytes).ok());
        ontology.map_or(Ok(()), |ontology| ontology.check(topic))
    }
}

pub(crate) fn names(typed: &[String]) -> BTreeSet<String> {
    typed.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

pub(crate) fn parse_expiry(text: &str) -> Result<Timestamp> {
    let after = |span: Span| Timestamp::from_second((Timestamp::now() + span.0).as_second()).ok();
    parse_moment(text).or_else(|| after(text.parse().ok()?)).ok_or_else(|| {
        Error::input("bad-fact", format!("`{text}` is no time"))
            .hint("write 2030-01-31, 2030-01-31T12:00Z or 30d")
    })
}
