//! Which git this is.

use std::path::Path;
use std::sync::OnceLock;

use accede_core::{Error, Result};

use crate::Git;

const OLDEST: [u32; 2] = [2, 39];
pub(crate) const NEEDS: &str = "accede needs git 2.39 or later on the PATH";

/// Refuses a git that would fail only later, in the middle of a landing.
pub fn require_version(directory: &Path) -> Result<()> {
    match is_before(directory, OLDEST)? {
        true => Err(Error::failed("git", format!("{} is too old", said(directory)?)).hint(NEEDS)),
        false => Ok(()),
    }
}

pub(crate) fn is_before(directory: &Path, version: [u32; 2]) -> Result<bool> {
    Ok(said(directory)?.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok()).lt(version))
}

fn said(directory: &Path) -> Result<&'static str> {
    static SAID: OnceLock<String> = OnceLock::new();
    if let Some(said) = SAID.get() {
        return Ok(said);
    }
    Git::new(directory, ["version"]).text().map(|said| SAID.get_or_init(|| said).as_str())
}
