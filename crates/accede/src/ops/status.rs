use std::fmt::{self, Write};

use accede_core::records::{Effect, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Oid, Result};
use accede_engine::forge::Delivery;
use accede_engine::units::is_charge_or_set;
use accede_engine::view::UnitView;
use accede_workspace::{Tree, list_trees};

use super::supervise::RunTotals;
use super::{Access, Operation, Report, request, response};
use crate::http::Client;
use crate::{Caller, forecast, text};

/// How many past units are looked through, and how many of them are shown: with a branch, and without.
const SEARCHED: usize = 200;
const RECENT_CODE: usize = 20;
const RECENT_CALLS: usize = 5;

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
        caller.look_around();
        let unit = match (&self.unit, self.wait, self.all) {
            (None, false, true) => None,
            (None, false, false) => caller.unit_here()?,
            (name, ..) => Some(caller.unit(name.as_deref())?),
        };
        let Some(unit) = unit else { return Shown::All(Box::new(overview(caller)?)).with_workspaces(caller) };
        if self.wait {
            caller.engine.wait_for(&caller.actor, &unit.name)?;
            caller.free_landed_claims();
        }
        Shown::Unit(Box::new(caller.view(&unit.name)?)).with_workspaces(caller)
    }

    fn ask(&self, caller: &Caller, server: &Client) -> Result<Shown> {
        let shown = server.perform(caller, self)?;
        caller.look_around();
        if self.wait {
            caller.free_landed_claims();
        }
        shown.with_workspaces(caller)
    }
}

impl Shown {
    /// Adds what only this machine can see: uncommitted work, what it is heading for, and the worktrees.
    fn with_workspaces(mut self, caller: &Caller) -> Result<Self> {
        let units = match &mut self {
            Self::Unit(unit) => std::slice::from_mut(&mut **unit),
            Self::All(overview) => {
                overview.trees =
                    caller.engine.project.repository.as_ref().map_or(Ok(Vec::new()), list_trees)?;
                &mut overview.units[..]
            }
        };
        let is_alone = units.len() == 1;
        let mut live: Vec<_> = units
            .iter_mut()
            .filter(|unit| unit.workspace.is_some() && (is_alone || !unit.state.is_over()))
            .collect();
        let share = live.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
        let looked = std::thread::scope(|scope| {
            let look = |units: &mut [&mut UnitView]| {
                units.iter_mut().filter_map(|unit| look_at_workspace(caller, unit)).collect::<Vec<_>>()
            };
            let threads: Vec<_> =
                live.chunks_mut(share).map(|units| scope.spawn(move || look(units))).collect();
            threads.into_iter().flat_map(|thread| thread.join().expect("looking does not panic")).collect()
        });
        caller.engine.show_need_of_worker(units)?;
        forecast::warn(caller, units, looked);
        Ok(self)
    }
}

fn overview(caller: &Caller) -> Result<Overview> {
    let rules = caller.engine.rules()?;
    let units = caller.engine.read(|state| {
        let mut units = state.select::<Unit>(Select::Lists(Unit::LIVE))?;
        units.extend(worth_showing(state.select(Select::Last(Unit::PAST, SEARCHED))?));
        let mut shown: std::collections::HashSet<String> =
            units.iter().map(|unit| unit.name.clone()).collect();
        for effect in state.select::<Effect>(Select::Lists(Effect::OPEN))? {
            if shown.insert(effect.unit.clone()) {
                units.push(Unit::find(state, &effect.unit)?);
            }
        }
        units.iter().map(|unit| UnitView::of(state, &rules.policy, unit)).collect::<Result<Vec<_>>>()
    })?;
    let (runs, delivery) = caller.engine.read(|state| Ok((RunTotals::recent(state)?, state.only()?)))?;
    let pull_request = delivery.filter(|_| rules.policy.forge.is_some());
    Ok(Overview {
        units,
        trunk: rules.trunk.map(|trunk| trunk.name),
        tip: rules.tip,
        trees: Vec::new(),
        runs,
        pull_request,
    })
}

/// Calls come by the hundred, and must not push work out of sight. A charge or a value that went through is no news.
fn worth_showing(mut past: Vec<Unit>) -> Vec<Unit> {
    let (mut code, mut calls) = (0..RECENT_CODE, 0..RECENT_CALLS);
    past.retain(|unit| match unit.branch {
        Some(_) => code.next().is_some(),
        None if unit.state == UnitState::Committed && is_charge_or_set(unit) => false,
        None => calls.next().is_some(),
    });
    past
}

/// A workspace that is gone or unreadable gets no count.
fn look_at_workspace(caller: &Caller, unit: &mut UnitView) -> Option<(String, Vec<String>)> {
    let top = caller.may_open(&unit.unit, unit.workspace.as_deref());
    let paths = top.and_then(|top| accede_workspace::uncommitted(top).ok());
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
