//! A run in the ledger. These shapes are stored: add to them, and never change what one means.

use std::fmt::{self, Display};
use std::path::PathBuf;

use accede_core::records::is_default;
use accede_core::source::Source;
use accede_core::state::{Record, Records, Select, State};
use accede_core::{Actor, Error, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Workflow;

/// The version of these records. A release opens this one and every earlier one.
pub const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    Waiting,
    Done,
    Failed,
}

impl RunState {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

impl Display for RunState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    pub id: String,
    pub workflow: String,
    /// The key of its [`StoredGraph`].
    pub graph: String,
    /// Whose authority it acts on, whoever advances it.
    pub actor: Actor,
    /// The entry that began it.
    pub number: u64,
    /// Goes up whenever a process takes the run over or cancels it. Only the holder of this turn may write.
    pub turn: u64,
    pub state: RunState,
    pub started: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: Option<Timestamp>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
    /// It has closures, so only its own program can advance it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub embedded: bool,
    /// The A2A conversation that it belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<String>,
    /// While it waits, what for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub triggers: Vec<Trigger>,
}

impl Run {
    pub const OPEN: &str = "open";
    pub const PAST: &str = "past";

    pub fn find(state: &dyn State, id: &str) -> Result<Self> {
        match state.get::<Self>(id)? {
            Some(run) if run.format > FORMAT => {
                Err(Error::failed("newer-format", format!("a later release wrote run {id}"))
                    .hint("upgrade accede"))
            }
            Some(run) => Ok(run),
            None => {
                let open = state.rows(Self::TABLE, Select::list(Self::OPEN))?;
                Err(Error::input("unknown-run", format!("there is no run with the id {id:?}"))
                    .suggest(id, open.iter().map(|row| &row.key))
                    .hint("accede flow list shows the runs"))
            }
        }
    }

    /// Refuses unless the turn in this copy is still the ledger's.
    pub fn fence(&self, state: &dyn State) -> Result<()> {
        if Self::find(state, &self.id)?.turn == self.turn {
            return Ok(());
        }
        Err(Error::refused(TAKEN_OVER, format!("another process has taken run {} over", self.id))
            .hint(format!("see: accede flow show {}", self.id)))
    }
}

pub const TAKEN_OVER: &str = "run-taken-over";

impl Record for Run {
    const TABLE: &'static str = "runs";

    fn key(&self) -> String {
        self.id.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((if self.state.is_over() { Self::PAST } else { Self::OPEN }.to_owned(), self.number))
    }
}

/// What a run was given. It is apart from [`Run`], which every write reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub run: String,
    pub input: Value,
    /// Where its commands run: from the project's root, unless it lies outside.
    pub folder: PathBuf,
}

impl Record for Setup {
    const TABLE: &'static str = "run-setups";

    fn key(&self) -> String {
        self.run.clone()
    }
}

/// A definition as JSON, kept once for all its runs.
#[derive(Serialize, Deserialize)]
pub struct StoredGraph {
    pub digest: String,
    pub text: String,
}

impl StoredGraph {
    pub fn workflow(&self) -> Result<Workflow> {
        let source = Source::within(usize::MAX, "the stored graph", "ledger", self.text.as_bytes())?;
        source.yaml().map(Workflow::stored)
    }
}

impl Record for StoredGraph {
    const TABLE: &'static str = "run-graphs";

    fn key(&self) -> String {
        self.digest.clone()
    }
}

/// What one commit adds to a run's journal. Pages are numbered from 0, with no gap,
/// so they need no list, whose index each commit would have to write too.
#[derive(Serialize, Deserialize)]
pub struct Page {
    pub run: String,
    pub number: u64,
    pub changes: Vec<Change>,
}

impl Record for Page {
    const TABLE: &'static str = "run-pages";

    fn key(&self) -> String {
        Self::key_of(&self.run, self.number)
    }
}

impl Page {
    pub fn key_of(run: &str, number: u64) -> String {
        format!("{run}/{number}")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub node: String,
    /// Which item of a fan-out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub item: Option<usize>,
    /// In microseconds, and later than the change before it.
    pub at: i64,
    pub what: What,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    /// An attempt begins. One that was still open was cut short.
    Started,
    /// The open attempt goes on.
    Resumed,
    /// The node fans out over this many items.
    Expanded(usize),
    /// What the attempt must know if it is taken up again.
    Noted(Value),
    Waiting(Wait),
    /// The attempt failed, and there will be another.
    Again {
        reason: String,
        /// The output that was refused.
        output: Value,
        is_repair: bool,
    },
    Done(Value),
    /// Something that a reader should know of the output that follows.
    Remarked(String),
    Failed(String),
    Skipped {
        reason: String,
        /// A failure kept it from running, not a condition.
        blocked: bool,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    pub reason: String,
    pub hints: Vec<String>,
    /// It waits for an owner to say whether an effect happened.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown: bool,
    pub trigger: Trigger,
}

/// What makes it worth looking at a waiting node again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trigger {
    pub units: Vec<String>,
    /// The first entry that was not there when the units were last judged.
    pub unseen: u64,
    pub due: Option<Timestamp>,
}

/// A unit that a run made, and withdraws if it ends first.
#[derive(Serialize, Deserialize)]
pub struct Owned {
    pub run: String,
    pub unit: String,
}

impl Record for Owned {
    const TABLE: &'static str = "run-units";

    fn key(&self) -> String {
        self.unit.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((self.run.clone(), 0))
    }
}
