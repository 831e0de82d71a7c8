//! Owners and reviewers, who give and take at any moment.

use std::time::Duration;

use accede_core::records::{Approval, Charge, Consent, Effect, Grant, Review, UnitState};
use accede_core::state::{Records, Select};
use accede_core::{Actor, Amount, Event, Result, Span, digest};
use accede_engine::outbox::{Resolution, needs_owner};
use accede_ledger::Transaction;
use serde_json::Value;

use crate::agents::{AGENTS, BUDGETS, changeable};
use crate::judge::key_of;
use crate::trunk::policy_of;
use crate::world::{Focus, World, lock};

const PERMISSIONS: [&str; 4] = ["effect:*", "effect:plain", "spend:*", "set:*"];

impl World<'_> {
    /// Under one of the policies, only `ana` is an owner.
    pub fn owner(&self) -> Actor {
        Actor::person(self.word(&["ana", "bo"]))
    }

    pub fn found(&self) -> Result<()> {
        self.ledger.write(&self.owner(), |transaction| {
            BUDGETS.iter().try_for_each(|name| transaction.log(self.budget(name)).map(drop))?;
            (0..4).try_for_each(|_| transaction.log(self.grant(transaction, None)).map(drop))?;
            transaction.log(self.approval(transaction)).map(drop)
        })
    }

    pub fn govern(&self) -> Result<()> {
        self.ledger.write(&self.owner(), |transaction| {
            let grant = self.pick(&transaction.select::<Grant>(Select::All)?).map(|grant| grant.id.clone());
            let event = match self.below(10) {
                0 => Some(self.budget(&self.word(&BUDGETS))),
                1 => Some(self.grant(transaction, None)),
                2 | 3 => Some(self.grant(transaction, grant)),
                4 | 5 => grant.map(|grant| Event::GrantRevoked { grant }),
                6 | 7 => Some(self.approval(transaction)),
                8 => self
                    .pick(&transaction.select::<Approval>(Select::All)?)
                    .map(|approval| Event::ApprovalRevoked { approval: approval.name.clone() }),
                _ => self
                    .pick(&transaction.select::<Charge>(Select::All)?)
                    .filter(|charge| charge.estimate)
                    .map(|charge| Event::EstimateSettled {
                        charge: charge.id.clone(),
                        amount: self.amount(5),
                    }),
            };
            event.map_or(Ok(()), |event| transaction.log(event).map(drop))
        })
    }

    fn budget(&self, name: &str) -> Event {
        let period = (name == "daily").then_some(Span(Duration::from_secs(300)));
        Event::BudgetSet {
            name: name.to_owned(),
            limit: self.amount(9) + self.amount(if self.focus == Focus::Outbox { 90 } else { 9 }),
            unit: None,
            period,
        }
    }

    fn expiry(&self) -> Option<jiff::Timestamp> {
        self.one_in(3).then(|| self.now() + Duration::from_secs(10 + self.below(300) as u64))
    }

    fn grant(&self, transaction: &Transaction, parent: Option<String>) -> Event {
        let permissions = [PERMISSIONS[0].to_owned(), self.word(&PERMISSIONS)];
        Event::Granted(Grant {
            id: format!("g{}", transaction.next().number),
            holder: self.word(&AGENTS),
            by: "ana".to_owned(),
            permissions: permissions[self.below(2)..].iter().flat_map(|text| text.parse()).collect(),
            expires: self.expiry(),
            limit: self.one_in(2).then(|| self.amount(6)),
            spent: Amount::ZERO,
            parent,
            revoked: false,
        })
    }

    fn definition(&self, effect: &str) -> String {
        digest(&self.policies[policy_of(&lock(&self.branch).tip())].effects[effect])
    }

    fn approval(&self, transaction: &Transaction) -> Event {
        let issued = transaction.next().number;
        Event::ApprovalIssued(Approval {
            name: format!("a{issued}"),
            by: self.owner().name,
            issued,
            effect: "plain".to_owned(),
            definition: self.definition("plain"),
            max: self.one_in(2).then(|| self.amount(3)),
            condition: "args.order != 1".parse().ok().filter(|_| self.one_in(3)),
            uses: 1 + u32::from(self.one_in(4)),
            expires: self.expiry(),
            revoked: false,
            used_by: None,
        })
    }

    /// Reviews, approves, denies or withdraws a proposal.
    pub fn answer(&self) -> Result<()> {
        let (Some(name), owner) = (self.recent_unit(), self.owner()) else { return Ok(()) };
        self.ledger.write(&owner, |transaction| {
            let unit = changeable(transaction, &name)?.filter(|unit| unit.state != UnitState::Withdrawn);
            let Some(proposal) = unit.and_then(|unit| unit.proposal) else { return Ok(()) };
            let unit = name.clone();
            let event = match (self.below(8), proposal.head) {
                (0, _) => Event::Withdrawn { unit },
                (1..5, Some(head)) => {
                    let by = Actor::agent(self.word(&AGENTS));
                    Event::Reviewed {
                        unit,
                        review: Review { by, head, accepted: !self.one_in(5), note: None },
                    }
                }
                _ => {
                    let denied = self.one_in(6);
                    let allowed = (!denied).then(|| ("plain".to_owned(), self.definition("plain")));
                    let consent = Consent {
                        by: owner.clone(),
                        proposal: proposal.number,
                        denied,
                        gate: !denied,
                        effects: allowed.into_iter().collect(),
                        unreviewed: (!denied && self.one_in(4)).then(|| "urgent".to_owned()),
                    };
                    Event::Answered { unit, consent }
                }
            };
            transaction.log(event).map(drop)
        })
    }

    pub fn resolve(&self, id: &str) -> Result<()> {
        let (effect, key) = self.ledger.read(|state| {
            let effect = Effect::find(state, id)?;
            Ok((effect.clone(), key_of(state, &effect)?))
        })?;
        let resolution = match self.truth(&key).filter(|_| needs_owner(&effect)) {
            None => return Ok(()),
            Some(true) => Resolution::Done(Value::Null),
            Some(false) if self.one_in(2) => Resolution::Again,
            Some(false) => Resolution::NotDone,
        };
        self.with_outbox(&self.rules()?, &Actor::person("ana"), |outbox| outbox.resolve(id, None, resolution))
    }
}
