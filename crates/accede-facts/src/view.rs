//! A fact as callers see it.

use std::collections::BTreeSet;

use accede_core::{Error, Oid, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Stored;
use crate::{Facts, Kind, Origin, Type, layout};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FactView {
    pub id: String,
    /// Changes whenever the file does. `update` and a manifest's `reads` take it.
    pub version: String,
    pub title: String,
    pub body: String,
    pub topic: String,
    /// Where it lies in git, and under the folder that `accede fact status` names.
    pub path: String,
    pub kind: Kind,
    pub r#type: Type,
    pub origin: Origin,
    pub confidence: f64,
    /// How many sources observed it.
    pub sources: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence_weight: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub domains: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub entities: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub refs: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// Code or a fact that it cites has changed.
    pub stale: bool,
    pub disputed: bool,
    pub expired: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_because: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Dispute>,
}

/// What stands against a fact until someone settles it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Dispute {
    /// Another writer gave the same fact this text.
    Text { title: String, body: String, evidence: BTreeSet<String> },
    /// One writer retired it while another edited or learned it.
    Retired { message: String },
    /// A judge found that another fact contradicts it.
    Contradiction { id: String, version: String, title: String, body: String, by: String, reason: String },
}

/// Enough of a fact to judge it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub id: String,
    pub version: String,
    pub title: String,
    pub body: String,
    pub sources: u32,
}

/// A file that does not parse. It is left as it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub file: String,
    pub message: String,
    #[serde(skip)]
    pub(crate) path: String,
}

impl Problem {
    pub(crate) fn error(&self) -> Error {
        Error::input("bad-fact", format!("{}: {}", self.file, self.message)).hint("mend that file first")
    }
}

pub(crate) fn version(blob: &Oid) -> String {
    blob.get(..12).unwrap_or(blob).to_owned()
}

impl Stored {
    pub(crate) fn id(&self) -> String {
        layout::id(&self.path).to_owned()
    }

    pub(crate) fn brief(&self) -> Brief {
        let claim = &self.fact.claim;
        Brief {
            id: self.id(),
            version: version(&self.blob),
            title: claim.title.clone(),
            body: claim.body.clone(),
            sources: claim.sources(),
        }
    }
}

impl Facts {
    pub(crate) fn view(&self, stored: &Stored) -> Result<FactView> {
        self.view_at(stored, Timestamp::now())
    }

    /// The living fact at a path that was just written.
    pub(crate) fn view_of(&self, path: &str) -> Result<FactView> {
        self.view(&self.select(path, None)?)
    }

    pub(crate) fn view_at(&self, stored: &Stored, now: Timestamp) -> Result<FactView> {
        let (stale_because, disputes) =
            (self.staleness(stored, &self.settings.trunk)?, self.disputes(stored)?);
        let fact = stored.fact.clone();
        Ok(FactView {
            id: stored.id(),
            version: version(&stored.blob),
            sources: fact.claim.sources(),
            title: fact.claim.title,
            body: fact.claim.body,
            topic: layout::topic(&stored.path),
            path: stored.path.clone(),
            kind: fact.kind,
            r#type: fact.r#type,
            origin: fact.origin,
            confidence: fact.confidence,
            evidence_weight: fact.evidence_weight,
            domains: fact.domains,
            entities: fact.entities,
            refs: fact.refs,
            expires: fact.expires.map(|moment| moment.to_string()),
            stale: !stale_because.is_empty(),
            disputed: !disputes.is_empty(),
            expired: fact.expires.is_some_and(|moment| moment <= now),
            stale_because,
            disputes,
        })
    }

    fn disputes(&self, stored: &Stored) -> Result<Vec<Dispute>> {
        let texts = stored.fact.disputes.iter().cloned();
        let mut disputes: Vec<_> = texts
            .map(|claim| Dispute::Text { title: claim.title, body: claim.body, evidence: claim.evidence })
            .collect();
        // A version that is gone is not at odds with its own retirement.
        if self.index.numbered(stored.number)?.is_some() {
            let retirements = self.index.retirements_against(&stored.path, &stored.key)?;
            disputes.extend(
                retirements.iter().map(|(_, record)| Dispute::Retired { message: record.describe() }),
            );
        }
        for record in self.index.contradictions(&stored.key)? {
            for key in record.claims.iter().filter(|key| **key != stored.key) {
                disputes.extend(self.index.claiming(key)?.into_iter().map(|rival| Dispute::Contradiction {
                    id: rival.id(),
                    version: version(&rival.blob),
                    title: rival.fact.claim.title,
                    body: rival.fact.claim.body,
                    by: record.by.clone(),
                    reason: record.reason.clone(),
                }));
            }
        }
        Ok(disputes)
    }

    pub(crate) fn problems(&self) -> Result<Vec<Problem>> {
        let problem = |(path, message): (String, String)| {
            let file = if layout::is_editable(&path) {
                self.folder().join(&path).display().to_string()
            } else {
                path.clone()
            };
            Problem { file, message, path }
        };
        Ok(self.index.problems()?.into_iter().map(problem).collect())
    }
}
