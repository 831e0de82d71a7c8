//! Where each harness keeps a project's settings, and what accede adds to them.

use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;

use crate::harness::Harness;

pub const HOOK_COMMAND: &str = "accede hook";

pub struct Layout {
    pub servers_file: &'static str,
    pub hooks_file: &'static str,
    pub skill_file: &'static str,
    /// Each event, with the tools that it is for.
    pub events: &'static [(&'static str, Option<&'static str>)],
    /// What the user must still do in the harness.
    pub next: &'static str,
}

const SHARED_SKILL: &str = ".agents/skills/accede/SKILL.md";

impl Harness {
    pub(super) fn layout(self) -> Layout {
        match self {
            Self::Claude => Layout {
                servers_file: ".mcp.json",
                hooks_file: ".claude/settings.json",
                skill_file: ".claude/skills/accede/SKILL.md",
                events: &[
                    ("SessionStart", None),
                    ("SubagentStart", None),
                    ("PreToolUse", Some("Write|Edit|MultiEdit|NotebookEdit")),
                    ("PostToolUse", Some("Read|Write|Edit|MultiEdit|NotebookEdit|Bash")),
                    ("SessionEnd", None),
                    ("WorktreeCreate", None),
                    ("WorktreeRemove", None),
                ],
                next: "restart Claude Code, and accept the project's MCP server",
            },
            Self::Codex => Layout {
                servers_file: ".codex/config.toml",
                hooks_file: ".codex/hooks.json",
                skill_file: SHARED_SKILL,
                events: &[
                    ("SessionStart", None),
                    ("SubagentStart", None),
                    ("PreToolUse", Some("apply_patch")),
                    ("PostToolUse", Some("apply_patch|Bash")),
                    ("SessionEnd", None),
                ],
                next: "restart Codex, trust the project, and approve the hooks under /hooks",
            },
            Self::Gemini => Layout {
                servers_file: ".gemini/settings.json",
                hooks_file: ".gemini/settings.json",
                skill_file: SHARED_SKILL,
                events: &[
                    ("SessionStart", None),
                    ("BeforeTool", Some("^(write_file|replace)$")),
                    ("AfterTool", Some("^(read_file|write_file|replace|run_shell_command)$")),
                    ("SessionEnd", None),
                ],
                next: "restart Gemini CLI, and trust the folder",
            },
            Self::Cursor => Layout {
                servers_file: ".cursor/mcp.json",
                hooks_file: ".cursor/hooks.json",
                skill_file: SHARED_SKILL,
                events: &[
                    ("sessionStart", None),
                    ("preToolUse", Some("^(Write|Delete)$")),
                    ("postToolUse", Some("^(Read|Write|Delete|Shell)$")),
                    ("sessionEnd", None),
                ],
                next: "trust the workspace in Cursor, and enable the accede MCP server",
            },
            Self::Copilot => Layout {
                servers_file: ".mcp.json",
                hooks_file: ".github/hooks/accede.json",
                skill_file: SHARED_SKILL,
                events: &[
                    ("sessionStart", None),
                    ("preToolUse", Some("create|edit|apply_patch")),
                    ("postToolUse", Some("view|create|edit|apply_patch|bash")),
                    ("sessionEnd", None),
                ],
                next: "restart Copilot CLI, and trust the folder",
            },
        }
    }

    pub(super) fn versions_its_hooks(self) -> bool {
        matches!(self, Self::Cursor | Self::Copilot)
    }

    /// Codex approves a hook by its hash, so these must stay the same from release to release.
    pub(super) fn hook_entry(self, event: &str, matcher: Option<&str>) -> CstInputValue {
        let command = format!("{HOOK_COMMAND} {}", self.name());
        // Where accede is not installed, a failing hook would make Copilot deny every edit.
        let command = if is_exclusive(event) { command } else { format!("{command} || echo '{{}}'") };
        let mut fields = Vec::from_iter(matcher.map(|matcher| ("matcher", json!(matcher))));
        fields.extend(match self {
            Self::Cursor => vec![("command", json!(command))],
            Self::Copilot => vec![("type", json!("command")), ("bash", json!(command))],
            _ => vec![("hooks", json!([{"type": "command", "command": command}]))],
        });
        CstInputValue::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}

/// These hooks stand in for the harness's own step, so there can be only one of each.
pub fn is_exclusive(event: &str) -> bool {
    event.starts_with("Worktree")
}
