//! The link by which `accede serve --open` logs in whoever started it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use accede_core::{Context, Error, Result, digest};
use tempfile::NamedTempFile;

use crate::Caller;

const LIFETIME: Duration = Duration::from_secs(600);
const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

pub struct Link {
    digest: String,
    made: Instant,
    /// Deleted when the link is used.
    _forwarder: NamedTempFile,
}

/// Whoever has the link is the caller, so the caller must be a person, and the ledger theirs alone.
pub fn check(caller: &Caller) -> Result<()> {
    if caller.actor.is_agent() {
        let message = format!("{} is an agent, and --open would log it in as a person", caller.actor.name);
        return Err(Error::refused("person-only", message).hint("ask a person to run: accede serve --open"));
    }
    if caller.engine.ledger.is_shared() {
        return Err(Error::input("usage", "--open is for one person, and this ledger is a team's")
            .hint("log in to the page with a token: accede token issue NAME --person --here"));
    }
    Ok(())
}

impl Link {
    /// Sends the person's browser to `url`, which holds `code`.
    pub fn open(caller: &Caller, url: &str, code: &str) -> Result<Self> {
        // Every user of the machine can read a command's arguments, so they name a file that only this one can.
        let file = tempfile::Builder::new()
            .prefix("login-")
            .suffix(".html")
            .tempfile_in(&caller.engine.project.state_dir);
        let mut file = file.context("make the login link's file")?;
        writeln!(
            file,
            "<!doctype html><meta http-equiv=refresh content=\"0;url={url}\"><title>accede</title>"
        )
        .context("write the login link's file")?;
        let mut opener = Command::new(OPENER);
        match opener.arg(file.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
            Err(cause) => {
                caller.note(&format!("open the link yourself, since {OPENER} did not start: {cause}"))
            }
        }
        Ok(Self { digest: digest(&code), made: Instant::now(), _forwarder: file })
    }

    pub fn admits(&self, code: &str) -> bool {
        self.digest == digest(&code) && self.made.elapsed() < LIFETIME
    }
}
