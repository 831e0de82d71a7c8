//! Opening the store, and the lock under which it is read and written.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use accede_core::policy::PromotedBy;
use accede_core::{Actor, Change, Context, Error, Oid, Result};
use accede_git::{Git, ObjectKind, RefWriter, Repository};

use crate::embed::Embedder;
use crate::folder::Absorbed;
use crate::identity::Identity;
use crate::index::Index;
use crate::layout::{FORMAT, FORMAT_FILE};
use crate::remote::Place;
use crate::text;
use crate::watch::Watch;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The folder for the key, the index and the editable files.
    pub state: PathBuf,
    /// A folder of the project's repository, if it has one, and the revision of its trunk.
    pub project: Option<PathBuf>,
    pub trunk: String,
    /// The URL or absolute path of a separate repository for the facts.
    pub repository: Option<String>,
    /// The project's remote to sync with.
    pub remote: String,
    /// How often sync is due; `None` for never.
    pub sync: Option<Duration>,
    /// Whether the project has chosen to share its facts. Otherwise the first sync is a person's to ask for.
    pub shared: bool,
    pub promote: PromotedBy,
    /// The fingerprints of the keys whose branches may be promoted. With none, any key will do.
    pub signers: Vec<String>,
    /// The folder of the embedding model, which is used if it is there.
    pub model: Option<PathBuf>,
    /// Whether the process serves many requests, so that it pays to watch the folder.
    pub long_lived: bool,
}

impl Settings {
    pub fn new(state: PathBuf, project: Option<PathBuf>) -> Self {
        Self {
            state,
            project,
            trunk: "HEAD".to_owned(),
            repository: None,
            remote: "origin".to_owned(),
            sync: Some(Duration::from_secs(60)),
            shared: false,
            promote: PromotedBy::default(),
            signers: Vec::new(),
            model: None,
            long_lived: false,
        }
    }

    /// Each separate repository has a folder of its own, so that changing the setting mixes nothing.
    fn home(&self) -> PathBuf {
        match &self.repository {
            Some(url) => self.state.join(&text::digest(&[url])[..12]),
            None => self.state.clone(),
        }
    }

    /// The ref to which a plain `git fetch` brings the shared facts.
    pub fn fetched_ref(&self) -> String {
        Place::in_project(Some(&self.remote)).consensus_ref()
    }

    /// Whether there may be any facts. Asking makes no store.
    pub fn may_have_facts(&self, project: Option<&Repository>) -> Result<bool> {
        let fetched = project.map(|project| project.resolve(&self.fetched_ref())).transpose()?.flatten();
        Ok(self.repository.is_some() || fetched.is_some() || self.home().exists())
    }

    /// Deletes the index, which the next operation makes anew from git.
    pub fn delete_index(&self) -> Result<()> {
        let _lock = lock(&self.home(), "lock")?;
        Index::delete(&self.home().join(INDEX))
    }
}

/// Who asks, and from where.
#[derive(Clone, Debug)]
pub struct Caller {
    pub actor: Actor,
    pub is_owner: bool,
    /// The folder that relative paths start from. `None` for a caller on another machine.
    pub directory: Option<PathBuf>,
}

pub struct Facts {
    pub(crate) settings: Settings,
    pub(crate) home: PathBuf,
    /// The repository that holds the facts.
    pub(crate) repository: Repository,
    /// The repository that holds the code, where that is another.
    separate_project: Option<Repository>,
    pub(crate) place: Place,
    pub(crate) identity: Identity,
    pub(crate) index: Index,
    /// What [`Facts::foundations`] gave when this was opened.
    opened_on: Option<(u64, SystemTime)>,
    pub(crate) refs: RefCell<RefWriter>,
    pub(crate) watch: RefCell<Option<Watch>>,
    pub(crate) embedder: OnceCell<Embedder>,
}

const INDEX: &str = "index.db";
const PRIVATE_REPOSITORY: &str = "repository.git";

/// Proof that the store is locked, and that the index and the folder agree with `head`.
pub(crate) struct Locked {
    _lock: File,
    pub head: Oid,
    /// `false` until the first write, while `head` is consensus or the empty store.
    pub has_branch: bool,
}

pub(crate) fn open_lock(home: &Path, name: &str) -> Result<File> {
    fs::create_dir_all(home).context(format_args!("create {}", home.display()))?;
    File::options().create(true).append(true).open(home.join(name)).context("open the lock of the facts")
}

pub(crate) fn lock(home: &Path, name: &str) -> Result<File> {
    let file = open_lock(home, name)?;
    file.lock().context("lock the facts")?;
    Ok(file)
}

impl Facts {
    pub fn open(settings: Settings) -> Result<Self> {
        let home = settings.home();
        let _lock = lock(&home, "lock")?;
        let project = settings.project.as_deref().map(Repository::discover).transpose()?.flatten();
        let (place, repository, separate_project) = match (project, &settings.repository) {
            (Some(project), None) => {
                adopt_private_repository(&home, &project)?;
                let url = project.config(&format!("remote.{}.url", settings.remote))?;
                (Place::in_project(url.map(|_| settings.remote.as_str())).at(url), project, None)
            }
            (project, url) => (Place::separate(url.as_deref()), private_repository(&home)?, project),
        };
        let index = Index::open(&home.join(INDEX))?;
        Ok(Self {
            identity: Identity::load_or_create(&home.join("key"))?,
            opened_on: Self::foundations(&home, &repository),
            settings,
            home,
            repository,
            separate_project,
            place,
            index,
            refs: RefCell::default(),
            watch: RefCell::default(),
            embedder: OnceCell::new(),
        })
    }

    /// Whether a process that keeps this open may go on using it for these settings.
    pub fn serves(&self, settings: &Settings) -> bool {
        self.settings == *settings && self.opened_on == Self::foundations(&self.home, &self.repository)
    }

    /// Which file the index is, and when git's configuration, which names the remote, last changed.
    fn foundations(home: &Path, repository: &Repository) -> Option<(u64, SystemTime)> {
        let configured = fs::metadata(repository.common_dir.join("config")).ok()?.modified().ok()?;
        Some((fs::metadata(home.join(INDEX)).ok()?.ino(), configured))
    }

    pub(crate) fn project(&self) -> Option<&Repository> {
        self.separate_project.as_ref().or(self.place.is_in_project().then_some(&self.repository))
    }

    /// Names the caller in evidence and in records. Each agent, and each of its sessions, is a source of its own.
    pub(crate) fn source(&self, caller: &Caller) -> String {
        let name = caller.actor.name.replace(char::is_control, " ");
        let session =
            caller.actor.session.as_ref().map(|session| format!("/{}", &text::digest(&[session])[..8]));
        format!("{name}{}@{}", session.unwrap_or_default(), self.identity.writer)
    }

    pub(crate) fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.place.branch(&self.identity.writer))
    }

    pub(crate) fn lock(&self) -> Result<File> {
        lock(&self.home, "lock")
    }

    /// Takes the lock, catches up with git, and commits what people have edited in the folder.
    pub(crate) fn begin(&self) -> Result<Locked> {
        let lock = self.lock()?;
        let branch = self.branch_head()?;
        let has_branch = branch.is_some();
        let head = match branch {
            Some(head) => head,
            None => self.consensus()?.map_or_else(|| self.genesis(), Ok)?,
        };

        let mut locked = Locked { _lock: lock, head, has_branch };
        self.catch_up(&locked, &Absorbed::new())?;
        self.absorb_edits(&mut locked)?;
        Ok(locked)
    }

    /// The branch may be the only copy of some facts, so it is put back if it was deleted along with others.
    fn branch_head(&self) -> Result<Option<Oid>> {
        let name = self.branch_ref();
        let head = self.repository.resolve(&name)?;
        if head.is_some() || self.index.meta("branch")?.is_none() {
            return Ok(head);
        }
        let head = self.repository.resolve(&self.index.meta("head")?.unwrap_or_default())?;
        head.iter().try_for_each(|head| self.set_ref(&name, head))?;
        Ok(head)
    }

    /// The first commit. It is the same everywhere, so that any two writers' branches can be merged by plain git.
    pub(crate) fn genesis(&self) -> Result<Oid> {
        let mut batch = self.repository.batch()?;
        let format = batch.add(ObjectKind::Blob, FORMAT.into());
        let tree = batch.edit_tree(None, &BTreeMap::from([(FORMAT_FILE.to_owned(), Some(format))]))?;
        let person = "accede <facts@accede.invalid> 1 +0000";
        let text = format!("tree {tree}\nauthor {person}\ncommitter {person}\n\nStart a store of facts\n");
        let commit = batch.add(ObjectKind::Commit, text.into_bytes());
        if self.repository.object_header(&commit)?.is_none() {
            batch.write()?;
        }
        Ok(commit)
    }

    pub(crate) fn check_format(&self, tree: &str) -> Result<()> {
        match self.repository.read_file(tree, FORMAT_FILE)? {
            Some(format) if format.trim_ascii() != FORMAT.trim().as_bytes() => {
                let format = String::from_utf8_lossy(format.trim_ascii());
                Err(Error::failed(
                    "newer-format",
                    format!("the facts are in format {format}, and this accede reads format 1"),
                )
                .hint("install a newer accede"))
            }
            _ => Ok(()),
        }
    }

    /// Brings the index and the folder to `head`. After a crash the next call does it again.
    pub(crate) fn catch_up(&self, locked: &Locked, absorbed: &Absorbed) -> Result<()> {
        let head = &locked.head;
        let indexed = self.index.meta("head")?;
        if indexed.as_deref() == Some(head) && absorbed.is_empty() {
            return Ok(());
        }
        let transaction = self.index.transaction()?;
        let changes = match indexed {
            Some(old) if self.repository.object_header(&old)?.is_some() => {
                self.repository.diff(&old, head)?
            }
            _ => {
                self.index.clear()?;
                let files = self.repository.files(head, &[])?;
                files.into_iter().map(|(path, blob)| Change { path, old: None, new: Some(blob) }).collect()
            }
        };
        if changes.iter().any(|change| change.path == FORMAT_FILE) {
            self.check_format(head)?;
        }
        self.index.apply(&self.repository, &changes)?;
        self.write_files(head, &changes, absorbed)?;
        self.index.set_meta("head", head)?;
        if locked.has_branch {
            self.index.set_meta("branch", &self.branch_ref())?;
        }
        transaction.commit().context("update the index of facts")
    }

    /// Runs `look` while the index shows another tree. This costs as much as the two differ.
    pub(crate) fn peek<T>(&self, locked: &Locked, tree: &Oid, look: impl FnOnce() -> Result<T>) -> Result<T> {
        let _rolled_back = self.index.transaction()?;
        self.index.apply(&self.repository, &self.repository.diff(&locked.head, tree)?)?;
        look()
    }
}

fn private_repository(home: &Path) -> Result<Repository> {
    let path = home.join(PRIVATE_REPOSITORY);
    if !path.join("objects").exists() {
        Git::new(home, ["init", "--quiet", "--bare", "--template=", PRIVATE_REPOSITORY]).run()?;
    }
    Repository::discover(&path)?
        .ok_or_else(|| Error::failed("git", format!("{} is not a repository", path.display())))
}

/// A folder that has become a repository takes its facts along.
fn adopt_private_repository(home: &Path, project: &Repository) -> Result<()> {
    let private = home.join(PRIVATE_REPOSITORY);
    if private.exists() {
        let refspec = format!(
            "refs/heads/{}:refs/heads/{}",
            Place::separate(None).branch("*"),
            Place::in_project(None).branch("*")
        );
        project
            .durable_git(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"])
            .arg(&private)
            .arg(refspec)
            .run()?;
        fs::rename(&private, private.with_extension("adopted"))
            .context("move the facts into the repository")?;
    }
    Ok(())
}
