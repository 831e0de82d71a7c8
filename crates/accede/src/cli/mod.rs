//! The command line: a thin translation of [`crate::ops`].

mod annotate;
mod commands;
mod generate;
mod guard;
mod observe;
mod output;
mod progress;
mod rpc;
mod servers;
mod start;
mod watch;

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use accede_core::{Context, Error, Result};
use accede_engine::Engine;
use clap::Parser;

use crate::Caller;
use crate::ops::{Exit, Operation};
use commands::Command;
use output::Output;
use progress::Spinner;

/// A commit layer for parallel AI agents: they propose, and one step decides what becomes real.
#[derive(Parser)]
#[command(name = "accede", version, max_term_width = 110, after_help = "New here? Try: accede demo")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
struct Options {
    /// Print one JSON object, errors too
    #[arg(long, global = true)]
    json: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// As an owner, work on a trunk whose policy does not parse, to land one that does
    #[arg(long, global = true, hide_short_help = true)]
    replace_policy: bool,
    /// As an owner on the server's machine, use its ledger directly, with no token
    #[arg(long, global = true, hide_short_help = true)]
    here: bool,
    /// Keep the ledger in this PostgreSQL database
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = crate::caller::DATABASE_VARIABLE,
        hide_env_values = true,
        hide_short_help = true
    )]
    database: Option<String>,
}

/// One run of the program.
struct Invocation {
    options: Options,
    output: Output,
    spinner: Spinner,
}

pub fn main() -> ExitCode {
    if std::env::var_os("ACCEDE_TRACE").is_some() {
        let every_level = tracing_subscriber::filter::LevelFilter::DEBUG;
        tracing_subscriber::fmt().with_max_level(every_level).with_writer(std::io::stderr).init();
    }
    if let Some(exit) = crate::harness::hook_if_called() {
        return ExitCode::from(exit as u8);
    }
    let Arguments { command, options } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return usage_error(&error),
    };
    let invocation =
        Invocation { output: Output { json: options.json }, options, spinner: Spinner::default() };
    let outcome = command.run(&invocation);
    invocation.spinner.stop();
    outcome.map_or_else(|error| invocation.output.error(&error), |exit| ExitCode::from(exit as u8))
}

fn usage_error(error: &clap::Error) -> ExitCode {
    let output =
        Output { json: std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") };
    // A file or JSON argument that was wrong has an error of its own.
    if let Some(error) = error.source().and_then(|source| source.downcast_ref::<Error>()) {
        return output.error(error);
    }
    if !(output.json && error.use_stderr()) {
        error.exit();
    }
    let text = error.render().to_string();
    let mut paragraphs = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    output.error(
        &paragraphs
            .clone()
            .skip(1)
            .fold(Error::input("usage", paragraphs.next().unwrap_or_default()), Error::hint),
    )
}

impl Options {
    fn engine(&self, directory: &Path) -> Result<Engine> {
        let mut engine = Engine::open(directory)?;
        engine.use_database(self.database.as_deref())?;
        engine.replacing_policy = self.replace_policy;
        Ok(engine)
    }

    fn caller(&self, engine: Engine, directory: &Path) -> Result<Caller> {
        let open = if self.here { Caller::beside_server } else { Caller::from_environment };
        let caller = open(engine, directory)?;
        if self.replace_policy {
            caller.engine.rules()?.policy.require_owner(&caller.actor, "replace a broken policy")?;
        }
        Ok(caller)
    }
}

impl Invocation {
    fn directory(&self) -> Result<PathBuf> {
        let here = || std::env::current_dir().context("find the current folder");
        self.options.directory.clone().map_or_else(here, Ok)
    }

    /// The engine, showing its progress.
    fn engine(&self, directory: &Path) -> Result<Engine> {
        let (mut engine, spinner) = (self.options.engine(directory)?, self.spinner.clone());
        engine.watcher = Box::new(move |progress| spinner.show(progress));
        Ok(engine)
    }

    fn caller(&self) -> Result<Caller> {
        let directory = self.directory()?;
        self.options.caller(self.engine(&directory)?, &directory)
    }

    /// Performs an operation, prints its response, and gives its verdict.
    fn perform<O: Operation>(&self, operation: &O) -> Result<Exit> {
        let response = self.caller()?.perform(operation)?;
        self.spinner.stop();
        self.output.report(&response)?;
        Ok(operation.exit(&response))
    }
}
