//! One project's coordinator. Its methods are spread over the modules that they belong to.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use accede_core::state::{Empty, State};
use accede_core::{Oid, Policy, Result};
use accede_ledger::Ledger;

use crate::Project;
use crate::adapters::Adapters;
use crate::jobs::ProposedCode;

/// What the engine is doing, for whoever is watching.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A slow step begins, and the one before it is over.
    Step(&'a str),
    /// A line from the command that is running.
    Output(&'a str),
    /// Something that the reader should see and keep.
    Note(&'a str),
}

/// Gives the current versions of `fact:` resources, which live outside the ledger.
pub trait Versions: Send + Sync {
    /// Why `resource` is no longer at `version` on the planned `trunk`, if so.
    fn staleness(
        &self,
        engine: &Engine,
        resource: &str,
        version: &str,
        trunk: Option<&Oid>,
    ) -> Result<Option<String>>;
}

/// Can be shared between threads. Any number of processes may have one for the same project.
pub struct Engine {
    pub project: Project,
    pub ledger: Ledger,
    /// The state, where a server has the ledger and this process can only ask for it.
    pub elsewhere: Option<Box<dyn State + Send + Sync>>,
    /// This process serves clients, who have clones of their own.
    pub is_server: bool,
    pub proposed_code: ProposedCode,
    pub facts: Option<Box<dyn Versions>>,
    pub watcher: Box<dyn Fn(Progress) + Send + Sync>,
    /// An owner is replacing a policy that does not parse. Nothing else can commit meanwhile.
    pub replacing_policy: bool,
    /// The last few policies that were parsed, with their bytes.
    pub(crate) parsed: Mutex<Vec<(Vec<u8>, Arc<Policy>)>>,
    /// The last few commits whose policy was looked for, and what was found.
    pub(crate) last_read: Mutex<Vec<(Oid, Option<Arc<Policy>>)>>,
}

impl Engine {
    /// Opens the project that holds `directory`. Nothing is written until something is recorded.
    pub fn open(directory: &Path) -> Result<Self> {
        let project = Project::discover(directory)?;
        Ok(Self {
            ledger: Ledger::open(&project.state_dir),
            project,
            elsewhere: None,
            is_server: false,
            proposed_code: ProposedCode::default(),
            facts: None,
            watcher: Box::new(|_| {}),
            replacing_policy: false,
            parsed: Mutex::default(),
            last_read: Mutex::default(),
        })
    }

    /// Takes the ledger at this URL, if there is one, in place of the project's own.
    pub fn use_database(&mut self, url: Option<&str>) -> Result<()> {
        if let Some(url) = url.filter(|url| !url.is_empty()) {
            self.ledger = Ledger::postgres_instead_of(&self.project.state_dir, url)?;
        }
        Ok(())
    }

    /// Reads the state, without making a ledger where there is none.
    pub fn read<T>(&self, read: impl FnOnce(&dyn State) -> Result<T>) -> Result<T> {
        match &self.elsewhere {
            Some(state) => read(&**state),
            None if self.ledger.is_new() => read(&Empty),
            None => self.ledger.read(read),
        }
    }

    pub fn outside(&self, policy: &Policy) -> Adapters {
        Adapters::new(self.project.root.clone()).withholding(policy.secrets())
    }

    /// The variables to keep from proposed code. A proposed policy cannot shorten the trunk's list.
    pub fn secrets(&self, policy: &Policy) -> Result<Vec<String>> {
        Ok([policy.secrets(), self.rules()?.policy.secrets()].concat())
    }

    /// The secrets that callers hold, by the policies last read. It cannot fail, for what must be recorded in any case.
    pub fn callers_secrets(&self) -> Vec<String> {
        let parsed = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if parsed().is_empty() {
            drop(self.rules());
        }
        let of = |policy: &Policy| -> Vec<String> {
            let servers = policy.mcp.values().flat_map(|server| &server.secrets);
            servers.chain(policy.effects.values().flat_map(|effect| &effect.secrets)).cloned().collect()
        };
        parsed().iter().flat_map(|(_, policy)| of(policy)).collect()
    }

    pub fn report(&self, progress: Progress) {
        (self.watcher)(progress);
    }
}
