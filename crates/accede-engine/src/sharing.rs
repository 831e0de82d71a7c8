//! Commits that other machines need before they are on the trunk. They travel through the trunk's remote.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use accede_core::records::{Intent, Unit};
use accede_core::state::{Records, Select};
use accede_core::{Error, Oid, Result};
use accede_git::{Git, Repository, lock};

use crate::Engine;

/// On the remote, one ref for each commit.
const SHARED: &str = "refs/accede/shared/";
pub(crate) const LONGEST_EXCHANGE: Duration = Duration::from_secs(600);
/// A commit is shared just before the ledger names it.
const GRACE: Duration = Duration::from_secs(60);

/// The shared commits that nothing named when they were last looked at, and since when.
pub type Strays = HashMap<Oid, Instant>;

impl Engine {
    /// Makes commits available to the other machines, where there can be any.
    pub fn share(&self, commits: &[Oid]) -> Result<()> {
        let Some((repository, remote)) = self.exchange()?.filter(|_| !commits.is_empty()) else {
            return Ok(());
        };
        let specs: Vec<String> = commits.iter().map(|commit| format!("+{commit}:{SHARED}{commit}")).collect();
        // Of two that create one ref at once, the second fails, and then finds it there.
        push(repository, &remote, &specs).or_else(|_| push(repository, &remote, &specs))
    }

    /// Fetches those of the commits that this clone lacks. One that nobody shared stays missing.
    pub fn obtain(&self, commits: &[Oid]) -> Result<()> {
        let Some(repository) = &self.project.repository else { return Ok(()) };
        let mut lacking = HashSet::new();
        for commit in commits {
            lacking.extend(repository.resolve(commit)?.is_none().then(|| commit.clone()));
        }
        let exchange = if lacking.is_empty() { None } else { self.exchange()? };
        let Some((_, remote)) = exchange else { return Ok(()) };
        let shared = list(repository, &remote)?;
        let specs: Vec<String> =
            lacking.intersection(&shared).map(|commit| format!("{SHARED}{commit}")).collect();
        if !specs.is_empty() {
            fetch(repository, &remote, &specs)?;
        }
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

    /// Leaves on the remote just what is still needed: all who fetch can read it, and every push lists it.
    pub fn tend_shared(&self, strays: &mut Strays) -> Result<()> {
        let Some((repository, remote)) = self.exchange()? else { return Ok(()) };
        let shared = list(repository, &remote)?;
        let needed: HashSet<Oid> = self.read(|state| {
            let units = state.select::<Unit>(Select::Lists(Unit::LIVE))?;
            let planned = state.only::<Intent>()?.map(|intent| intent.new);
            Ok(units.iter().filter_map(Unit::head).cloned().chain(planned).collect())
        })?;
        // Such as what was proposed while this clone was the only one.
        let unshared = needed.difference(&shared).filter_map(|commit| repository.resolve(commit).transpose());
        self.share(&unshared.collect::<Result<Vec<_>>>()?)?;

        let since = |commit: &Oid| (commit.clone(), strays.get(commit).copied().unwrap_or_else(Instant::now));
        *strays = shared.difference(&needed).map(since).collect();
        let over = strays.iter().filter(|(_, since)| since.elapsed() > GRACE);
        let deletions: Vec<String> = over.map(|(commit, _)| format!(":{SHARED}{commit}")).collect();
        if deletions.is_empty() {
            return Ok(());
        }
        push(repository, &remote, &deletions)?;
        // Each upload is a pack of its own.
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

fn list(repository: &Repository, remote: &str) -> Result<HashSet<Oid>> {
    Ok(names_under(repository, remote, SHARED)?.iter().filter_map(|name| Oid::parse(name).ok()).collect())
}

/// The remote's refs that start with `prefix`, less that.
pub(crate) fn names_under(repository: &Repository, remote: &str, prefix: &str) -> Result<Vec<String>> {
    let refs = call(repository.trusted_git(["ls-remote", "--", remote, &format!("{prefix}*")]), remote)?;
    Ok(refs.lines().filter_map(|line| Some(line.split_once(prefix)?.1.to_owned())).collect())
}

fn call(git: Git, remote: &str) -> Result<String> {
    git.within(LONGEST_EXCHANGE)
        .text()
        .map_err(|error| error.hint(format!("check that {remote} can be reached, and repeat")))
}

pub(crate) fn fetch(repository: &Repository, remote: &str, specs: &[String]) -> Result<()> {
    // Two fetches at once fail on a ref's lock.
    let _turn = lock(&repository.state_dir().join("fetch.lock"))?;
    let options =
        ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
    // Unpacked one by one, a commit would be here before its parents, and would stay so if git were killed.
    let git = repository
        .trusted_git(["-c", "fetch.unpackLimit=1", "fetch"])
        .args(options)
        .args(["--", remote])
        .args(specs);
    call(git, remote).map(drop)
}

/// No hook runs: what is pushed is unchecked code.
pub(crate) fn push(repository: &Repository, remote: &str, specs: &[String]) -> Result<()> {
    let options = ["--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules"];
    let git = repository.trusted_git(["push"]).args(options).args(["--", remote]).args(specs);
    call(git, remote).map(drop).map_err(|error| error.hint("it must take refs under refs/accede/"))
}
