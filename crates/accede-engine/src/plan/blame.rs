//! Who changed these files on the trunk? The trailers of its commits say.

use accede_core::{Finding, Oid, Result};
use accede_git::Repository;

use super::excerpt::excerpt;

pub const UNIT_TRAILER: &str = "Accede-Unit";
const MOST_CULPRITS: usize = 64;
const MOST_SEARCHED: usize = 1_000;
const MOST_NAMED: usize = 3;
const MOST_PATHS: usize = 100;

/// One commit on the trunk's own line.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub commit: Oid,
    /// Its unit or, for a commit made outside accede, its short id.
    pub name: String,
}

impl Culprit {
    fn touches(&self, repository: &Repository, paths: &[&str]) -> Result<bool> {
        let id = |name: String| repository.object_header(&name).map(|found| found.map(|found| found.id));
        for path in paths.iter().take(MOST_PATHS) {
            if id(format!("{}^:{path}", self.commit))? != id(format!("{}:{path}", self.commit))? {
                return Ok(true);
            }
        }
        Ok(paths.is_empty())
    }

    /// What it did to `paths`, or to everything, as far as that bears on a finding.
    pub fn change(
        &self,
        repository: &Repository,
        paths: &[&str],
        finding: &Finding,
    ) -> Result<Option<String>> {
        let Some(parent) = repository.resolve(&format!("{}^", self.commit))? else { return Ok(None) };
        let patch = repository.patch(&parent, &self.commit, &paths[..paths.len().min(MOST_PATHS)])?;
        let (mut shown, is_cut) = excerpt(&patch, finding.output.as_ref().unwrap_or(&finding.message));
        let more = format!("… the rest: git show --first-parent {}", self.commit.short());
        shown.extend(is_cut.then_some(more.as_str()));
        Ok(Some(shown.join("\n")))
    }
}

/// The latest commits of `trunk` that `since` lacks and that touch `paths` (or anything), newest first.
pub fn culprits(repository: &Repository, since: &Oid, trunk: &Oid, paths: &[&str]) -> Result<Vec<Culprit>> {
    let format = format!("--format=%H %(trailers:key={UNIT_TRAILER},valueonly,separator=%x20)");
    let git = repository.git(["rev-list", "--first-parent", "--no-commit-header", &format]);
    let (searched, wanted) =
        if paths.is_empty() { (MOST_CULPRITS, MOST_CULPRITS) } else { (MOST_SEARCHED, MOST_NAMED) };
    let text = git.args([format!("--max-count={searched}"), format!("{since}..{trunk}")]).text()?;
    let culprit = |line: &str| {
        let mut words = line.split_whitespace();
        let commit = Oid::new(words.next()?);
        Some(Culprit { name: words.next_back().unwrap_or(commit.short()).to_owned(), commit })
    };
    // Git cannot do the filtering: given paths, it leaves out a merge whose first parent `since` has.
    let touching = |culprit: Culprit| {
        culprit.touches(repository, paths).map(|touches| touches.then_some(culprit)).transpose()
    };
    text.lines().filter_map(culprit).filter_map(touching).take(wanted).collect()
}

/// Names, in a finding, the units that changed its places since `since`, and adds the latest change.
pub fn blame(repository: &Repository, since: &Oid, trunk: &Oid, mut finding: Finding) -> Result<Finding> {
    let paths: Vec<&str> = finding.locations.iter().map(|location| location.path.as_str()).collect();
    let found = if paths.is_empty() { Vec::new() } else { culprits(repository, since, trunk, &paths)? };

    if let Some(latest) = found.first() {
        finding.change = latest.change(repository, &paths, &finding)?;
    }
    Ok(finding.with(found.into_iter().map(|culprit| culprit.name)))
}
