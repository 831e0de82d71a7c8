//! The librarian: merging writers' branches into consensus.

use std::collections::BTreeSet;

use accede_core::policy::PromotedBy;
use accede_core::{Error, Oid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sync::{ATTEMPTS, SYNC_LOCK};
use crate::identity::verify_commit;
use crate::store::lock;
use crate::tree_merge::Sides;
use crate::{Caller, Facts, Judge, Question, layout};

/// Merge writers' branches into consensus.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Promote {
    /// Only these writers; all if left out.
    #[arg(value_name = "WRITER")]
    pub writers: Vec<String>,
    /// Hold branches that bring a dispute, even for an owner.
    #[arg(long)]
    pub undisputed: bool,
    /// As an owner, take the named writers whatever their signatures and the judge say.
    #[arg(long)]
    pub trust: bool,
    /// Say what would be promoted, and move nothing.
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PromotionState {
    Promoted,
    Held,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Promotion {
    pub writer: String,
    pub state: PromotionState,
    /// Why it is held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How many facts it adds, changes or removes.
    pub changed: usize,
    /// How many of its facts equalled others, and were joined with them.
    pub folded: usize,
    /// The ids of the facts that it puts in dispute.
    pub disputed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Promoted {
    pub consensus: Oid,
    /// The writers that had something new.
    pub writers: Vec<Promotion>,
    pub dry_run: bool,
}

impl Facts {
    pub fn promote(
        &self,
        caller: &Caller,
        request: &Promote,
        mut judge: Option<&mut dyn Judge>,
    ) -> Result<Promoted> {
        if !caller.is_owner && (request.trust || self.settings.promote == PromotedBy::Person) {
            return Err(Error::refused("owner-only", "only an owner may promote these facts")
                .hint("ask an owner to run: accede fact promote"));
        }
        if request.trust && request.writers.is_empty() {
            return Err(Error::input("bad-request", "--trust needs the name of a writer"));
        }
        let _syncing = lock(&self.home, SYNC_LOCK)?;
        for _ in 0..ATTEMPTS {
            if request.dry_run {
                self.fetch()?
            } else {
                drop(self.exchange()?)
            }
            let old = self.consensus()?;
            // If the branch was deleted, starting from nothing would look to every writer like a rewind.
            let start = old.clone().or(self.repository.resolve(&self.place.watermark("merged"))?);
            let mut promoted = Promoted {
                consensus: start.map_or_else(|| self.genesis(), Ok)?,
                writers: Vec::new(),
                dry_run: request.dry_run,
            };
            for (writer, head) in self.chosen_writers(request)? {
                let promotion = self.promote_writer(
                    caller,
                    request,
                    &mut judge,
                    &writer,
                    &head,
                    &mut promoted.consensus,
                )?;
                promoted.writers.extend(promotion);
            }
            if request.dry_run || old.as_ref() == Some(&promoted.consensus) {
                return Ok(promoted);
            }
            if self.publish(&self.place.consensus_branch(), old.as_ref(), &promoted.consensus)? {
                self.exchange()?;
                return Ok(promoted);
            }
        }
        Err(Error::refused("consensus-busy", "other librarians keep moving consensus")
            .hint("accede fact promote"))
    }

    fn chosen_writers(&self, request: &Promote) -> Result<Vec<(String, Oid)>> {
        let mut writers = self.writers()?;
        if let Some(name) =
            request.writers.iter().find(|name| !writers.iter().any(|(writer, _)| writer == *name))
        {
            let error = Error::input("no-such-writer", format!("no writer `{name}` has synced"));
            return Err(error.suggest(name, writers.iter().map(|(writer, _)| writer)));
        }
        writers.retain(|(writer, _)| request.writers.is_empty() || request.writers.contains(writer));
        Ok(writers)
    }

    /// Merges one branch into `consensus`, unless it is held or brings nothing.
    fn promote_writer(
        &self,
        caller: &Caller,
        request: &Promote,
        judge: &mut Option<&mut dyn Judge>,
        writer: &str,
        head: &Oid,
        consensus: &mut Oid,
    ) -> Result<Option<Promotion>> {
        if self.repository.is_ancestor(head, consensus)? {
            return Ok(None);
        }
        let mut promotion = Promotion {
            writer: writer.to_owned(),
            state: PromotionState::Held,
            reason: None,
            changed: 0,
            folded: 0,
            disputed: Vec::new(),
        };
        promotion.reason = if request.trust { None } else { self.unverified(writer, head, consensus)? };
        if let Some(reason) =
            promotion.reason.clone().or(self.check_format(head).err().map(|error| error.message))
        {
            return Ok(Some(Promotion { reason: Some(reason), ..promotion }));
        }
        let base = self.common_tree(head, std::slice::from_ref(consensus))?;
        let merged =
            self.merge_trees(&base, Sides { writer: head, consensus, writer_in_front: false }, |_| true)?;
        let locked = self.begin()?;
        let (draft, folded) = self.fold_equals(&locked, &merged, consensus, self.source(caller))?;
        let commit = draft.commit(&[consensus, head], "promote", writer)?;
        let changes = self.repository.diff(consensus, &commit)?;
        if changes.is_empty() {
            return Ok(None);
        }

        let (before, retired) = self.peek(&locked, consensus, || {
            let mut retired = Vec::new();
            for change in changes.iter().filter(|change| change.new.is_none()) {
                retired.extend(self.index.fact(&change.path)?.map(|stored| stored.brief()));
            }
            Ok((self.index.disputed()?.into_values().collect::<BTreeSet<_>>(), retired))
        })?;
        let asks_judge = self.settings.promote == PromotedBy::Judge && !request.trust;
        let (after, changed) = self.peek(&locked, &commit, || {
            let mut changed = Vec::new();
            for change in changes.iter().filter(|_| asks_judge) {
                changed.extend(self.index.fact(&change.path)?.map(|stored| self.view(&stored)).transpose()?);
            }
            Ok((self.index.disputed()?, changed))
        })?;
        drop(locked);
        promotion.folded = folded;
        promotion.changed = changes.iter().filter(|change| layout::is_fact(&change.path)).count();
        promotion.disputed = after
            .values()
            .filter(|path| !before.contains(*path))
            .map(|path| layout::id(path).to_owned())
            .collect();

        // Such as the definition of a CI job, which the remote might run.
        let foreign = changes
            .iter()
            .map(|change| &change.path)
            .find(|path| !layout::is_editable(path) && !path.starts_with(".accede/"));
        if let Some(path) = foreign.filter(|_| !request.trust) {
            promotion.reason = Some(format!("it changes {path}, which is no fact"));
        } else if !promotion.disputed.is_empty() && (request.undisputed || !(caller.is_owner || asks_judge)) {
            promotion.reason = Some(format!(
                "it disputes {}, which its writer can settle or an owner can promote",
                promotion.disputed.join(", ")
            ));
        } else if asks_judge {
            let judge = judge
                .as_mut()
                .ok_or_else(|| Error::input("no-judge", "the policy promotes by a judge, and names none"))?;
            let other_files = changes
                .iter()
                .map(|change| change.path.clone())
                .filter(|path| !changed.iter().any(|fact| fact.path == *path))
                .collect();
            let answer = judge.ask(&Question::Promotion {
                writer: writer.to_owned(),
                changed,
                retired,
                other_files,
            })?;
            promotion.reason =
                (!answer.accept).then(|| format!("the judge did not accept it: {}", answer.reason));
        }
        if promotion.reason.is_none() {
            (promotion.state, *consensus) = (PromotionState::Promoted, commit);
        }
        Ok(Some(promotion))
    }

    /// Why a branch cannot be trusted: every commit that consensus lacks must be signed by the branch's own key.
    fn unverified(&self, writer: &str, head: &Oid, consensus: &Oid) -> Result<Option<String>> {
        let commits = self.repository.git(["rev-list", head, "--not", consensus, &self.genesis()?]).text()?;
        for commit in commits.lines().map(Oid::new) {
            let data = self.repository.object(&commit)?.map(|object| object.data).unwrap_or_default();
            let signers = &self.settings.signers;
            match verify_commit(&data, writer) {
                Err(why) => return Ok(Some(format!("commit {} {why}", commit.short()))),
                Ok(key) if !signers.is_empty() && !signers.contains(&key) => {
                    return Ok(Some(format!("its key {key} is not among the policy's signers")));
                }
                Ok(_) => {}
            }
        }
        Ok(None)
    }
}
