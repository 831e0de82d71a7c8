//! Whose a worktree is, and what its holder has announced. Both are files in the tree's git directory.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use accede_core::harness::session_name;
use accede_core::{Actor, Context, Error, Result, quoted};
use accede_git::{Repository, git_dir_of, lock};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::{remove_if_present, replace};
use crate::presence::Liveness;

pub(crate) const HOLDER_FILE: &str = "accede-holder";
const WARNINGS_FILE: &str = "accede-warnings";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub actor: Actor,
    pub since: Timestamp,
    /// The holder's [`crate::Presence`], by which its end can be proved.
    pub presence: Option<String>,
}

/// Paths that others should not trust for now, such as a file broken on purpose to see a test fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub paths: Vec<String>,
    pub reason: String,
    pub by: String,
    #[schemars(with = "String")]
    pub since: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

/// The files that accede keeps for one worktree.
pub struct TreeLock<'a> {
    top: &'a Path,
    git_dir: std::path::PathBuf,
}

/// Session ids go missing, so only two that differ tell agents of one name apart.
/// A shell that lacks its session goes by its harness's bare name, while its hooks know the session.
pub fn is_same_worker(one: &Actor, other: &Actor) -> bool {
    let is_shell_of =
        |bare: &Actor, full: &Actor| full.name == session_name(&bare.name, full.session.as_deref());
    match (&one.session, &other.session) {
        (Some(ours), Some(theirs)) => one.name == other.name && ours == theirs,
        _ => one.name == other.name || is_shell_of(one, other) || is_shell_of(other, one),
    }
}

impl<'a> TreeLock<'a> {
    pub fn of(top: &'a Path) -> Result<Self> {
        let git_dir = git_dir_of(top).filter(|git_dir| git_dir.is_dir());
        let missing =
            || Error::failed("unreadable-tree", format!("{} is not a readable worktree", top.display()));
        Ok(Self { top, git_dir: git_dir.ok_or_else(missing)? })
    }

    pub fn holder(&self) -> Result<Option<Holder>> {
        self.read(HOLDER_FILE).map_err(|error| {
            error.hint(format!("a person mends it with: accede tree release {}", self.quoted_path()))
        })
    }

    /// Gives the tree to an agent, unless another holds it and may still be running. A person takes nothing.
    pub fn take(&self, repository: &Repository, actor: &Actor, presence: Option<&str>) -> Result<()> {
        if !actor.is_agent() {
            return Ok(());
        }
        let _turn = lock(&self.git_dir.join("accede-holder.turn"))?;
        if let Some(holder) = self.holder()?
            && Liveness::of(repository, holder.presence.as_deref()) != Liveness::Gone
        {
            if !is_same_worker(&holder.actor, actor) {
                return Err(self.refusal(&holder, actor));
            }
            if presence.is_none() {
                return Ok(());
            }
        }
        self.give(actor, presence)
    }

    /// Gives the tree to `actor`, whoever held it. A person needs no lock, and leaves it free.
    pub fn give(&self, actor: &Actor, presence: Option<&str>) -> Result<()> {
        if !actor.is_agent() {
            return remove_if_present(&self.git_dir.join(HOLDER_FILE));
        }
        // A supervisor's agent gets a session of its own, which cannot be known beforehand.
        let actor = Actor { session: actor.session.clone().filter(|_| presence.is_none()), ..actor.clone() };
        let holder = Holder { actor, since: Timestamp::now(), presence: presence.map(Into::into) };
        self.write(HOLDER_FILE, holder)
    }

    /// Frees the tree. An agent can free only what it could take.
    pub fn release(&self, repository: &Repository, actor: &Actor) -> Result<()> {
        self.take(repository, actor, None)?;
        remove_if_present(&self.git_dir.join(HOLDER_FILE))
    }

    pub fn warnings(&self) -> Result<Vec<Warning>> {
        let warnings =
            self.read(WARNINGS_FILE).map_err(|error| error.hint("in that tree: accede tree warn --clear"));
        Ok(warnings?.unwrap_or_default())
    }

    pub fn set_warnings(&self, warnings: &[Warning]) -> Result<()> {
        self.write(WARNINGS_FILE, warnings)
    }

    fn refusal(&self, holder: &Holder, actor: &Actor) -> Error {
        let whose = match holder.actor.name == actor.name {
            true => format!("another session of {}", actor.name),
            false => holder.actor.name.clone(),
        };
        let message = format!("{} belongs to {whose}, since {:.0}", self.top.display(), holder.since);
        let name: String = actor.name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let name = format!("work-{name}-{:x}", Timestamp::now().as_second() % 0x10_0000);
        Error::refused("tree-held", message)
            .hint(format!("carry your work into a tree of your own: accede start {name} --carry"))
            .hint(format!("or its holder, or a person, frees it: accede tree release {}", self.quoted_path()))
    }

    fn quoted_path(&self) -> String {
        quoted(&self.top.to_string_lossy())
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.git_dir.join(name);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context(format_args!("read {}", path.display()))?,
        };
        match serde_json::from_slice(&bytes) {
            Ok(Versioned { version: VERSION, content }) => Ok(Some(content)),
            _ => Err(Error::refused(
                "corrupt-lock",
                format!("{} is damaged, or from a later release", path.display()),
            )),
        }
    }

    /// On one line, which the hook reads without starting a process.
    fn write(&self, name: &str, content: impl Serialize) -> Result<()> {
        let text =
            serde_json::to_string(&Versioned { version: VERSION, content }).context("write a tree's lock")?;
        replace(&self.git_dir.join(name), text + "\n", 0o644)
    }
}
