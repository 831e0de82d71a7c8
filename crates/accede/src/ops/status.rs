use std::fmt::{self, Write};

use accede_core::records::{Effect, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Oid, Result};
use accede_engine::forge::Delivery;
use accede_engine::view::UnitView;
use accede_workspace::{Tree, list_trees};

use super::supervise::RunTotals;
use super::{Access, Operation, Report, request, response};
use crate::{Caller, forecast, text};

const RECENT: usize = 20;

request! {
    /// Show everything at a glance, or one unit with its repair brief.
    pub struct Status {
        /// Defaults to the unit whose workspace this is
        pub unit: Option<String>,
        /// Show everything, even inside a workspace
        #[arg(long, conflicts_with_all = ["unit", "wait"])]
        #[serde(default)]
        pub all: bool,
        /// First do the queue's work, until the unit is held, returned or committed
        #[arg(long)]
        #[serde(default)]
        pub wait: bool,
    }
}

response! {
    #[serde(untagged)]
    pub enum Shown {
        Unit(Box<UnitView>),
        All(Box<Overview>),
    }
}

response! {
    pub struct Overview {
        /// Every unit at work or in the queue, those with unfinished effects, and the latest of the rest.
        pub units: Vec<UnitView>,
        pub trunk: Option<String>,
        pub tip: Option<Oid>,
        /// Every worktree, accede's or not.
        pub trees: Vec<Tree>,
        /// What supervised runs have cost lately.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub runs: Option<RunTotals>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub pull_request: Option<Delivery>,
    }
}

impl Operation for Status {
    const NAME: &'static str = "status";
    const ACCESS: Access = Access::Read;
    type Response = Shown;

    fn run(&self, caller: &Caller) -> Result<Shown> {
        caller.catch_up();
        let unit = match (&self.unit, self.wait, self.all) {
            (None, false, true) => None,
            (None, false, false) => caller.unit_here()?,
            (name, ..) => Some(caller.unit(name.as_deref())?),
        };
        let Some(unit) = unit else { return overview(caller).map(Box::new).map(Shown::All) };
        if self.wait {
            caller.engine.wait_for(&caller.actor, &unit.name)?;
            caller.free_landed_claims();
        }
        let mut view = caller.view(&unit.name)?;
        let looked = look_at_workspace(&mut view).into_iter().collect();
        forecast::warn(caller, std::slice::from_mut(&mut view), looked);
        Ok(Shown::Unit(Box::new(view)))
    }
}

fn overview(caller: &Caller) -> Result<Overview> {
    let rules = caller.engine.rules()?;
    let mut units = caller.engine.read(|state| {
        let mut units = state.select::<Unit>(Select::Lists(Unit::LIVE))?;
        units.extend(state.select(Select::Last(Unit::PAST, RECENT))?);
        let mut shown: std::collections::HashSet<String> =
            units.iter().map(|unit| unit.name.clone()).collect();
        for effect in state.select::<Effect>(Select::Lists(Effect::OPEN))? {
            if shown.insert(effect.unit.clone()) {
                units.push(Unit::find(state, &effect.unit)?);
            }
        }
        units.iter().map(|unit| UnitView::of(state, &rules.policy, unit)).collect::<Result<Vec<_>>>()
    })?;
    let mut live: Vec<_> =
        units.iter_mut().filter(|unit| unit.workspace.is_some() && is_live(unit)).collect();
    let share = live.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    let looked = std::thread::scope(|scope| {
        let look = |units: &mut [&mut UnitView]| {
            units.iter_mut().filter_map(|unit| look_at_workspace(unit)).collect::<Vec<_>>()
        };
        let threads: Vec<_> = live.chunks_mut(share).map(|units| scope.spawn(move || look(units))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("looking does not panic")).collect()
    });
    forecast::warn(caller, &mut units, looked);
    let trees = caller.engine.project.repository.as_ref().map_or(Ok(Vec::new()), list_trees)?;
    let (runs, delivery) = caller.engine.read(|state| Ok((RunTotals::recent(state)?, state.only()?)))?;
    let pull_request = delivery.filter(|_| rules.policy.forge.is_some());
    Ok(Overview {
        units,
        trunk: rules.trunk.map(|trunk| trunk.name),
        tip: rules.tip,
        trees,
        runs,
        pull_request,
    })
}

fn is_live(unit: &UnitView) -> bool {
    !matches!(unit.state, UnitState::Committed | UnitState::Withdrawn)
}

/// A workspace that is gone or unreadable gets no count.
fn look_at_workspace(unit: &mut UnitView) -> Option<(String, Vec<String>)> {
    let paths = unit.workspace.as_ref().and_then(|path| accede_workspace::uncommitted(path).ok());
    unit.uncommitted = paths.as_ref().map(Vec::len);
    Some((unit.unit.clone(), paths?))
}

impl Report for Shown {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let overview = match self {
            Self::Unit(unit) => return unit.write(out),
            Self::All(overview) => overview,
        };
        match (&overview.trunk, &overview.tip) {
            (Some(trunk), Some(tip)) => writeln!(out, "trunk {trunk} at {}", tip.short())?,
            (Some(trunk), None) => writeln!(out, "trunk {trunk} does not exist yet")?,
            _ => {}
        }
        if overview.units.is_empty() {
            writeln!(out, "no units yet\n  next: accede start NAME")?;
        }
        overview.units.iter().try_for_each(|unit| text::unit(out, unit, text::Detail::Glance))?;
        overview.trees.iter().try_for_each(|tree| tree.write(out))?;
        if let Some(Delivery { url, problem }) = &overview.pull_request {
            url.iter().chain(problem).try_for_each(|line| writeln!(out, "forge      {line}"))?;
        }
        overview.runs.iter().try_for_each(|runs| runs.write(out))
    }
}
