//! Commits that other machines need before they are on the trunk. They travel through the trunk's remote.

use accede_core::records::Unit;
use accede_core::state::{Records, Select};
use accede_core::{Error, Oid, Result};
use accede_git::{Repository, lock};

use crate::Engine;

/// On the remote, one ref for each commit. In a clone, such a ref means that the remote has it too.
const SHARED: &str = "refs/accede/shared/";

impl Engine {
    /// Makes commits available to the other machines, where there can be any.
    pub fn share(&self, commits: &[Oid]) -> Result<()> {
        let Some((repository, remote)) = self.exchange()? else { return Ok(()) };
        let mut new = Vec::new();
        for commit in commits {
            new.extend(repository.resolve(&format!("{SHARED}{commit}"))?.is_none().then_some(commit));
        }
        if new.is_empty() {
            return Ok(());
        }
        let specs: Vec<String> = new.iter().map(|commit| format!("{commit}:{SHARED}{commit}")).collect();
        // Of two that create one ref at once, the second fails, and then finds it there.
        push(repository, &remote, &specs).or_else(|_| push(repository, &remote, &specs))?;
        let updates: String =
            new.iter().map(|commit| format!("update {SHARED}{commit} {commit}\n")).collect();
        repository.durable_git(["update-ref", "--stdin"]).stdin(updates).run().map(drop)
    }

    /// Fetches those of the commits that this clone lacks. One that nobody shared stays missing.
    pub fn obtain(&self, commits: &[Oid]) -> Result<()> {
        let Some(repository) = &self.project.repository else { return Ok(()) };
        let mut specs = Vec::new();
        for commit in commits {
            // As a pattern, a ref that is gone is no error.
            let lacks = repository.resolve(commit)?.is_none();
            specs.extend(lacks.then(|| format!("+{SHARED}{commit}*:{SHARED}{commit}*")));
        }
        if specs.is_empty() {
            return Ok(());
        }
        let Some((_, remote)) = self.exchange()? else { return Ok(()) };
        fetch(repository, &remote, &specs)?;
        // What has landed has no ref of its own any more.
        self.fetch_rules().map(drop)
    }

    /// A head that a client names, once this clone has it whole.
    pub fn uploaded(&self, head: &str) -> Result<Oid> {
        let (repository, head) = (self.project.repository()?, Oid::parse(head)?);
        self.obtain(std::slice::from_ref(&head))?;
        if repository.resolve(&head)?.as_ref() != Some(&head) {
            return Err(Error::input("no-head", format!("the server has no commit {}", head.short()))
                .hint("`accede submit`, in the unit's workspace, uploads it"));
        }
        Ok(head)
    }

    /// Shares the heads of live units that were proposed while this clone was the only one.
    pub fn share_live_heads(&self) -> Result<()> {
        let Some((repository, _)) = self.exchange()? else { return Ok(()) };
        let units = self.read(|state| state.select::<Unit>(Select::Lists(Unit::LIVE)))?;
        let heads = units.iter().filter_map(|unit| repository.resolve(unit.head()?).transpose());
        self.share(&heads.collect::<Result<Vec<_>>>()?)
    }

    /// Drops the refs of shared commits that the trunk now holds, since every push lists all refs.
    pub fn forget_landed(&self) -> Result<()> {
        let Some(((repository, remote), tip)) = self.exchange()?.zip(self.rules()?.tip) else {
            return Ok(());
        };
        let landed =
            repository.git(["for-each-ref", "--format=%(refname)", "--merged", &tip, SHARED]).text()?;
        if landed.is_empty() {
            return Ok(());
        }
        let deletions: String = landed.lines().map(|name| format!("delete {name}\n")).collect();
        repository.git(["update-ref", "--stdin"]).stdin(deletions).run()?;
        push(repository, &remote, &landed.lines().map(|name| format!(":{name}")).collect::<Vec<_>>())?;
        repository.trusted_git(["maintenance", "run", "--auto", "--quiet"]).run().map(drop)
    }

    /// The repository and the trunk's remote, if the project reaches beyond this clone.
    pub(crate) fn exchange(&self) -> Result<Option<(&Repository, String)>> {
        if !(self.is_server || self.ledger.is_shared() || self.elsewhere.is_some()) {
            return Ok(None);
        }
        Ok(self.rules()?.trunk.and_then(|trunk| Some((trunk.repository, trunk.remote?))))
    }
}

pub(crate) fn fetch(repository: &Repository, remote: &str, specs: &[String]) -> Result<()> {
    // Two fetches at once fail on a ref's lock.
    let _turn = lock(&repository.state_dir().join("fetch.lock"))?;
    let options =
        ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
    let git = repository.trusted_git(["fetch"]).args(options).args(["--", remote]).args(specs);
    git.run().map(drop).map_err(|error| error.hint(format!("check that {remote} can be reached, and repeat")))
}

/// No hook runs: what is pushed is unchecked code.
pub(crate) fn push(repository: &Repository, remote: &str, specs: &[String]) -> Result<()> {
    let options = ["--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules"];
    let git = repository.trusted_git(["push"]).args(options).args(["--", remote]).args(specs);
    let hint = format!("check that {remote} can be reached, and takes refs under {SHARED}");
    git.run().map(drop).map_err(|error| error.hint(hint))
}
