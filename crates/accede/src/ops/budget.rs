use std::collections::BTreeMap;
use std::fmt::{self, Write};

use accede_core::records::{Budget, Charge, Unit, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Amount, Error, Event, Finding, Result, Span, check_key};
use accede_engine::Engine;
use jiff::Timestamp;

use super::{Access, Exit, Operation, Report, request, response};
use crate::{Caller, text};

request! {
    /// Make a budget, or change its limit. What was spent stays spent.
    pub struct BudgetSet {
        pub name: String,
        #[arg(allow_negative_numbers = true)]
        pub amount: Amount,
        /// Start afresh each period, counted from midnight UTC
        #[arg(long, value_name = "DURATION")]
        pub period: Option<Span>,
        /// Remove the period that it has
        #[arg(long, conflicts_with = "period")]
        #[serde(default)]
        pub no_period: bool,
        /// What it counts, such as EUR or tokens
        #[arg(long)]
        pub unit: Option<String>,
    }
}

request! {
    /// Show a budget's limit, what was spent and what remains.
    pub struct BudgetShow {
        pub name: String,
        /// Also add up this period's spending by actor and by unit
        #[arg(long)]
        #[serde(default)]
        pub totals: bool,
    }
}

request! {
    /// Charge a budget. Repeating a key charges nothing more.
    pub struct BudgetCharge {
        pub name: String,
        #[arg(allow_negative_numbers = true)]
        pub amount: Amount,
        #[arg(long)]
        pub key: String,
        /// The amount is an estimate, to be replaced with `budget settle`
        #[arg(long)]
        #[serde(default)]
        pub estimate: bool,
    }
}

request! {
    /// Replace an estimate with what it really cost, even if that is past the limit.
    pub struct BudgetSettle {
        pub name: String,
        #[arg(allow_negative_numbers = true)]
        pub amount: Amount,
        /// The key of the charge, or the id of the effect, or the unit that made the estimate
        #[arg(long)]
        pub key: String,
    }
}

response! {
    pub struct Balance {
        pub budget: String,
        pub limit: Amount,
        pub spent: Amount,
        pub remaining: Amount,
        /// For a declared read of `budget:NAME`.
        pub version: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unit: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub period: Option<Span>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<String>")]
        pub renews: Option<Timestamp>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        pub by_actor: BTreeMap<String, Amount>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        pub by_unit: BTreeMap<String, Amount>,
        /// Why a charge was refused.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub findings: Vec<Finding>,
    }
}

impl Balance {
    pub(super) fn of(budget: Budget) -> Self {
        let remaining = budget.remaining();
        let Budget { name, limit, spent, version, unit, period, renews, .. } = budget;
        let (by_actor, by_unit, findings) = Default::default();
        Self {
            budget: name,
            limit,
            spent,
            remaining,
            version,
            unit,
            period,
            renews,
            by_actor,
            by_unit,
            findings,
        }
    }
}

impl Operation for BudgetSet {
    const NAME: &'static str = "budget set";
    const ACCESS: Access = Access::Owner;
    type Response = Balance;

    fn run(&self, caller: &Caller) -> Result<Balance> {
        check_key("a budget's name", &self.name)?;
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let old = transaction.get::<Budget>(&self.name)?.unwrap_or_default();
            let (unit, period) =
                (self.unit.clone().or(old.unit), self.period.or(old.period).filter(|_| !self.no_period));
            transaction.log(Event::BudgetSet {
                name: self.name.clone(),
                limit: self.amount,
                unit,
                period,
            })?;
            Budget::find(transaction, &self.name, transaction.now()).map(Balance::of)
        })
    }
}

impl Operation for BudgetShow {
    const NAME: &'static str = "budget show";
    const ACCESS: Access = Access::Read;
    type Response = Balance;

    fn run(&self, caller: &Caller) -> Result<Balance> {
        caller.engine.read(|state| {
            let budget = Budget::find(state, &self.name, Timestamp::now())?;
            let (since, mut balance) = (budget.since, Balance::of(budget));
            let charges =
                if self.totals { state.select::<Charge>(Select::list(&self.name))? } else { Vec::new() };
            for Charge { actor, unit, amount, .. } in charges.into_iter().filter(|charge| charge.at >= since)
            {
                for total in
                    [balance.by_actor.entry(actor).or_default(), balance.by_unit.entry(unit).or_default()]
                {
                    *total = *total + amount;
                }
            }
            Ok(balance)
        })
    }
}

impl Operation for BudgetCharge {
    const NAME: &'static str = "budget charge";
    const ACCESS: Access = Access::Write;
    const IS_REPEATABLE: bool = true;
    type Response = Balance;

    fn run(&self, caller: &Caller) -> Result<Balance> {
        let (unit, budget) =
            caller.engine.call_charge(&caller.actor, &self.name, self.amount, &self.key, self.estimate)?;
        let findings = if unit.state == UnitState::Committed { Vec::new() } else { unit.findings };
        Ok(Balance { findings, ..Balance::of(budget) })
    }

    fn exit(&self, balance: &Balance) -> Exit {
        Exit::unless(!balance.findings.is_empty())
    }
}

impl Operation for BudgetSettle {
    const NAME: &'static str = "budget settle";
    const ACCESS: Access = Access::Write;
    type Response = Balance;

    fn run(&self, caller: &Caller) -> Result<Balance> {
        let (policy, key) = (caller.engine.rules()?.policy, &self.key);
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let mut ids = Vec::new();
            for name in [&Engine::charge_unit(&self.name, key), key] {
                for proposal in transaction.get::<Unit>(name)?.and_then(|unit| unit.proposal).iter() {
                    let indexes = 0..proposal.manifest.proposed_effects.len();
                    ids.extend(indexes.flat_map(|index| ['c', 'e'].map(|letter| proposal.id(letter, index))));
                }
            }
            let charges = ids.iter().chain([key]).filter_map(|id| transaction.get::<Charge>(id).transpose());
            let charges =
                charges.collect::<Result<Vec<_>>>()?.into_iter().filter(|charge| charge.budget == self.name);
            let Some(charge) = charges.min_by_key(|charge| !charge.estimate) else {
                return Err(Error::input(
                    "unknown-charge",
                    format!("{} has no charge with the key {key:?}", self.name),
                ));
            };
            if charge.actor != caller.actor.name {
                policy.require_owner(&caller.actor, "settle another's estimate")?;
            }
            if charge.estimate {
                transaction.log(Event::EstimateSettled { charge: charge.id, amount: self.amount })?;
            } else if charge.amount != self.amount {
                return Err(Error::refused(
                    "not-estimate",
                    format!("the charge {key:?} is final, at {}", charge.amount),
                ));
            }
            Budget::find(transaction, &self.name, transaction.now()).map(Balance::of)
        })
    }
}

impl Report for Balance {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        text::refusal(out, "not charged", &self.findings)?;
        let unit = self.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        write!(
            out,
            "{}: {} of {}{unit} spent, {} left",
            self.budget, self.spent, self.limit, self.remaining
        )?;
        self.renews.iter().try_for_each(|renews| write!(out, " until {renews:.0}"))?;
        writeln!(out)?;
        for (kind, totals) in [("actor", &self.by_actor), ("unit", &self.by_unit)] {
            totals.iter().try_for_each(|(name, amount)| writeln!(out, "  {kind} {name}: {amount}"))?;
        }
        Ok(())
    }
}
