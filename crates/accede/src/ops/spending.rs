//! All budgets at a glance, and one over time.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use accede_core::records::{Budget, Charge};
use accede_core::state::{Records, Select, State};
use accede_core::{Amount, Context, Result, Span};
use jiff::Timestamp;

use super::budget::Balance;
use super::{Access, Operation, Report, request, response};
use crate::{Caller, text};

const MOST_STEPS: i64 = 60;
const MOST_CHARGES: usize = 100_000;
const LATEST_SHOWN: usize = 10;
const DAY: i64 = 86_400;
/// In seconds. A history that these do not cover goes by whole days.
const STEPS: [i64; 10] = [1, 10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 12 * 3600];

request! {
    /// List the budgets, with what was spent of each.
    pub struct BudgetList {}
}

request! {
    /// Show a budget's spending over time, from its latest 100,000 charges at most.
    pub struct BudgetHistory {
        pub name: String,
        /// How far back; to its first charge by default
        #[arg(long = "for", value_name = "DURATION")]
        #[serde(rename = "for")]
        pub span: Option<Span>,
    }
}

response! {
    pub struct Budgets {
        pub budgets: Vec<Balance>,
    }
}

response! {
    pub struct History {
        /// With `by_actor` added up over these steps.
        #[serde(flatten)]
        pub balance: Balance,
        /// The length of each step.
        pub seconds: i64,
        /// Oldest first. The last one holds this moment.
        pub steps: Vec<Step>,
        /// Newest first.
        pub latest: Vec<Charged>,
    }
}

response! {
    pub struct Step {
        #[schemars(with = "String")]
        pub from: Timestamp,
        /// What was charged within it, and not given back since.
        pub amount: Amount,
        /// What was spent by its end, if that lies in the current period.
        pub spent: Option<Amount>,
    }
}

response! {
    pub struct Charged {
        #[schemars(with = "String")]
        pub at: Timestamp,
        pub amount: Amount,
        pub unit: String,
        pub actor: String,
        pub estimate: bool,
    }
}

impl Operation for BudgetList {
    const NAME: &'static str = "budget list";
    const ACCESS: Access = Access::Read;
    type Response = Budgets;

    fn run(&self, caller: &Caller) -> Result<Budgets> {
        let budgets = caller.engine.read(|state| state.select::<Budget>(Select::All))?;
        Ok(Budgets {
            budgets: budgets.into_iter().map(|budget| Balance::of(budget.at(Timestamp::now()))).collect(),
        })
    }
}

impl Operation for BudgetHistory {
    const NAME: &'static str = "budget history";
    const ACCESS: Access = Access::Read;
    type Response = History;

    fn run(&self, caller: &Caller) -> Result<History> {
        let now = Timestamp::now();
        let asked =
            self.span.map(|span| now.checked_sub(span.0).unwrap_or_default().max(Timestamp::UNIX_EPOCH));
        let (budget, charges) = caller.engine.read(|state| {
            Ok((
                Budget::find(state, &self.name, now)?,
                charges_since(state, &self.name, asked.unwrap_or_default())?,
            ))
        })?;
        let oldest = charges.last().map(|charge| charge.at);
        let start = asked.filter(|_| charges.len() < MOST_CHARGES).or(oldest).unwrap_or(now);
        // The database's clock may be ahead of this machine's.
        let end = charges.first().map_or(now, |charge| charge.at.max(now));
        history(budget, &charges, start.min(end), end)
    }
}

/// Newest first.
fn charges_since(state: &dyn State, budget: &str, start: Timestamp) -> Result<Vec<Charge>> {
    let mut count = 256;
    loop {
        let mut charges = state.select::<Charge>(Select::Last(budget, count))?;
        charges.retain(|charge| charge.at >= start);
        if charges.len() < count || count == MOST_CHARGES {
            return Ok(charges);
        }
        count = (count * 8).min(MOST_CHARGES);
    }
}

fn history(budget: Budget, charges: &[Charge], start: Timestamp, end: Timestamp) -> Result<History> {
    let least = (end.as_second() - start.as_second()) / MOST_STEPS + 1;
    let seconds = STEPS.into_iter().find(|&step| step >= least).unwrap_or((least / DAY + 1) * DAY);
    let (mut steps, mut by_actor) = (Vec::new(), BTreeMap::<String, Amount>::new());
    // Backwards from what is spent now, so that older charges need not be read.
    let (mut spent, mut rest) = (budget.spent, charges.iter().peekable());
    for index in (start.as_second() / seconds..=end.as_second() / seconds).rev() {
        let from = Timestamp::from_second(index * seconds).context("divide the history into steps")?;
        let is_current = (index + 1) * seconds > budget.since.as_second();
        let mut step = Step { from, amount: Amount::ZERO, spent: is_current.then_some(spent) };
        while let Some(charge) = rest.next_if(|charge| charge.at >= from) {
            for total in [&mut step.amount, by_actor.entry(charge.actor.clone()).or_default()] {
                *total = *total + charge.amount;
            }
        }
        spent = spent - step.amount;
        steps.push(step);
    }
    steps.reverse();
    let latest = charges.iter().take(LATEST_SHOWN).cloned();
    let latest = latest.map(|Charge { at, amount, unit, actor, estimate, .. }| Charged {
        at,
        amount,
        unit,
        actor,
        estimate,
    });
    Ok(History {
        balance: Balance { by_actor, ..Balance::of(budget) },
        seconds,
        steps,
        latest: latest.collect(),
    })
}

impl Report for Budgets {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.budgets.is_empty() {
            writeln!(out, "there is no budget")?;
            text::hints(out, &["accede budget set NAME AMOUNT".to_owned()])?;
        }
        self.budgets.iter().try_for_each(|budget| budget.write(out))
    }
}

impl Report for History {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.balance.write(out)?;
        let mut steps = self.steps.iter().filter(|step| step.amount > Amount::ZERO);
        steps.try_for_each(|step| writeln!(out, "  from {:.0}: {}", step.from, step.amount))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_add_up_to_the_charges_and_the_running_total_begins_with_the_period() {
        let (at, amount) =
            (|second| Timestamp::from_second(second).unwrap(), |text: &str| text.parse::<Amount>().unwrap());
        let charge = |second, text| Charge {
            id: String::new(),
            budget: String::new(),
            amount: amount(text),
            unit: String::new(),
            actor: "bot".into(),
            grants: Vec::new(),
            at: at(second),
            estimate: false,
        };
        let charges =
            [charge(DAY + 7300, "0.1"), charge(DAY + 7200, "0.2"), charge(DAY, "5"), charge(DAY - 1, "70")];
        let budget =
            Budget { limit: amount("100"), spent: amount("5.3"), since: at(DAY), ..Budget::default() };
        let history = history(budget, &charges, at(DAY - 40 * 3600 + DAY), at(DAY + 30 * 3600)).unwrap();
        assert_eq!((history.seconds, history.balance.by_actor["bot"]), (3600, amount("75.3")));
        let busy = history.steps.iter().filter(|step| step.amount > Amount::ZERO);
        assert_eq!(
            busy.map(|step| (step.amount, step.spent)).collect::<Vec<_>>(),
            [(amount("70"), None), (amount("5"), Some(amount("5"))), (amount("0.3"), Some(amount("5.3")))]
        );
    }
}
