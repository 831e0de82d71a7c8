//! Changes to the store's files on their way to a signed commit.

use std::collections::{BTreeMap, HashMap};

use accede_core::{Error, Oid, Result};
use accede_git::{Batch, ObjectKind};

use crate::folder::Absorbed;
use crate::index::Stored;
use crate::records::{self, Judgement, Retirement, Verdict};
use crate::store::Locked;
use crate::{Fact, Facts, layout, merge, text};

/// A folder with this many entries takes no more facts.
const CROWDED: usize = 128;
const ID_LENGTH: usize = 12;

#[must_use]
pub(crate) struct Draft<'a> {
    facts: &'a Facts,
    /// The tree or commit that the edits apply to.
    base: Oid,
    /// Who makes the changes.
    pub source: String,
    batch: Batch<'a>,
    edits: BTreeMap<String, Option<Oid>>,
    folder_sizes: HashMap<String, usize>,
}

impl Facts {
    pub(crate) fn draft(&self, base: &Oid, source: String) -> Result<Draft<'_>> {
        let batch = self.repository.batch()?;
        Ok(Draft {
            facts: self,
            base: base.clone(),
            source,
            batch,
            edits: BTreeMap::new(),
            folder_sizes: HashMap::new(),
        })
    }

    /// Moves the writer's branch, which makes the write durable, and then the index and the folder.
    pub(crate) fn advance(&self, locked: &mut Locked, commit: Oid, absorbed: &Absorbed) -> Result<()> {
        if !locked.has_branch && self.consensus()?.is_some() {
            self.set_ref(&self.place.watermark("merged"), &locked.head)?;
        }
        let old = locked.has_branch.then_some(&locked.head);
        if !self.refs.borrow_mut().swap(&self.repository, &self.branch_ref(), old, &commit)? {
            return Err(Error::failed(
                "branch-moved",
                format!("another program moved {}", self.branch_ref()),
            )
            .hint("try again"));
        }
        // Git tidies a project's repository as people use it. Nobody else uses ours.
        if commit.starts_with("00") && !self.place.is_in_project() {
            drop(self.repository.git(["gc", "--auto", "--quiet"]).output());
        }
        (locked.head, locked.has_branch) = (commit, true);
        self.catch_up(locked, absorbed)
    }
}

impl Draft<'_> {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn set(&mut self, path: &str, blob: Option<Oid>) {
        self.edits.insert(path.to_owned(), blob);
    }

    pub fn put(&mut self, path: &str, contents: impl Into<Vec<u8>>) -> Oid {
        let blob = self.batch.add(ObjectKind::Blob, contents.into());
        self.set(path, Some(blob.clone()));
        blob
    }

    /// Writes a fact, unless that would change nothing. Gives its version.
    pub fn revise(&mut self, stored: &Stored, fact: &Fact) -> Result<Oid> {
        if *fact == stored.fact {
            return Ok(stored.blob.clone());
        }
        let mut fact = fact.clone();
        // What an unpinned reference cited follows from the file's last change, which this is about to become.
        for (reference, blob) in self.facts.fact_pins(stored)? {
            if fact.refs.contains(&reference) {
                fact.pins.entry(reference).or_insert_with(|| blob.to_string());
            }
        }
        Ok(self.put(&stored.path, fact.render()?))
    }

    pub fn retire(
        &mut self,
        stored: &Stored,
        reason: &str,
        into: Option<&str>,
        undo: Option<[Oid; 2]>,
    ) -> Result<()> {
        let record = Retirement {
            by: self.source.clone(),
            reason: reason.to_owned(),
            claim: stored.key.clone(),
            blob: stored.blob.clone(),
            into: into.map(str::to_owned),
            undo,
        };
        self.set(&stored.path, None);
        self.put(&layout::retirement_file(&stored.path), records::encode(&record)?);
        Ok(())
    }

    /// Drops the record of a retirement.
    pub fn reinstate(&mut self, path: &str) {
        self.set(&layout::retirement_file(path), None);
    }

    /// Joins facts into `survivor`, whose text stays.
    pub fn fold(&mut self, survivor: &Stored, others: &[Stored], reason: &str) -> Result<()> {
        let mut fact = survivor.fact.clone();
        for other in others {
            fact = merge::absorb(&fact, &other.fact, &[&survivor.path, &other.path]);
        }
        // Even if it gains nothing it must change, or two folds in opposite directions would merge to no fact.
        fact.claim.revision = fact.claim.revision.saturating_add(1);
        let after = self.revise(survivor, &fact)?;
        if self.facts.index.retirement(&survivor.path)?.is_some_and(|record| record.into.is_some()) {
            self.reinstate(&survivor.path);
        }
        for other in others {
            let undo = (other.key != survivor.key).then(|| [survivor.blob.clone(), after.clone()]);
            self.retire(other, reason, Some(&survivor.path), undo)?;
        }
        Ok(())
    }

    /// Keeps a judge's answer about a pair, or with no verdict about a group.
    pub fn record(&mut self, mut claims: Vec<String>, verdict: Option<Verdict>, reason: &str) -> Result<()> {
        let file = layout::verdict_file(&records::question_key(verdict.is_some(), &claims));
        claims.sort();
        let record = Judgement { claims, verdict, by: self.source.clone(), reason: reason.to_owned() };
        self.put(&file, records::encode(&record)?);
        Ok(())
    }

    /// A free path for a new fact. It follows from the text, so machines that learn one thing mostly choose one path.
    pub fn place(&mut self, topic: &str, key: &str) -> Result<String> {
        let mut seed = key.to_owned();
        while !self.facts.index.with_id_prefix(&seed[..ID_LENGTH])?.is_empty() {
            seed = text::digest(&[&seed]);
        }
        let id = &seed[..ID_LENGTH];
        let mut path = String::new();
        for folder in layout::folders(topic, id) {
            path = format!("{folder}/{id}.md");
            if !self.folder_sizes.contains_key(&folder) {
                let tree = self.facts.repository.object_header(&format!("{}:{folder}", self.base))?;
                // An entry holds a mode, a name and an id.
                let entries = tree.map_or(0, |tree| tree.size / (ID_LENGTH + 11 + tree.id.len() / 2));
                self.folder_sizes.insert(folder.clone(), entries);
            }
            if let Some(size) = self.folder_sizes.get_mut(&folder).filter(|size| **size < CROWDED) {
                *size += 1;
                break;
            }
        }
        match self.facts.folder().join(&path).exists() {
            true => self.place(topic, &text::digest(&[&seed])),
            false => Ok(path),
        }
    }

    /// Writes the edited tree.
    pub fn tree(mut self) -> Result<Oid> {
        let tree = self.batch.edit_tree(Some(&self.base), &self.edits)?;
        self.batch.write()?;
        Ok(tree)
    }

    /// Writes a signed commit of the edited tree, and moves no ref.
    pub fn commit(mut self, parents: &[&Oid], operation: &str, subject: &str) -> Result<Oid> {
        if self.facts.repository.object_header(&format!("{}:{}", self.base, layout::FORMAT_FILE))?.is_none() {
            self.put(layout::FORMAT_FILE, layout::FORMAT);
        }
        let tree = self.batch.edit_tree(Some(&self.base), &self.edits)?;
        let identity = &self.facts.identity;
        let (writer, now) = (&identity.writer, jiff::Timestamp::now().as_second());
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let headers = format!(
            "tree {tree}\n{parents}author {writer} <{writer}+{operation}@accede.invalid> {now} +0000\n\
             committer {writer} <{writer}@accede.invalid> {now} +0000\n"
        );
        let message = format!("{operation}: {subject}\n\nSource: {}\n", self.source);
        let signed = identity.sign_commit(&headers, &message, self.batch.is_sha256())?;
        let commit = self.batch.add(ObjectKind::Commit, signed);
        self.batch.write()?;
        Ok(commit)
    }

    /// Commits to the writer's branch, unless there is nothing to commit.
    pub fn save(self, locked: &mut Locked, operation: &str, subject: &str) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let facts = self.facts;
        if let Some(problem) =
            facts.problems()?.into_iter().find(|problem| self.edits.contains_key(&problem.path))
        {
            return Err(problem.error());
        }
        let commit = self.commit(&[&locked.head], operation, subject)?;
        facts.advance(locked, commit, &Absorbed::new())
    }
}
