//! Merging facts that say the same in other words, and undoing that.

use accede_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Stored;
use crate::store::Locked;
use crate::{Caller, FactView, Facts, Verdict, merge};

/// Merge facts that say the same in other words, or undo that.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subsume {
    /// The ids of the facts to merge away, or to bring back.
    #[arg(required = true, value_name = "ID")]
    pub facts: Vec<String>,
    /// The fact whose text stays. It gains their evidence, domains, entities and references.
    #[arg(long, value_name = "ID")]
    pub into: Option<String>,
    /// Bring the facts back, and take from the other what they gave it.
    #[serde(default)]
    #[arg(long)]
    pub undo: bool,
    #[serde(default)]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subsumed {
    /// The fact that stays, or those that came back.
    pub facts: Vec<FactView>,
}

impl Facts {
    pub fn subsume(&self, caller: &Caller, request: &Subsume) -> Result<Subsumed> {
        let mut locked = self.begin()?;
        let paths = match (&request.into, request.undo) {
            (Some(into), false) if !request.facts.is_empty() => {
                let survivor = self.select(into, None)?.path;
                let mut others =
                    request.facts.iter().map(|name| self.select(name, None)).collect::<Result<Vec<_>>>()?;
                others.sort_by_key(|other| other.number);
                others.dedup_by_key(|other| other.number);
                if others.iter().any(|other| other.path == survivor) {
                    return Err(Error::input("bad-request", "a fact cannot be merged into itself"));
                }
                // A commit for each keeps the versions that an undo needs.
                for other in others {
                    self.merge_pair(
                        caller,
                        &mut locked,
                        &self.select(&survivor, None)?,
                        other,
                        &request.reason,
                    )?;
                }
                vec![survivor]
            }
            (None, true) => request
                .facts
                .iter()
                .map(|name| self.undo_merge(caller, &mut locked, name))
                .collect::<Result<_>>()?,
            _ => {
                let error = Error::input("bad-request", "name some facts, and either --into or --undo");
                return Err(error.hint("accede fact subsume ID… --into ID"));
            }
        };
        Ok(Subsumed { facts: paths.iter().map(|path| self.view_of(path)).collect::<Result<_>>()? })
    }

    pub(crate) fn merge_pair(
        &self,
        caller: &Caller,
        locked: &mut Locked,
        survivor: &Stored,
        other: Stored,
        reason: &str,
    ) -> Result<()> {
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        draft.record(vec![survivor.key.clone(), other.key.clone()], Some(Verdict::Same), reason)?;
        draft.fold(survivor, &[other], reason)?;
        draft.save(locked, "subsume", &survivor.fact.claim.title)
    }

    fn undo_merge(&self, caller: &Caller, locked: &mut Locked, name: &str) -> Result<String> {
        let path = self.locate(name)?;
        let record = self.index.retirement(&path)?.filter(|_| matches!(self.index.fact(&path), Ok(None)));
        let Some((record, into, [before, after])) =
            record.and_then(|record| Some((record.clone(), record.into?, record.undo?)))
        else {
            return Err(Error::refused(
                "not-merged",
                format!("fact {name} was not merged into another by a judge"),
            ));
        };
        let [Some(fact), Some(before), Some(after)] =
            [self.fact_in(&record.blob)?, self.fact_in(&before)?, self.fact_in(&after)?]
        else {
            return Err(Error::failed(
                "history-missing",
                format!("this clone lacks the history of fact {name}"),
            )
            .hint("accede fact sync"));
        };
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        draft.set(&path, Some(record.blob));
        draft.reinstate(&path);
        if let Some(survivor) = self.successor(&into)?.filter(|survivor| survivor.key == after.claim.key()) {
            // Undoing is a change from `after` to `before`, merged with whatever has happened since.
            let mut restored = merge(Some(&after), &survivor.fact, &before);
            restored.bring_forward(&survivor.key);
            draft.revise(&survivor, &restored)?;
        }
        draft.record(
            vec![record.claim, before.claim.key()],
            Some(Verdict::Different),
            "the merge was undone",
        )?;
        draft.save(locked, "unsubsume", &fact.claim.title)?;
        Ok(path)
    }
}
