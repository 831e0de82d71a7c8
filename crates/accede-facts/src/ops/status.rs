//! The store at a glance, and what the rest of accede asks of it.

use std::fs;
use std::path::PathBuf;

use accede_core::{Oid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sync::LAST_SYNC;
use crate::reference::is_object_id;
use crate::{Facts, Problem, layout};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub facts: usize,
    /// The ids of the facts that are in dispute.
    pub disputed: Vec<String>,
    /// Where people read and edit the facts.
    pub folder: PathBuf,
    pub writer: String,
    /// The fingerprint of the writer's key, as the policy's `signers` lists it.
    pub key: String,
    pub branch: String,
    pub head: Oid,
    pub consensus: Option<Oid>,
    pub syncs_by_itself: bool,
    /// Why the last sync failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sync_error: Option<String>,
    /// Whether the embedding model is in use.
    pub embeddings: bool,
    pub problems: Vec<Problem>,
}

impl Facts {
    pub fn status(&self) -> Result<Status> {
        let locked = self.begin()?;
        Ok(Status {
            facts: self.index.count()?,
            disputed: self.disputed_ids()?,
            folder: self.folder(),
            writer: self.identity.writer.clone(),
            key: self.identity.fingerprint(),
            branch: self.place.branch(&self.identity.writer),
            head: locked.head.clone(),
            consensus: self.consensus()?,
            syncs_by_itself: self.syncs_by_itself()?,
            sync_error: fs::read_to_string(self.home.join(LAST_SYNC))
                .ok()
                .filter(|failure| !failure.is_empty()),
            embeddings: self.model_folder().is_some(),
            problems: self.problems()?,
        })
    }

    pub(crate) fn disputed_ids(&self) -> Result<Vec<String>> {
        Ok(self.index.disputed()?.values().map(|path| layout::id(path).to_owned()).collect())
    }

    /// Embeds every fact that lacks a vector, and says how many did.
    pub fn embed(&self) -> Result<usize> {
        self.embed_pending(usize::MAX)
    }

    /// Why work that read a fact at `version` can no longer rely on it, with the code as `trunk` has it.
    /// More evidence for the same text changes nothing.
    pub fn outdated(&self, name: &str, version: Option<&str>, trunk: Option<&str>) -> Result<Option<String>> {
        let _locked = self.begin()?;
        let path = match self.locate(name) {
            Err(error) if error.kind == accede_core::ErrorKind::Input => return Ok(Some(error.message)),
            path => path?,
        };
        if let Some(version) = version.filter(|version| !is_object_id(version)) {
            return Ok(Some(format!("`{version}` is no version of fact {name}")));
        }
        let changed = self.fact_change(&path, version.map(Oid::new).as_ref())?;
        let Some(stored) = self.successor(&path)?.filter(|_| changed.is_none()) else { return Ok(changed) };
        if stored.fact.expires.is_some_and(|moment| moment <= jiff::Timestamp::now()) {
            return Ok(Some(format!("fact {name} has expired")));
        }
        let reasons = self.staleness(&stored, trunk.unwrap_or(&self.settings.trunk))?;
        Ok((!reasons.is_empty()).then(|| format!("fact {name} is stale: {}", reasons.join(", "))))
    }
}
