//! Reading the five harnesses' payloads into one shape.

use std::path::PathBuf;

use accede_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Harness;
use super::tools::Files;
use super::worker::Worker;

pub enum Event {
    /// A session or a subagent begins. If `has_forgotten`, what it was told may have left its context.
    Start {
        has_forgotten: bool,
    },
    End,
    BeforeTool(Files),
    AfterTool(Files),
    CreateWorktree(String),
    RemoveWorktree(PathBuf),
    Other,
}

pub struct Payload {
    pub event: Event,
    /// As the harness spells it, which some replies must repeat.
    pub event_name: String,
    pub worker: Worker,
    pub directory: PathBuf,
}

/// The fields that any harness sends. Copilot's own are in camel case, and name no event.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    conversation_id: Option<String>,
    #[serde(rename = "sessionId")]
    copilot_session: Option<String>,
    agent_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    source: Option<String>,
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    #[serde(alias = "toolArgs")]
    tool_input: Value,
    name: Option<String>,
    worktree_path: Option<PathBuf>,
    #[serde(rename = "toolResult")]
    copilot_result: Option<IgnoredAny>,
    reason: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
    transcript_path: Option<IgnoredAny>,
    turn_id: Option<IgnoredAny>,
}

impl Payload {
    /// `installed_for` is the harness whose settings hold the hook.
    pub fn parse(bytes: &[u8], installed_for: Option<Harness>) -> Result<Self> {
        // Cursor starts its payloads with a byte-order mark.
        let fields: Fields = serde_json::from_slice(
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes),
        )
        .map_err(|cause| Error::input("bad-payload", format!("this is no hook's payload: {cause}")))?;
        let harness = fields.harness(installed_for);
        let event_name = fields.hook_event_name.clone().unwrap_or_else(|| fields.copilot_event().to_owned());
        let given = fields.cwd.iter().chain(&fields.workspace_roots).find(|path| path.is_absolute());
        let directory = given.cloned().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let files =
            || Files::of(fields.tool_name.as_deref().unwrap_or_default(), &fields.tool_input, &directory);
        let event = match event_name.to_ascii_lowercase().as_str() {
            "sessionstart" | "subagentstart" => Event::Start {
                has_forgotten: matches!(fields.source.as_deref(), Some("resume" | "compact" | "clear")),
            },
            "sessionend" => Event::End,
            "pretooluse" | "beforetool" => Event::BeforeTool(files()),
            "posttooluse" | "aftertool" => Event::AfterTool(files()),
            "worktreecreate" => Event::CreateWorktree(fields.name.unwrap_or_default()),
            "worktreeremove" => fields.worktree_path.map_or(Event::Other, Event::RemoveWorktree),
            _ => Event::Other,
        };
        let sessions = [fields.conversation_id, fields.session_id, fields.copilot_session];
        let worker =
            Worker::new(harness, sessions.into_iter().flatten().find(|id| !id.is_empty()), fields.agent_id);
        Ok(Self { event, event_name, worker, directory })
    }
}

impl Fields {
    /// Cursor and Copilot also run the hooks in Claude Code's settings, so the payload has the last word.
    fn harness(&self, installed_for: Option<Harness>) -> Harness {
        match installed_for {
            _ if self.conversation_id.is_some() => Harness::Cursor,
            _ if self.copilot_session.is_some() => Harness::Copilot,
            None | Some(Harness::Claude) if self.timestamp.is_some() && self.transcript_path.is_none() => {
                Harness::Copilot
            }
            Some(harness) => harness,
            None if self.turn_id.is_some() => Harness::Codex,
            None if self.timestamp.is_some() => Harness::Gemini,
            None if matches!(self.hook_event_name.as_deref(), Some("BeforeTool" | "AfterTool")) => {
                Harness::Gemini
            }
            None => Harness::Claude,
        }
    }

    fn copilot_event(&self) -> &'static str {
        match self {
            Self { copilot_result: Some(_), .. } => "postToolUse",
            Self { tool_name: Some(_), .. } => "preToolUse",
            Self { source: Some(_), .. } => "sessionStart",
            Self { reason: Some(_), .. } => "sessionEnd",
            _ => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use accede_testkit::{fuzz, fuzz_text};
    use serde_json::json;

    use super::*;

    #[test]
    fn fuzzed_payloads() {
        let samples = [
            r#"{"hook_event_name": "PreToolUse", "session_id": "é-0123456789", "agent_id": "b", "cwd": "/shop", "tool_name": "Edit", "tool_input": {"file_path": "../a"}}"#,
            r#"{"sessionId": "s", "timestamp": 1, "toolName": "view", "toolArgs": "{\"path\": \"a\"}", "toolResult": {}}"#,
            r#"{"hook_event_name": "sessionStart", "conversation_id": "c", "workspace_roots": ["/shop"], "source": "resume"}"#,
        ];
        fuzz(2000, &samples, |bytes| Payload::parse(bytes, None).is_ok());
    }

    #[test]
    fn fuzzed_shell_commands_and_patches() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a é"), "").unwrap();
        let samples = [
            "cd . && sed -n '1,5p' \"a é\" | head > b; cat a\\ é",
            "*** Update File: a/../b\n*** Move to: c\n",
        ];
        fuzz_text(1000, &samples, |command| {
            let [shell, patch] = ["Bash", "apply_patch"]
                .map(|tool| Files::of(tool, &json!({"command": command}), folder.path()));
            assert!(shell.read.iter().chain(&patch.edited).all(|path| path.is_absolute()));
            shell.read.len() + patch.edited.len() == 2
        });
    }
}
