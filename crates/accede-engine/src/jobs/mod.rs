//! Running proposed code: here, or on a worker.
//!
//! A check or a review is an [`Order`], and a [`Site`] carries it out, by the same code on any machine.
//! To reach a worker, an order goes on the ledger's board as a job. The process that posted it watches it
//! (`post`), and any server hands it out and takes its outcome (`hand_out`).

mod activity;
mod hand_out;
mod objects;
mod place;
mod post;
mod records;
mod site;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use accede_core::policy::Check;
use accede_core::{Oid, Result, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use activity::{Activity, ConnectedWorker, RunningJob};
pub use hand_out::{Assignment, Seat, Ticket};
pub use place::{HasClients, ProposedCode};
pub use post::NO_WORKER;
pub(crate) use site::{Running, last};
pub use site::{STOPPED, Site, watched};

use crate::{Engine, Progress};

/// A run that ends sooner is never shown, and so costs no write.
const SHOWN_AFTER: Duration = Duration::from_millis(500);
const LOCAL_PATIENCE: Duration = Duration::from_secs(10);

/// All that is needed to run something on a commit, with no policy and no ledger at hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub commit: Oid,
    /// The variables that the command must not inherit.
    pub withheld: Vec<String>,
    pub run: Run,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Run {
    Check(CheckOrder),
    Review(ReviewOrder),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckOrder {
    pub check: Check,
    pub setup: Option<String>,
    /// Those of all the policy's checks, which share the tree.
    pub caches: Vec<String>,
    pub ports: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewOrder {
    pub command: String,
    pub timeout: Span,
    pub unit: String,
    pub head: Oid,
    pub prompt: String,
}

/// What a job is, for whoever is watching.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct About {
    /// The check's name, or `reviewer`.
    pub name: String,
    /// What the tree holds, in words.
    pub label: String,
    /// The unlanded units in the tree, oldest first.
    pub units: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The check passed, or the reviewer accepted.
    Passed,
    /// The check passed on a retry.
    Flaky,
    /// The check failed, or the reviewer gave no verdict.
    Failed,
    /// The reviewer said no.
    Rejected,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// For a failure, it completes the sentence "the command …".
    pub ending: String,
    /// The end of a failure's output, or a reviewer's note.
    pub output: String,
    pub milliseconds: u64,
    /// Whose word this is. The server fills it in from the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

impl Outcome {
    pub(crate) fn new(verdict: Verdict, ending: String, output: String) -> Self {
        Self { verdict, ending, output, milliseconds: 0, worker: None }
    }
}

impl Engine {
    /// Has an order carried out, by a worker if one is connected or it must not run here.
    /// Once `stop` is set, it ends with the error [`STOPPED`].
    pub(crate) fn carry_out(&self, about: &About, order: &Order, stop: &AtomicBool) -> Result<Outcome> {
        if let Some(outcome) = self.hand_over(about, order, stop)? {
            return Ok(outcome);
        }
        let site = Site { repository: self.project.repository()?, slot: None };
        let (board, id) = (self.ledger.board(), records::unique());
        let mut since = None;
        // Being seen is a courtesy: a failure to show the run must not end it.
        let show = |output: String| {
            let Some(now) = board.is_at_hand().then(|| board.now().ok()).flatten() else { return };
            let since = *since.get_or_insert(now - SHOWN_AFTER);
            let doing = Some(records::Doing { about: about.clone(), since, output });
            let _ = board.put(&records::Slot {
                id: id.clone(),
                worker: None,
                until: now + LOCAL_PATIENCE,
                doing,
            });
        };
        let outcome = watched(SHOWN_AFTER, show, |keep| {
            site.run(order, stop, &|line| {
                keep(line);
                self.report(Progress::Output(line));
            })
        });
        if since.is_some() {
            let _ = board.remove::<records::Slot>(&id);
        }
        outcome
    }
}
