//! What a fact holds.

use std::collections::{BTreeMap, BTreeSet};

use accede_core::{Error, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

pub const TITLE_LIMIT: usize = 500;
pub const BODY_LIMIT: usize = 256 * 1024;
pub const DEFAULT_CONFIDENCE: f64 = 0.7;

/// Whether a fact says how things are (epistemic) or what to do (pragmatic).
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Epistemic,
    Pragmatic,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    #[default]
    Observation,
    Concept,
    Process,
    Principle,
    Pattern,
    Reference,
    Synthesis,
    Insight,
    Hypothesis,
    Methodology,
    Policy,
    Heuristic,
}

impl Type {
    pub fn usual_kind(self) -> Kind {
        if matches!(self, Self::Policy | Self::Heuristic) { Kind::Pragmatic } else { Kind::Epistemic }
    }
}

/// Whether a fact was stated, distilled from other facts, or discovered between them.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Authored,
    Distilled,
    Discovered,
}

/// A text, and who vouches for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claim {
    pub title: String,
    pub body: String,
    /// The sources that observed it. As this is a set, a retry adds nothing.
    pub evidence: BTreeSet<String>,
    /// Sources that a file counts without naming them.
    #[serde(skip_serializing_if = "is_zero")]
    pub unnamed: u32,
    /// Raised whenever this text is chosen over another, so that a merge sees the choice as a change.
    #[serde(skip_serializing_if = "is_zero")]
    pub revision: u32,
}

pub(crate) fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Claim {
    /// Tidies the text, and refuses one that a file could not hold.
    pub fn new(title: &str, body: &str) -> Result<Self> {
        let title = title.trim();
        let refuse = |message: String| Err(Error::input("bad-fact", message));
        if title.is_empty() {
            return refuse("a fact needs a title".to_owned());
        }
        if title.contains(|next: char| next.is_control() && next != '\t') {
            return refuse("a title is one line of text; the rest belongs in the body".to_owned());
        }
        if title.chars().count() > TITLE_LIMIT {
            return refuse(format!(
                "a title holds at most {TITLE_LIMIT} characters; the rest belongs in the body"
            ));
        }
        if body.len() > BODY_LIMIT {
            return refuse(format!(
                "a body holds at most {} KiB; split it into several facts",
                BODY_LIMIT / 1024
            ));
        }
        if body.contains('\0') {
            return refuse("a body is text, and this one holds a NUL byte".to_owned());
        }
        let body = text::unix_lines(body);
        let blank: usize =
            body.split_inclusive('\n').take_while(|line| line.trim().is_empty()).map(str::len).sum();
        Ok(Self { title: title.to_owned(), body: body[blank..].trim_end().to_owned(), ..Self::default() })
    }

    /// The same for two claims exactly when their texts are equal after normalising.
    pub fn key(&self) -> String {
        text::digest(&[&text::normalise(&self.title), &text::normalise(&self.body)])
    }

    pub fn sources(&self) -> u32 {
        self.unnamed.saturating_add(self.evidence.len() as u32)
    }

    /// The title and the body as one text, for comparing with others.
    pub(crate) fn text(&self) -> String {
        if self.body.contains(&self.title) {
            self.body.clone()
        } else {
            format!("{}\n{}", self.title, self.body)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    /// The text in front.
    pub claim: Claim,
    /// Texts that clashed with it in a merge, in the order of their keys.
    pub disputes: Vec<Claim>,
    pub kind: Kind,
    pub r#type: Type,
    pub origin: Origin,
    pub confidence: f64,
    pub evidence_weight: Option<f64>,
    pub domains: BTreeSet<String>,
    pub entities: BTreeSet<String>,
    pub refs: BTreeSet<String>,
    /// For a reference to a fact, the blob that was cited. For one to code, what the trunk then held instead.
    pub pins: BTreeMap<String, String>,
    pub expires: Option<Timestamp>,
    /// Keys of the front matter that we do not know, each with its lines as they were written.
    pub unknown: BTreeMap<String, String>,
}

impl Fact {
    pub fn new(claim: Claim) -> Self {
        Self {
            claim,
            disputes: Vec::new(),
            kind: Kind::default(),
            r#type: Type::default(),
            origin: Origin::default(),
            confidence: DEFAULT_CONFIDENCE,
            evidence_weight: None,
            domains: BTreeSet::new(),
            entities: BTreeSet::new(),
            refs: BTreeSet::new(),
            pins: BTreeMap::new(),
            expires: None,
            unknown: BTreeMap::new(),
        }
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        std::iter::once(&self.claim).chain(&self.disputes)
    }

    /// Puts the claim with this key in front, if the fact holds it.
    pub fn bring_forward(&mut self, key: &str) {
        if let Some(claim) = self.disputes.iter_mut().find(|claim| claim.key() == key) {
            std::mem::swap(claim, &mut self.claim);
            self.disputes.sort_by_cached_key(Claim::key);
        }
    }

    pub(crate) fn retain_refs(&mut self, keep: impl Fn(&str) -> bool) {
        self.refs.retain(|reference| keep(reference));
        self.pins.retain(|reference, _| self.refs.contains(reference));
    }
}

pub(crate) fn check_confidence(confidence: f64) -> Result<f64> {
    match (0.0..=1.0).contains(&confidence) {
        true => Ok(confidence),
        false => {
            Err(Error::input("bad-fact", format!("confidence is a number from 0 to 1, not {confidence}")))
        }
    }
}

/// Reads a timestamp. Without a zone it is in UTC, and a bare date stands for the end of that day.
pub(crate) fn parse_moment(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let whole = if text.len() == "2030-01-31".len() { format!("{text}T23:59:59") } else { text.to_owned() };
    whole.parse().or_else(|_| format!("{whole}Z").parse()).ok()
}

/// The word by which files and requests name a kind, a type or an origin.
pub(crate) fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}
