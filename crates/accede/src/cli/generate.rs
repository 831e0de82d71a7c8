//! Completions, man pages and schemas. Each comes from the definitions that the program runs on.

use std::fmt::{self, Write};
use std::path::PathBuf;

use accede_core::{Context, Manifest, Policy, Result};
use clap::{Args, CommandFactory, ValueEnum};
use schemars::generate::SchemaSettings;

use super::{Arguments, Invocation};
use crate::ops::{Exit, Report, response};

/// Print the script that completes accede's commands in a shell.
#[derive(Args)]
pub struct Completions {
    /// The shell that will read it
    shell: clap_complete::Shell,
}

/// Write a man page for each command.
#[derive(Args)]
pub struct Man {
    /// Where to put them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

/// Print the JSON Schema of one kind of file, for an editor.
#[derive(Args)]
pub struct Schema {
    /// policy, manifest, workflow, contract, or fact for a fact's front matter
    kind: FileKind,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileKind {
    Policy,
    Manifest,
    Workflow,
    Contract,
    Fact,
}

response! {
    pub struct Generated {
        pub text: String,
    }
}

impl Report for Generated {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{}", self.text.trim_end())
    }
}

impl Completions {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "accede", &mut script);
        show(invocation, String::from_utf8_lossy(&script).into_owned())
    }
}

impl Man {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Exit> {
        let folder = invocation.directory()?.join(self.folder);
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder))
            .context(format_args!("write to {}", folder.display()))?;
        show(invocation, format!("wrote the man pages to {}", folder.display()))
    }
}

impl Schema {
    pub(super) fn run(self, invocation: &Invocation) -> Result<Exit> {
        // The draft that editors' YAML and TOML servers know best.
        let generator = SchemaSettings::draft07().into_generator();
        let schema = match self.kind {
            FileKind::Policy => generator.into_root_schema_for::<Policy>(),
            FileKind::Manifest => generator.into_root_schema_for::<Manifest>(),
            FileKind::Workflow => generator.into_root_schema_for::<accede_flow::Definition>(),
            FileKind::Contract => generator.into_root_schema_for::<accede_flow::Contract>(),
            FileKind::Fact => generator.into_root_schema_for::<accede_facts::Keys>(),
        };
        show(invocation, serde_json::to_string_pretty(&schema).context("write JSON")?)
    }
}

fn show(invocation: &Invocation, text: String) -> Result<Exit> {
    invocation.output.report(&Generated { text }).map(|()| Exit::Done)
}
