//! Verifying the log: its hashes, the stored state, the promise, and that the trunk bears it out.

use std::collections::HashSet;

use accede_audit::{Auditor, Landed};
use accede_core::{Error, Result};
use accede_git::Repository;
use accede_ledger::Verified;

use crate::Engine;
use crate::trunk::{GitTrunk, Trunk};

fn invalid(cause: String) -> Error {
    Error::refused("log-invalid", format!("the log does not verify: {cause}"))
}

impl Engine {
    pub fn audit(&self) -> Result<Verified> {
        let mut auditor = Auditor::default();
        let verified = self.ledger.verify(|entry| auditor.examine(entry))?;
        let landings = auditor.finish().map_err(invalid)?;
        if let Some(repository) = &self.project.repository {
            // Whoever moved the trunk from outside may have rewritten it, and the log says that they did.
            if let Some(last) = landings.last().filter(|last| !last.moved_since) {
                require_on_trunk(repository, last)?;
            }
            landings.iter().try_for_each(|landed| compare(repository, landed))?;
        }
        Ok(verified)
    }
}

/// Each landing builds on the one before it, so the last stands for all since the trunk was last moved from outside.
fn require_on_trunk(repository: &Repository, Landed { entry, trunk, new, .. }: &Landed) -> Result<()> {
    let git = GitTrunk::new(repository, trunk)?;
    let is_known = git.known_tip()?.map(|tip| git.contains(&tip, new)).transpose()? == Some(true);
    if is_known || git.contains(&git.tip()?, new)? {
        return Ok(());
    }
    Err(invalid(format!("entry {entry} landed {}, which {trunk} no longer has", new.short()))
        .hint("someone has rewritten the trunk; the next landing records where it now is"))
}

fn compare(repository: &Repository, Landed { entry, old, new, tree, paths, .. }: &Landed) -> Result<()> {
    // Git collects the commits that a rewrite left behind.
    if repository.resolve(new)?.is_none() || repository.resolve(old)?.is_none() {
        return Ok(());
    }
    if repository.commit(new)?.tree != *tree {
        return Err(invalid(format!("entry {entry} published another tree than the one that was checked")));
    }
    let judged: HashSet<&String> = paths.iter().collect();
    match repository.diff(old, new)?.into_iter().find(|change| !judged.contains(&change.path)) {
        Some(change) => Err(invalid(format!("entry {entry} changed {}, and does not say so", change.path))),
        None => Ok(()),
    }
}
