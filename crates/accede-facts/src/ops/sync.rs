//! Taking in consensus, and publishing the writer's branch. Writes go on while the network is waited for.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use accede_core::{Context, Error, Oid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::folder::Absorbed;
use crate::store::{Locked, lock, open_lock};
use crate::tree_merge::Sides;
use crate::{Facts, Problem};

/// Holds why the last sync failed, or nothing. Its time is that of the last attempt.
pub(super) const LAST_SYNC: &str = "last-sync";
pub(super) const SYNC_LOCK: &str = "sync-lock";
const WAITING_LOCK: &str = "waiting-lock";
pub(super) const ATTEMPTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SyncOutcome {
    UpToDate,
    FastForward,
    Merged,
    /// Consensus was rewound, so this writer's own facts were committed anew on top of it.
    Replayed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Synced {
    pub outcome: SyncOutcome,
    pub branch: String,
    pub head: Oid,
    pub pushed: bool,
    /// The ids of the facts that are in dispute.
    pub disputed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

impl Facts {
    pub fn sync(&self) -> Result<Synced> {
        let _syncing = lock(&self.home, SYNC_LOCK)?;
        let synced = self.exchange();
        let failure = synced.as_ref().err().map_or("", |error| &error.message);
        fs::write(self.home.join(LAST_SYNC), failure).context("record the sync")?;
        synced
    }

    /// How long until a sync is due. `None` if none will be: with no remote, or until the facts are first shared.
    fn time_to_sync(&self) -> Result<Option<Duration>> {
        let last = fs::metadata(self.home.join(LAST_SYNC)).and_then(|file| file.modified()).ok();
        let Some(interval) = self.settings.sync.filter(|_| self.place.has_remote()) else { return Ok(None) };
        if last.is_none() && !self.settings.shared && self.consensus()?.is_none() {
            return Ok(None);
        }
        Ok(Some(interval.saturating_sub(last.and_then(|time| time.elapsed().ok()).unwrap_or(interval))))
    }

    pub(super) fn syncs_by_itself(&self) -> Result<bool> {
        Ok(self.time_to_sync()?.is_some())
    }

    /// Whether to start [`Facts::sync_when_due`] in the background: after any write, or a read once a sync is due.
    pub fn wants_sync(&self, wrote: bool) -> Result<bool> {
        let wanted = self.time_to_sync()?.is_some_and(|left| wrote || left.is_zero());
        Ok(wanted && open_lock(&self.home, WAITING_LOCK)?.try_lock().is_ok())
    }

    /// Whether the facts are kept elsewhere and were never asked for, so that a read would find nothing.
    pub fn is_unfetched(&self) -> bool {
        self.settings.repository.is_some()
            && self.settings.sync.is_some()
            && !self.home.join(LAST_SYNC).exists()
    }

    /// Waits until a sync is due and makes it, unless another process is already waiting to.
    pub fn sync_when_due(&self) -> Result<()> {
        let waiting = open_lock(&self.home, WAITING_LOCK)?;
        let Some(left) = self.time_to_sync()?.filter(|_| waiting.try_lock().is_ok()) else { return Ok(()) };
        std::thread::sleep(left);
        if !self.home.exists() {
            return Ok(());
        }
        // While the remote hangs, one more process may queue up behind it, and no third.
        drop(lock(&self.home, SYNC_LOCK)?);
        let last = fs::File::options().create(true).append(true).open(self.home.join(LAST_SYNC));
        last.and_then(|file| file.set_modified(std::time::SystemTime::now())).context("record the sync")?;
        // A write from here on may miss this sync, so it must be able to ask for the next.
        drop(waiting);
        self.sync()?;
        self.embed_pending(usize::MAX).map(drop)
    }

    /// The caller holds the sync lock.
    pub(super) fn exchange(&self) -> Result<Synced> {
        // An edit in the folder is an edit of what was known before the fetch.
        drop(self.begin()?);
        let before = self.consensus()?;
        self.fetch()?;
        let branch = self.place.branch(&self.identity.writer);
        for _ in 0..ATTEMPTS {
            let published =
                self.repository.resolve(&self.place.shared_ref(&branch))?.filter(|_| self.place.has_remote());
            let mut locked = self.begin()?;
            let outcome = match locked.has_branch || published.is_some() {
                true => self.integrate(&mut locked, published.as_ref())?,
                false if self.consensus()? == before => SyncOutcome::UpToDate,
                false => SyncOutcome::FastForward,
            };
            let disputed = self.disputed_ids()?;
            let (head, problems) = (locked.head.clone(), self.problems()?);
            let pushed = locked.has_branch && self.place.has_remote() && published.as_ref() != Some(&head);
            drop(locked);
            if !pushed || self.publish(&branch, published.as_ref(), &head)? {
                if pushed {
                    self.set_ref(&self.place.watermark("pushed"), &head)?;
                }
                return Ok(Synced { outcome, branch, head, pushed, disputed, problems });
            }
        }
        Err(Error::failed("sync-failed", format!("something else keeps moving {branch} on the remote")))
    }

    fn integrate(&self, locked: &mut Locked, published: Option<&Oid>) -> Result<SyncOutcome> {
        let mut outcome = SyncOutcome::UpToDate;
        // A copy of this clone, or a person mending a pull request, has added to the branch.
        if let Some(published) = published
            && self.repository.resolve(&self.place.watermark("pushed"))?.as_ref() != Some(published)
        {
            outcome = self.take_in(locked, published)?;
        }
        let Some(consensus) = self.consensus()? else { return Ok(outcome) };
        let watermark = self.place.watermark("merged");
        let taken = match self.repository.resolve(&watermark)? {
            Some(merged) if !self.repository.is_ancestor(&merged, &consensus)? => {
                self.replay(locked, &consensus)?
            }
            _ => self.take_in(locked, &consensus)?,
        };
        self.set_ref(&watermark, &consensus)?;
        Ok(if taken == SyncOutcome::UpToDate { outcome } else { taken })
    }

    fn take_in(&self, locked: &mut Locked, theirs: &Oid) -> Result<SyncOutcome> {
        self.check_format(theirs)?;
        if self.repository.is_ancestor(theirs, &locked.head)? {
            return Ok(SyncOutcome::UpToDate);
        }
        if self.repository.is_ancestor(&locked.head, theirs)? {
            self.advance(locked, theirs.clone(), &Absorbed::new())?;
            return Ok(SyncOutcome::FastForward);
        }
        let commit =
            self.merge_commit(locked, theirs, &[&locked.head, theirs], |_| true, "merge consensus")?;
        self.advance(locked, commit, &Absorbed::new())?;
        Ok(SyncOutcome::Merged)
    }

    /// Starts again from consensus, with the files that this writer itself changed. The old head stays under a ref.
    fn replay(&self, locked: &mut Locked, consensus: &Oid) -> Result<SyncOutcome> {
        let author = format!("--author=<{}+", self.identity.writer);
        let log = [
            "log",
            "--no-merges",
            "--no-renames",
            "--no-show-signature",
            "--format=",
            "--name-only",
            "-z",
            "--fixed-strings",
        ];
        let own: HashSet<String> = self
            .repository
            .git(log)
            .args([&author, &*locked.head, "--not", consensus])
            .fields()?
            .into_iter()
            .collect();
        let commit = self.merge_commit(
            locked,
            consensus,
            &[consensus],
            |path| own.contains(path),
            "replay on a rewound consensus",
        )?;
        self.set_ref(&self.place.watermark(&format!("before-rewind/{}", locked.head.short())), &locked.head)?;
        self.advance(locked, commit, &Absorbed::new())?;
        Ok(SyncOutcome::Replayed)
    }

    fn merge_commit(
        &self,
        locked: &Locked,
        consensus: &Oid,
        parents: &[&Oid],
        wanted: impl Fn(&str) -> bool,
        subject: &str,
    ) -> Result<Oid> {
        let base = self.common_tree(&locked.head, std::slice::from_ref(consensus))?;
        let tree = self.merge_trees(
            &base,
            Sides { writer: &locked.head, consensus, writer_in_front: true },
            wanted,
        )?;
        let (draft, _) =
            self.fold_equals(locked, &tree, consensus, format!("sync@{}", self.identity.writer))?;
        draft.commit(parents, "sync", subject)
    }
}
