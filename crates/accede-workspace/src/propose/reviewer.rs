//! Choosing a reviewer among the agent harnesses that are at hand.

use std::env;
use std::path::Path;

pub const EXAMPLE: &str = "claude -p --tools Read,Grep,Glob";

/// Each harness's program, its folder in a project, and a headless call that cannot edit.
const HARNESSES: [(&str, &str, &str); 4] = [
    ("claude", ".claude", EXAMPLE),
    ("codex", ".codex", "codex exec --sandbox read-only -"),
    ("gemini", ".gemini", "gemini -p 'Answer the review request above.'"),
    ("cursor-agent", ".cursor", "cursor-agent -p --trust --mode ask"),
];

/// Prefers a harness that is both installed and configured in the project, then one that is installed.
pub fn find(project: &Path) -> Option<&'static str> {
    let path = env::var_os("PATH").unwrap_or_default();
    let rank = |&(program, folder, command): &(&str, &str, &'static str)| {
        let installed = env::split_paths(&path).any(|directory| directory.join(program).is_file());
        let configured = project.join(folder).is_dir();
        (installed || configured).then_some(((!installed, !configured), command))
    };
    HARNESSES.iter().filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, command)| command)
}
