//! `accede hook` and `accede setup`. No harness runs here: the payloads follow each vendor's reference.

mod events;
mod facts;
mod forms;
mod setup;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{ACCEDE, NO_REVIEW, Sandbox, Shell};

fn project() -> Sandbox {
    Sandbox::repository(&[
        ("accede.toml", NO_REVIEW),
        ("auth.py", "one\n"),
        ("api.py", "one\n"),
        ("docs.md", "one\n"),
    ])
}

fn feed(mut command: Command, input: &[u8]) -> Output {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A shell that finds no accede reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

fn run_hook(shell: &Shell, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = shell.command(ACCEDE);
    command.arg("hook").args(arguments);
    feed(command, input)
}

/// The reply to a payload, which must come with status 0 and no complaint.
#[track_caller]
pub fn reply(shell: &Shell, harness: &str, payload: &Value) -> Value {
    let output = run_hook(shell, &[harness], payload.to_string().as_bytes());
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// One Claude Code session: its hooks, and its shell.
#[derive(Clone)]
struct Session {
    id: &'static str,
    subagent: Option<&'static str>,
    /// In its working directory.
    shell: Shell,
    hooks: Shell,
}

impl Session {
    fn new(sandbox: &Sandbox, id: &'static str) -> Self {
        let shell = sandbox.owner().with("CLAUDE_CODE_CHILD_SESSION", "1").with("CLAUDE_CODE_SESSION_ID", id);
        Self { id, subagent: None, shell, hooks: sandbox.owner() }
    }

    /// Starts a unit from its shell, and moves there.
    fn start(self, unit: &str) -> Self {
        let started = self.shell.ok(&["start", unit, "--intent", "fix the login"]);
        self.at(started["workspace"].as_str().unwrap())
    }

    fn at(self, directory: impl AsRef<Path>) -> Self {
        Self { shell: self.shell.at(directory), ..self }
    }

    /// Its hooks complain, and so fail the test, if they start git.
    fn without_git(&self) -> Self {
        Self { hooks: self.hooks.clone().with("PATH", "/nowhere"), ..self.clone() }
    }

    fn payload(&self, event: &str, mut fields: Value) -> Value {
        fields["session_id"] = json!(self.id);
        fields["transcript_path"] = json!("/transcript.jsonl");
        fields["cwd"] = json!(self.shell.directory);
        fields["hook_event_name"] = json!(event);
        self.subagent.into_iter().for_each(|id| fields["agent_id"] = json!(id));
        fields
    }

    /// The context or the denial that an event is answered with; empty for neither.
    #[track_caller]
    fn event(&self, event: &str, fields: Value) -> String {
        let output = &reply(&self.hooks, "claude", &self.payload(event, fields))["hookSpecificOutput"];
        let text = output["additionalContext"].as_str().or(output["permissionDecisionReason"].as_str());
        text.unwrap_or_default().to_owned()
    }

    #[track_caller]
    fn tool(&self, event: &str, tool: &str, path: impl AsRef<Path>) -> String {
        self.event(
            event,
            json!({"tool_name": tool, "tool_input": {"file_path": self.shell.directory.join(path)}}),
        )
    }

    #[track_caller]
    fn asks_to_edit(&self, path: impl AsRef<Path>) -> String {
        self.tool("PreToolUse", "Edit", path)
    }

    #[track_caller]
    fn edits(&self, path: impl AsRef<Path>) -> String {
        self.tool("PostToolUse", "Edit", path)
    }

    #[track_caller]
    fn reads(&self, path: impl AsRef<Path>) -> String {
        self.tool("PostToolUse", "Read", path)
    }
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
