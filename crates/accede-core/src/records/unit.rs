//! Units, their proposals, and what was said of those.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Waiver, is_default};
use crate::state::{Record, Records, State};
use crate::{Actor, Error, Finding, Manifest, Oid, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnitState {
    #[default]
    Open,
    Queued,
    /// It waits for someone other than its author.
    Held,
    /// Its author must repair it.
    Returned,
    Committed,
    Withdrawn,
}

impl UnitState {
    /// Whether the coordinator has a proposal to decide.
    pub fn is_proposed(self) -> bool {
        matches!(self, Self::Queued | Self::Held)
    }

    /// Whether nothing more happens to it, unless a withdrawn one is submitted again.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Committed | Self::Withdrawn)
    }
}

impl Display for UnitState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    pub author: Actor,
    #[serde(default, skip_serializing_if = "is_default")]
    pub intent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// `None` for a task of one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub workspace: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// The trunk when the unit began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<Oid>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ports: Vec<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: UnitState,
    /// The entry that started it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub started: u64,
    /// The entry that last changed its state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed_at: Timestamp,
    /// The entry at which its author was told of a write conflict, and so knows the values then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub informed: u64,
    /// The agents that submitted it, beside its author.
    #[serde(default, skip_serializing_if = "is_default")]
    pub coauthors: Vec<Actor>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Option<Proposal>,
    /// The latest verdict of each reviewer on the proposal's head.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reviews: Vec<Review>,
    /// The semantic conflicts that readers have set aside on the proposal's head.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waivers: Vec<Waiver>,
    /// What owners said about this proposal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub consents: Vec<Consent>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
    /// The commit that put it on the trunk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub landed: Option<Oid>,
}

impl Unit {
    /// Queued or held, oldest proposal first.
    pub const QUEUE: &str = "live/queue";
    /// Open or returned, with a branch.
    pub const AT_WORK: &str = "live/work";
    /// Both of the above, as [`crate::state::Select::Lists`].
    pub const LIVE: &str = "live/";
    /// All others, by their last change.
    pub const PAST: &str = "past";

    pub fn new(name: &str, author: &Actor) -> Self {
        Self {
            name: name.to_owned(),
            author: author.clone(),
            intent: None,
            parent: None,
            task: None,
            workspace: None,
            branch: None,
            base: None,
            ports: Vec::new(),
            state: UnitState::Open,
            started: 0,
            changed: 0,
            changed_at: Timestamp::UNIX_EPOCH,
            informed: 0,
            coauthors: Vec::new(),
            proposal: None,
            reviews: Vec::new(),
            waivers: Vec::new(),
            consents: Vec::new(),
            findings: Vec::new(),
            landed: None,
        }
    }

    /// Looks up a name that a user typed.
    pub fn find(state: &dyn State, name: &str) -> Result<Self> {
        if let Some(unit) = state.get(name)? {
            return Ok(unit);
        }
        let live = state.rows(Self::TABLE, crate::state::Select::Lists(Self::LIVE))?;
        Err(Error::input("unknown-unit", format!("there is no unit named {name:?}"))
            .suggest(name, live.iter().map(|row| &row.key))
            .hint("accede status lists the units"))
    }

    pub fn task_name(&self) -> &str {
        self.task.as_deref().unwrap_or(&self.name)
    }

    pub fn head(&self) -> Option<&Oid> {
        self.proposal.as_ref()?.head.as_ref()
    }

    /// The agents that had a hand in it. They need a review, and cannot give it.
    pub fn agents(&self) -> impl Iterator<Item = &Actor> {
        [&self.author].into_iter().chain(&self.coauthors).filter(|actor| actor.is_agent())
    }

    /// Whose authority it acts on. A person who submits an agent's work lends it none of theirs.
    pub fn actor(&self) -> &Actor {
        match &self.proposal {
            Some(proposal) if proposal.by.is_agent() => &proposal.by,
            Some(proposal) => self.agents().last().unwrap_or(&proposal.by),
            None => &self.author,
        }
    }
}

impl Record for Unit {
    const TABLE: &'static str = "units";

    fn key(&self) -> String {
        self.name.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        let (list, place) = match (self.state, &self.proposal) {
            (UnitState::Queued | UnitState::Held, Some(proposal)) => (Self::QUEUE, proposal.number),
            (UnitState::Open | UnitState::Returned, _) if self.branch.is_some() => {
                (Self::AT_WORK, self.started)
            }
            _ => (Self::PAST, self.changed),
        };
        Some((list.to_owned(), place))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// The entry that made it, which is also its place in the queue.
    pub number: u64,
    pub by: Actor,
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<Oid>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub manifest: Manifest,
}

impl Proposal {
    /// The id of its effect or charge at `index`, known before the commit and the same after it.
    pub fn id(&self, letter: char, index: usize) -> String {
        match index {
            0 => format!("{letter}{}", self.number),
            _ => format!("{letter}{}.{}", self.number, index + 1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub by: Actor,
    pub head: Oid,
    pub accepted: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

/// An owner's answer to one proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    pub by: Actor,
    pub proposal: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub denied: bool,
    /// It may change the policy and what the policy protects.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gate: bool,
    /// The digest of each approved effect's definition, by name. Another definition is not covered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects: BTreeMap<String, String>,
    /// Why it may land with no review.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreviewed: Option<String>,
}

/// The unit that first proposed a commit as its head.
#[derive(Serialize, Deserialize)]
pub struct Pin {
    pub head: Oid,
    pub unit: String,
}

impl Record for Pin {
    const TABLE: &'static str = "pins";

    fn key(&self) -> String {
        self.head.to_string()
    }
}
