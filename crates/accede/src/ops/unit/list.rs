use std::cmp::Reverse;
use std::fmt::{self, Write};

use accede_core::Result;
use accede_core::records::Unit;
use accede_core::state::{Records, Select};
use accede_engine::view::UnitView;

use crate::ops::{Access, Operation, Report, request, response};
use crate::{Caller, text};

const DEFAULT_LIMIT: usize = 50;
/// How far back a search of the past goes, since it reads each unit.
const SEARCHED: usize = 10_000;

request! {
    /// List the units that are at work or in the queue, or else the past ones; the latest to change come first.
    pub struct UnitList {
        /// Those that are committed or withdrawn, or were returned and have no branch
        #[arg(long)]
        #[serde(default)]
        pub past: bool,
        /// Only those with this in their name, intent, author or state. Of the past, the latest 10,000 are searched.
        #[arg(long, value_name = "TEXT")]
        pub matching: Option<String>,
        /// Leave out this many at the start
        #[arg(long, value_name = "COUNT")]
        pub skip: Option<usize>,
        /// How many to list; 50 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<usize>,
    }
}

response! {
    pub struct Units {
        pub units: Vec<UnitView>,
        /// Others follow.
        pub more: bool,
    }
}

impl Operation for UnitList {
    const NAME: &'static str = "unit list";
    const ACCESS: Access = Access::Read;
    type Response = Units;

    fn run(&self, caller: &Caller) -> Result<Units> {
        let (policy, skip) = (caller.engine.rules()?.policy, self.skip.unwrap_or(0));
        let end = skip.saturating_add(self.limit.unwrap_or(DEFAULT_LIMIT));
        let wanted = self.matching.as_deref().unwrap_or_default().trim().to_lowercase();
        let select = match self.past {
            false => Select::Lists(Unit::LIVE),
            true if wanted.is_empty() => Select::Last(Unit::PAST, end.saturating_add(1)),
            true => Select::Last(Unit::PAST, SEARCHED),
        };
        caller.engine.read(|state| {
            let mut units = state.select::<Unit>(select)?;
            units.retain(|unit| {
                let (intent, state) = (unit.intent.as_deref().unwrap_or_default(), unit.state.to_string());
                [&unit.name, intent, &unit.actor().name, &state]
                    .iter()
                    .any(|text| text.to_lowercase().contains(&wanted))
            });
            units.sort_by_key(|unit| Reverse(unit.changed));
            let views = units.iter().take(end).skip(skip).map(|unit| UnitView::of(state, &policy, unit));
            Ok(Units { units: views.collect::<Result<_>>()?, more: units.len() > end })
        })
    }
}

impl Report for Units {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.units.iter().try_for_each(|unit| text::unit(out, unit, text::Detail::Glance))?;
        match (self.units.is_empty(), self.more) {
            (_, true) => writeln!(out, "there are more: see --skip and --limit"),
            (true, false) => writeln!(out, "no such units"),
            _ => Ok(()),
        }
    }
}
