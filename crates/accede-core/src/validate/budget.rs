//! Is there enough left in the budget?

use super::authority::{self, Cover};
use super::{Desk, Tally};
use crate::records::{Budget, Charge};
use crate::state::Records;
use crate::{Amount, Code, Finding, Result, Verb, derive, quoted};

/// Spending that is not part of an effect.
pub(super) fn spend(
    desk: &mut Desk,
    tally: &mut Tally,
    id: String,
    budget: &str,
    amount: Amount,
    estimate: bool,
) -> Result<()> {
    let cover = authority::require(desk, tally, Verb::Spend, budget, amount)?;
    let cost = Cost { id, budget, amount, estimate, purpose: &tally.unit.name };
    charge(desk, tally, cost, &cover)
}

pub(super) struct Cost<'a> {
    pub id: String,
    pub budget: &'a str,
    pub amount: Amount,
    pub estimate: bool,
    /// What the money is for, as a person would call it.
    pub purpose: &'a str,
}

pub(super) fn charge(desk: &mut Desk, tally: &mut Tally, cost: Cost, cover: &Cover) -> Result<()> {
    let Cost { id, budget: name, amount, estimate, purpose } = cost;
    let unit = &tally.unit.name;
    let Some(budget) = desk.state.get::<Budget>(name)?.map(|budget| budget.at(desk.now)) else {
        let finding = Finding::block(Code::OverBudget, name, format!("there is no budget named {name}"));
        let next =
            format!("an owner makes it: accede budget set {} {amount}; then submit again", quoted(name));
        tally.findings.push(finding.hint(next));
        return Ok(());
    };
    if amount > budget.remaining() || budget.spent > budget.limit {
        let (left, needed) = (budget.remaining(), budget.spent + amount);
        let others: Vec<_> = budget.spenders.iter().filter(|spender| *spender != unit).cloned().collect();
        let after = if others.is_empty() { String::new() } else { format!(" after {}", others.join(", ")) };
        let message = format!("{purpose} needs {amount} of budget {name}, which has {left} left{after}");
        let raise = format!("accede budget set {} {needed}", quoted(name));
        let mut finding = Finding::block(Code::OverBudget, name, message)
            .with(others)
            .hint(format!(
                "{left} left: raise the budget by {}: {raise}; then submit again",
                needed - budget.limit
            ))
            .hint(format!("or drop {purpose}: accede withdraw {unit}"));
        finding
            .hints
            .extend(budget.renews.map(|renews| format!("or submit again after {renews:.0}, when it renews")));
        tally.findings.push(finding);
        return Ok(());
    }
    let (actor, grants) = (tally.unit.actor().name.clone(), cover.grants.clone());
    let charge =
        Charge { id, budget: budget.name, amount, unit: unit.clone(), actor, grants, at: desk.now, estimate };
    derive::take_charge(&mut desk.state, &charge, desk.now)?;
    tally.taken.charges.push(charge);
    Ok(())
}
