//! Where a fact came from, and what has become of that since.

use std::collections::{BTreeSet, HashSet};

use accede_core::{Error, Oid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Stored;
use crate::reference::Reference;
use crate::{Brief, FactView, Facts};

const HISTORY_LIMIT: &str = "--max-count=20";

/// Show where a fact came from, and what has become of that since.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// The fact's id, the start of it, or its path. It may have been retracted.
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub fact: FactView,
    /// Why the fact is gone, if it is. The rest then describes its last version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retired: Option<String>,
    /// The sources that are known by name.
    pub evidence: BTreeSet<String>,
    /// What it cites and what that cited in turn, depth first, each at the version that was cited.
    pub provenance: Vec<Cited>,
    /// The ids of the facts that cite it.
    pub cited_by: Vec<String>,
    /// Its latest changes, newest first.
    pub history: Vec<Event>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cited {
    pub reference: String,
    /// 1 for what the fact itself cites.
    pub depth: usize,
    pub state: CitedState,
    /// What has happened to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// A cited fact, as it was when it was cited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fact: Option<Brief>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CitedState {
    Current,
    Superseded,
    Retracted,
    /// No such fact is known here.
    Missing,
    /// A URL, which is never fetched.
    Outside,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub commit: Oid,
    pub time: String,
    pub writer: String,
    /// The operation and its subject.
    pub summary: String,
}

impl Facts {
    pub fn explain(&self, request: &Explain) -> Result<Explanation> {
        let locked = self.begin()?;
        let path = self.locate(&request.id)?;
        let (stored, retired) = match (self.index.fact(&path)?, self.index.retirement(&path)?) {
            (None, Some(record)) => (self.version_of(&path, &record.blob)?, Some(record.describe())),
            (stored, _) => (stored, None),
        };
        let stored = stored.ok_or_else(|| {
            Error::refused(
                "fact-gone",
                format!(
                    "fact {} was {}, and this clone lacks its text",
                    request.id,
                    retired.as_deref().unwrap_or("removed")
                ),
            )
        })?;
        let log = self.repository.git([
            "rev-list",
            HISTORY_LIMIT,
            "--no-commit-header",
            "--format=%H%x00%aI%x00%an%x00%s",
            &locked.head,
        ]);
        let event = |line: &str| match line.split('\0').collect::<Vec<_>>()[..] {
            [commit, time, writer, summary] => Some(Event {
                commit: Oid::new(commit),
                // Git before 2.45 spells UTC as an offset.
                time: time.replace("+00:00", "Z"),
                writer: writer.into(),
                summary: summary.into(),
            }),
            _ => None,
        };
        Ok(Explanation {
            fact: self.view(&stored)?,
            retired,
            evidence: stored.fact.claim.evidence.clone(),
            provenance: self.provenance(&stored)?,
            cited_by: self.cited_by(&path)?,
            history: log.paths([&path]).text()?.lines().filter_map(event).collect(),
        })
    }

    fn version_of(&self, path: &str, blob: &Oid) -> Result<Option<Stored>> {
        let stored = |fact: crate::Fact| Stored {
            number: 0,
            path: path.to_owned(),
            blob: blob.clone(),
            key: fact.claim.key(),
            fact,
        };
        Ok(self.fact_in(blob)?.map(stored))
    }

    /// A fact that is reached twice is listed twice and followed once, so loops end.
    fn provenance(&self, root: &Stored) -> Result<Vec<Cited>> {
        let mut followed = HashSet::from([root.blob.clone()]);
        let (mut listed, mut pending) = (Vec::new(), self.citations(root, 1)?);
        while let Some((cited, stored)) = pending.pop() {
            if let Some(stored) = stored.filter(|stored| followed.insert(stored.blob.clone())) {
                pending.extend(self.citations(&stored, cited.depth + 1)?);
            }
            listed.push(cited);
        }
        Ok(listed)
    }

    /// What one version of a fact cites, last first.
    fn citations(&self, citing: &Stored, depth: usize) -> Result<Vec<(Cited, Option<Stored>)>> {
        let pins = self.fact_pins(citing)?;
        let mut citations = Vec::new();
        for reference in citing.fact.refs.iter().rev() {
            let changed = |since: &Option<String>| {
                if since.is_some() { CitedState::Superseded } else { CitedState::Current }
            };
            let (state, since, stored) = match Reference::parse(reference) {
                Reference::Outside => (CitedState::Outside, None, None),
                Reference::Code(code) => {
                    let since =
                        self.code_change(&code, citing.fact.pins.get(reference), &self.settings.trunk)?;
                    (changed(&since), since, None)
                }
                Reference::Fact(path) if path == citing.path => continue,
                Reference::Fact(path) => {
                    let (pin, successor) = (pins.get(reference), self.successor(path)?);
                    let since = self.fact_change(path, pin)?;
                    let stored = pin.map(|pin| self.version_of(path, pin)).transpose()?.flatten();
                    match (successor, since) {
                        (None, None) => (CitedState::Missing, None, None),
                        (None, since) => (CitedState::Retracted, since, stored),
                        (Some(successor), None) if successor.path != path => (
                            CitedState::Superseded,
                            Some(format!("it was merged into {}", successor.id())),
                            stored,
                        ),
                        (successor, since) => {
                            (changed(&since), since, stored.or(successor.filter(|_| pin.is_none())))
                        }
                    }
                }
            };
            let fact = stored.as_ref().map(Stored::brief);
            citations.push((Cited { reference: reference.clone(), depth, state, since, fact }, stored));
        }
        Ok(citations)
    }
}
