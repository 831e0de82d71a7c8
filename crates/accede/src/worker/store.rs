//! A worker's folder: the objects that it has been sent, and beside them its trees.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use accede_core::{Context, Error, Oid, Result};
use accede_engine::jobs::Assignment;
use accede_git::{Git, Repository};

use crate::mutex::lock;

const REPOSITORY: &str = "project.git";
/// The last commit of each slot, and the trunk. They keep the objects, and tell a server what not to send.
const KEPT: &str = "refs/accede/kept/";

pub struct Store {
    pub folder: PathBuf,
    /// Held while fetching: slots mostly need the same objects.
    repository: Mutex<Option<Arc<Repository>>>,
    _lock: File,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().context(format_args!("open {}", folder.display()))?;
        let elsewhere = "give it an empty folder: mkdir FOLDER && accede worker -C FOLDER";
        // Tools that search upward would find the checkout's files.
        if Repository::discover(&folder)?.is_some() {
            return Err(Error::input("bad-folder", format!("{} is in a git repository", folder.display()))
                .hint(elsewhere));
        }
        let lock = File::options().create(true).append(true).open(folder.join("worker.lock"));
        let lock = lock.context(format_args!("write in {}", folder.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { folder, repository: Mutex::default(), _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                Err(Error::refused("folder-taken", format!("another worker is in {}", folder.display()))
                    .hint(format!("raise its --jobs, or {elsewhere}")))
            }
            Err(TryLockError::Error(cause)) => Err(cause).context("lock the worker's folder"),
        }
    }

    /// The repository, with all that a job needs. `pack` gets what the commits that it is given do not reach.
    pub fn prepare(
        &self,
        slot: u8,
        Assignment { order, trunk, shallow, .. }: &Assignment,
        pack: impl FnOnce(Vec<Oid>) -> Result<Vec<u8>>,
    ) -> Result<Arc<Repository>> {
        let mut known = lock(&self.repository);
        // One that fails is opened anew for the next job.
        let repository = known.take().map_or_else(|| self.create(&order.commit), Ok)?;
        let mut updates = format!("update {KEPT}{slot} {}\n", order.commit);
        if repository.resolve(&order.commit)?.is_none() {
            let pack = pack(repository.refs(KEPT)?.into_iter().map(|(_, commit)| commit).collect())?;
            if !shallow.is_empty() {
                fs::write(repository.common_dir.join("shallow"), shallow)
                    .context("note where history ends")?;
            }
            repository.durable_git(["index-pack", "--stdin", "--fix-thin"]).stdin(pack).run()?;
            if let Some(tip) = trunk.as_ref().map(|tip| repository.resolve(tip)).transpose()?.flatten() {
                updates += &format!("update {KEPT}trunk {tip}\n");
            }
        }
        repository.durable_git(["update-ref", "--stdin"]).stdin(updates).run()?;
        repository.git(["maintenance", "run", "--auto", "--quiet"]).run()?;
        Ok(known.insert(repository).clone())
    }

    /// It leaves a repository that is there as it is, but for the locks of a worker that was killed.
    fn create(&self, commit: &Oid) -> Result<Arc<Repository>> {
        let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        Git::new(&self.folder, ["init", "--quiet", "--bare", "--template=", format, REPOSITORY]).run()?;
        let path = self.folder.join(REPOSITORY);
        for entry in fs::read_dir(path.join(KEPT)).into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|ending| ending == "lock") {
                fs::remove_file(entry.path()).context("remove a dead worker's lock")?;
            }
        }
        Repository::discover(&path)?
            .map(Arc::new)
            .ok_or("git made none")
            .context("open the worker's repository")
    }
}
