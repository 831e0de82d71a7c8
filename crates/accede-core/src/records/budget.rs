//! Budgets, and the charges against them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::state::{Record, Records, Select, State};
use crate::{Amount, Error, Result, Span, quoted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub name: String,
    pub limit: Amount,
    /// What it counts, such as `EUR` or `tokens`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub period: Option<Span>,
    /// All that was charged from `since` on.
    pub spent: Amount,
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub renews: Option<Timestamp>,
    pub version: u64,
    /// The last few units that drew on it, newest last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spenders: Vec<String>,
}

impl Budget {
    /// Looks up a name that a user typed, as it stands `now`.
    pub fn find(state: &dyn State, name: &str, now: Timestamp) -> Result<Self> {
        if let Some(budget) = state.get::<Self>(name)? {
            return Ok(budget.at(now));
        }
        Err(Error::input("unknown-budget", format!("there is no budget named {name:?}"))
            .suggest(name, state.rows(Self::TABLE, Select::All)?.iter().map(|row| &row.key))
            .hint(format!("an owner makes it with: accede budget set {} AMOUNT", quoted(name))))
    }

    /// The budget as it stands `now`: fresh, if a new period has begun.
    #[must_use]
    pub fn at(mut self, now: Timestamp) -> Self {
        if let Some(renews) = self.renews.filter(|&renews| renews <= now) {
            (self.spent, self.renews) = (Amount::ZERO, self.next_period(now));
            // Whole periods may have passed in between.
            self.since = self.renews.zip(self.period).map_or(renews, |(end, span)| renews.max(end - span.0));
            self.spenders.clear();
        }
        self
    }

    /// Periods are counted from the epoch, so a day begins at midnight UTC.
    pub(crate) fn next_period(&self, now: Timestamp) -> Option<Timestamp> {
        let length = i64::try_from(self.period?.0.as_millis()).ok()?.max(1);
        Timestamp::from_millisecond((now.as_millisecond() / length + 1) * length).ok()
    }

    pub fn remaining(&self) -> Amount {
        self.limit - self.spent
    }
}

impl Record for Budget {
    const TABLE: &'static str = "budgets";

    fn key(&self) -> String {
        self.name.clone()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub id: String,
    pub budget: String,
    pub amount: Amount,
    pub unit: String,
    pub actor: String,
    /// The grant that allowed it and that grant's parents, whose limits it also counts against.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grants: Vec<String>,
    pub at: Timestamp,
    /// The true amount is still to be settled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimate: bool,
}

impl Record for Charge {
    const TABLE: &'static str = "charges";

    fn key(&self) -> String {
        self.id.clone()
    }

    /// Listed under the budget's name, by time.
    fn listing(&self) -> Option<(String, u64)> {
        Some((self.budget.clone(), self.at.as_microsecond().unsigned_abs()))
    }
}
