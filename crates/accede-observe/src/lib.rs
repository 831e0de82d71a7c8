//! Watches which files, programs and addresses a command and its children use, with no privilege.
//!
//! It is a witness, not a sandbox: every call goes ahead, and a program that means to hide can.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod platform {
    use super::*;

    pub fn observe(_: Command, _: &dyn Witness, _: Command) -> Result<ExitStatus> {
        Err(unsupported("it needs Linux on x86-64 or ARM64"))
    }

    pub fn keep_answering() {}
}

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use accede_core::{Error, Result};

/// Paths are absolute, with links followed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read(PathBuf),
    /// Written, made, renamed or removed. A file that was made and removed again is left out.
    Write(PathBuf),
    Program(PathBuf),
    Address(SocketAddr),
    Socket(PathBuf),
}

pub trait Witness: Sync {
    /// Whether the command must wait at this access until all so far has been recorded.
    fn is_urgent(&self, access: &Access) -> bool;

    /// Gets each access once: every second or so, at an urgent one, and at the end.
    fn record(&self, accesses: Vec<Access>) -> Result<()>;
}

/// Runs `command` to its end.
///
/// Processes that outlive it would fail at their next call if nobody answered, so `successor` is
/// then started, and must call [`keep_answering`].
pub fn observe(command: Command, witness: &dyn Witness, successor: Command) -> Result<ExitStatus> {
    platform::observe(command, witness, successor)
}

/// Lets the calls of leftover processes go ahead, unrecorded, until the last of them ends.
pub fn keep_answering() {
    platform::keep_answering();
}

fn unsupported(reason: impl std::fmt::Display) -> Error {
    Error::failed("unsupported", format!("observing is unsupported here: {reason}"))
        .hint("run the command itself, and declare its reads and effects in a manifest")
}
