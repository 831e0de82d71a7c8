use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::Path;

use accede_core::{Actor, Event, Oid, Result, harness};
use accede_git::{Git, Output, Repository};
use accede_workspace::TreeLock;
use accede_workspace::guards::{GuardState, guard_state};

use super::log::{Log, Logged};
use super::{Access, Exit, Operation, Report, request, response};
use crate::{Caller, text};

const ENTRIES_AT_ONCE: u64 = 2_000;
const PROBE: &str = "accede-doctor";

request! {
    /// Show each guard refusing something, and point out checks and reviewers that have never said no.
    pub struct Doctor {}
}

response! {
    pub struct Diagnosis {
        /// Empty outside a repository, or before the trunk exists.
        pub guards: Vec<GuardTrial>,
        pub gates: Vec<Gate>,
        pub hints: Vec<String>,
    }
}

response! {
    pub struct GuardTrial {
        pub guard: String,
        /// What an agent tried.
        pub tried: String,
        /// What the guard said, or `None` if it let the agent through.
        pub refusal: Option<String>,
    }
}

response! {
    /// A check or a reviewer, and its record.
    pub struct Gate {
        pub name: String,
        pub passed: u64,
        pub rejected: u64,
    }
}

impl Operation for Doctor {
    const NAME: &'static str = "doctor";
    const ACCESS: Access = Access::Write;
    type Response = Diagnosis;

    fn run(&self, caller: &Caller) -> Result<Diagnosis> {
        let rules = caller.engine.rules()?;
        let (mut guards, mut hints) = (Vec::new(), Vec::new());
        if let Some((trunk, tip)) = rules.trunk.as_ref().zip(rules.tip.as_ref()) {
            accede_git::require_version(trunk.repository.root())?;
            guards = try_guards(trunk.repository, trunk.branch_name(), tip)?;
            if rules.policy.checks.is_empty() {
                hints.push("the policy has no checks, so nothing is tested before it lands".to_owned());
            }
        }
        if guards.iter().any(|trial| trial.refusal.is_none()) {
            hints.insert(0, "accede guards install".to_owned());
        }
        let gates = gates(caller, rules.policy.checks.keys())?;
        if gates.iter().any(|gate| gate.rejected == 0) {
            hints.push("submit a change that is wrong on purpose, and see that it is returned".to_owned());
        }
        Ok(Diagnosis { guards, gates, hints })
    }

    fn exit(&self, diagnosis: &Diagnosis) -> Exit {
        Exit::unless(diagnosis.guards.iter().any(|trial| trial.refusal.is_none()))
    }
}

/// Tries the real hooks, with a dry run and in transactions that are given up, so a missing guard does no harm.
fn try_guards(repository: &Repository, branch: &str, tip: &Oid) -> Result<Vec<GuardTrial>> {
    let trial = |guard: &str, tried: String, git: Option<Git>| {
        let as_agent = |git: Git| {
            let git = harness::variables().fold(git, |git, name| git.env(name, ""));
            git.as_caller().env("ACCEDE_AGENT", PROBE).env("ACCEDE_BYPASS", "").output()
        };
        // Git's own errors give no next step, and prove nothing.
        let is_ours = |output: &Output| output.code != Some(0) && output.stderr.contains("next: ");
        let said = git.map(as_agent).transpose()?.filter(is_ours);
        let refusal =
            said.and_then(|said| Some(said.stderr.lines().next()?.strip_prefix("error: ")?.to_owned()));
        Ok(GuardTrial { guard: guard.to_owned(), tried, refusal })
    };
    let prepare = |top: &Path, change: String| {
        Some(Git::new(top, ["update-ref", "--stdin"]).stdin(format!("start\n{change}\nprepare\nabort\n")))
    };
    let (root, trunk) = (repository.root(), format!("refs/heads/{branch}"));
    let other = repository.scratch_commit(&repository.commit(tip)?.tree, &[tip], "A trial of the guards")?;

    let push = Git::new(root, ["push", "--dry-run", "--force", ".", &format!("{other}:{trunk}")]);
    // With no guard in front of it, the user's own pre-push hook would run.
    let push = (guard_state(repository)? == GuardState::Installed).then_some(push);

    let tree = repository.home().join(format!(".doctor-{}", std::process::id()));
    repository.add_scratch_worktree(&tree, tip)?;
    let held = TreeLock::of(&tree).and_then(|lock| lock.give(&Actor::agent("another-agent"), None));
    let second = held.and_then(|()| {
        trial(
            "tree",
            "a commit in another agent's tree".to_owned(),
            prepare(&tree, format!("update HEAD {other}")),
        )
    });
    let _turn = repository.lock_worktree_list()?;
    repository.git(["worktree", "remove", "--force", "--"]).arg(&tree).run()?;
    Ok(vec![
        trial("trunk", format!("moving {branch}"), prepare(root, format!("update {trunk} {other}")))?,
        trial("push", format!("pushing to {branch}"), push)?,
        trial("stash", "stashing".to_owned(), prepare(root, format!("update refs/stash {other}")))?,
        second?,
    ])
}

fn gates<'a>(caller: &Caller, checks: impl Iterator<Item = &'a String>) -> Result<Vec<Gate>> {
    let mut counts: BTreeMap<String, [u64; 2]> =
        checks.map(|name| (format!("check {name}"), [0; 2])).collect();
    let mut after = 0;
    while let Logged::Entries { entries } =
        caller.perform(&Log { after: Some(after), limit: Some(ENTRIES_AT_ONCE), ..Log::default() })?
    {
        let Some(last) = entries.last() else { break };
        after = last.number;
        for entry in entries {
            let (count, passed) = match entry.event {
                Event::Checked(run) => (counts.get_mut(&format!("check {}", run.name)), run.passed),
                Event::Reviewed { review, .. } => {
                    (Some(counts.entry(format!("reviewer {}", review.by.name)).or_default()), review.accepted)
                }
                _ => continue,
            };
            count.into_iter().for_each(|count| count[usize::from(passed)] += 1);
        }
    }
    Ok(counts.into_iter().map(|(name, [rejected, passed])| Gate { name, passed, rejected }).collect())
}

impl Report for Diagnosis {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        for GuardTrial { tried, refusal, .. } in &self.guards {
            match refusal {
                Some(refusal) => writeln!(out, "refused  {tried}: {refusal}")?,
                None => writeln!(out, "ALLOWED  {tried}")?,
            }
        }
        for Gate { name, passed, rejected } in &self.gates {
            match rejected {
                0 => writeln!(out, "unproved {name} has never rejected anything, and has passed {passed}")?,
                _ => writeln!(out, "proved   {name} has rejected {rejected} and passed {passed}")?,
            }
        }
        if self.guards.is_empty() && self.gates.is_empty() {
            writeln!(out, "there is no trunk to guard, and no check or reviewer")?;
        }
        text::hints(out, &self.hints)
    }
}
