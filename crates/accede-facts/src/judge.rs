//! What a judge is asked, and what it answers. A judge is the calling agent, a command or a person.

use accede_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Brief, FactView, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "question", rename_all = "kebab-case")]
pub enum Question {
    /// Do these two say the same, say different things, or contradict each other?
    Pair { facts: Vec<Brief>, similarity: f64 },
    /// These are about one subject. Does something follow from them that none says?
    Cluster { facts: Vec<Brief> },
    /// These belong to two clusters and have something in common. Does that suggest a hypothesis?
    Bridge { facts: Vec<Brief>, shared: Vec<String> },
    /// May this writer's changes join consensus?
    Promotion { writer: String, changed: Vec<FactView>, retired: Vec<Brief>, other_files: Vec<String> },
}

/// A judge's answer. An empty one leaves a pair open, passes over a cluster or a bridge, and holds a promotion.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// The ids of the facts in question. `ID@VERSION` refuses if that fact has changed.
    pub facts: Vec<String>,
    /// For a pair.
    pub verdict: Option<Verdict>,
    /// For a cluster or a bridge: the fact that follows from it.
    pub title: Option<String>,
    pub body: String,
    pub confidence: Option<f64>,
    /// Stores that fact as a hypothesis. A judge's answer to a bridge always is one.
    pub hypothesis: bool,
    /// For a promotion.
    pub accept: bool,
    pub reason: String,
}

/// It is never called while the store is locked.
pub trait Judge {
    fn ask(&mut self, question: &Question) -> Result<Answer>;
}

impl<F: FnMut(&Question) -> Result<Answer>> Judge for F {
    fn ask(&mut self, question: &Question) -> Result<Answer> {
        self(question)
    }
}
