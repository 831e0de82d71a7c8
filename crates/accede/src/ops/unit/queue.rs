use std::fmt::{self, Write};

use accede_core::records::{CheckRun, Intent, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Event, Oid, Result};
use accede_engine::view::UnitView;
use jiff::Timestamp;

use crate::ops::{Access, Operation, Report, request, response};
use crate::{Caller, text};

const DEFAULT_LIMIT: usize = 25;
const CHECKS_SHOWN: usize = 10;
/// Checks are looked for among this many of the log's latest entries.
const ENTRIES_READ: u64 = 1000;

request! {
    /// Show the queue in its order, what is held beside it, and the latest checks.
    pub struct UnitQueue {
        /// How many queued units to list, and how many held ones; 25 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<usize>,
    }
}

response! {
    pub struct Queue {
        pub trunk: Option<String>,
        pub tip: Option<Oid>,
        /// The units that are decided, and with which the trunk is being moved.
        pub publishing: Vec<String>,
        pub queued: Vec<UnitView>,
        pub queued_total: usize,
        pub held: Vec<UnitView>,
        pub held_total: usize,
        /// Newest first.
        pub checks: Vec<RecentCheck>,
    }
}

response! {
    pub struct RecentCheck {
        /// The log entry that recorded it.
        pub entry: u64,
        #[schemars(with = "String")]
        pub time: Timestamp,
        pub name: String,
        pub tree: Oid,
        pub passed: bool,
        pub flaky: bool,
        pub milliseconds: u64,
        /// For a failure: how it ended, and the end of its output.
        pub ending: String,
        pub output: String,
    }
}

impl Operation for UnitQueue {
    const NAME: &'static str = "unit queue";
    const ACCESS: Access = Access::Read;
    type Response = Queue;

    fn run(&self, caller: &Caller) -> Result<Queue> {
        let (rules, checks) = (caller.engine.rules()?, recent_checks(caller)?);
        caller.engine.read(|state| {
            let units = state.select::<Unit>(Select::list(Unit::QUEUE))?;
            let (queued, held): (Vec<_>, Vec<_>) =
                units.iter().partition(|unit| unit.state == UnitState::Queued);
            let views = |units: &[&Unit]| {
                let shown = units.iter().take(self.limit.unwrap_or(DEFAULT_LIMIT));
                shown.map(|unit| UnitView::of(state, &rules.policy, unit)).collect::<Result<_>>()
            };
            Ok(Queue {
                trunk: rules.trunk.as_ref().map(|trunk| trunk.name.clone()),
                tip: rules.tip.clone(),
                publishing: state
                    .only::<Intent>()?
                    .iter()
                    .flat_map(Intent::units)
                    .map(String::from)
                    .collect(),
                queued: views(&queued)?,
                queued_total: queued.len(),
                held: views(&held)?,
                held_total: held.len(),
                checks,
            })
        })
    }
}

fn recent_checks(caller: &Caller) -> Result<Vec<RecentCheck>> {
    let ledger = &caller.engine.ledger;
    if ledger.is_new() {
        return Ok(Vec::new());
    }
    let entries = ledger.entries((ledger.next()?.number - 1).saturating_sub(ENTRIES_READ), ENTRIES_READ)?;
    let checks = entries.into_iter().rev().filter_map(|entry| {
        let Event::Checked(CheckRun { name, tree, passed, flaky, milliseconds, ending, output, .. }) =
            entry.event
        else {
            return None;
        };
        let (entry, time) = (entry.number, entry.time);
        Some(RecentCheck { entry, time, name, tree, passed, flaky, milliseconds, ending, output })
    });
    Ok(checks.take(CHECKS_SHOWN).collect())
}

impl Report for Queue {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{} queued, {} held", self.queued_total, self.held_total)?;
        self.publishing.iter().try_for_each(|unit| writeln!(out, "publishing {unit}"))?;
        self.queued
            .iter()
            .chain(&self.held)
            .try_for_each(|unit| text::unit(out, unit, text::Detail::Glance))?;
        self.checks.iter().try_for_each(|check| {
            let verdict = if check.passed { "passed" } else { &check.ending };
            writeln!(out, "check `{}` {verdict}, {}", check.name, text::ago(check.time))
        })
    }
}
