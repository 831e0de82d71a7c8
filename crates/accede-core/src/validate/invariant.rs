//! Do the conditions over values and budgets still hold after the task?

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Tally;
use crate::policy::Invariant;
use crate::records::{Budget, StoredValue};
use crate::state::{Record, Records, Select, State};
use crate::{Code, Finding, Policy, Result};

pub(super) fn any(policy: &Policy) -> bool {
    policy.invariants.values().any(|invariant| matches!(invariant, Invariant::Expr(_)))
}

/// `after` is the state with the whole task applied.
pub(super) fn check(after: &dyn State, policy: &Policy, now: Timestamp, tallies: &mut [Tally]) -> Result<()> {
    for (name, invariant) in &policy.invariants {
        let Invariant::Expr(condition) = invariant else { continue };
        let (value_keys, budget_keys) = (condition.keys_of("values"), condition.keys_of("budgets"));
        let reads =
            |keys: &Option<Vec<&str>>, key: &str| keys.as_ref().is_none_or(|keys| keys.contains(&key));
        // A task that cannot change the answer is not blamed for it, unless it asked for it by name.
        let involved = |tally: &Tally| {
            tally.taken.sets.iter().any(|set| reads(&value_keys, &set.key))
                || tally.taken.charges.iter().any(|charge| reads(&budget_keys, &charge.budget))
                || tally.conditions.contains(&name)
        };
        if !tallies.iter().any(involved) {
            continue;
        }
        let stored = load::<StoredValue>(after, &value_keys)?;
        let values: Value = stored.iter().map(|stored| (&stored.key, stored.value.clone())).collect();
        let budgets: Value =
            load::<Budget>(after, &budget_keys)?.into_iter().map(|budget| describe(budget, now)).collect();
        let message = match condition.holds(&[("values", &values), ("budgets", &budgets)]) {
            Ok(true) => continue,
            Ok(false) => format!("invariant {name} would no longer hold: {condition}"),
            Err(cause) => format!("invariant {name} denies it: {cause}"),
        };
        let mut latest: Vec<_> = stored.iter().collect();
        latest.retain(|stored| tallies.iter().all(|tally| tally.unit.name != stored.unit));
        latest.sort_by_key(|stored| std::cmp::Reverse(stored.entry));
        latest.truncate(3);
        let others: String =
            latest.iter().map(|stored| format!("; {} set {}", stored.unit, stored.key)).collect();
        let finding = Finding::block(Code::Invariant, name, message + &others)
            .with(latest.iter().map(|stored| &stored.unit))
            .hint(
                "read the values again (accede value get KEY), propose what keeps it true, and submit again",
            );
        for tally in tallies.iter_mut().filter(|tally| involved(tally)) {
            tally.findings.push(finding.clone());
        }
    }
    Ok(())
}

fn load<R: Record>(state: &dyn State, keys: &Option<Vec<&str>>) -> Result<Vec<R>> {
    match keys {
        Some(keys) => {
            let keys: std::collections::BTreeSet<_> = keys.iter().collect();
            keys.into_iter().filter_map(|key| state.get(key).transpose()).collect()
        }
        None => state.select(Select::All),
    }
}

fn describe(budget: Budget, now: Timestamp) -> (String, Value) {
    let budget = budget.at(now);
    let [limit, spent, remaining] =
        [budget.limit, budget.spent, budget.remaining()].map(|amount| amount.approximate());
    (budget.name, json!({"limit": limit, "spent": spent, "remaining": remaining}))
}
