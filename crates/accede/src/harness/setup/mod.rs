//! `accede setup`: connecting a harness to this project, and disconnecting it.

mod draft;
mod json;
mod layout;
mod skill;
mod toml;

use std::fmt::{self, Write};
use std::path::Path;

use accede_core::Result;
use clap::ValueEnum;

use super::Harness;
use crate::ops::{Access, Operation, Report, request, response};
use crate::{Caller, text};
use draft::Draft;

const SERVER_ADDED: &str = "added the MCP server";
const SERVER_REMOVED: &str = "removed the MCP server";
const SERVER_KEPT: &str = "kept the MCP server, whose entry you have edited";

request! {
    /// Connect a coding agent: add the MCP server, the hooks and a skill to the project's settings.
    pub struct Setup {
        pub harness: Harness,
        /// Take out what setup put in
        #[arg(long)]
        #[serde(default)]
        pub undo: bool,
        /// Show what would change, and change nothing
        #[arg(long)]
        #[serde(default)]
        pub dry_run: bool,
    }
}

response! {
    pub struct Connection {
        pub harness: Harness,
        pub dry_run: bool,
        pub changes: Vec<SettingsChange>,
        pub hints: Vec<String>,
    }
}

response! {
    pub struct SettingsChange {
        /// From the top of the worktree.
        pub file: String,
        pub change: String,
    }
}

impl Operation for Setup {
    const NAME: &'static str = "setup";
    const ACCESS: Access = Access::Write;
    type Response = Connection;

    fn run(&self, caller: &Caller) -> Result<Connection> {
        if self.undo {
            caller.engine.rules()?.policy.require_owner(&caller.actor, "disconnect a harness")?;
        }
        let project = &caller.engine.project;
        let top = project.repository.as_ref().and_then(|repository| repository.work_tree.as_ref());
        let top = top.unwrap_or(&project.root);
        // Every file is read and judged before any is written.
        let drafts = self.drafts(top)?;
        if !self.dry_run {
            drafts.iter().try_for_each(|draft| draft.save(top))?;
        }
        let mut changes = Vec::new();
        for Draft { name, changes: made, .. } in drafts {
            changes.extend(made.into_iter().map(|change| SettingsChange { file: name.to_owned(), change }));
        }
        let hints = if self.undo || self.dry_run || changes.is_empty() { Vec::new() } else { self.hints() };
        Ok(Connection { harness: self.harness, dry_run: self.dry_run, changes, hints })
    }
}

impl Setup {
    fn drafts(&self, top: &Path) -> Result<Vec<Draft>> {
        let (harness, layout) = (self.harness, self.harness.layout());
        let mut drafts = vec![Draft::open(top, layout.hooks_file)?];
        match self.undo {
            true => json::remove_hooks(&mut drafts[0], harness)?,
            false => json::add_hooks(&mut drafts[0], harness)?,
        }
        if !self.is_still_needed(top, layout.servers_file) {
            if layout.servers_file != layout.hooks_file {
                drafts.insert(0, Draft::open(top, layout.servers_file)?);
            }
            match (harness, self.undo) {
                (Harness::Codex, true) => toml::remove_server(&mut drafts[0])?,
                (Harness::Codex, false) => toml::add_server(&mut drafts[0])?,
                (_, true) => json::remove_server(&mut drafts[0])?,
                (_, false) => json::add_server(&mut drafts[0])?,
            }
        }
        if !self.is_still_needed(top, layout.skill_file) {
            let mut draft = Draft::open(top, layout.skill_file)?;
            (if self.undo { skill::remove } else { skill::add })(&mut draft);
            drafts.push(draft);
        }
        Ok(drafts)
    }

    /// Whether an undo must leave a file alone, because another connected harness reads it too.
    fn is_still_needed(&self, top: &Path, file: &str) -> bool {
        let others = Harness::value_variants().iter().filter(|other| **other != self.harness);
        let mut readers = others
            .map(|other| other.layout())
            .filter(|other| [other.servers_file, other.skill_file].contains(&file));
        self.undo
            && readers
                .any(|other| Draft::open(top, other.hooks_file).is_ok_and(|hooks| json::has_hooks(&hooks)))
    }

    fn hints(&self) -> Vec<String> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_on_path = std::env::split_paths(&path).any(|folder| folder.join("accede").is_file());
        let find = (!is_on_path).then_some("put accede on the PATH, where the harness will look for it");
        let rest = ["commit these files, so that every workspace has them", self.harness.layout().next];
        find.into_iter().chain(rest).map(String::from).collect()
    }
}

impl Report for Connection {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let width = self.changes.iter().map(|change| change.file.len()).max().unwrap_or_default();
        self.changes.iter().try_for_each(|one| writeln!(out, "{:<width$}  {}", one.file, one.change))?;
        match (self.changes.is_empty(), self.dry_run) {
            (true, _) => writeln!(out, "nothing to change"),
            (false, true) => writeln!(out, "this was a dry run, so no file was written"),
            (false, false) => text::hints(out, &self.hints),
        }
    }
}
