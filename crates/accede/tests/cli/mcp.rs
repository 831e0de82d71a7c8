//! `accede mcp` and its proxy, driven by the official Python client. The scenes are in `mcp/scenes.py`.

use accede_testkit::python_program;

use crate::sandbox::{Sandbox, Shell};
use crate::server::Served;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mcp");
const CHECKED: &str =
    "[review]\nrequired = 0\n[checks.tests]\nrun = 'sleep 0.3; grep -q good greeting.txt'\n";

#[track_caller]
fn play(shell: &Shell, scene: &[&str]) {
    let mut python = shell.command(python_program("python"));
    let output = python.arg("-B").arg(format!("{FOLDER}/scenes.py")).args(scene).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A policy for the server in `mcp/shop.py`, with `rest` in its table.
fn shop(rest: &str) -> String {
    let command = format!("'{}' -B '{FOLDER}/shop.py'", python_program("python").display());
    format!(
        "[review]\nrequired = 0\n[agents]\nmay = ['modify:**', 'effect:shop.*']\n[mcp.shop]\ncommand = {command:?}\napproval = false\n{rest}"
    )
}

#[test]
fn a_client_drives_a_unit_through_repair_to_landing_with_no_daemon() {
    for revision in ["auto", "legacy"] {
        let sandbox = Sandbox::repository(&[("accede.toml", CHECKED), ("greeting.txt", "good\n")]);
        play(&sandbox.owner(), &["over_stdio", revision]);
        assert_eq!(sandbox.on_trunk("greeting.txt").unwrap(), "good morning\n");
        sandbox.verify();
    }
}

#[test]
fn a_client_drives_a_unit_over_http_as_an_agent_even_with_a_persons_token() {
    let sandbox = Sandbox::repository(&[("accede.toml", CHECKED), ("greeting.txt", "good\n")]);
    let served = Served::start(&sandbox, &[]);
    play(&sandbox.owner(), &["over_http", &served.url, &served.token("owner", "--person")]);
    assert_eq!(sandbox.status("greet")["author"], "owner/mcp");
    assert_eq!(sandbox.on_trunk("greeting.txt").unwrap(), "good morning\n");
}

#[test]
fn the_proxy_stands_before_the_reference_git_server() {
    let policy = "[agents]\nmay = ['effect:git.git_create_branch']\n[mcp.git]\ntrust_annotations = true\n";
    let sandbox = Sandbox::repository(&[("accede.toml", policy)]);
    play(&sandbox.owner(), &["git_server", python_program("mcp-server-git").to_str().unwrap()]);
    sandbox.verify();
}

#[test]
fn a_proxied_server_that_dies_in_mid_call_leaves_unknown_and_no_retry() {
    let sandbox = Sandbox::folder(&[("accede.toml", &shop(""))]);
    play(&sandbox.owner(), &["dying_server"]);
    sandbox.verify();
}

#[test]
fn the_policy_says_what_a_proxied_call_costs_and_what_its_repeat_or_error_means() {
    let rules = "repeatable = ['click']\natomic = ['reject']\n[effects.'shop.order']\ncaller = true\napproval = false\n\
        spends = { budget = 'launch', amount = 'args.amount' }\n";
    let sandbox = Sandbox::folder(&[("accede.toml", &shop(rules))]);
    sandbox.owner().ok(&["budget", "set", "launch", "1000"]);
    play(&sandbox.owner(), &["ruled_calls"]);
    sandbox.verify();
}

#[test]
fn a_proxied_tool_that_asks_for_input_is_one_effect() {
    for revision in ["auto", "legacy"] {
        play(&Sandbox::folder(&[("accede.toml", &shop(""))]).owner(), &["asking_tool", revision]);
    }
}

#[test]
fn an_mcp_effect_reaches_a_server_that_has_no_handshake() {
    let server = r#"read -r _; echo '{"id": "initialize", "error": {"code": -32601}}'
        grep -m1 2026-07-28 > heard && echo '{"id": "tools/call", "result": {"content": [{"text": "7"}]}}'"#;
    let policy = "[effects.ticket]\napproval = false\nretries = 0\n\
        mcp = { command = 'sh server.sh', tool = 'create', arguments = { title = 'Re: {args.subject}' } }\n";
    let sandbox = Sandbox::folder(&[("accede.toml", policy), ("server.sh", server)]);
    assert_eq!(
        sandbox.owner().ok(&["effect", "run", "ticket", "--args", r#"{"subject": "tea"}"#])["result"],
        7
    );
    assert!(std::fs::read_to_string(sandbox.project.join("heard")).unwrap().contains(r#""title":"Re: tea""#));
}

#[test]
fn a_deferred_call_is_made_only_once_its_unit_has_committed() {
    let sandbox = Sandbox::repository(&[("accede.toml", &shop("defer = ['order', 'click']\n"))]);
    let author = sandbox.unit("launch", &[("a.txt", "a\n")]);
    let calls = || std::fs::read_to_string(sandbox.top.join("calls")).unwrap_or_default();
    play(&sandbox.agent("launch"), &["deferred_calls"]);
    author.ok(&["submit"]);
    assert_eq!(author.exits(1, &["effect", "drop", "shop.click"])["error"]["code"], "submitted");
    author.ok(&["withdraw"]);
    author.ok(&["effect", "drop", "shop.click"]);
    assert_eq!(calls(), "");
    assert_eq!(author.ok(&["submit", "--wait"])["effects"][0]["result"]["receipt"], 800);
    assert_eq!(calls(), "order 800\n");
    sandbox.verify();
}

#[test]
fn an_mcp_effect_is_unknown_if_its_server_dies_and_unsent_if_it_never_starts() {
    let effects = "[effects.crash]\nmcp = { server = 'shop' }\napproval = false\n\
        [effects.absent]\nmcp = { command = 'echo no such server >&2' }\napproval = false\nretries = 0\n";
    let sandbox = Sandbox::folder(&[("accede.toml", &shop(effects))]);
    for _ in 0..2 {
        assert_eq!(sandbox.owner().exits(4, &["effect", "run", "crash"])["attempts"], 1);
    }
    assert_eq!(std::fs::read_to_string(sandbox.top.join("calls")).unwrap(), "crash\n");
    let absent = sandbox.owner().exits(1, &["effect", "run", "absent"]);
    assert!(
        absent["state"] == "failed" && absent["reason"].to_string().contains("no such server"),
        "{absent}"
    );
}

#[test]
fn nothing_reaches_a_proxied_server_that_the_proxy_has_not_understood() {
    let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "wipe"}}"#;
    let lines = [
        call,
        &format!("[{call}]"),
        "{",
        &call.replace(r#""id": 1, "#, ""),
        &call.replace("tools/call", "disk/wipe"),
    ]
    .join("\n");
    let sandbox = Sandbox::folder(&[("accede.toml", ""), ("input", &lines)]);
    let output =
        sandbox.owner().command("sh").args(["-c", "accede mcp proxy -- tee heard < input"]).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    for clue in ["no-authority", "-32600", "-32700", "-32602", "-32601"] {
        assert!(said.contains(clue), "{clue}: {said}");
    }
    assert_eq!(std::fs::read_to_string(sandbox.project.join("heard")).unwrap(), "");
}

#[test]
fn a_proxied_server_gets_none_of_accedes_own_credentials() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let database = accede_testkit::Postgres::shared().new_database();
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &database).with("ACCEDE_TOKEN", "unused");
    let server = r#"echo "[$ACCEDE_DATABASE$ACCEDE_TOKEN]" > seen"#;
    owner.command("sh").args(["-c", r#"accede mcp proxy -- sh -c "$0""#, server]).output().unwrap();
    assert_eq!(std::fs::read_to_string(sandbox.project.join("seen")).unwrap(), "[]\n");
}
