//! The variables by which a coding agent's shell can be told from a person's.

use crate::Actor;

/// A harness's name, the variable that marks its shells, and the one that holds its session.
/// `CLAUDECODE` is left out: it is also set in people's IDE terminals.
const HARNESSES: [(&str, &str, &str); 5] = [
    ("claude", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID"),
    ("codex", "CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    ("gemini", "GEMINI_CLI", "GEMINI_SESSION_ID"),
    ("cursor", "CURSOR_AGENT", "CURSOR_CONVERSATION_ID"),
    ("copilot", "COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
];

/// All of them, to be removed where a fresh context begins.
pub fn variables() -> impl Iterator<Item = &'static str> {
    HARNESSES.iter().flat_map(|(_, marker, session)| [*marker, *session]).chain(["CLAUDECODE"])
}

/// Those that make a caller an agent.
pub fn markers() -> impl Iterator<Item = &'static str> {
    HARNESSES.iter().map(|(_, marker, _)| *marker).chain(["ACCEDE_AGENT"])
}

/// The agent that an environment marks, if any. `variable` gives only values that are not empty.
pub fn agent(variable: &dyn Fn(&str) -> Option<String>) -> Option<Actor> {
    let harness = HARNESSES.iter().find(|(_, marker, _)| variable(marker).is_some());
    let session = HARNESSES.iter().chain(harness).rev().find_map(|(_, _, session)| variable(session));
    let name = variable("ACCEDE_AGENT")
        .or_else(|| harness.map(|(name, ..)| session_name(name, session.as_deref())))?;
    Some(Actor { session, ..Actor::agent(name) })
}

/// An agent's name from its harness and session. The id's end differs even where its start is a time.
pub fn session_name(harness: &str, session: Option<&str>) -> String {
    match session {
        Some(session) => {
            format!("{harness}-{}", &session[session.ceil_char_boundary(session.len().saturating_sub(8))..])
        }
        None => harness.to_owned(),
    }
}
