//! Installing and removing the git hooks, and answering them.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use accede_core::state::Record;
use accede_core::{Context, Result};
use accede_workspace::guards::{self, GuardState, GuardedTrunk, HookCall};

use super::record::RecordBypass;
use super::{Access, Operation, Report, request, response};
use crate::Caller;

/// An agent that sets this to a reason gets past the guards, and the log keeps the reason.
const BYPASS_VARIABLE: &str = "ACCEDE_BYPASS";

request! {
    /// Install the git hooks that keep agents off the trunk, the stash and each other's trees.
    pub struct GuardsInstall {}
}

request! {
    /// Remove the guards. Your own hooks stay as they were.
    pub struct GuardsRemove {}
}

request! {
    /// Print a pre-receive hook that keeps agents off the trunk of a remote that you host.
    pub struct GuardsPreReceive {}
}

response! {
    pub struct Guards {
        pub guards: GuardState,
        pub folder: Option<PathBuf>,
    }
}

response! {
    pub struct Script {
        pub script: String,
    }
}

response! {
    /// A refusal that an agent overrode.
    pub struct Bypass {
        pub id: String,
        pub reason: String,
        pub refusal: String,
    }
}

impl Record for Bypass {
    const TABLE: &'static str = "bypasses";

    /// The log shows a record's key, so it says it all.
    fn key(&self) -> String {
        format!("{}: {} ({})", self.id, self.refusal, self.reason)
    }
}

impl Operation for GuardsInstall {
    const NAME: &'static str = "guards install";
    const ACCESS: Access = Access::Write;
    type Response = Guards;

    fn run(&self, caller: &Caller) -> Result<Guards> {
        // In a program that only links the library, the hooks find accede on the PATH.
        let program = std::env::current_exe().context("find the accede program")?;
        let program = if program.ends_with("accede") { program } else { PathBuf::new() };
        let folder = guards::install_guards(caller.engine.project.repository()?, &program)?;
        Ok(Guards { guards: GuardState::Installed, folder: Some(folder) })
    }
}

impl Operation for GuardsRemove {
    const NAME: &'static str = "guards remove";
    const ACCESS: Access = Access::Owner;
    type Response = Guards;

    fn run(&self, caller: &Caller) -> Result<Guards> {
        guards::remove_guards(caller.engine.project.repository()?)?;
        Ok(Guards { guards: GuardState::Absent, folder: None })
    }
}

impl Operation for GuardsPreReceive {
    const NAME: &'static str = "guards pre-receive";
    const ACCESS: Access = Access::Read;
    type Response = Script;

    fn run(&self, caller: &Caller) -> Result<Script> {
        let rules = caller.engine.rules()?;
        Ok(Script { script: guards::pre_receive_hook(rules.trunk(&caller.engine)?.0.branch_name()) })
    }
}

impl Caller {
    /// A broken policy must not stop every commit, nor open the trunk.
    pub(crate) fn guarded_trunk(&self) -> GuardedTrunk {
        match self.engine.rules().map(|rules| (rules.trunk, rules.policy)) {
            Ok((Some(trunk), policy)) => {
                let base = policy.forge.as_ref().map(|forge| forge.base.clone());
                GuardedTrunk {
                    branches: [trunk.branch_name().to_owned()].into_iter().chain(base).collect(),
                    remote: trunk.remote,
                }
            }
            _ => GuardedTrunk { branches: vec!["main".to_owned(), "master".to_owned()], remote: None },
        }
    }

    /// Answers a hook. An error makes git stop.
    pub(crate) fn answer_guard(&self, call: &HookCall) -> Result<()> {
        let repository = self.engine.project.repository()?;
        let Some(refusal) = guards::judge(repository, &self.actor, &self.guarded_trunk(), call)? else {
            return Ok(());
        };
        if let Some(reason) = bypass_reason() {
            return self.perform(&RecordBypass { reason, refusal: refusal.error.message }).map(drop);
        }
        Err(match refusal.tidy(repository) {
            Ok(()) => refusal.error,
            Err(_) => refusal.error.hint("git had already changed files here: see git status"),
        })
    }

    /// Refuses what the guards would, before accede has staged or merged anything for a second agent.
    pub(crate) fn require_tree(&self, top: &Path) -> Result<()> {
        let repository = self.engine.project.repository()?;
        if !self.actor.is_agent() || !guards::has_guards(repository) || bypass_reason().is_some() {
            return Ok(());
        }
        accede_workspace::TreeLock::of(top)?.take(repository, &self.actor, None)
    }

    /// Puts the guards back if a tool such as husky has taken their place. Removed guards stay removed.
    pub(crate) fn renew_guards(&self) -> Result<()> {
        if guards::guard_state(self.engine.project.repository()?)? == GuardState::Displaced {
            GuardsInstall {}.run(self)?;
        }
        Ok(())
    }
}

fn bypass_reason() -> Option<String> {
    std::env::var(BYPASS_VARIABLE).ok().filter(|reason| !reason.trim().is_empty())
}

impl Report for Guards {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        match &self.folder {
            Some(folder) => writeln!(
                out,
                "the guards are in {}\n  next: see them refuse: accede doctor",
                folder.display()
            ),
            None => writeln!(out, "the guards are removed"),
        }
    }
}

impl Report for Script {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        out.write_str(&self.script)
    }
}
