//! The ledger's half of what happens on the caller's own machine. Other commands call these.

use std::fmt::{self, Write};
use std::path::{Component, PathBuf};

use accede_core::records::Unit;
use accede_core::{Error, Event, Oid, Result, check_key};
use accede_engine::trunk::Trunk;
use accede_engine::units::NewUnit;
use accede_engine::view::UnitView;

use super::guards::Bypass;
use super::supervise::Run;
use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Record a unit whose workspace the caller makes. `start` does this.
    pub struct RecordUnit {
        pub name: String,
        #[arg(long)]
        pub intent: Option<String>,
        #[arg(long)]
        pub parent: Option<String>,
        #[arg(long)]
        pub branch: String,
        /// An absolute path on the caller's machine
        #[arg(long)]
        pub workspace: PathBuf,
        /// The trunk commit that it begins from
        #[arg(long)]
        pub base: String,
    }
}

request! {
    /// Record that an agent's run has begun or ended. The supervisor does this.
    pub struct RecordRun {
        #[arg(skip)]
        pub agent_run: Run,
    }
}

request! {
    /// Record that a git guard was overridden. The guard does this.
    pub struct RecordBypass {
        pub reason: String,
        pub refusal: String,
    }
}

response! {
    pub struct Noted {
        /// Its place in the log.
        pub entry: u64,
    }
}

impl Operation for RecordUnit {
    const NAME: &'static str = "record unit";
    const ACCESS: Access = Access::Write;
    const IS_REPEATABLE: bool = true;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        let Self { name, intent, parent, branch, workspace, base } = self.clone();
        let (engine, base) = (&caller.engine, Oid::parse(&base)?);
        check_key("a branch", &branch)?;
        check_key("a workspace", &workspace.to_string_lossy())?;
        if !workspace.is_absolute() || workspace.components().any(|part| part == Component::ParentDir) {
            return Err(Error::input("bad-request", "a workspace is an absolute path with no `..`"));
        }
        // Conflicts are judged from the base, so it must be a commit that the trunk really had.
        let has_base = |rules: &accede_engine::Rules| {
            rules.trunk(engine).and_then(|(trunk, tip)| Ok(*tip == base || trunk.contains(tip, &base)?))
        };
        let mut rules = engine.rules()?;
        if !has_base(&rules)? {
            rules = engine.fetch_rules()?;
        }
        if !has_base(&rules)? {
            let message =
                format!("{name} would begin from {}, which is not on the server's trunk", base.short());
            return Err(Error::input("bad-base", message)
                .hint("in a team the policy names the remote's branch, as in: trunk = \"origin/main\""));
        }
        let new = NewUnit {
            name,
            intent,
            parent,
            branch: Some(branch),
            workspace: Some(workspace),
            base: Some(base),
        };
        let unit = engine.start(&caller.actor, &rules, new)?;
        engine.read(|state| UnitView::of(state, &rules.policy, &unit))
    }
}

impl Operation for RecordRun {
    const NAME: &'static str = "record run";
    const ACCESS: Access = Access::Write;
    const IS_REPEATABLE: bool = true;
    type Response = Noted;

    fn run(&self, caller: &Caller) -> Result<Noted> {
        check_key("a run's id", &self.agent_run.id)?;
        let unit = caller.engine.read(|state| Unit::find(state, &self.agent_run.unit))?;
        caller.require_author(&unit)?;
        Ok(Noted { entry: caller.engine.ledger.log(&caller.actor, Event::record(&self.agent_run))? })
    }
}

impl Operation for RecordBypass {
    const NAME: &'static str = "record bypass";
    const ACCESS: Access = Access::Write;
    type Response = Noted;

    fn run(&self, caller: &Caller) -> Result<Noted> {
        let Self { reason, refusal } = self.clone();
        let bypass = Bypass { id: jiff::Timestamp::now().to_string(), reason, refusal };
        Ok(Noted { entry: caller.engine.ledger.log(&caller.actor, Event::record(&bypass))? })
    }
}

impl Report for Noted {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "logged in entry {}", self.entry)
    }
}
