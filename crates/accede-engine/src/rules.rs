//! Finding the trunk, and the policy that is in force on it.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, PoisonError};

use accede_core::policy::POLICY_FILE;
use accede_core::records::KnownPolicy;
use accede_core::source::LARGEST_FILE;
use accede_core::state::Records;
use accede_core::{Context, Error, Oid, Policy, Result};
use accede_git::Repository;

use crate::Engine;
use crate::commit::Sighting;
use crate::forge::Branches;
use crate::trunk::{GitTrunk, Trunk};

const POLICIES_KEPT: usize = 4;

/// The policy and the trunk at one moment.
pub struct Rules<'a> {
    pub policy: Arc<Policy>,
    /// `None` outside a repository.
    pub trunk: Option<GitTrunk<'a>>,
    /// `None` too while the trunk does not exist.
    pub tip: Option<Oid>,
    /// What the ledger said just before. If that changes, these rules may be old.
    pub sighting: Sighting,
}

impl<'a> Rules<'a> {
    /// The trunk and its tip, for work on code.
    pub fn trunk(&self, engine: &Engine) -> Result<(&GitTrunk<'a>, &Oid)> {
        let repository = engine.project.repository()?;
        self.trunk.as_ref().zip(self.tip.as_ref()).ok_or_else(|| {
            let name = self.trunk.as_ref().map_or("", |trunk| &trunk.name);
            match repository.resolve("HEAD") {
                Ok(None) => Error::input("no-trunk", "the repository has no commits yet")
                    .hint("make a first commit: git add . && git commit -m 'First commit'"),
                _ => Error::input("no-trunk", format!("the trunk, {name}, does not exist"))
                    .hint(format!("fetch or create that branch, or set `trunk` in {POLICY_FILE}")),
            }
        })
    }
}

impl Engine {
    /// The rules as far as the ledger and this clone know them. It calls the remote only if the clone is behind.
    pub fn rules(&self) -> Result<Rules<'_>> {
        self.load_rules(false)
    }

    /// The rules after fetching a remote trunk.
    pub fn fetch_rules(&self) -> Result<Rules<'_>> {
        self.load_rules(true)
    }

    fn load_rules(&self, fetch: bool) -> Result<Rules<'_>> {
        // A client decides nothing, and its git guards must work offline.
        let sighting = match (self.elsewhere.is_none() && !self.ledger.is_new())
            .then(|| self.ledger.peek(Sighting::take))
        {
            // The policy may yet name a server.
            Some(Err(error)) if error.code == accede_ledger::NO_DATABASE => Sighting::default(),
            sighting => sighting.transpose()?.unwrap_or_default(),
        };
        let in_folder = self.folder_policy();
        let Some(repository) = &self.project.repository else {
            return Ok(Rules { policy: in_folder?, trunk: None, tip: None, sighting });
        };
        let known = sighting.position.as_ref().map(|position| position.name.clone());
        let anchor = if known.is_none() { self.team_policy(repository) } else { None };
        let asked = anchor.as_ref().or(in_folder.as_ref().ok()).and_then(|policy| policy.trunk.clone());
        let name = match (known, asked) {
            // The folder may hold any branch, so it cannot call itself the trunk and bring its own rules.
            (Some(known), Some(asked)) if known != asked && !has_policy(repository, &known)? => asked,
            (Some(name), _) | (None, Some(name)) => name,
            (None, None) => usual_trunk(repository)?,
        };
        let open = |name: &str, pointer: Option<&Policy>| {
            let trunk = GitTrunk::new(repository, name)?;
            let known = trunk.known_tip()?;
            // Another server may have landed a new policy, and this one must not go on under the old.
            let is_behind = || match (&known, &sighting.position) {
                (Some(known), Some(seen)) if seen.name == name && seen.tip != *known => {
                    trunk.contains(known, &seen.tip).map(|is_known| !is_known)
                }
                _ => Ok(known.is_none()),
            };
            let tip = match pointer.and_then(|policy| policy.forge.as_ref()) {
                _ if !trunk.is_remote() || !(fetch || is_behind()?) => known,
                Some(forge) => Some(Branches::new(&trunk, forge)?.tip()?),
                None => Some(trunk.tip()?),
            };
            let policy = tip.as_ref().map(|tip| self.trunk_policy(repository, name, tip)).transpose()?;
            Ok::<_, Error>((trunk, tip, policy.flatten()))
        };
        let (mut trunk, mut tip, mut policy) = open(&name, in_folder.as_deref().ok())?;
        // A local branch may only point the way, as `main` does with `trunk = "origin/main"`.
        if let Some(other) =
            policy.as_ref().and_then(|policy| policy.trunk.clone()).filter(|other| *other != name)
        {
            let pointer = policy;
            (trunk, tip, policy) = open(&other, pointer.as_deref())?;
            policy = policy.or(pointer);
        }
        if self.ledger.is_shared() {
            require_one_trunk(&trunk, &sighting)?;
        }
        Ok(Rules { policy: policy.map_or(in_folder, Ok)?, trunk: Some(trunk), tip, sighting })
    }

    /// A client has no ledger to say where the trunk is. If the folder could say, checking out a proposal
    /// would let that name the server, and so be sent the token.
    fn team_policy(&self, repository: &Repository) -> Option<Arc<Policy>> {
        let policy = |name| self.policy_at(repository, &repository.resolve(name).ok()??).ok()?;
        let mut policies = ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"]
            .into_iter()
            .filter_map(policy);
        policies.find(|policy| policy.server.is_some() || self.elsewhere.is_some())
    }

    pub(crate) fn folder_policy(&self) -> Result<Arc<Policy>> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(self.project.root.join(POLICY_FILE));
        match file.and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => drop(other.context(format_args!("read {POLICY_FILE}"))?),
        }
        self.parse_policy(bytes)
    }

    fn trunk_policy(&self, repository: &Repository, name: &str, tip: &Oid) -> Result<Option<Arc<Policy>>> {
        match self.policy_at(repository, tip) {
            Err(error) if error.code == "bad-policy" && self.replacing_policy => {
                self.last_good_policy().map(Some)
            }
            Err(error) if error.code == "bad-policy" => Err(error.hint(format!(
                "this is the policy on {name}. An owner mends it there with git, \
                 or in a unit, adding --replace-policy to each accede command"
            ))),
            other => other,
        }
    }

    /// The policy in a commit or tree, if it has one.
    pub(crate) fn policy_at(&self, repository: &Repository, tree: &Oid) -> Result<Option<Arc<Policy>>> {
        let last_read = || self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = last_read().iter().find(|(known, _)| known == tree) {
            return Ok(policy.clone());
        }
        let policy =
            repository.read_file(tree, POLICY_FILE)?.map(|bytes| self.parse_policy(bytes)).transpose()?;
        let mut last_read = last_read();
        last_read.truncate(POLICIES_KEPT - 1);
        last_read.insert(0, (tree.clone(), policy.clone()));
        Ok(policy)
    }

    fn last_good_policy(&self) -> Result<Arc<Policy>> {
        let known = self.read(|state| state.only::<KnownPolicy>())?;
        self.parse_policy(known.map(|known| known.text.into_bytes()).unwrap_or_default())
    }

    fn parse_policy(&self, bytes: Vec<u8>) -> Result<Arc<Policy>> {
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = parsed.iter().find(|(known, _)| *known == bytes) {
            return Ok(policy.clone());
        }
        let policy = Arc::new(Policy::parse(POLICY_FILE, &bytes)?);
        parsed.truncate(POLICIES_KEPT - 1);
        parsed.insert(0, (bytes, policy.clone()));
        Ok(policy)
    }
}

/// Two clones that each landed on a branch of their own would take turns at overwriting the ledger's trunk.
fn require_one_trunk(trunk: &GitTrunk, sighting: &Sighting) -> Result<()> {
    match &sighting.position {
        Some(seen) if !trunk.is_remote() && trunk.repository.resolve(&seen.tip)?.is_none() => {
            let (name, tip) = (&seen.name, seen.tip.short());
            Err(Error::failed(
                "other-trunk",
                format!("the ledger has {name} at {tip}, which this clone lacks"),
            )
            .hint("clones that share a database must share the trunk: trunk = \"origin/main\""))
        }
        _ => Ok(()),
    }
}

fn has_policy(repository: &Repository, trunk: &str) -> Result<bool> {
    let trunk = GitTrunk::new(repository, trunk)?.local_ref();
    Ok(repository.object_header(&format!("{trunk}:{POLICY_FILE}"))?.is_some())
}

/// The trunk of a project whose policy names none.
fn usual_trunk(repository: &Repository) -> Result<String> {
    for name in ["main", "master"] {
        if repository.resolve(&format!("refs/heads/{name}"))?.is_some() {
            return Ok(name.to_owned());
        }
    }
    let head = accede_git::Git::new(repository.root(), ["symbolic-ref", "--quiet", "--short", "HEAD"]);
    Ok(head.answer()?.unwrap_or_else(|| "main".to_owned()))
}
