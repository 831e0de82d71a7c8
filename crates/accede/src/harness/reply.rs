//! Answering in each harness's own form.

use serde_json::{Value, json};

use super::Harness;
use super::payload::Payload;

/// There is no "allow": it would skip the user's own permission prompt.
pub enum Reply {
    Nothing,
    Context(String),
    Deny(String),
}

impl Reply {
    pub fn render(&self, payload: &Payload) -> Value {
        let event = &payload.event_name;
        match (self, payload.worker.harness) {
            (Self::Nothing, _) => json!({}),
            (Self::Context(text), Harness::Claude | Harness::Codex | Harness::Gemini) => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
            (Self::Context(text), Harness::Cursor) => json!({"additional_context": text}),
            (Self::Context(text), Harness::Copilot) => json!({"additionalContext": text}),
            (Self::Deny(text), Harness::Claude | Harness::Codex) => json!({"hookSpecificOutput": {
                "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": text,
            }}),
            (Self::Deny(text), Harness::Gemini) => json!({"decision": "deny", "reason": text}),
            (Self::Deny(text), Harness::Cursor) => {
                json!({"permission": "deny", "user_message": text, "agent_message": text})
            }
            (Self::Deny(text), Harness::Copilot) => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": text})
            }
        }
    }
}
