//! The record of agents' runs, and what they have cost.

use std::fmt::{self, Write};
use std::time::Duration;

use accede_core::records::{Unit, UnitState};
use accede_core::state::{Record, Records, Select, State};
use accede_core::{Amount, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ops::{Report, response};

const LIST: &str = "all";
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "AgentRun")]
pub struct Run {
    pub(crate) id: String,
    pub(crate) unit: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    at: Timestamp,
    /// Claiming, making the workspace and setting it up.
    arrival_milliseconds: u64,
    milliseconds: u64,
    /// What the agent reported for the whole run, or else the estimate.
    cost: Option<Amount>,
}

impl Run {
    pub fn new(id: &str, unit: &str, arrival: Duration, cost: Option<Amount>) -> Self {
        let (id, unit, arrival_milliseconds) = (id.to_owned(), unit.to_owned(), arrival.as_millis() as u64);
        Self { id, unit, at: Timestamp::now(), arrival_milliseconds, milliseconds: 0, cost }
    }

    pub fn finish(&mut self, took: Duration, cost: Option<Amount>) {
        (self.milliseconds, self.cost) = (took.as_millis() as u64, cost.or(self.cost));
    }
}

impl Record for Run {
    const TABLE: &'static str = "agent-runs";

    fn key(&self) -> String {
        self.id.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((LIST.to_owned(), self.at.as_microsecond().unsigned_abs()))
    }
}

response! {
    /// The supervised runs of the last seven days. Every run counts, whether or not anything came of it.
    #[derive(Default)]
    pub struct RunTotals {
        pub runs: u64,
        /// The runs with no reported or estimated cost.
        pub unpriced: u64,
        pub cost: Amount,
        /// The part of `cost` that went to units which have not landed.
        pub unlanded_cost: Amount,
        /// Arrival included.
        pub milliseconds: u64,
        /// Claiming, making workspaces and setting them up.
        pub arrival_milliseconds: u64,
    }
}

impl RunTotals {
    pub(crate) fn recent(state: &dyn State) -> Result<Option<Self>> {
        let (since, mut limit) = (Timestamp::now() - RECENT, 256);
        let runs = loop {
            let runs = state.select::<Run>(Select::Last(LIST, limit))?;
            if runs.len() < limit || runs.last().is_some_and(|run| run.at < since) {
                break runs;
            }
            limit *= 4;
        };
        let mut totals = Self::default();
        for run in runs.iter().filter(|run| run.at >= since) {
            totals.runs += 1;
            totals.unpriced += u64::from(run.cost.is_none());
            totals.milliseconds += run.milliseconds + run.arrival_milliseconds;
            totals.arrival_milliseconds += run.arrival_milliseconds;
            totals.cost = totals.cost + run.cost.unwrap_or_default();
            if let Some(cost) = run.cost
                && Unit::find(state, &run.unit)?.state != UnitState::Committed
            {
                totals.unlanded_cost = totals.unlanded_cost + cost;
            }
        }
        Ok((totals.runs > 0).then_some(totals))
    }
}

impl Report for RunTotals {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let time = |milliseconds: u64| SignedDuration::from_secs(milliseconds.div_ceil(1_000) as i64);
        let (all, arrival) = (time(self.milliseconds), time(self.arrival_milliseconds));
        write!(out, "runs       {} in 7 days, taking {all:#} with {arrival:#} of arrival", self.runs)?;
        if self.unpriced < self.runs {
            write!(out, ", costing {} with {} on work that has not landed", self.cost, self.unlanded_cost)?;
        }
        writeln!(
            out,
            "{}",
            if self.unpriced > 0 { format!("  ({} reported no cost)", self.unpriced) } else { String::new() }
        )
    }
}
