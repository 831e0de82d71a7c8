use std::path::PathBuf;

use accede_core::records::Unit;
use accede_core::state::Records;
use accede_core::{Error, Result, check_name};
use accede_engine::process::Process;
use accede_engine::trunk::GitTrunk;
use accede_engine::units::{NewUnit, ports};
use accede_engine::view::UnitView;
use accede_engine::{Progress, Rules};
use accede_workspace::NewWorkspace;

use super::{Access, Operation, request};
use crate::Caller;

request! {
    /// Begin a unit, with a worktree and a branch of its own.
    pub struct Start {
        pub name: String,
        /// What the unit is for. The reviewer and the trunk's history get it.
        #[arg(long, value_name = "TEXT")]
        pub intent: Option<String>,
        /// Adopt an existing branch, and its worktree if it has one
        #[arg(long, value_name = "EXISTING")]
        pub branch: Option<String>,
        /// The unit that this one works for. It can do nothing that its parent may not.
        #[arg(long, value_name = "UNIT")]
        pub parent: Option<String>,
    }
}

impl Operation for Start {
    const NAME: &'static str = "start";
    const ACCESS: Access = Access::Write;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        let engine = &caller.engine;
        check_name("a unit", &self.name)?;
        caller.catch_up();
        // Offline, work can still begin from the trunk as it was last fetched.
        let rules = engine.fetch_rules().or_else(|_| engine.rules())?;
        let (trunk, tip) = rules.trunk(engine)?;
        let repository = trunk.repository;
        let branch = self.branch.clone().unwrap_or_else(|| format!("accede/{}", self.name));
        let fresh = repository.home().join(&self.name);
        let path = self
            .branch
            .as_ref()
            .map(|branch| adopt(trunk, branch))
            .transpose()?
            .flatten()
            .unwrap_or(fresh.clone());
        let is_repeat = engine.read(|state| state.get::<Unit>(&self.name))?.is_some();
        let has_branch = repository.resolve(&format!("refs/heads/{branch}"))?.is_some();
        if has_branch && self.branch.is_none() && !is_repeat {
            return Err(Error::input("branch-exists", format!("the branch {branch} exists already"))
                .hint(format!("choose another name, or adopt it with --branch {branch}")));
        }
        let (name, intent, parent) = (self.name.clone(), self.intent.clone(), self.parent.clone());
        let new =
            NewUnit { name, intent, parent, branch: Some(branch.clone()), workspace: Some(path.clone()) };
        let unit = engine.start(&caller.actor, &rules, new)?;
        if path == fresh {
            let (start, copy) = ((!has_branch).then_some(tip), &rules.policy.workspace.copy);
            accede_workspace::create(repository, &NewWorkspace { path: &path, branch: &branch, start, copy })
                .and_then(|()| set_up(caller, &rules, &unit, &path))
                .map_err(|error| {
                    error.hint(format!("clear the cause, then repeat: accede start {}", self.name))
                })?;
        }
        engine.read(|state| UnitView::of(state, &rules.policy, &unit))
    }
}

/// Checks that a branch can be adopted, and gives the worktree that it already has.
fn adopt(trunk: &GitTrunk, branch: &str) -> Result<Option<PathBuf>> {
    let name = format!("refs/heads/{branch}");
    let branches = trunk.repository.refs("refs/heads/")?;
    if name == trunk.local_ref() {
        return Err(Error::input("bad-branch", format!("{branch} is the trunk, which no unit may have")));
    }
    if branches.iter().all(|(other, _)| *other != name) {
        let known = branches.iter().map(|(other, _)| other.trim_start_matches("refs/heads/"));
        return Err(
            Error::input("no-branch", format!("there is no local branch {branch}")).suggest(branch, known)
        );
    }
    let mut worktrees = trunk.repository.worktrees()?.into_iter();
    Ok(worktrees.find(|worktree| worktree.branch.as_ref() == Some(&name)).map(|worktree| worktree.path))
}

fn set_up(caller: &Caller, rules: &Rules, unit: &Unit, path: &std::path::Path) -> Result<()> {
    let Some(command) = &rules.policy.workspace.setup else { return Ok(()) };
    caller.engine.report(Progress::Step(&format!("setting up {}", unit.name)));
    let on_line = |line: &str| caller.engine.report(Progress::Output(line));
    let process = Process::shell(command, path).env("ACCEDE_UNIT", &unit.name).on_line(&on_line);
    let variables = ports::environment(path, &unit.ports).into_iter();
    let process = variables.fold(process, |process, (name, value)| process.env(name, value));
    match process.without(rules.policy.secrets()).run()? {
        finished if finished.succeeded() => Ok(()),
        finished => Err(Error::failed(
            "setup-failed",
            format!("the set-up `{command}` {}:\n{}", finished.ending, finished.tail),
        )),
    }
}
