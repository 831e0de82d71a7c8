//! A held proposal, with all that a yes would make real.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use accede_core::action::Preview;
use accede_core::policy::Class;
use accede_core::records::{Budget, Hold, StoredValue, Unit};
use accede_core::state::{Records, State};
use accede_core::validate::effect::Resolved;
use accede_core::validate::review::is_author;
use accede_core::{Actor, Amount, Code, Finding, Policy, Proposed, Result};
use accede_engine::notify::needs_person;
use accede_engine::view::UnitView;
use jiff::Timestamp;
use serde_json::Value;

use crate::ops::response;
use crate::text;

response! {
    pub struct Waiting {
        #[serde(flatten)]
        pub unit: UnitView,
        pub needs: Vec<Need>,
        /// For `approve --terms`.
        pub terms: String,
        /// What a workflow asks.
        pub question: Option<String>,
        /// All that it does beside its code.
        pub intends: Vec<Intended>,
        /// What that spends in all, of each budget.
        pub spends: Vec<Cost>,
    }
}

response! {
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "kebab-case")]
    pub enum Need {
        Review,
        Approval,
        PolicyChange,
        /// The trunk fails its checks, or cannot be moved.
        Trunk,
        /// No worker is connected to run its checks.
        Worker,
    }
}

response! {
    #[serde(tag = "kind", rename_all = "kebab-case")]
    pub enum Intended {
        Effect {
            name: String,
            class: Class,
            args: Value,
            /// Absent if the policy no longer has the effect, or refuses its arguments.
            sends: Option<Preview>,
            cost: Option<Cost>,
        },
        Spend { cost: Cost },
        Set { key: String, from: Value, to: Value },
    }
}

response! {
    pub struct Cost {
        pub budget: String,
        pub amount: Amount,
        /// The true amount is settled later, and may be higher.
        pub estimate: bool,
        /// What the budget counts.
        pub unit: Option<String>,
        /// What the budget has now.
        pub remaining: Option<Amount>,
    }
}

impl Need {
    /// Leaves out a review that `reader` has given, or may not give.
    pub(super) fn all(policy: &Policy, unit: &Unit, reader: &Actor) -> Vec<Self> {
        let may_review =
            !is_author(unit, reader) && unit.reviews.iter().all(|review| review.by.name != reader.name);
        let need = |finding: &Finding| match finding.code {
            Code::ReviewNeeded if may_review => Some(Self::Review),
            Code::ApprovalNeeded => Some(Self::Approval),
            Code::PolicyChange => Some(Self::PolicyChange),
            Code::TrunkRed | Code::TrunkBusy => Some(Self::Trunk),
            Code::NoWorker => Some(Self::Worker),
            _ => None,
        };
        let mut needs: Vec<_> =
            unit.findings.iter().filter(|finding| needs_person(policy, finding)).filter_map(need).collect();
        needs.sort();
        needs.dedup();
        needs
    }
}

impl Waiting {
    pub(super) fn of(state: &dyn State, policy: &Policy, unit: &Unit, reader: &Actor) -> Result<Self> {
        let proposed = unit.proposal.iter().flat_map(|proposal| &proposal.manifest.proposed_effects);
        let intends = proposed.filter_map(|one| Intended::of(state, policy, one).transpose());
        let intends: Vec<_> = intends.collect::<Result<_>>()?;
        Ok(Self {
            unit: UnitView::of(state, policy, unit)?,
            needs: Need::all(policy, unit, reader),
            terms: accede_engine::units::terms(policy, unit),
            question: state.get::<Hold>(&unit.name)?.and_then(|hold| hold.question),
            spends: Cost::totals(&intends),
            intends,
        })
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let mut unit = UnitView { effects: Vec::new(), ..self.unit.clone() };
        let hints = unit.findings.iter_mut().flat_map(|finding| &mut finding.hints);
        for hint in hints.filter(|hint| hint.contains(": accede approve ")) {
            *hint += &format!(" --terms {}", self.terms);
        }
        text::unit(out, &unit, text::Detail::Glance)?;
        for intended in &self.intends {
            match intended {
                Intended::Effect { name, sends, .. } => {
                    writeln!(out, "  sends {name}")?;
                    for field in sends.iter().flat_map(|sends| &sends.fields) {
                        writeln!(out, "    {}: {}", field.name, field.text.replace('\n', "\n      | "))?;
                    }
                }
                Intended::Set { key, from, to } => writeln!(out, "  sets {key} from {from} to {to}")?,
                Intended::Spend { .. } => {}
            }
        }
        self.spends.iter().try_for_each(|cost| writeln!(out, "  spends {} of {}", cost.amount, cost.budget))
    }
}

impl Intended {
    fn of(state: &dyn State, policy: &Policy, proposed: &Proposed) -> Result<Option<Self>> {
        Ok(Some(match proposed {
            Proposed::Modify(_) => return Ok(None),
            Proposed::Set { key, to } => {
                let from = state.get::<StoredValue>(key)?.map(|stored| stored.value).unwrap_or_default();
                Self::Set { key: key.clone(), from, to: to.clone() }
            }
            Proposed::Spend { budget, amount, estimate } => {
                Self::Spend { cost: Cost::of(state, budget, *amount, *estimate)? }
            }
            Proposed::Effect(call) => {
                let resolved = Resolved::new(policy, call).ok();
                let definition = resolved.as_ref().map(|resolved| resolved.definition);
                let spends =
                    resolved.and_then(|resolved| resolved.definition.spends.as_ref().zip(resolved.amount));
                Self::Effect {
                    name: call.effect.clone(),
                    class: definition.map(|definition| definition.class).unwrap_or_default(),
                    args: call.args.clone(),
                    sends: definition.and_then(|definition| {
                        definition.action().preview(&call.effect, &call.args, None).ok()
                    }),
                    cost: spends
                        .map(|(spends, amount)| Cost::of(state, &spends.budget, amount, spends.estimate))
                        .transpose()?,
                }
            }
        }))
    }
}

impl Cost {
    fn totals(intends: &[Intended]) -> Vec<Self> {
        let mut totals = BTreeMap::<&str, Self>::new();
        for intended in intends {
            if let Intended::Spend { cost } | Intended::Effect { cost: Some(cost), .. } = intended {
                let total =
                    totals.entry(&cost.budget).or_insert(Self { amount: Amount::ZERO, ..cost.clone() });
                (total.amount, total.estimate) =
                    (total.amount + cost.amount, total.estimate || cost.estimate);
            }
        }
        totals.into_values().collect()
    }

    fn of(state: &dyn State, name: &str, amount: Amount, estimate: bool) -> Result<Self> {
        let budget = state.get::<Budget>(name)?.map(|budget| budget.at(Timestamp::now()));
        let remaining = budget.as_ref().map(Budget::remaining);
        Ok(Self {
            budget: name.to_owned(),
            amount,
            estimate,
            unit: budget.and_then(|budget| budget.unit),
            remaining,
        })
    }
}
