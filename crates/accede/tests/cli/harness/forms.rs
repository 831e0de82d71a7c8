//! Each harness's payloads and replies, through the command that setup installs.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Session, assert_says, feed, project, reply, run_hook};
use crate::sandbox::Sandbox;

struct Form {
    harness: &'static str,
    settings: &'static str,
    /// Where the settings hold the command that runs before a tool.
    command: &'static str,
    /// The variables of its shell, in the session `mine`.
    shell: &'static [(&'static str, &'static str)],
    /// A start, a coming edit of a file, and a finished read of it.
    payloads: fn(&Path, &Path) -> [Value; 3],
    denial: fn(&str) -> Value,
    context: fn(&str, &str) -> Value,
}

fn with(mut common: Value, fields: Value) -> Value {
    common.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    common
}

fn nested_denial(text: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": text,
    }})
}

fn nested_context(event: &str, text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
}

const CLAUDE: Form = Form {
    harness: "claude",
    settings: ".claude/settings.json",
    command: "/hooks/PreToolUse/0/hooks/0/command",
    shell: &[("CLAUDE_CODE_CHILD_SESSION", "1"), ("CLAUDE_CODE_SESSION_ID", "mine")],
    payloads: |directory, file| {
        [
            json!({"hook_event_name": "SessionStart", "source": "startup", "model": "some-model"}),
            json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_use_id": "t1",
                   "tool_input": {"file_path": file, "content": "two"}}),
            json!({"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_use_id": "t2",
                   "tool_input": {"file_path": file}, "tool_response": {"type": "text"}}),
        ]
        .map(|fields| {
            with(fields, json!({"session_id": "mine", "transcript_path": "/t.jsonl", "cwd": directory}))
        })
    },
    denial: nested_denial,
    context: nested_context,
};

const CODEX: Form = Form {
    harness: "codex",
    settings: ".codex/hooks.json",
    shell: &[("CODEX_THREAD_ID", "mine")],
    payloads: |directory, file| {
        let file = file.display();
        let patch = format!(
            "*** Begin Patch\n*** Add File: a.py\n+a\n*** Update File: {file}\n@@\n-one\n+two\n*** End Patch"
        );
        [
            json!({"hook_event_name": "SessionStart", "source": "startup"}),
            json!({"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "turn_id": "1", "tool_use_id": "t1",
                   "tool_input": {"command": patch}}),
            json!({"hook_event_name": "PostToolUse", "tool_name": "Bash", "turn_id": "1", "tool_use_id": "t2",
                   "tool_input": {"command": format!("ls && nl -ba '{file}' | sed -n '1,80p'")}, "tool_response": ""}),
        ]
        .map(|fields| with(fields, json!({"session_id": "mine", "transcript_path": null, "cwd": directory, "model": "m"})))
    },
    ..CLAUDE
};

const GEMINI: Form = Form {
    harness: "gemini",
    settings: ".gemini/settings.json",
    command: "/hooks/BeforeTool/0/hooks/0/command",
    shell: &[("GEMINI_CLI", "1")],
    payloads: |directory, file| {
        let common = json!({"session_id": "mine", "transcript_path": "/t.json", "cwd": directory, "timestamp": "2026-01-01T00:00:00Z"});
        [
            json!({"hook_event_name": "SessionStart", "source": "startup"}),
            json!({"hook_event_name": "BeforeTool", "tool_name": "replace",
                   "tool_input": {"file_path": file, "old_string": "one", "new_string": "two"}}),
            json!({"hook_event_name": "AfterTool", "tool_name": "read_file",
                   "tool_input": {"file_path": file}, "tool_response": {"llmContent": "one"}}),
        ]
        .map(|fields| with(fields, common.clone()))
    },
    denial: |text| json!({"decision": "deny", "reason": text}),
    context: nested_context,
};

const CURSOR: Form = Form {
    harness: "cursor",
    settings: ".cursor/hooks.json",
    command: "/hooks/preToolUse/0/command",
    shell: &[("CURSOR_AGENT", "1"), ("CURSOR_CONVERSATION_ID", "mine")],
    payloads: |directory, file| {
        let common = json!({"conversation_id": "mine", "generation_id": "g", "cursor_version": "3.0",
                            "workspace_roots": [directory], "transcript_path": null});
        [
            json!({"hook_event_name": "sessionStart", "session_id": "mine", "is_background_agent": false}),
            json!({"hook_event_name": "preToolUse", "tool_name": "Write", "cwd": "",
                   "tool_input": {"file_path": file, "content": "two"}}),
            json!({"hook_event_name": "postToolUse", "tool_name": "Read", "cwd": directory,
                   "tool_input": {"file_path": file}, "tool_output": "{}", "duration": 3}),
        ]
        .map(|fields| with(fields, common.clone()))
    },
    denial: |text| json!({"permission": "deny", "user_message": text, "agent_message": text}),
    context: |_, text| json!({"additional_context": text}),
};

const COPILOT: Form = Form {
    harness: "copilot",
    settings: ".github/hooks/accede.json",
    command: "/hooks/preToolUse/0/bash",
    shell: &[("COPILOT_CLI", "1"), ("COPILOT_AGENT_SESSION_ID", "mine")],
    payloads: |directory, file| {
        [
            json!({"source": "new", "initialPrompt": "fix it"}),
            json!({"toolName": "edit", "toolArgs": json!({"path": file, "old_str": "one", "new_str": "two"}).to_string()}),
            json!({"toolName": "view", "toolArgs": {"path": file},
                   "toolResult": {"resultType": "success", "textResultForLlm": "one"}}),
        ]
        .map(|fields| with(fields, json!({"sessionId": "mine", "timestamp": 1_767_225_600_000u64, "cwd": directory})))
    },
    denial: |text| json!({"permissionDecision": "deny", "permissionDecisionReason": text}),
    context: |_, text| json!({"additionalContext": text}),
};

/// The longest string in a reply, which is what it says.
fn said(reply: &Value) -> &str {
    match reply {
        Value::Object(fields) => fields.values().map(said).max_by_key(|text| text.len()).unwrap_or_default(),
        other => other.as_str().unwrap_or_default(),
    }
}

fn installed(sandbox: &Sandbox, form: &Form) -> String {
    sandbox.owner().ok(&["setup", form.harness]);
    let settings: Value =
        serde_json::from_slice(&fs::read(sandbox.project.join(form.settings)).unwrap()).unwrap();
    settings.pointer(form.command).unwrap().as_str().unwrap().to_owned()
}

fn through_shell(sandbox: &Sandbox, line: &str, path: Option<&str>, payload: &Value) -> Value {
    let mut command = sandbox.owner().command("/bin/sh");
    command.args(["-c", line]).envs(path.map(|path| ("PATH", path)));
    let output = feed(command, payload.to_string().as_bytes());
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn each_harness_is_answered_in_its_own_form() {
    for form in [CLAUDE, CODEX, GEMINI, CURSOR, COPILOT] {
        let sandbox = project();
        let line = installed(&sandbox, &form);
        let ask = |payload: &Value| through_shell(&sandbox, &line, None, payload);
        let other = Session::new(&sandbox, "other").start("theirs");
        other.edits("auth.py");
        let shell = form.shell.iter().fold(sandbox.owner(), |shell, (name, value)| shell.with(name, value));
        let shell = shell.clone().at(shell.ok(&["start", "ours"])["workspace"].as_str().unwrap());
        let ours = &shell.directory;

        let [start, own_edit, read] = (form.payloads)(ours, &ours.join("auth.py"));
        for (payload, words) in [(start, "the workspace of ours"), (read, "auth.py, which theirs")] {
            let answer = ask(&payload);
            assert_says(said(&answer), words);
            assert_eq!(
                answer,
                (form.context)(payload["hook_event_name"].as_str().unwrap_or_default(), said(&answer))
            );
        }
        assert_eq!(ask(&own_edit), json!({}), "{}", form.harness);
        // The hook and the shell must agree on who holds the tree.
        shell.ok(&["start", "ours"]);

        let [_, edit, _] = (form.payloads)(ours, &other.shell.directory.join("auth.py"));
        let answer = ask(&edit);
        assert_says(said(&answer), "belongs to claude-other");
        assert_eq!(answer, (form.denial)(said(&answer)));
        assert_eq!(through_shell(&sandbox, "accede hook", None, &edit), answer, "with no harness named");
        assert_eq!(through_shell(&sandbox, &line, Some("/nowhere"), &edit), json!({}), "with accede missing");
    }
}

#[test]
fn cursor_and_copilot_may_come_through_claudes_settings_too() {
    let sandbox = project();
    let (shell, theirs) = (sandbox.owner(), Session::new(&sandbox, "other").start("theirs").shell.directory);
    let [start, edit, _] = (CURSOR.payloads)(&sandbox.project, &theirs.join("auth.py"));
    let marked = run_hook(&shell, &["claude"], format!("\u{feff}{edit}").as_bytes());
    assert_eq!(serde_json::from_slice::<Value>(&marked.stdout).unwrap()["permission"], "deny");
    assert_says(said(&reply(&shell, "claude", &start)), "accede start");
    assert_eq!(reply(&shell, "cursor", &start), json!({}));

    let edit = json!({"hook_event_name": "PreToolUse", "session_id": "mine", "timestamp": "2026-01-01T00:00:00Z",
                      "cwd": sandbox.project, "tool_name": "Edit", "tool_input": {"path": theirs.join("auth.py")}});
    assert_eq!(reply(&shell, "claude", &edit)["permissionDecision"], "deny");
}

#[test]
fn no_input_makes_the_hook_fail() {
    let sandbox = project();
    let session = Session::new(&sandbox, "mine").start("ours");
    let [_, edit, read] = (CLAUDE.payloads)(&session.shell.directory, Path::new("auth.py"));
    let mut inputs: Vec<Vec<u8>> = ["", "null", "[]", "{}", "{\"cwd\":"].map(Vec::from).into();
    inputs.extend([vec![0xff, 0, 0xfe], vec![b'['; 100_000], vec![b' '; 5_000_000]]);
    for payload in [edit, read] {
        for field in ["session_id", "cwd", "tool_name", "tool_input", "hook_event_name"] {
            for wrong in
                [json!(null), json!(7), json!("/no/such\u{0}/../é"), json!({"file_path": "\u{0}/.."})]
            {
                inputs.push(with(payload.clone(), json!({field: wrong})).to_string().into());
            }
        }
    }
    for (input, arguments) in inputs.iter().zip([&[][..], &["claude"], &["--bogus", "x"]].into_iter().cycle())
    {
        let output = run_hook(&session.hooks, arguments, input);
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("panicked"),
            "{output:?}"
        );
        assert!(serde_json::from_slice::<Value>(&output.stdout).unwrap().is_object());
    }
}

#[test]
fn a_damaged_ledger_silences_the_advice_but_not_the_guard() {
    let sandbox = project();
    let theirs = Session::new(&sandbox, "other").start("theirs").shell.directory;
    fs::write(sandbox.project.join(".git/accede/ledger.db"), "not a database, however long it may be")
        .unwrap();
    let [start, edit, _] = (CLAUDE.payloads)(&sandbox.project, &theirs.join("auth.py"));
    let ask = |payload: Value| run_hook(&sandbox.owner(), &[], payload.to_string().as_bytes()).stdout;
    assert_eq!(ask(start), b"{}\n");
    assert_says(&String::from_utf8(ask(edit)).unwrap(), "belongs to");
}

#[test]
fn a_project_without_accede_is_left_alone() {
    let sandbox = Sandbox::repository(&[("auth.py", "one\n")]);
    for payload in (CLAUDE.payloads)(&sandbox.project, &sandbox.project.join("auth.py")) {
        assert_eq!(reply(&sandbox.owner(), "claude", &payload), json!({}));
    }
    assert!(!sandbox.project.join(".git/accede").exists());
}
