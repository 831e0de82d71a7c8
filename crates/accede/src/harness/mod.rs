//! Coding agents' harnesses: `accede setup` connects one, and `accede hook` answers its events.

mod advice;
mod facts;
mod hook;
mod news;
mod ownership;
mod payload;
mod reply;
mod scene;
mod setup;
mod tools;
pub(crate) mod trail;
mod worker;
mod worktree;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use hook::{hook, hook_if_called};
pub use setup::Setup;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Harness {
    /// Claude Code
    #[default]
    Claude,
    /// OpenAI's Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// Cursor, and its CLI
    Cursor,
    /// GitHub Copilot CLI
    Copilot,
}

impl Harness {
    fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }
}
