//! Changing a fact, and taking one back.

use accede_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::learn::{names, parse_expiry};
use crate::fact::check_confidence;
use crate::index::Label;
use crate::reference::Reference;
use crate::{Brief, Caller, Claim, Fact, FactView, Facts, Kind, Origin, Type, layout, merge, view};

/// Change a fact, confirm a stale one, or settle a dispute.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub id: String,
    /// The version that you read. If the fact has changed since, nothing is written.
    #[arg(long)]
    pub version: Option<String>,
    /// A new text starts again with one source: you.
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub body: Option<String>,
    #[arg(long)]
    pub confidence: Option<f64>,
    #[arg(long)]
    pub kind: Option<Kind>,
    #[arg(long)]
    pub r#type: Option<Type>,
    /// Replaces the domains.
    #[arg(long = "domain", value_name = "DOMAIN")]
    pub domains: Option<Vec<String>>,
    /// Replaces the entities.
    #[arg(long = "entity", value_name = "ENTITY")]
    pub entities: Option<Vec<String>>,
    /// References to add.
    #[serde(default)]
    #[arg(long = "ref", value_name = "REF")]
    pub refs: Vec<String>,
    /// References to remove: each a whole reference, a cited file's path, or a cited fact's id.
    #[serde(default)]
    #[arg(long = "drop-ref", value_name = "REF")]
    pub drop_refs: Vec<String>,
    /// A date, a timestamp, a duration such as 30d, or never.
    #[arg(long)]
    pub expires: Option<String>,
    /// It still holds: pin its references again, so that it is no longer stale.
    #[serde(default)]
    #[arg(long)]
    pub confirm: bool,
    /// End its dispute in favour of the text in front, or of the new text.
    #[serde(default)]
    #[arg(long)]
    pub settle: bool,
}

/// Take back a fact that does not hold. Its history stays.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retract {
    pub id: String,
    /// The version that you read. If the fact has changed since, it stays.
    #[arg(long)]
    pub version: Option<String>,
    /// Why it does not hold.
    #[serde(default)]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retracted {
    #[serde(flatten)]
    pub fact: Brief,
    /// The ids of the facts that cite it, and are now stale.
    pub cited_by: Vec<String>,
}

impl Facts {
    pub fn update(&self, caller: &Caller, request: &Update) -> Result<FactView> {
        let mut locked = self.begin()?;
        let stored = self.select(&request.id, request.version.as_deref())?;
        if request.version.is_none() && !request.id.contains('@') {
            let message = "an update names the version that it changes, so that it cannot undo another's";
            let hint = format!(
                "if \"{}\" is what you read, add --version {}",
                stored.fact.claim.title,
                view::version(&stored.blob)
            );
            return Err(Error::input("version-needed", message).hint(hint));
        }
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        let mut fact = stored.fact.clone();
        let title = request.title.as_deref().unwrap_or(&fact.claim.title);
        let claim = Claim::new(title, request.body.as_deref().unwrap_or(&fact.claim.body))?;
        reword(&mut fact, claim, &draft.source);
        if request.settle {
            fact.disputes.clear();
            fact.claim.revision = fact.claim.revision.saturating_add(1);
            for (path, _) in self.index.retirements_against(&stored.path, &fact.claim.key())? {
                draft.reinstate(&path);
            }
        }
        fact.confidence = request.confidence.map_or(Ok(fact.confidence), check_confidence)?;
        fact.kind = request.kind.unwrap_or(fact.kind);
        fact.r#type = request.r#type.unwrap_or(fact.r#type);
        fact.domains = request.domains.as_deref().map_or(fact.domains, names);
        fact.entities = request.entities.as_deref().map_or(fact.entities, names);
        if let Some(expires) = &request.expires {
            fact.expires = (expires != "never").then(|| parse_expiry(expires)).transpose()?;
        }
        for typed in &request.drop_refs {
            drop_reference(&mut fact, typed)?;
        }
        if request.confirm {
            self.pin_again(caller, &mut fact)?;
        }
        for reference in &request.refs {
            self.cite(caller, &mut fact, reference)?;
        }
        merge::drop_references_to(&mut fact, &[&stored.path]);
        if fact.origin != Origin::Authored && (request.confirm || fact.refs != stored.fact.refs) {
            fact.evidence_weight = Some(self.evidence_weight(&fact)?);
        }
        draft.revise(&stored, &fact)?;
        draft.save(&mut locked, "update", &fact.claim.title)?;
        self.view_of(&stored.path)
    }

    pub fn retract(&self, caller: &Caller, request: &Retract) -> Result<Retracted> {
        let mut locked = self.begin()?;
        let stored = self.select(&request.id, request.version.as_deref())?;
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        draft.retire(&stored, &request.reason, None, None)?;
        draft.save(&mut locked, "retract", &stored.fact.claim.title)?;
        Ok(Retracted { fact: stored.brief(), cited_by: self.cited_by(&stored.path)? })
    }

    pub(crate) fn cited_by(&self, path: &str) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for number in self.index.labelled(&Label::Cites(path))? {
            ids.extend(
                self.index.numbered(number)?.filter(|stored| stored.path != path).map(|stored| stored.id()),
            );
        }
        ids.sort();
        Ok(ids)
    }
}

/// Those who vouched for the old text never saw the new one, so their evidence does not carry over.
fn reword(fact: &mut Fact, claim: Claim, source: &str) {
    let key = claim.key();
    if key != fact.claim.key() {
        let disputed = fact.disputes.iter().position(|dispute| dispute.key() == key);
        fact.claim = disputed.map(|position| fact.disputes.remove(position)).unwrap_or_default();
        fact.claim.evidence.insert(source.to_owned());
    }
    (fact.claim.title, fact.claim.body) = (claim.title, claim.body);
}

fn drop_reference(fact: &mut Fact, typed: &str) -> Result<()> {
    let before = fact.refs.len();
    fact.retain_refs(|reference| {
        reference != typed
            && match Reference::parse(reference) {
                Reference::Code(code) => code.path != typed,
                Reference::Fact(path) => layout::id(path) != typed.trim_start_matches("fact:"),
                Reference::Outside => true,
            }
    });
    match fact.refs.len() < before {
        true => Ok(()),
        false => Err(Error::input("bad-reference", format!("the fact does not cite `{typed}`"))
            .suggest(typed, &fact.refs)),
    }
}
