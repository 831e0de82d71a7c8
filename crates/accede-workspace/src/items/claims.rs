//! Claims. Each item has one ref, which every claimant must move by compare-and-swap.
//!
//! The ref names a commit whose message is the claim. Each new state is a child of the last, so on a remote
//! the swap is an ordinary push: a rival's earlier push makes ours a non-fast-forward, and it is refused.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::Duration;

use accede_core::{Actor, Context, Error, Oid, Result};
use accede_git::{Repository, lock};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::files::remove_if_present;
use crate::presence::Liveness;

const LONGEST_EXCHANGE: std::time::Duration = std::time::Duration::from_secs(120);
const PREFIX: &str = "refs/accede/claims/";
const TURN_FILE: &str = "claims.lock";
const VERSION: u32 = 1;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    version: u32,
    pub holder: Actor,
    pub since: Timestamp,
    pub expires: Option<Timestamp>,
    /// The holder's [`crate::Presence`], by which its end can be proved.
    pub presence: Option<String>,
    /// Where the work is. Whoever comes next continues there.
    pub unit: Option<String>,
    pub branch: Option<String>,
    /// Why the work has stopped until someone acts.
    pub waiting: Option<String>,
    /// The head that was held for an answer, if that is why. The unit may have moved on since.
    pub held_at: Option<Oid>,
    pub released: bool,
}

/// A claim as it was read, which a swap must still find.
#[derive(Clone, Debug)]
pub struct SeenClaim {
    id: Oid,
    /// `None` if it is damaged or from a later release, and so counts as held.
    pub claim: Option<Claim>,
}

/// The claims of a repository, or of the remote that its trunk is on.
pub struct Claims<'a> {
    pub repository: &'a Repository,
    pub remote: Option<&'a str>,
}

impl Claim {
    pub fn new(holder: &Actor) -> Self {
        let (expires, presence, unit, branch, waiting, held_at) = Default::default();
        let (holder, since) = (holder.clone(), Timestamp::now());
        Self {
            version: VERSION,
            holder,
            since,
            expires,
            presence,
            unit,
            branch,
            waiting,
            held_at,
            released: false,
        }
    }

    pub fn liveness(&self, repository: &Repository) -> Liveness {
        Liveness::of(repository, self.presence.as_deref())
    }

    /// Whether another may take it. Age alone frees nothing, and nor does the end of a worker that left it waiting.
    pub fn is_free(&self, repository: &Repository) -> bool {
        self.released
            || self.expires.is_some_and(|expires| expires <= Timestamp::now())
            || (self.waiting.is_none() && self.liveness(repository) == Liveness::Gone)
    }
}

impl SeenClaim {
    fn parse(id: Oid, message: &str) -> Self {
        Self {
            id,
            claim: serde_json::from_str(message).ok().filter(|claim: &Claim| claim.version == VERSION),
        }
    }
}

impl Claims<'_> {
    /// Brings our copy of the remote's claims up to date. The other methods read that copy.
    pub fn refresh(&self) -> Result<()> {
        let Some(remote) = self.remote else { return Ok(()) };
        let _turn = self.take_turn()?;
        let options =
            ["--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap="];
        let fetch = self.repository.trusted_git(["fetch", "--no-recurse-submodules"]).args(options);
        fetch.args(["--", remote, &format!("+{PREFIX}*:{PREFIX}*")]).within(LONGEST_EXCHANGE).run().map(drop)
    }

    /// Whether this clone has ever made or fetched a claim. It saves starting git where items are not used.
    pub fn are_in_use(repository: &Repository) -> bool {
        repository.state_dir().join(TURN_FILE).exists()
    }

    pub fn all(&self) -> Result<BTreeMap<String, SeenClaim>> {
        let format = "--format=%(objectname) %(refname:lstrip=3) %(contents:subject)";
        let rows = self.repository.git(["for-each-ref", format, PREFIX]).text()?;
        let parse = |row: &str| {
            let (id, rest) = row.split_once(' ')?;
            let (name, message) = rest.split_once(' ')?;
            Some((
                percent_decode_str(name).decode_utf8_lossy().into_owned(),
                SeenClaim::parse(Oid::new(id), message),
            ))
        };
        Ok(rows.lines().filter_map(parse).collect())
    }

    pub fn get(&self, item: &str) -> Result<Option<SeenClaim>> {
        Ok(self.repository.object(&reference(item))?.map(|object| {
            let text = String::from_utf8_lossy(&object.data);
            SeenClaim::parse(object.id, text.split_once("\n\n").unwrap_or_default().1)
        }))
    }

    /// Replaces the claim only if it still is `seen`, and says whether it did. `None` stands for no claim.
    pub fn swap(&self, item: &str, seen: Option<&SeenClaim>, next: Option<&Claim>) -> Result<bool> {
        let (name, old) = (reference(item), seen.map(|seen| &seen.id));
        let new = next.map(|claim| self.store(claim, old)).transpose()?;
        let Some(remote) = self.remote else {
            let _turn = self.take_turn()?;
            self.clear_dead_lock(&name)?;
            return self.repository.swap_ref(&name, old, new.as_ref(), "accede: claim");
        };
        // A claim holds no code, so the user's pre-push hook has nothing to test.
        let push = self
            .repository
            .trusted_git(["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules"])
            .within(LONGEST_EXCHANGE);
        let push = match (&new, old) {
            (Some(new), _) => push.args(["--", remote, &format!("{new}:{name}")]),
            // Git's only way to delete a ref on condition that it has not moved.
            (None, old) => push
                .arg(format!("--force-with-lease={name}:{}", old.map_or("", |old| old)))
                .args(["--", remote, &format!(":{name}")]),
        };
        let pushed = push.run();
        self.refresh()?;
        match (pushed, self.get(item)?.map(|now| now.id)) {
            (Ok(_), _) => Ok(true),
            // The push arrived, and only its answer was lost.
            (Err(_), now) if now == new => Ok(true),
            (Err(_), now) if now.as_ref() != old => Ok(false),
            (Err(error), _) => {
                Err(Error { message: format!("{remote} did not take the claim: {error}"), ..error })
            }
        }
    }

    /// Written by hand, so that a claim needs neither a git identity nor a signing key.
    fn store(&self, claim: &Claim, parent: Option<&Oid>) -> Result<Oid> {
        let write = |kind, text: String| {
            self.repository.durable_git(["hash-object", "-w", "--stdin", "-t", kind]).stdin(text).text()
        };
        let tree = match parent {
            Some(parent) => format!("{}\nparent {parent}", self.repository.commit(parent)?.tree),
            None => write("tree", String::new())?,
        };
        let signature = format!("accede <> {} +0000", Timestamp::now().as_second());
        let message = serde_json::to_string(claim).context("write a claim")?;
        write("commit", format!("tree {tree}\nauthor {signature}\ncommitter {signature}\n\n{message}\n"))
            .map(Oid::new)
    }

    /// Git gives up on a ref that another process has locked, so the claimants of one clone queue here.
    fn take_turn(&self) -> Result<File> {
        lock(&self.repository.state_dir().join(TURN_FILE))
    }

    /// Since claimants take turns, git's own lock on a claim lasts only if git was killed while holding it.
    fn clear_dead_lock(&self, name: &str) -> Result<()> {
        const GRACE: Duration = Duration::from_secs(2);
        let path = self.repository.common_dir.join(format!("{name}.lock"));
        let Ok(since) = fs::metadata(&path).and_then(|metadata| metadata.modified()) else { return Ok(()) };
        std::thread::sleep(GRACE.saturating_sub(since.elapsed().unwrap_or_default()));
        remove_if_present(&path)
    }
}

fn reference(item: &str) -> String {
    format!("{PREFIX}{}", utf8_percent_encode(item, ESCAPED))
}
