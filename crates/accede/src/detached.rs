//! Leaving work to an accede of its own, so that it neither delays nor fails the caller.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use accede_core::{Context, Result};

pub fn start(directory: &Path, arguments: &[&str]) -> Result<()> {
    // This may be a program that uses accede as a library.
    let program = std::env::current_exe().ok().filter(|program| program.ends_with("accede"));
    let mut command = Command::new(program.unwrap_or_else(|| PathBuf::from("accede")));
    command.args(arguments).current_dir(directory).stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = command.stderr(Stdio::null()).spawn().context("start accede")?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
