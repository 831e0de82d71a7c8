//! Finding the processes that work in a folder.

use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use accede_core::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunningProcess {
    pub id: u32,
    pub name: String,
}

impl Display for RunningProcess {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (process {})", self.name, self.id)
    }
}

/// The processes that we may see, each with the folder that it works in and the files that it has open.
/// This process and its own children are left out.
pub struct Processes(Vec<(RunningProcess, Vec<PathBuf>)>);

impl Processes {
    pub fn list() -> Result<Self> {
        Self::read(true)
    }

    /// Quicker, since it leaves out open files.
    pub fn working_folders() -> Result<Self> {
        Self::read(false)
    }

    fn read(with_files: bool) -> Result<Self> {
        if cfg!(target_os = "linux") { Self::from_proc(with_files) } else { Self::from_lsof(with_files) }
    }

    pub fn within(&self, folder: &Path) -> Vec<RunningProcess> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let inside = self.0.iter().filter(|(_, paths)| paths.iter().any(|path| path.starts_with(&folder)));
        inside.map(|(process, _)| process.clone()).collect()
    }

    fn from_proc(with_files: bool) -> Result<Self> {
        let read = |entry: fs::DirEntry| {
            let (id, folder) = (entry.file_name().to_str()?.parse().ok()?, entry.path());
            // `id (name) state parent …`, where the name may hold anything.
            let stat = String::from_utf8_lossy(&fs::read(folder.join("stat")).ok()?).into_owned();
            let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
            (!is_ours(id, rest.split(' ').nth(1)?, name)).then_some(())?;
            let open = with_files.then(|| fs::read_dir(folder.join("fd")).ok()).flatten();
            let open = open.into_iter().flatten().flatten().map(|entry| entry.path());
            let links = open.chain([folder.join("cwd"), folder.join("exe")]);
            Some((RunningProcess { id, name: name.to_owned() }, links.flat_map(fs::read_link).collect()))
        };
        Ok(Self(fs::read_dir("/proc").context("list processes")?.flatten().filter_map(read).collect()))
    }

    fn from_lsof(with_files: bool) -> Result<Self> {
        // Under cron, macOS has neither /usr/sbin on the path nor a locale, and lsof escapes what is not ASCII.
        let output = Command::new(if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" })
            .env("LC_ALL", "en_US.UTF-8")
            .args(["-nPw", "-FpRcn"])
            .args((!with_files).then_some("-dcwd"))
            .output()
            .context("list processes with lsof")?;
        // It lists at least itself. Taken for "nobody", its silence would let a busy workspace be retired.
        if output.stdout.is_empty() {
            return Err(String::from_utf8_lossy(&output.stderr)).context("list processes with lsof");
        }
        let text = format!("\n{}", String::from_utf8_lossy(&output.stdout));
        let read = |record: &str| {
            let field = |letter| record.lines().filter_map(move |line: &str| line.strip_prefix(letter));
            let (id, name) = (record.lines().next()?.parse().ok()?, field('c').next()?);
            (!is_ours(id, field('R').next()?, name)).then_some(())?;
            Some((RunningProcess { id, name: name.to_owned() }, field('n').map(PathBuf::from).collect()))
        };
        Ok(Self(text.split("\np").filter_map(read).collect()))
    }
}

fn is_ours(id: u32, parent: &str, name: &str) -> bool {
    id == std::process::id() || (parent.parse() == Ok(std::process::id()) && matches!(name, "git" | "lsof"))
}

/// The words that a process was started with.
pub(crate) fn command_line(id: u32) -> Vec<String> {
    let words = |bytes: &[u8], separator| {
        String::from_utf8_lossy(bytes).trim().split_terminator(separator).map(Into::into).collect()
    };
    match fs::read(format!("/proc/{id}/cmdline")) {
        Ok(bytes) => words(&bytes, '\0'),
        Err(_) => {
            let output = Command::new("ps").args(["-o", "args=", "-p", &id.to_string()]).output();
            words(&output.map(|output| output.stdout).unwrap_or_default(), ' ')
        }
    }
}
