//! The entries of the log. These shapes are stored: add to them, and never change what one means.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::{
    Accesses, Approval, CheckRun, Commitment, Consent, Effect, Grant, Intent, KnownPolicy, Outcome, Proposal,
    Review, Task, TrunkPosition, Unit, UnitState, Waiver,
};
use crate::state::Record;
use crate::{Actor, Amount, Finding, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub number: u64,
    pub time: Timestamp,
    /// Whose command wrote it.
    pub actor: Actor,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    PolicySeen(KnownPolicy),
    /// The trunk was found somewhere that accede did not put it.
    TrunkMoved(TrunkPosition),

    TaskCreated(Task),
    Started(Box<Unit>),
    Proposed {
        unit: String,
        proposal: Box<Proposal>,
    },
    Reviewed {
        unit: String,
        review: Review,
    },
    Answered {
        unit: String,
        consent: Consent,
    },
    Waived {
        unit: String,
        waiver: Waiver,
    },
    /// More of what the unit's commands were seen to do.
    Observed {
        unit: String,
        accesses: Accesses,
    },
    /// The unit was held, returned, or put back in the queue.
    Judged {
        unit: String,
        state: UnitState,
        findings: Vec<Finding>,
    },
    Withdrawn {
        unit: String,
    },

    Checked(CheckRun),
    /// A ledger-only task: decided and settled at once.
    Committed(Commitment),
    /// Counts as the first attempt to publish, too.
    Decided(Intent),
    PublishAttempted {
        intent: u64,
    },
    PublishRefused {
        intent: u64,
        reason: String,
    },
    Settled {
        intent: u64,
    },
    Aborted {
        intent: u64,
        reason: String,
    },

    BudgetSet {
        name: String,
        limit: Amount,
        unit: Option<String>,
        period: Option<Span>,
    },
    EstimateSettled {
        charge: String,
        amount: Amount,
    },
    Granted(Grant),
    GrantRevoked {
        grant: String,
    },
    ApprovalIssued(Approval),
    ApprovalRevoked {
        approval: String,
    },

    /// Written before the request leaves.
    EffectAttempted {
        effect: String,
    },
    EffectAdvanced {
        effect: String,
        outcome: Outcome,
    },
    /// It leaves its lane, since its caller, or that of an earlier effect of its task, has not come.
    EffectSetAside {
        effect: String,
    },
    /// The caller has come after all, and it goes to the end of its lane.
    EffectRejoined {
        effect: String,
    },
    ReversalQueued(Box<Effect>),
    /// The receiver did it after all, when it had been settled as not done. What followed from that stands.
    EffectHappenedLate {
        effect: String,
        result: Value,
    },

    /// A record that takes no part in the commit was written or, with no `body`, removed.
    Recorded {
        table: String,
        key: String,
        listing: Option<(String, u64)>,
        body: Option<Value>,
    },
}

impl Event {
    pub fn record<R: Record>(record: &R) -> Self {
        let body = Some(serde_json::to_value(record).expect("records have string keys"));
        Self::Recorded { table: R::TABLE.to_owned(), key: record.key(), listing: record.listing(), body }
    }

    pub fn remove<R: Record>(key: &str) -> Self {
        Self::Recorded { table: R::TABLE.to_owned(), key: key.to_owned(), listing: None, body: None }
    }
}
