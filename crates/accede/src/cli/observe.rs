//! `accede observe`: runs a command, and records against a unit what it touches.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use accede_core::{Context, Policy, Result};
use accede_observe::{Access, Witness};

use super::Invocation;
use crate::ops::Exit;
use crate::ops::observed::Observed;
use crate::{Caller, text};

/// Where the system keeps its programs and libraries. Reads of these say nothing about a unit.
const SYSTEM: [&str; 7] = ["/usr", "/lib", "/lib64", "/bin", "/sbin", "/nix/store", "/etc/ld.so.cache"];
/// Keeps a request well under the size that a server takes.
const MOST_AT_ONCE: usize = 2_000;

/// Run a command, and record the files, programs and addresses that it and its children use (Linux)
#[derive(clap::Args)]
pub struct Observe {
    /// Defaults to the unit whose workspace this is
    #[arg(long)]
    unit: Option<String>,
    #[arg(long, hide = true, exclusive = true)]
    keep_answering: bool,
    #[arg(last = true, value_name = "CMD", required_unless_present = "keep_answering")]
    command: Vec<OsString>,
}

struct Recorder {
    caller: Caller,
    policy: Arc<Policy>,
    unit: String,
    /// The unit's workspace or, if it has none, the checkout.
    top: PathBuf,
    /// Git's and accede's own folders.
    machinery: Vec<PathBuf>,
    /// Beside the workspaces, the trees for checks and reviews have names that start with a dot.
    workspaces: Option<PathBuf>,
    home: Option<PathBuf>,
    accede: PathBuf,
}

impl Observe {
    /// A command that fails ends this process with its own status.
    pub(super) fn run(self, invocation: &Invocation) -> Result<Exit> {
        if self.keep_answering {
            accede_observe::keep_answering();
            return Ok(Exit::Done);
        }
        let recorder = Recorder::new(invocation.caller()?, self.unit)?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(&recorder.caller.directory);
        if invocation.options.json {
            command.stdout(std::io::stderr());
        }
        let mut successor = Command::new(&recorder.accede);
        successor.args(["observe", "--keep-answering"]);
        let status = accede_observe::observe(command, &recorder, successor)?;

        let seen = recorder.caller.perform(&recorder.request())?;
        if invocation.options.json {
            invocation.output.report(&seen)?;
        } else {
            eprint!("{}", text::harmless(&text::plain(&seen)));
        }
        match status.code().or(status.signal().map(|signal| 128 + signal)) {
            Some(0) | None => Ok(Exit::Done),
            Some(code) => std::process::exit(code),
        }
    }
}

impl Recorder {
    fn new(caller: Caller, unit: Option<String>) -> Result<Self> {
        let unit = caller.perform(&Observed { unit, ..Observed::default() })?.unit;
        let project = &caller.engine.project;
        let repository = project.repository.as_ref();
        let mut machinery = vec![project.state_dir.clone()];
        machinery.extend(repository.map(|repository| repository.common_dir.clone()));
        Ok(Self {
            policy: caller.engine.rules()?.policy,
            unit,
            top: repository
                .and_then(|repository| repository.work_tree.clone())
                .unwrap_or_else(|| project.root.clone()),
            machinery,
            workspaces: repository.map(|repository| repository.home()),
            home: std::env::home_dir().and_then(|home| home.canonicalize().ok()),
            accede: std::env::current_exe()
                .and_then(|path| path.canonicalize())
                .context("find this program")?,
            caller,
        })
    }

    fn request(&self) -> Observed {
        Observed { unit: Some(self.unit.clone()), ..Observed::default() }
    }

    /// The path as the ledger keeps it, or `None` for the machinery's own files.
    fn name(&self, path: &Path, tops: &[&Path]) -> Option<String> {
        let beside = self.workspaces.as_ref().and_then(|folder| path.strip_prefix(folder).ok());
        if beside.is_some_and(|path| path.to_string_lossy().starts_with('.'))
            || self.machinery.iter().any(|folder| path.starts_with(folder))
        {
            return None;
        }
        let inside = tops.iter().find_map(|top| path.strip_prefix(top).ok()).map(Path::to_owned);
        let at_home = || Some(Path::new("~").join(path.strip_prefix(self.home.as_ref()?).ok()?));
        Some(inside.or_else(at_home).as_deref().unwrap_or(path).to_string_lossy().into_owned())
    }

    /// A file in the main checkout is the same file to read, though not to write.
    fn read(&self, path: &Path) -> Option<String> {
        let name = self.name(path, &[&self.top, &self.caller.engine.project.root])?;
        let is_system = name.starts_with('/') && SYSTEM.iter().any(|folder| path.starts_with(folder));
        Some(name).filter(|name| !is_system || self.policy.observe.is_sensitive(name))
    }
}

impl Witness for Recorder {
    /// The command may go on to propose, and what it did before must count by then.
    fn is_urgent(&self, access: &Access) -> bool {
        match access {
            Access::Program(path) => *path == self.accede,
            Access::Read(path) if !self.policy.observe.sensitive.is_empty() => {
                self.read(path).is_some_and(|name| self.policy.observe.is_sensitive(&name))
            }
            _ => false,
        }
    }

    fn record(&self, accesses: Vec<Access>) -> Result<()> {
        accesses.chunks(MOST_AT_ONCE).try_for_each(|accesses| {
            let mut request = self.request();
            for access in accesses {
                match access {
                    Access::Read(path) => request.reads.extend(self.read(path)),
                    Access::Write(path) => request.writes.extend(self.name(path, &[&self.top])),
                    Access::Program(path) => request.programs.extend(self.name(path, &[&self.top])),
                    Access::Socket(path) => request.addresses.extend(self.name(path, &[&self.top])),
                    Access::Address(address) => request.addresses.push(address.to_string()),
                }
            }
            self.caller.perform(&request).map(drop)
        })
    }
}
