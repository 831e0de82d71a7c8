use std::path::{Path, PathBuf};

use accede_core::records::{Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Code, Error, Finding, Oid, Result, check_name};
use accede_engine::process::Process;
use accede_engine::trunk::{GitTrunk, Trunk};
use accede_engine::units::ports;
use accede_engine::view::UnitView;
use accede_engine::{Progress, Rules};
use accede_workspace::{NewWorkspace, TreeLock};

use super::carry::Carried;
use super::item::{Board, Taken};
use super::record::RecordUnit;
use super::{Access, Operation, request};
use crate::Caller;
use crate::http::Client;

/// The code of the refusal that `--next` gives when there is nothing to do.
pub const NO_OPEN_ITEM: &str = "no-open-item";

request! {
    /// Begin a unit, with a worktree and a branch of its own.
    pub struct Start {
        /// With an item, it defaults to the item's name
        #[arg(default_value = "", hide_default_value = true)]
        #[serde(default)]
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
        /// Claim this item, and continue from any earlier work on it. Landing the unit finishes it.
        #[arg(long)]
        pub item: Option<String>,
        /// Like --item, for the first item that is open
        #[arg(long)]
        #[serde(default)]
        pub next: bool,
        /// Begin with this worktree's uncommitted work. Named paths are moved; with none, all is copied.
        #[arg(long, value_name = "PATH", num_args = 0..)]
        pub carry: Option<Vec<String>>,
    }
}

impl Operation for Start {
    const NAME: &'static str = "start";
    const ACCESS: Access = Access::Write;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        self.check()?;
        caller.require_workspaces()?;
        caller.catch_up();
        let holder = |_: &str| caller.actor.clone();
        let item = match (&self.item, self.next) {
            (Some(item), _) => Some(Board::fresh(caller)?.take(item, &self.name, &holder, None, true)?),
            (None, true) => {
                let board = Board::fresh(caller)?;
                let taken = board.take_first(&board.candidates(&|_| false)?, &self.name, &holder, None)?;
                Some(taken.ok_or_else(|| Error::refused(NO_OPEN_ITEM, "no item is open"))?)
            }
            (None, false) => None,
        };
        self.begin(caller, item.as_ref(), None)
    }

    fn ask(&self, caller: &Caller, _: &Client) -> Result<UnitView> {
        self.run(caller)
    }
}

impl Start {
    pub(super) fn check(&self) -> Result<()> {
        let sources = [self.item.is_some(), self.next, self.branch.is_some(), self.carry.is_some()];
        if sources.into_iter().filter(|&is_given| is_given).count() > 1 {
            return Err(Error::input("usage", "give only one of --item, --next, --branch and --carry"));
        }
        match self.name.is_empty() {
            true if self.item.is_some() || self.next => Ok(()),
            true => {
                Err(Error::input("usage", "name the unit, or give --item or --next")
                    .hint("accede start NAME"))
            }
            false => check_name("a unit", &self.name),
        }
    }

    /// Makes the unit and its workspace, or goes on with those that exist. A supervisor gives its `presence`.
    pub(super) fn begin(
        &self,
        caller: &Caller,
        item: Option<&Taken>,
        presence: Option<&str>,
    ) -> Result<UnitView> {
        let engine = &caller.engine;
        let name = item.map_or(&self.name, |item| &item.unit);
        // Offline, work can still begin from the trunk as it was last fetched.
        let rules = engine.fetch_rules().or_else(|_| engine.rules())?;
        let (trunk, tip) = rules.trunk(engine)?;
        let repository = trunk.repository;
        let existing = engine.read(|state| state.get::<Unit>(name))?;
        let own_name = existing.as_ref().map(|_| caller.known_as()).transpose()?.map(|actor| actor.name);
        let resumed = existing.as_ref().filter(|unit| {
            let is_own = unit.agents().any(|agent| Some(&agent.name) == own_name.as_ref());
            unit.state != UnitState::Committed
                && (item.is_some_and(|item| item.resumes) || (is_own && presence.is_some()))
        });
        let branch = resumed
            .and_then(|unit| unit.branch.clone())
            .or(self.branch.clone())
            .unwrap_or(format!("accede/{name}"));
        let fresh = repository.home().join(name);
        let adopted = self.branch.as_ref().map(|branch| adopt(trunk, branch)).transpose()?.flatten();
        let path = resumed
            .and_then(|unit| unit.workspace.clone())
            .filter(|path| path.exists())
            .or(adopted)
            .unwrap_or(fresh.clone());
        let has_branch = repository.resolve(&format!("refs/heads/{branch}"))?.is_some();
        if has_branch && self.branch.is_none() && existing.is_none() {
            return Err(Error::input("branch-exists", format!("the branch {branch} exists already"))
                .hint(format!("choose another name, or adopt it with --branch {branch}")));
        }
        let carried = self.carry.as_ref().map(|paths| Carried::gather(caller, paths)).transpose()?;
        let is_standing = path.join(".git").exists() && (resumed.is_some() || path != fresh);
        if is_standing {
            let lock = TreeLock::of(&path)?;
            // The claim on the item has settled whose the work is.
            match item {
                Some(_) => lock.give(&caller.actor, presence)?,
                None => lock.take(repository, &caller.actor, presence)?,
            }
        }
        let intent = self.intent.clone().or(item.map(|item| item.title.clone()));
        let record = RecordUnit {
            name: name.clone(),
            intent,
            parent: self.parent.clone(),
            branch: branch.clone(),
            workspace: path.clone(),
            base: tip.to_string(),
        };
        let mut unit = if resumed.is_some() { caller.view(name)? } else { caller.perform(&record)? };

        let furnish = || {
            if !is_standing {
                let earlier = item
                    .and_then(|item| item.earlier_branch.as_ref())
                    .map(|branch| fetch_branch(trunk, branch));
                let earlier = earlier.transpose()?.flatten();
                let start = carried.as_ref().map(|carried| &carried.head).or(earlier.as_ref()).unwrap_or(tip);
                let (start, copy) = ((!has_branch).then_some(start), &rules.policy.workspace.copy);
                accede_workspace::create(
                    repository,
                    &NewWorkspace { path: &path, branch: &branch, start, copy },
                )?;
                TreeLock::of(&path)?.take(repository, &caller.actor, presence)?;
            }
            carried.iter().try_for_each(|carried| carried.deliver(caller, &path, &branch))?;
            set_up(caller, &rules, &unit, &path)
        };
        if path == fresh {
            let again =
                item.map_or(name.clone(), |item| format!("--item {}", accede_core::quoted(&item.name)));
            furnish()
                .map_err(|error| error.hint(format!("clear the cause, then repeat: accede start {again}")))?;
        }
        if let Some((command, reason)) = rules.policy.workspace.setup.as_ref().zip(engine.keeps_code_away()?)
        {
            let message = format!("the set-up has not run, since the server {reason}");
            let finding = Finding::warn(Code::NoWorker, "setup", message);
            unit.findings.push(finding.hint(format!("run it in the workspace: {command}")));
        }
        caller.look_around();
        Ok(unit)
    }
}

/// The branch of a holder in another clone, if they pushed it.
fn fetch_branch(trunk: &GitTrunk, branch: &str) -> Result<Option<Oid>> {
    let Some(remote) = &trunk.remote else { return Ok(None) };
    let listed = trunk.repository.git(["ls-remote", "--", remote, &format!("refs/heads/{branch}")]).text()?;
    (!listed.is_empty())
        .then(|| GitTrunk::new(trunk.repository, &format!("{remote}/{branch}"))?.tip())
        .transpose()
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

fn set_up(caller: &Caller, rules: &Rules, unit: &UnitView, path: &Path) -> Result<()> {
    let Some(command) = &rules.policy.workspace.setup else { return Ok(()) };
    if caller.engine.keeps_code_away()?.is_some() {
        return Ok(());
    }
    caller.engine.report(Progress::Step(&format!("setting up {}", unit.unit)));
    let on_line = |line: &str| caller.engine.report(Progress::Output(line));
    let process = Process::shell(command, path).env("ACCEDE_UNIT", &unit.unit).on_line(&on_line);
    let variables = ports::environment(path, &unit.ports).into_iter();
    let process = variables.fold(process, |process, (name, value)| process.env(name, value));
    match process.without(rules.policy.secrets()).run()? {
        // Installing packages is when tools such as husky set up hooks of their own.
        finished if finished.succeeded() => caller.renew_guards(),
        finished => Err(Error::failed(
            "setup-failed",
            format!("the set-up `{command}` {}:\n{}", finished.ending, finished.tail),
        )),
    }
}
