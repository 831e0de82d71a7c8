//! A fact as a file: front matter, `# Title`, body. What knomit has no key for goes under `accede`.

use std::collections::{BTreeMap, BTreeSet};

use accede_core::action::shorthand::or_text;
use accede_core::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_saphyr::FlowSeq;

use crate::fact::{DEFAULT_CONFIDENCE, check_confidence, is_zero, parse_moment};
use crate::front_matter::FrontMatter;
use crate::{Claim, Fact, Kind, Origin, Type, text};

pub const FILE_LIMIT: usize = 4 * 1024 * 1024;

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Extension {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    evidence: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_zero")]
    revision: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pins: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    disputes: Vec<Claim>,
}

/// A fact's front matter. Other keys are kept as they were written.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Fact", transform = |schema: &mut schemars::Schema| drop(schema.remove("required")))]
pub struct Keys<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    r#type: Type,
    #[schemars(with = "Vec<String>", transform = or_text)]
    domain: FlowSeq<&'a BTreeSet<String>>,
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    /// How many sources observed it.
    sources: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    evidence_weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
    #[schemars(with = "Vec<String>", transform = or_text)]
    entities: FlowSeq<&'a BTreeSet<String>>,
    #[schemars(with = "Vec<String>", transform = or_text)]
    refs: FlowSeq<&'a BTreeSet<String>>,
    /// A timestamp, or a date for the end of that day in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    expires: Option<jiff::Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accede: Option<Extension>,
}

impl Fact {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        read(bytes, None).map_err(|problem| Error::input("bad-fact", problem))
    }

    /// Reads a note from another tool. It may lack a heading, and may use our keys for something else.
    pub(crate) fn parse_note(bytes: &[u8], name: &str) -> Result<Self> {
        read(bytes, Some(name)).map_err(|problem| Error::input("bad-fact", problem))
    }

    /// Reads a body that brings front matter of its own, so that the fact does not get two blocks.
    pub(crate) fn from_text(title: &str, body: &str) -> Result<Self> {
        let claim = Claim::new(title, body)?;
        let lifted = FrontMatter::split(&claim.body).ok().filter(|(_, rest)| rest.len() < claim.body.len());
        let Some((keys, rest)) = lifted else { return Ok(Self::new(claim)) };
        let body =
            heading(rest).filter(|(heading, _)| *heading == claim.title).map_or(rest, |(_, body)| body);
        let mut fact = with_keys(Claim::new(title, body)?, keys, true)
            .map_err(|problem| Error::input("bad-fact", problem))?;
        // Evidence is what sources observed, never what a text says of itself.
        fact.claim = Claim::new(title, body)?;
        fact.disputes.clear();
        Ok(fact)
    }

    pub fn render(&self) -> Result<String> {
        let extension = Extension {
            evidence: self.claim.evidence.clone(),
            revision: self.claim.revision,
            pins: self.pins.clone(),
            disputes: self.disputes.clone(),
        };
        let keys = Keys {
            kind: Some(self.kind).filter(|kind| *kind != Kind::default()),
            r#type: self.r#type,
            domain: FlowSeq(&self.domains),
            confidence: self.confidence,
            sources: self.claim.sources(),
            evidence_weight: self.evidence_weight,
            origin: Some(self.origin).filter(|origin| *origin != Origin::default()),
            entities: FlowSeq(&self.entities),
            refs: FlowSeq(&self.refs),
            expires: self.expires,
            accede: Some(extension).filter(|extension| *extension != Extension::default()),
        };
        // Without block scalars no line of a disputed text can look like the end of the front matter.
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        let keys = serde_saphyr::to_string_with_options(&keys, options).context("write a fact")?;
        let unknown: String = self.unknown.values().map(String::as_str).collect();
        let Claim { title, body, .. } = &self.claim;
        let body = if body.is_empty() { String::new() } else { format!("\n{body}\n") };
        let text = format!("---\n{keys}{unknown}---\n# {title}\n{body}");
        check_size(text.len()).map_err(|problem| Error::input("bad-fact", problem))?;
        Ok(text)
    }
}

pub fn check_size(size: usize) -> Result<(), String> {
    match size > FILE_LIMIT {
        true => Err(format!("a fact's file holds at most {} MiB", FILE_LIMIT / 1024 / 1024)),
        false => Ok(()),
    }
}

fn read(bytes: &[u8], note: Option<&str>) -> Result<Fact, String> {
    check_size(bytes.len())?;
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text::unix_lines(text.ok_or("it is not UTF-8 text; save it as UTF-8")?);
    let (mut keys, rest) = FrontMatter::split(text.trim_start())?;
    let (title, body) = match (heading(rest), note) {
        (Some((title, body)), _) => (title.to_owned(), body),
        (None, Some(_)) if rest.trim().is_empty() => return Err("it has no text".to_owned()),
        (None, Some(name)) => {
            (keys.take("title", Ok).ok().flatten().unwrap_or_else(|| name.to_owned()), rest)
        }
        (None, None) => return Err("its text does not start with a `# Title` line".to_owned()),
    };
    with_keys(Claim::new(&title, body).map_err(|error| error.message)?, keys, note.is_some())
}

fn heading(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().strip_prefix('#')?.strip_prefix([' ', '\t', '\u{a0}'])?;
    let (title, body) = text.split_once('\n').unwrap_or((text, ""));
    Some((title.trim(), body))
}

fn with_keys(mut claim: Claim, mut keys: FrontMatter, lenient: bool) -> Result<Fact, String> {
    macro_rules! take {
        ($method:ident, $key:literal $(, $check:expr)?) => {
            match keys.$method($key $(, $check)?) {
                Err(_) if lenient => {
                    keys.set_aside($key);
                    None
                }
                taken => taken?,
            }
        };
    }
    let fraction =
        |number: f64| check_confidence(number).map_err(|_| "expected a number from 0 to 1".to_owned());
    let moment =
        |text: String| parse_moment(&text).ok_or_else(|| "expected a date such as 2030-01-31".to_owned());
    let extension: Extension = take!(take, "accede", Ok).unwrap_or_default();
    let named = extension.evidence.len() as u32;
    claim.unnamed = take!(take, "sources", Ok::<u32, _>).unwrap_or(1).saturating_sub(named);
    (claim.evidence, claim.revision) = (extension.evidence, extension.revision);
    let mut disputes = Vec::new();
    for dispute in extension.disputes {
        let Claim { title, body, .. } =
            Claim::new(&dispute.title, &dispute.body).map_err(|error| error.message)?;
        disputes.push(Claim { title, body, ..dispute });
    }
    disputes.retain(|dispute| dispute.key() != claim.key());
    disputes.sort_by_cached_key(Claim::key);
    Ok(Fact {
        claim,
        disputes,
        kind: take!(take, "kind", Ok).unwrap_or_default(),
        r#type: take!(take, "type", Ok).unwrap_or_default(),
        origin: take!(take, "origin", Ok).unwrap_or_default(),
        confidence: take!(take, "confidence", fraction).unwrap_or(DEFAULT_CONFIDENCE),
        evidence_weight: take!(take, "evidence_weight", fraction),
        domains: take!(take_list, "domain").unwrap_or_default(),
        entities: take!(take_list, "entities").unwrap_or_default(),
        refs: take!(take_list, "refs").unwrap_or_default(),
        pins: extension.pins,
        expires: take!(take, "expires", moment),
        unknown: keys.rest(),
    })
}
