//! The items and claims at one moment, and what submitting and landing do to them.

use std::path::Path;

use accede_core::records::{Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Context, Error, Oid, Result};
use accede_engine::Rules;
use accede_git::{Git, Repository};
use accede_workspace::items::{Claims, ITEM_FOLDER, Item, ItemFile, ItemState, item_files, list_items};

use crate::Caller;

pub(crate) struct Board<'a> {
    pub caller: &'a Caller,
    pub repository: &'a Repository,
    pub remote: Option<String>,
    pub tip: Oid,
}

impl<'a> Board<'a> {
    /// As far as this clone knows, with no call to a remote.
    pub fn known(caller: &'a Caller) -> Result<Self> {
        Self::of(caller, &caller.engine.rules()?)
    }

    pub fn fresh(caller: &'a Caller) -> Result<Self> {
        let board = Self::known(caller)?;
        board.claims().refresh()?;
        board.with_fresh_trunk()
    }

    pub fn with_fresh_trunk(&self) -> Result<Self> {
        Self::of(self.caller, &self.caller.engine.fetch_rules()?)
    }

    fn of(caller: &'a Caller, rules: &Rules<'a>) -> Result<Self> {
        let (trunk, tip) = rules.trunk(&caller.engine)?;
        Ok(Self { caller, repository: trunk.repository, remote: trunk.remote.clone(), tip: tip.clone() })
    }

    pub fn claims(&self) -> Claims<'_> {
        Claims { repository: self.repository, remote: self.remote.as_deref() }
    }

    pub fn list(&self) -> Result<Vec<Item>> {
        let items = list_items(&self.claims(), &self.tip)?;
        Ok(items.into_iter().map(|item| self.follow_unit(item)).collect())
    }

    /// An item that was left with its unit held says how that unit stands now. Once returned, it is an agent's turn again.
    pub(super) fn follow_unit(&self, mut item: Item) -> Item {
        let name = item.unit.as_ref().filter(|_| item.held_at.is_some());
        // With the ledger out of reach, the claim's own reason stands.
        let unit = name.and_then(|name| self.unit(name).ok().flatten());
        if let Some(unit) = unit.filter(|unit| unit.head() == item.held_at.as_ref()) {
            item.claimable |= unit.state == UnitState::Returned && self.has_branch_of(&unit);
            item.reason = Some(standing(&unit));
        }
        item
    }

    pub(super) fn unit(&self, name: &str) -> Result<Option<Unit>> {
        self.caller.engine.read(|state| state.get(name))
    }

    /// A unit that was begun in another clone cannot go on in this one.
    pub(super) fn has_branch_of(&self, unit: &Unit) -> bool {
        let branch = unit.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        branch.is_some_and(|branch| self.repository.resolve(&branch).is_ok_and(|tip| tip.is_some()))
    }

    /// The path and text of an item in a commit, if it is there.
    pub fn text_at(&self, commit: &str, name: &str) -> Result<Option<(String, String)>> {
        let Some((path, blob)) = item_files(self.repository, commit)?.remove(name) else { return Ok(None) };
        Ok(self
            .repository
            .object(&blob)?
            .map(|blob| (path, String::from_utf8_lossy(&blob.data).into_owned())))
    }

    /// The path and text of an item that a user named.
    pub fn text(&self, name: &str) -> Result<(String, String)> {
        match self.text_at(&self.tip, name)? {
            Some(found) => Ok(found),
            None => {
                Err(Error::input("unknown-item", format!("the trunk has no item {ITEM_FOLDER}/{name}.md"))
                    .suggest(name, item_files(self.repository, &self.tip)?.keys())
                    .hint("accede item list shows the items; a new one counts once it is on the trunk"))
            }
        }
    }

    pub fn state_at(&self, commit: &str, name: &str) -> Result<Option<ItemState>> {
        Ok(self.text_at(commit, name)?.map(|(_, text)| ItemFile::parse(&text).state))
    }

    fn is_to_do(&self, commit: &str, name: &str) -> Result<bool> {
        Ok(matches!(self.state_at(commit, name)?, Some(ItemState::Open | ItemState::Claimed)))
    }
}

/// A unit's state and what stands against it, as an item's reason for waiting.
pub(crate) fn standing(unit: &Unit) -> String {
    let blocks = unit.findings.iter().filter(|finding| finding.blocks());
    let blocks: Vec<String> =
        blocks.map(|finding| format!("{}: {}", finding.code, finding.message)).collect();
    let comma = if blocks.is_empty() { "" } else { ", " };
    format!("{} is {}{comma}{}", unit.name, unit.state, blocks.join("; "))
}

impl Caller {
    fn board_in_use(&self) -> Result<Option<Board<'_>>> {
        let in_use = self.engine.project.repository.as_ref().is_some_and(Claims::are_in_use);
        in_use.then(|| Board::known(self)).transpose()
    }

    /// Commits the removal of the items that a unit has claimed, so that landing it finishes them.
    pub(crate) fn finish_items(&self, unit: &Unit, workspace: &Path) -> Result<()> {
        let Some(board) = self.board_in_use()?.filter(|_| unit.state != UnitState::Committed) else {
            return Ok(());
        };
        for (name, seen) in board.claims().all()? {
            if !seen.claim.is_some_and(|claim| claim.unit.as_ref() == Some(&unit.name) && !claim.released) {
                continue;
            }
            let head = Git::new(workspace, ["rev-parse", "--verify", "HEAD"]).text()?;
            // A unit with no work has finished nothing, nor has one whose repair took all its work back.
            let base = board.repository.merge_base(&head, &board.tip)?.filter(|base| **base != head);
            if let Some((base, (item, _))) = base.zip(board.text_at(&board.tip, &name)?)
                && board
                    .repository
                    .diff(&base, &head)?
                    .iter()
                    .all(|change| change.path == item && change.new.is_none())
            {
                let message = format!("{} changes nothing, so it does not finish {name}", unit.name);
                return Err(accede_core::Error::refused("nothing-to-submit", message));
            }
            if board.is_to_do(&head, &name)?
                && !board.repository.is_ancestor(&head, &board.tip)?
                && let Some((path, _)) = board.text_at(&head, &name)?
            {
                self.require_author(unit)?;
                std::fs::remove_file(workspace.join(&path)).context(format_args!("remove {path}"))?;
                accede_workspace::commit_path(workspace, &path, &format!("Finish item {name}"), false)?;
            }
        }
        Ok(())
    }

    /// Frees the claims on items that have left the trunk or were stopped there. What fails is tried again next time.
    pub(crate) fn free_landed_claims(&self) {
        let free = || {
            let Some(board) = self.board_in_use()? else { return Ok(()) };
            let (claims, on_trunk) = (board.claims().all()?, item_files(board.repository, &board.tip)?);
            let mut over = Vec::new();
            for (name, seen) in claims {
                let unit = seen.claim.as_ref().and_then(|claim| claim.unit.as_deref());
                let unit =
                    unit.map(|unit| self.engine.read(|state| state.get::<Unit>(unit))).transpose()?.flatten();
                if !on_trunk.contains_key(&name)
                    || unit.is_some_and(|unit| unit.state == UnitState::Committed)
                {
                    over.push((name, seen));
                }
            }
            // The trunk is read after the claims: an older one would lack an item that was added and claimed since.
            let board = if over.is_empty() { board } else { board.with_fresh_trunk()? };
            for (name, seen) in over {
                if !board.is_to_do(&board.tip, &name)? {
                    board.claims().swap(&name, Some(&seen), None)?;
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = free() {
            self.note(&format!("a finished item's claim is not yet freed: {error}"));
        }
    }
}
