//! Effects in the outbox.

use std::fmt::{self, Display};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Basis, is_default};
use crate::action::Action;
use crate::policy::{Class, Window};
use crate::state::{Record, Records, State};
use crate::{Error, Result, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EffectState {
    #[default]
    Pending,
    Sending,
    Done,
    Failed,
    Unknown,
    Compensated,
    Cancelled,
}

impl EffectState {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Sending | Self::Unknown)
    }
}

impl Display for EffectState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// An effect with its definition as it was at the commit. Only `progress` changes afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub id: String,
    pub name: String,
    pub unit: String,
    pub args: Value,
    /// The readable part of its identity, unless that is its arguments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    pub identity: String,
    pub lane: String,
    pub class: Class,
    pub action: Action,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reversal: Option<Action>,
    /// How to ask the receiver, and how long a request may take to arrive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lookup: Option<(Action, Span)>,
    pub timeout: Span,
    pub retries: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub window: Option<Window>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dedupe_for: Option<Span>,
    pub authority: Vec<Basis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub approver: Option<Approver>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub charge: Option<String>,
    pub committed_at: Timestamp,
    /// Its neighbours in its task's order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub next: Option<String>,
    /// The effect that this one undoes or compensates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reverses: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Approver {
    /// An approval, by name.
    Approval(String),
    /// An owner who approved this very proposal.
    Owner(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Its place among all effects: the commit's entry, times 2^16, plus its index in that entry.
    pub place: u64,
    /// Its caller did not come, so it has left its lane.
    #[serde(skip_serializing_if = "is_default")]
    pub is_aside: bool,
    /// Its new place in its lane, once its caller has come after all.
    #[serde(skip_serializing_if = "is_default")]
    pub rejoined: Option<u64>,
    pub state: EffectState,
    pub attempts: u32,
    /// Attempts and lookups since an owner last stepped in.
    pub tries: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub first_attempt: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_attempt: Option<Timestamp>,
    /// Some earlier attempt may have happened.
    #[serde(skip_serializing_if = "is_default")]
    pub in_doubt: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub not_before: Option<Timestamp>,
    /// A reversal that accede could not or must not perform.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_owner: bool,
    /// An owner asked for it to be sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub insisted: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub result: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub finished_at: Option<Timestamp>,
}

impl Progress {
    pub fn place_in_lane(&self) -> u64 {
        self.rejoined.unwrap_or(self.place)
    }
}

/// What became of an attempt, a lookup or an owner's decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Done(Value),
    /// To be taken up again, not before `at`.
    Later {
        at: Timestamp,
        in_doubt: bool,
        reason: String,
    },
    /// It may have happened, and only an owner can find out.
    Unknown(String),
    /// It certainly did not happen.
    Failed(String),
    /// It was never sent, and will not be.
    Cancelled(String),
    /// A reversal is left to an owner.
    NeedsOwner(String),
    /// An owner says that it did not happen, and to send it again.
    Again,
}

impl Effect {
    /// Every unfinished effect, as [`crate::state::Select::Lists`].
    pub const OPEN: &str = "open/";
    pub const FINISHED: &str = "finished";

    pub fn find(state: &dyn State, id: &str) -> Result<Self> {
        state.get(id)?.ok_or_else(|| {
            Error::input("unknown-effect", format!("there is no effect with the id {id:?}"))
                .hint("accede effect list shows the ids")
        })
    }

    /// The list of a lane's unfinished effects.
    pub fn lane_list(lane: &str) -> String {
        format!("{}lane/{lane}", Self::OPEN)
    }

    pub fn reversal_id(id: &str) -> String {
        format!("{id}-undo")
    }

    /// The idempotency key that the receiver sees: the same for every attempt, and for nothing else.
    pub fn receiver_key(&self) -> String {
        crate::digest(&(&self.id, &self.identity, self.committed_at))
    }

    /// Whether it still keeps others from proposing its identity.
    pub fn holds_identity(&self, now: Timestamp) -> bool {
        match (self.progress.state, self.progress.finished_at, self.dedupe_for) {
            (EffectState::Cancelled | EffectState::Failed | EffectState::Compensated, ..) => false,
            (EffectState::Done, Some(done), Some(span)) => now < done + span.0,
            _ => true,
        }
    }
}

impl Record for Effect {
    const TABLE: &'static str = "effects";

    fn key(&self) -> String {
        self.id.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        let list = match &self.progress {
            Progress { needs_owner: true, .. } => format!("{}owner", Self::OPEN),
            progress if progress.state.is_finished() => Self::FINISHED.to_owned(),
            Progress { is_aside: true, .. } => format!("{}aside", Self::OPEN),
            progress => return Some((Self::lane_list(&self.lane), progress.place_in_lane())),
        };
        Some((list, self.progress.place))
    }
}

/// The latest effect with an identity.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub identity: String,
    pub effect: String,
}

impl Identity {
    pub fn latest(state: &dyn State, identity: &str) -> Result<Option<Effect>> {
        Ok(state.get::<Self>(identity)?.map(|record| state.get(&record.effect)).transpose()?.flatten())
    }
}

impl Record for Identity {
    const TABLE: &'static str = "identities";

    fn key(&self) -> String {
        self.identity.clone()
    }
}

/// The latest effect that was done in a lane, which supersedes those before it.
#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub name: String,
    pub effect: String,
}

impl Record for Lane {
    const TABLE: &'static str = "lanes";

    fn key(&self) -> String {
        self.name.clone()
    }
}
