//! The books on budgets and on grants' limits.

use jiff::Timestamp;

use crate::records::{Budget, Charge, Grant};
use crate::state::{Overlay, Records};
use crate::{Amount, Result, Span};

const SPENDERS_KEPT: usize = 3;

pub fn set_budget(
    state: &mut Overlay,
    name: &str,
    limit: Amount,
    unit: &Option<String>,
    period: Option<Span>,
    now: Timestamp,
) -> Result<()> {
    let old = state.get::<Budget>(name)?.unwrap_or_default().at(now);
    let version = old.version + 1;
    let budget = Budget { name: name.to_owned(), limit, unit: unit.clone(), period, version, ..old };
    state.put(&Budget { renews: budget.next_period(now), ..budget });
    Ok(())
}

pub fn take_charge(state: &mut Overlay, charge: &Charge, now: Timestamp) -> Result<()> {
    state.put(charge);
    adjust(state, charge, Amount::ZERO, now)
}

/// Replaces a charge's amount with its final one: a settled estimate, or nothing for a refund.
pub fn revise(state: &mut Overlay, id: &str, amount: Amount, now: Timestamp) -> Result<()> {
    let mut before = Amount::ZERO;
    let charge = state.change(id, |charge: &mut Charge| {
        before = std::mem::replace(&mut charge.amount, amount);
        charge.estimate = false;
    })?;
    adjust(state, &charge, before, now)
}

fn adjust(state: &mut Overlay, charge: &Charge, before: Amount, now: Timestamp) -> Result<()> {
    state.change(&charge.budget, |budget: &mut Budget| {
        *budget = std::mem::take(budget).at(now);
        budget.version += 1;
        // A charge of a past period neither burdens nor refills this one.
        if charge.at >= budget.since {
            budget.spent = budget.spent - before + charge.amount;
            budget.spenders.retain(|unit| *unit != charge.unit);
            budget.spenders.extend((charge.amount > Amount::ZERO).then(|| charge.unit.clone()));
            budget.spenders.drain(..budget.spenders.len().saturating_sub(SPENDERS_KEPT));
        }
    })?;
    for grant in &charge.grants {
        state.change(grant, |grant: &mut Grant| grant.spent = grant.spent - before + charge.amount)?;
    }
    Ok(())
}
