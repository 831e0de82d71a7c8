//! What A2A agents have asked. A workflow's own questions are units, which an owner answers like any other.

use accede_core::state::{Records, Select};
use accede_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Runner;
use crate::journal::Journal;
use crate::records::{Run, RunState};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub run: String,
    pub workflow: String,
    /// As a reply names it.
    pub node: String,
    pub text: String,
    /// Otherwise the agent is to be authorised by another way, and the run only resumed.
    pub takes_reply: bool,
    /// For `flow resume --turn`.
    pub turn: u64,
}

impl Runner<'_> {
    /// The questions that waiting runs have open, oldest run first.
    pub fn questions(&self) -> Result<Vec<Question>> {
        self.engine.read(|state| {
            let mut runs = state.select::<Run>(Select::list(Run::OPEN))?;
            runs.retain(|run| {
                run.state == RunState::Waiting && run.triggers.iter().any(|trigger| trigger.units.is_empty())
            });
            let mut questions = Vec::new();
            for run in runs {
                let journal = Journal::load(state, &run.id, None)?;
                for slot in journal.slots() {
                    let (progress, name) = (journal.of(slot), journal.workflow.name(slot.node));
                    let is_asked = journal.workflow.node(slot.node).a2a.is_some() && !progress.memo.is_null();
                    questions.extend(progress.wait.as_ref().filter(|_| is_asked).map(|wait| Question {
                        run: run.id.clone(),
                        workflow: run.workflow.clone(),
                        node: slot.label(name),
                        text: wait.reason.clone(),
                        takes_reply: wait.trigger.due.is_none(),
                        turn: run.turn,
                    }));
                }
            }
            Ok(questions)
        })
    }

    pub(super) fn require_turn(&self, run: &Run) -> Result<()> {
        if self.turn.is_none_or(|turn| turn == run.turn) {
            return Ok(());
        }
        Err(Error::refused("stale-turn", format!("run {} has gone on since that question", run.id))
            .hint(format!("see where it is: accede flow show {}", run.id)))
    }
}
