use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::assert_says;
use crate::sandbox::Sandbox;

const HARNESSES: [&str; 5] = ["claude", "codex", "gemini", "cursor", "copilot"];

/// Every file and folder of the project, with each file's text.
fn contents(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let listing = sandbox.owner().command("find").arg(".").output().unwrap().stdout;
    let read =
        |path: &str| (path.to_owned(), fs::read_to_string(sandbox.project.join(path)).unwrap_or_default());
    String::from_utf8(listing).unwrap().lines().map(read).collect()
}

fn settings(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(sandbox.project.join(file)).unwrap()).unwrap()
}

#[test]
fn setup_can_be_repeated_and_undone_to_the_byte() {
    let users = [
        (
            ".claude/settings.json",
            "{\n    \"z\": 1.50,\n    \"hooks\": {\n        \"PreToolUse\": [\n            {\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"./audit\"}]}\n        ]\n    },\n    \"a\": \"é\"\n}\n",
        ),
        (".mcp.json", "\u{feff}{\r\n\t\"mcpServers\": {\r\n\t\t\"db\": {\"command\": \"db\"}\r\n\t}\r\n}"),
        (".gemini/settings.json", "{\n  // Mine.\n  \"ui\": {\"theme\": \"dark\"}\n}\n"),
        (".codex/config.toml", "# Mine.\r\nmodel = 'm'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'"),
        (
            ".cursor/hooks.json",
            "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{\"command\": \"./stop\"}]\n  }\n}\n",
        ),
        (".github/workflows/ci.yml", "on: push\n"),
    ];
    for files in [&users[..], &[]] {
        let sandbox = Sandbox::folder(files);
        let (owner, before) = (sandbox.owner(), contents(&sandbox));
        for harness in HARNESSES {
            let (earlier, planned) = (contents(&sandbox), owner.ok(&["setup", harness, "--dry-run"]));
            assert_eq!(contents(&sandbox), earlier);
            assert_eq!(owner.ok(&["setup", harness])["changes"], planned["changes"]);
            let once = contents(&sandbox);
            assert_ne!(once, earlier);
            assert_eq!(owner.plain(&["setup", harness]), "nothing to change\n");
            assert_eq!(contents(&sandbox), once);
        }
        HARNESSES.iter().for_each(|harness| drop(owner.ok(&["setup", harness, "--undo"])));
        assert_eq!(contents(&sandbox), before);
    }
}

#[test]
fn each_harness_gets_the_server_the_hooks_and_the_skill() {
    let sandbox = Sandbox::repository(&[("src/a.py", "")]);
    let shown = sandbox.owner().at("src").plain(&["setup", "claude"]);
    assert_says(
        &shown,
        ".claude/settings.json           added hooks for SessionStart, SubagentStart, PreToolUse",
    );
    HARNESSES.iter().for_each(|harness| drop(sandbox.owner().ok(&["setup", harness])));
    for file in [".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"] {
        assert_eq!(
            settings(&sandbox, file)["mcpServers"]["accede"],
            json!({"command": "accede", "args": ["mcp"]})
        );
    }
    let text = |file| fs::read_to_string(sandbox.project.join(file)).unwrap();
    assert_says(&text(".codex/config.toml"), "[mcp_servers.accede]\ncommand = \"accede\"");
    for folder in [".claude/skills/accede/SKILL.md", ".agents/skills/accede/SKILL.md"] {
        assert!(text(folder).starts_with("---\nname: accede\ndescription: "));
    }
    for file in [".cursor/hooks.json", ".github/hooks/accede.json"] {
        assert_eq!(settings(&sandbox, file)["version"], 1);
    }
    // Codex asks its user again whenever this changes.
    assert_eq!(
        settings(&sandbox, ".codex/hooks.json")["hooks"]["PreToolUse"],
        json!([{"matcher": "apply_patch", "hooks": [{"type": "command", "command": "accede hook codex || echo '{}'"}]}])
    );
}

#[test]
fn undo_keeps_what_another_harness_needs_and_what_the_user_has_edited() {
    let sandbox = Sandbox::folder(&[]);
    let owner = sandbox.owner();
    ["claude", "copilot", "cursor"].iter().for_each(|harness| drop(owner.ok(&["setup", harness])));
    sandbox.agent("ana").exits(1, &["setup", "copilot", "--undo"]);
    owner.ok(&["setup", "copilot", "--undo"]);
    assert!(
        sandbox.project.join(".mcp.json").exists() && sandbox.project.join(".agents/skills/accede").exists()
    );

    let mut hooks = settings(&sandbox, ".claude/settings.json");
    let own = json!({"type": "command", "command": "./mine"});
    hooks["hooks"]["SessionEnd"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    let skill =
        fs::read_to_string(sandbox.project.join(".claude/skills/accede/SKILL.md")).unwrap() + "Also lint.\n";
    let server = r#"{"mcpServers": {"accede": {"command": "/opt/accede", "args": ["mcp"]}}}"#;
    let edited = [(".claude/skills/accede/SKILL.md", &*skill), (".mcp.json", server)];
    owner.write(&edited).write(&[(".claude/settings.json", &hooks.to_string())]);
    owner.ok(&["setup", "claude"]);
    assert_says(&owner.plain(&["setup", "claude", "--undo"]), "kept the skill");
    edited
        .iter()
        .for_each(|(file, text)| assert_eq!(&fs::read_to_string(sandbox.project.join(file)).unwrap(), text));
    assert_eq!(
        settings(&sandbox, ".claude/settings.json"),
        json!({"hooks": {"SessionEnd": [{"hooks": [own]}]}})
    );
}

#[test]
fn links_permissions_and_the_users_own_worktree_hook_are_kept() {
    let own = json!([{"hooks": [{"type": "command", "command": "./tree"}]}]);
    let sandbox = Sandbox::folder(&[
        (".claude/other", ""),
        ("real.json", &json!({"hooks": {"WorktreeCreate": own}}).to_string()),
    ]);
    let real = sandbox.project.join("real.json");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&real, sandbox.project.join(".claude/settings.json")).unwrap();
    sandbox.owner().ok(&["setup", "claude"]);
    let hooks = &settings(&sandbox, "real.json")["hooks"];
    assert!(hooks["PreToolUse"].is_array() && hooks["WorktreeRemove"].is_null());
    assert_eq!(hooks["WorktreeCreate"], own);
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn settings_that_cannot_be_read_stop_setup_before_it_writes_anything() {
    for (harness, file, text, cause) in [
        ("claude", ".mcp.json", "{\n\"mcpServers\": {", "line 2"),
        ("claude", ".claude/settings.json", "[]", "not a JSON object"),
        ("gemini", ".gemini/settings.json", r#"{"hooks": {"AfterTool": {}}}"#, "\"AfterTool\" is not a list"),
        ("cursor", ".cursor/mcp.json", r#"{"mcpServers": []}"#, "\"mcpServers\" is not an object"),
        ("codex", ".codex/config.toml", "model = \n", "config.toml:1"),
        ("codex", ".codex/config.toml", "mcp_servers = { db = { command = 'db' } }\n", "[mcp_servers.NAME]"),
    ] {
        let sandbox = Sandbox::folder(&[(file, text)]);
        let before = contents(&sandbox);
        assert_says(
            sandbox.owner().exits(2, &["setup", harness])["error"]["message"].as_str().unwrap(),
            cause,
        );
        assert_eq!(contents(&sandbox), before);
    }
}
