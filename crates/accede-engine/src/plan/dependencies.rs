//! Does a head carry commits that belong to another task, and that have not landed?

use std::collections::{HashMap, HashSet};

use accede_core::records::{Pin, Unit, UnitState};
use accede_core::state::{Record, Records, Select, State};
use accede_core::{Code, Finding, Oid, Result};
use accede_git::Repository;
use serde::{Deserialize, Serialize};

use crate::Engine;

/// Work that was withdrawn longer ago is known only by the heads that it proposed.
const ABANDONED_KEPT: usize = 100;

/// Where a unit's branch was when it was withdrawn. Those commits must not land inside another unit.
#[derive(Serialize, Deserialize)]
pub struct Abandoned {
    pub unit: String,
    pub tip: Oid,
    /// The entry that withdrew it.
    pub entry: u64,
}

impl Abandoned {
    /// Newest first.
    pub fn latest(state: &dyn State) -> Result<Vec<Self>> {
        state.select(Select::Last(Self::TABLE, ABANDONED_KEPT))
    }
}

impl Record for Abandoned {
    const TABLE: &'static str = "abandoned";

    fn key(&self) -> String {
        self.unit.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((Self::TABLE.to_owned(), self.entry))
    }
}

/// The live units and the lately withdrawn ones, each with the revision that ends its line of work.
fn units_with_work(state: &dyn State) -> Result<Vec<(Unit, Option<String>)>> {
    let live = state.select::<Unit>(Select::Lists(Unit::LIVE))?.into_iter();
    let with_branch = |unit: Unit| {
        let branch = unit.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        (unit, branch)
    };
    let mut units: Vec<_> = live.map(with_branch).collect();
    for Abandoned { unit, tip, .. } in Abandoned::latest(state)? {
        let unit = Unit::find(state, &unit)?;
        units.extend((unit.state == UnitState::Withdrawn).then(|| (unit, Some(tip.to_string()))));
    }
    Ok(units)
}

/// The commits beyond the trunk of every live or lately withdrawn unit.
pub struct Dependencies<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    parents: HashMap<Oid, Vec<Oid>>,
    lines: Vec<Line>,
}

/// One unit's unlanded commits.
struct Line {
    unit: Unit,
    commits: HashSet<Oid>,
    /// Those that it did not merge in from another branch.
    own_line: HashSet<Oid>,
}

impl<'a> Dependencies<'a> {
    pub fn load(engine: &'a Engine, repository: &'a Repository, trunk: &Oid) -> Result<Self> {
        let (units, mut tips) = (engine.read(units_with_work)?, Vec::new());
        let proposed = units.iter().filter(|(unit, _)| unit.state != UnitState::Withdrawn);
        engine.obtain(&proposed.filter_map(|(unit, _)| unit.head().cloned()).collect::<Vec<_>>())?;
        for (unit, tip) in units {
            let names = unit.head().map(Oid::to_string).into_iter().chain(tip);
            let found =
                names.filter_map(|name| repository.resolve(&name).transpose()).collect::<Result<Vec<_>>>()?;
            tips.push((unit, found));
        }
        let request: String = tips.iter().flat_map(|(_, tips)| tips).map(|tip| format!("{tip}\n")).collect();
        let rows = repository
            .git(["rev-list", "--parents", "--stdin"])
            .stdin(format!("{request}^{trunk}\n"))
            .text()?;
        let row = |row: &str| {
            let mut ids = row.split(' ').map(Oid::new);
            Some((ids.next()?, ids.collect()))
        };
        let mut this =
            Self { engine, repository, parents: rows.lines().filter_map(row).collect(), lines: Vec::new() };
        let line = |(unit, tips): (Unit, Vec<Oid>)| Line {
            unit,
            commits: this.reach(&tips, usize::MAX),
            own_line: this.reach(&tips, 1),
        };
        this.lines = tips.into_iter().map(line).collect();
        Ok(this)
    }

    /// Whether the trunk already has a head that was live when this was loaded.
    pub fn is_landed(&self, head: &Oid) -> bool {
        !self.parents.contains_key(head)
    }

    /// Whether the unit has the proposal that it had when this was loaded.
    pub fn knows(&self, unit: &Unit) -> bool {
        unit.head().is_none()
            || self.lines.iter().any(|line| line.unit.name == unit.name && line.unit.head() == unit.head())
    }

    /// The unlanded commits that `tips` lead to, by way of at most so many parents of each.
    fn reach(&self, tips: &[Oid], most_parents: usize) -> HashSet<Oid> {
        let mut reached = HashSet::new();
        let mut pending: Vec<&Oid> = tips.iter().collect();
        while let Some(commit) = pending.pop() {
            if let Some(parents) = self.parents.get(commit).filter(|_| reached.insert(commit.clone())) {
                pending.extend(parents.iter().take(most_parents));
            }
        }
        reached
    }

    /// `ahead` are the units that the plan already has before this one.
    pub fn findings(&self, unit: &Unit, ahead: &[&Unit]) -> Result<Vec<Finding>> {
        let Some(head) = unit.head() else { return Ok(Vec::new()) };
        let tips = [head.clone()];
        let mut this = Line {
            unit: unit.clone(),
            commits: self.reach(&tips, usize::MAX),
            own_line: self.reach(&tips, 1),
        };
        let mut pins = Vec::new();
        self.engine.read(|state| {
            for commit in &this.commits {
                if let Some(pin) = state.get::<Pin>(commit)? {
                    pins.push((commit.clone(), Unit::find(state, &pin.unit)?));
                }
            }
            Ok(())
        })?;
        // What is ahead in the plan lands first, and so does what was squashed onto the trunk.
        let squashed =
            pins.iter().map(|(_, other)| other).filter(|other| other.state == UnitState::Committed);
        for other in ahead.iter().copied().chain(squashed).flat_map(Unit::head) {
            let landed = self.reach(std::slice::from_ref(other), usize::MAX);
            this.commits.retain(|commit| !landed.contains(commit));
        }
        let is_other = |other: &Unit| {
            // A unit that adopts a branch takes over what was proposed from it before.
            other.task_name() != unit.task_name() && (other.branch != unit.branch || other.branch.is_none())
        };
        let mut owners: Vec<&Unit> = Vec::new();
        for (commit, other) in
            pins.iter().filter(|(commit, other)| this.commits.contains(commit) && is_other(other))
        {
            let was_squashed = match other.head().filter(|_| other.state == UnitState::Committed) {
                Some(landed) => self.repository.is_ancestor(commit, landed)?,
                None => false,
            };
            owners.extend((!was_squashed).then_some(other));
        }
        let lines = self.lines.iter().filter(|line| is_other(&line.unit) && line.owns_part_of(&this, head));
        owners.extend(lines.map(|line| &line.unit));
        owners.sort_by_key(|other| other.started);
        owners.dedup_by_key(|other| other.started);
        Ok(owners.into_iter().map(|other| describe(unit, other)).collect())
    }
}

impl Line {
    /// Git does not say whose a shared commit is, unless it was proposed. Then it is the unit's that
    /// has it on its own line, and between two such, the older one's.
    fn owns_part_of(&self, other: &Line, head: &Oid) -> bool {
        // A unit that was built on the whole of this head does not make it wait.
        if self.commits.contains(head) {
            return false;
        }
        self.commits.intersection(&other.commits).any(|commit| {
            match (self.own_line.contains(commit), other.own_line.contains(commit)) {
                (true, true) => self.unit.started < other.unit.started,
                (ours, _) => ours,
            }
        })
    }
}

fn describe(unit: &Unit, other: &Unit) -> Finding {
    let name = &other.name;
    let finding = match other.state {
        UnitState::Withdrawn | UnitState::Committed => {
            let message = format!(
                "it contains commits that {name}, now {}, left behind and will not land",
                other.state
            );
            Finding::block(Code::MergeConflict, name, message).hint(format!(
                "rebase your own commits onto the trunk, then: accede submit {} --wait",
                unit.name
            ))
        }
        state => {
            Finding::block(Code::DependsOn, name, format!("it contains commits of {name}, which is {state}"))
                .hint(format!("nothing to do here: it lands after {name}; see accede status {name}"))
        }
    };
    finding.with([name])
}
