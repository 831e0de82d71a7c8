//! Merging two histories of the store. It never stops at a conflict, and never drops a text.

use std::collections::HashMap;

use accede_core::{Change, Oid, Result};

use crate::draft::Draft;
use crate::records::{self, Judgement};
use crate::store::Locked;
use crate::{Fact, Facts, layout, merge};

/// How the two sides of a merge stand to each other.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    /// The commit or tree that is merged into the other.
    pub writer: &'a Oid,
    pub consensus: &'a Oid,
    /// Whether the writer's text stays in front of a clash. Otherwise the better-supported does.
    pub writer_in_front: bool,
}

impl Facts {
    pub(crate) fn blob_at(&self, tree: &str, path: &str) -> Result<Option<Oid>> {
        Ok(self.repository.object_header(&format!("{tree}:{path}"))?.map(|object| object.id))
    }

    /// The fact in a blob, if the repository has the blob and it parses.
    pub(crate) fn fact_in(&self, blob: &str) -> Result<Option<Fact>> {
        Ok(self.repository.object(blob)?.and_then(|object| Fact::parse(&object.data).ok()))
    }

    /// The text of the file that results from merging two versions of the fact at `path`.
    pub(crate) fn merge_versions(
        &self,
        path: &str,
        base: Option<&Oid>,
        local: &Fact,
        other: &Fact,
        local_in_front: bool,
    ) -> Result<String> {
        let base = base.map(|base| self.fact_in(base)).transpose()?.flatten();
        let mut merged = merge::merge(base.as_ref(), local, other);
        if local_in_front {
            merged.bring_forward(&local.claim.key());
        }
        merge::drop_references_to(&mut merged, &[path]);
        merged.render()
    }

    /// The tree of what two commits have in common. Where histories cross there are several, and they are merged.
    pub(crate) fn common_tree(&self, one: &Oid, others: &[Oid]) -> Result<Oid> {
        let bases =
            self.repository.git(["merge-base", "--all", one]).args(others).answer()?.unwrap_or_default();
        self.merge_all(&bases.lines().map(Oid::new).collect::<Vec<_>>())
    }

    /// The tree of several commits merged.
    pub(crate) fn merge_all(&self, commits: &[Oid]) -> Result<Oid> {
        let mut tree = commits.first().cloned().map_or_else(|| self.genesis(), Ok)?;
        for (position, commit) in commits.iter().enumerate().skip(1) {
            let base = self.common_tree(commit, &commits[..position])?;
            let sides = Sides { writer: commit, consensus: &tree, writer_in_front: false };
            tree = self.merge_trees(&base, sides, |_| true)?;
        }
        Ok(tree)
    }

    /// Applies to consensus what the writer changed since `base`, in the paths that `wanted` accepts.
    pub(crate) fn merge_trees(&self, base: &Oid, sides: Sides, wanted: impl Fn(&str) -> bool) -> Result<Oid> {
        self.check_format(sides.writer)?;
        self.check_format(sides.consensus)?;
        let theirs: HashMap<_, _> = self
            .repository
            .diff(base, sides.consensus)?
            .into_iter()
            .map(|change| (change.path, change.new))
            .collect();
        let mut draft = self.draft(sides.consensus, String::new())?;
        for change in self.repository.diff(base, sides.writer)?.iter().filter(|change| wanted(&change.path)) {
            match theirs.get(&change.path) {
                None => draft.set(&change.path, change.new.clone()),
                Some(blob) if *blob == change.new => {}
                Some(blob) => self.merge_file(&mut draft, sides, change, blob.as_ref())?,
            }
            // A fact that the writer both learned and retired since the base shows only as its record.
            if let Some(path) = layout::retired_path(&change.path).filter(|_| change.new.is_some())
                && let Some(Some(blob)) = theirs.get(path)
                && self.blob_at(sides.writer, path)?.is_none()
                && self.once_held(sides, path, blob)?
            {
                draft.set(path, None);
            }
        }
        draft.tree()
    }

    /// Both sides changed one file.
    fn merge_file(
        &self,
        draft: &mut Draft,
        sides: Sides,
        change: &Change,
        theirs: Option<&Oid>,
    ) -> Result<()> {
        let Change { path, old: base, new: ours } = change;
        let parse = |blob: Option<&Oid>| blob.map(|blob| self.fact_in(blob)).transpose().map(Option::flatten);
        let (old, local, other) = (parse(base.as_ref())?, parse(ours.as_ref())?, parse(theirs)?);
        if let Some(theirs) = theirs
            && ((old.is_some() && old == other) || self.once_held(sides, path, theirs)?)
        {
            draft.set(path, ours.clone());
            return Ok(());
        }
        match (ours, theirs, local, other) {
            (_, _, Some(local), _) if old.as_ref() == Some(&local) => {}
            // An edit outlives a retraction. The record of the retraction stays too, so the fact shows as disputed.
            (None, ..) => {}
            (ours, None, ..) => draft.set(path, ours.clone()),
            (_, _, Some(local), Some(other)) if layout::is_fact(path) => {
                draft.put(
                    path,
                    self.merge_versions(path, base.as_ref(), &local, &other, sides.writer_in_front)?,
                );
            }
            (Some(ours), Some(theirs), ..) if layout::is_verdict(path) => {
                if self.verdict_in(ours)? > self.verdict_in(theirs)? {
                    draft.set(path, Some(ours.clone()));
                }
            }
            _ if layout::retired_path(path).is_some() => {}
            // What cannot be merged is kept side by side.
            (Some(ours), ..) => {
                let (stem, ending) =
                    path.strip_suffix(".md").map_or((path.as_str(), ""), |stem| (stem, ".md"));
                draft.set(&format!("{stem}-{}{ending}", ours.short()), Some(ours.clone()));
            }
        }
        Ok(())
    }

    /// Whether the writer held `blob` and has moved on. A squashed pull request leaves no ancestry to say so.
    fn once_held(&self, sides: Sides, path: &str, blob: &Oid) -> Result<bool> {
        let commits =
            self.repository.git(["rev-list", "--first-parent", sides.writer, "--not", sides.consensus]);
        for commit in commits.paths([path]).text()?.lines() {
            if self.blob_at(commit, path)?.as_ref() == Some(blob) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn verdict_in(&self, blob: &Oid) -> Result<Option<crate::Verdict>> {
        let record =
            self.repository.object(blob)?.and_then(|object| records::decode::<Judgement>(&object.data).ok());
        Ok(record.and_then(|record| record.verdict))
    }

    /// A draft on `tree` that joins facts of equal text, and how many it retires. One that consensus has survives.
    pub(crate) fn fold_equals(
        &self,
        locked: &Locked,
        tree: &Oid,
        consensus: &Oid,
        source: String,
    ) -> Result<(Draft<'_>, usize)> {
        let (mut draft, mut folded) = (self.draft(tree, source)?, 0);
        self.peek(locked, tree, || {
            for key in self.index.repeated_claims()? {
                let mut equals = self.index.claiming(&key)?;
                let agreed = equals
                    .iter()
                    .position(|stored| matches!(self.blob_at(consensus, &stored.path), Ok(Some(_))));
                let survivor = equals.remove(agreed.unwrap_or(0));
                draft.fold(&survivor, &equals, "equal text")?;
                folded += equals.len();
            }
            Ok(())
        })?;
        Ok((draft, folded))
    }
}
