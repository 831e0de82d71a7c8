use std::fmt::{self, Write};
use std::path::PathBuf;

use accede_core::records::{Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Error, Result};
use accede_workspace::{Question, Retired, Retirement, has_landed};

use super::withdraw::Withdraw;
use super::{Access, Exit, Operation, Report, request, response};
use crate::{Caller, text};

const RISKS_SHOWN: usize = 8;

request! {
    /// Delete a unit's workspace, but only if that loses nothing.
    pub struct Retire {
        #[arg(required_unless_present = "landed")]
        pub unit: Option<String>,
        /// Every workspace that accede made and whose work has landed
        #[arg(long, conflicts_with = "unit")]
        #[serde(default)]
        pub landed: bool,
        /// First save whatever would be lost, to a recovery branch
        #[arg(long)]
        #[serde(default)]
        pub save: bool,
    }
}

response! {
    pub struct Retirements {
        pub units: Vec<RetiredUnit>,
    }
}

response! {
    pub struct RetiredUnit {
        pub unit: String,
        pub workspace: Option<PathBuf>,
        #[serde(flatten)]
        pub outcome: Retired,
        /// Why it could not be examined, in a sweep.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub error: Option<Error>,
    }
}

impl Operation for Retire {
    const NAME: &'static str = "retire";
    const ACCESS: Access = Access::Write;
    type Response = Retirements;

    fn run(&self, caller: &Caller) -> Result<Retirements> {
        caller.catch_up();
        caller.look_around();
        let report = |unit: Unit, outcome: Result<Retired>| RetiredUnit {
            unit: unit.name,
            workspace: unit.workspace,
            error: outcome.as_ref().err().cloned(),
            outcome: outcome.unwrap_or_default(),
        };
        if !self.landed {
            let unit = caller.unit(self.unit.as_deref())?;
            let outcome = self.retire(caller, &unit)?;
            return Ok(Retirements { units: vec![report(unit, Ok(outcome))] });
        }
        let units = landed_units(caller)?.into_iter().map(|unit| (self.retire(caller, &unit), unit));
        Ok(Retirements { units: units.map(|(outcome, unit)| report(unit, outcome)).collect() })
    }

    fn exit(&self, retirements: &Retirements) -> Exit {
        Exit::unless(retirements.units.iter().any(|unit| !unit.outcome.removed))
    }
}

impl Retire {
    fn retire(&self, caller: &Caller, unit: &Unit) -> Result<Retired> {
        let (engine, rules) = (&caller.engine, caller.engine.rules()?);
        let (trunk, tip) = rules.trunk(engine)?;
        let path = unit.workspace.as_ref().filter(|path| *path != trunk.repository.root());
        let path = path.ok_or_else(|| {
            Error::input("no-workspace", format!("{} has no workspace of its own", unit.name))
        })?;
        let is_committed = unit.state == UnitState::Committed;
        if self.save || !is_committed {
            engine.require_author(&caller.known_as()?, unit)?;
        }
        let retirement = Retirement {
            repository: trunk.repository,
            name: &unit.name,
            path,
            branch: unit.branch.as_deref(),
            owns_branch: unit.branch == Some(format!("accede/{}", unit.name)),
            trunk: tip,
            landed: unit.head().filter(|_| is_committed),
            caches: &rules.policy.checks.values().flat_map(|check| check.caches.clone()).collect::<Vec<_>>(),
        };
        let retired = retirement.run(self.save)?;
        // A proposal in the queue needs no workspace, and goes on.
        if retired.removed && matches!(unit.state, UnitState::Open | UnitState::Returned) {
            caller.perform(&Withdraw { unit: Some(unit.name.clone()) })?;
        }
        Ok(retired)
    }
}

/// The units with a workspace beside the checkout that committed, or that someone squashed onto the trunk by hand.
fn landed_units(caller: &Caller) -> Result<Vec<Unit>> {
    let rules = caller.engine.fetch_rules().or_else(|_| caller.engine.rules())?;
    let (trunk, tip) = rules.trunk(&caller.engine)?;
    let (repository, mut units) = (trunk.repository, Vec::new());
    for tree in repository.worktrees()? {
        let Ok(name) = tree.path.strip_prefix(repository.home()) else { continue };
        let Some(unit) = caller.engine.read(|state| state.get::<Unit>(&name.to_string_lossy()))? else {
            continue;
        };
        let is_squashed =
            || match tree.branch.as_ref().map(|branch| repository.resolve(branch)).transpose()?.flatten() {
                Some(head) => Ok::<_, Error>(
                    !repository.is_ancestor(&head, tip)? && has_landed(repository, &head, tip)?,
                ),
                None => Ok(false),
            };
        if unit.state == UnitState::Committed || is_squashed()? {
            units.push(unit);
        }
    }
    Ok(units)
}

impl Report for Retirements {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.units.is_empty() {
            writeln!(out, "no landed workspace is left")?;
        }
        self.units.iter().try_for_each(|unit| unit.write(out))
    }
}

impl Report for RetiredUnit {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let Retired { removed, risks, recovery_branch, recovery_folder, .. } = &self.outcome;
        writeln!(out, "{}  {}", if *removed { "retired" } else { "kept   " }, self.unit)?;
        for group in risks.chunk_by(|one, other| one.question == other.question) {
            let title = match group[0].question {
                Question::Uncommitted => "uncommitted",
                Question::Commits => "commits held nowhere else",
                Question::Stashes => "stashed",
                Question::Branches => "branches that have not landed and are nowhere else",
                Question::Processes => "still running there",
            };
            let mut subjects: Vec<String> =
                group.iter().take(RISKS_SHOWN).map(|risk| risk.subject.clone()).collect();
            subjects.extend(
                (group.len() > RISKS_SHOWN).then(|| format!("and {} more", group.len() - RISKS_SHOWN)),
            );
            writeln!(out, "  {title}: {}", subjects.join(", "))?;
        }
        recovery_branch.iter().try_for_each(|branch| writeln!(out, "  saved on the branch {branch}"))?;
        recovery_folder.iter().try_for_each(|folder| writeln!(out, "  saved in {}", folder.display()))?;
        match &self.error {
            Some(error) => writeln!(out, "  {error}").and_then(|()| text::hints(out, &error.hints)),
            None if *removed => Ok(()),
            None if risks.iter().any(|risk| risk.question == Question::Processes) => {
                writeln!(
                    out,
                    "  next: end those processes or take them out of the folder, then: accede retire {}",
                    self.unit
                )
            }
            None => writeln!(
                out,
                "  next: land that work, or save it and retire: accede retire {} --save",
                self.unit
            ),
        }
    }
}
