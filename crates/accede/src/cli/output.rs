//! Printing responses and errors: data on standard output, talk on standard error.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use accede_core::{Context, Error, Result};
use serde::Serialize;

use crate::ops::Report;
use crate::text;

pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn report(&self, response: &impl Report) -> Result<()> {
        if self.json { print_json(response) } else { print(&text::harmless(&text::plain(response))) }
    }

    /// For a command whose plain text comes piece by piece, and whose JSON comes at the end.
    pub fn narrate<T: Serialize>(
        &self,
        run: impl FnOnce(&dyn Fn(&str) -> Result<()>) -> Result<T>,
    ) -> Result<()> {
        if self.json { print_json(&run(&|_| Ok(()))?) } else { run(&print).map(drop) }
    }

    pub fn error(&self, error: &Error) -> ExitCode {
        // There is nowhere left to report a failure to print.
        if self.json {
            let _ = print(&format!("{}\n", serde_json::json!({ "error": error })));
        } else {
            let _ = std::io::stderr().write_all(text::harmless(&text::error(error)).as_bytes());
        }
        ExitCode::from(error.kind as u8)
    }
}

fn print_json(response: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string(response).context("write JSON")? + "\n"))
}

fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("print the response"),
    }
}
