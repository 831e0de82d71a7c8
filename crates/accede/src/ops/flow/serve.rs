//! Workflows on a server: those that it offers, and the runs that it takes over.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use accede_core::{Context, Error, ErrorKind, Result};
use accede_flow::Workflow;

use crate::Caller;
use crate::mutex::lock;

const MOST_ADOPTED: usize = 64;
/// A run whose surroundings fail is not tried again at once.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// A workflow that a server's owner lets its clients run.
#[derive(Clone)]
pub struct Offered {
    pub workflow: Workflow,
    pub folder: PathBuf,
    /// From the project's root.
    path: PathBuf,
}

impl Caller {
    /// Reads the workflows that this server will run for its clients.
    pub(crate) fn offer(&mut self, files: &[PathBuf]) -> Result<()> {
        let mut offered: Vec<Offered> = Vec::new();
        for file in files {
            let (workflow, folder) = self.workflow(&file.to_string_lossy())?;
            workflow.fits(&self.engine.rules()?.policy)?;
            let name = &workflow.definition.name;
            if offered.iter().any(|other| other.workflow.definition.name == *name) {
                return Err(Error::input("usage", format!("two workflows are named {name}")));
            }
            let path = folder
                .strip_prefix(&self.engine.project.root)
                .unwrap_or(&folder)
                .join(file.file_name().unwrap_or_default());
            offered.push(Offered { workflow, folder, path });
        }
        self.offered = offered.into();
        Ok(())
    }

    pub(super) fn find_offered(&self, name: &str) -> Result<&Offered> {
        let is_named = |one: &&Offered| {
            one.workflow.definition.name == name || one.path == Path::new(name.trim_start_matches("./"))
        };
        self.offered.iter().find(is_named).ok_or_else(|| {
            let names: Vec<&str> = self.offered.iter().map(|one| &*one.workflow.definition.name).collect();
            Error::input(
                "not-offered",
                format!("this server offers no workflow {name:?}; it offers [{}]", names.join(", ")),
            )
            .hint("an owner offers one with: accede serve --flow FILE")
        })
    }
}

/// The runs that this process is advancing.
static ADOPTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Advances, each on a thread of its own, the runs that nobody else is advancing.
pub fn adopt_runs(caller: &Caller) -> Result<()> {
    for id in caller.runner().unattended()? {
        if lock(&ADOPTED).len() >= MOST_ADOPTED || !lock(&ADOPTED).insert(id.clone()) {
            continue;
        }
        let (caller, own) = (caller.clone(), id.clone());
        let adopt = move || {
            if let Some(error) =
                caller.runner().adopt(&own).err().filter(|error| error.kind != ErrorKind::Refused)
            {
                caller.note(&format!("run {own} cannot go on: {error}"));
                std::thread::sleep(REST_AFTER_FAILURE);
            }
            lock(&ADOPTED).remove(&own);
        };
        let thread = std::thread::Builder::new().stack_size(accede_flow::STACK).spawn(adopt);
        thread.inspect_err(|_| _ = lock(&ADOPTED).remove(&id)).context("start a thread")?;
    }
    Ok(())
}
