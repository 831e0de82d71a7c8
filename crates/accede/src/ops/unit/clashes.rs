use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use accede_core::records::{Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Code, Result, Severity};
use accede_engine::view::UnitView;

use crate::ops::{Access, Operation, Report, request, response};
use crate::{Caller, forecast};

const DEFAULT_LIMIT: usize = 100;
/// A returned unit with no branch is listed among the past, of which this many are looked at.
const RECENT: usize = 200;

request! {
    /// Show who clashes with whom: the findings and early warnings that name another unit.
    pub struct UnitClashes {
        /// How many to list, those that block first; 100 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<usize>,
    }
}

response! {
    pub struct Clashes {
        pub clashes: Vec<Clash>,
        /// How many there are, shown or not.
        pub total: usize,
        /// The state of each unit that is named.
        pub states: BTreeMap<String, UnitState>,
    }
}

response! {
    pub struct Clash {
        /// The unit that has the finding.
        pub unit: String,
        pub with: String,
        pub code: Code,
        pub severity: Severity,
        pub message: String,
    }
}

impl Operation for UnitClashes {
    const NAME: &'static str = "unit clashes";
    const ACCESS: Access = Access::Read;
    type Response = Clashes;

    fn run(&self, caller: &Caller) -> Result<Clashes> {
        let policy = caller.engine.rules()?.policy;
        let mut views = caller.engine.read(|state| {
            let mut units = state.select::<Unit>(Select::Last(Unit::PAST, RECENT))?;
            units.retain(|unit| unit.state == UnitState::Returned);
            units.extend(state.select(Select::Lists(Unit::LIVE))?);
            units.iter().map(|unit| UnitView::of(state, &policy, unit)).collect::<Result<Vec<_>>>()
        })?;
        forecast::warn(caller, &mut views, forecast::Looked::new());
        let mut clashes = Vec::new();
        for UnitView { unit, findings, .. } in &views {
            // To wait for another unit is no clash with it.
            for finding in findings.iter().filter(|finding| !finding.code.holds()) {
                clashes.extend(finding.with.iter().filter(|other| *other != unit).map(|other| Clash {
                    unit: unit.clone(),
                    with: other.clone(),
                    code: finding.code,
                    severity: finding.severity,
                    message: finding.message.clone(),
                }));
            }
        }
        clashes.sort_by_key(|clash| clash.severity);
        // Both units get an early warning.
        let mut seen = BTreeSet::new();
        clashes.retain(|Clash { unit, with, message, .. }| {
            seen.insert((unit.min(with).clone(), unit.max(with).clone(), message.clone()))
        });
        let total = clashes.len();
        clashes.truncate(self.limit.unwrap_or(DEFAULT_LIMIT));
        let mut states = BTreeMap::new();
        caller.engine.read(|state| {
            for name in clashes.iter().flat_map(|clash| [&clash.unit, &clash.with]) {
                states.extend(state.get::<Unit>(name)?.map(|unit| (unit.name, unit.state)));
            }
            Ok(())
        })?;
        Ok(Clashes { clashes, total, states })
    }
}

impl Report for Clashes {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        for Clash { unit, with, code, severity, message } in &self.clashes {
            let warning = if *severity == Severity::Warn { "warning, " } else { "" };
            writeln!(out, "{unit} with {with}\n  {warning}{code}: {message}")?;
        }
        match (self.total, self.total - self.clashes.len()) {
            (0, _) => writeln!(out, "no unit clashes with another"),
            (_, 0) => Ok(()),
            (_, more) => writeln!(out, "and {more} more"),
        }
    }
}
