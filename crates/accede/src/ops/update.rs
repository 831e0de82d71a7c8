use std::fmt::{self, Write};
use std::path::PathBuf;

use accede_core::{Error, Oid, Result};

use super::{Access, Exit, Operation, Report, request, response};
use crate::Caller;
use crate::http::Client;

request! {
    /// Merge the trunk into the unit's workspace. Uncommitted work is kept.
    pub struct Update {
        /// Defaults to the unit whose workspace this is
        pub unit: Option<String>,
    }
}

response! {
    pub struct Updated {
        pub unit: String,
        pub workspace: PathBuf,
        /// The trunk commit that was merged in.
        pub trunk: Oid,
        /// The paths that are left for the author to resolve.
        pub conflicts: Vec<String>,
    }
}

impl Operation for Update {
    const NAME: &'static str = "update";
    const ACCESS: Access = Access::Write;
    type Response = Updated;

    fn run(&self, caller: &Caller) -> Result<Updated> {
        caller.require_workspaces()?;
        caller.catch_up();
        let unit = caller.unit(self.unit.as_deref())?;
        caller.require_author(&unit)?;
        let workspace = caller.may_open(&unit.name, unit.workspace.as_deref()).map(PathBuf::from);
        let workspace = workspace.ok_or_else(|| {
            Error::input("no-workspace", format!("{} has no workspace on this machine", unit.name))
        })?;
        let rules = caller.engine.fetch_rules()?;
        let (trunk, tip) = rules.trunk(&caller.engine)?;
        caller.require_tree(&workspace)?;
        let conflicts = accede_workspace::update(&workspace, tip, &trunk.name)?;
        Ok(Updated { unit: unit.name, workspace, trunk: tip.clone(), conflicts })
    }

    fn ask(&self, caller: &Caller, _: &Client) -> Result<Updated> {
        self.run(caller)
    }

    fn exit(&self, updated: &Updated) -> Exit {
        Exit::unless(!updated.conflicts.is_empty())
    }
}

impl Report for Updated {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.conflicts.is_empty() {
            return writeln!(out, "{} has the trunk as of {}", self.unit, self.trunk.short());
        }
        writeln!(out, "{} conflicts with the trunk, in {}", self.unit, self.workspace.display())?;
        self.conflicts.iter().try_for_each(|path| writeln!(out, "  {path}"))?;
        writeln!(out, "  next: resolve these, commit, then: accede submit {} --wait", self.unit)
    }
}
