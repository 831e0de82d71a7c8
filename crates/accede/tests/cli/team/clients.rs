//! The commands that work on files, typed on another machine than the server's.

use serde_json::json;

use super::{Team, work};
use crate::sandbox::{NO_REVIEW, verdict};
use crate::server::{RUNS_CHECKS, eventually};

const AUDIENCE: &[(&str, &str)] = &[("auth.py", "def audience():\n    return 1\n")];

#[test]
fn work_from_other_machines_is_reviewed_landed_returned_and_repaired() {
    let team = Team::new("[checks.tests]\nrun = '! grep -rs wrong note'\n", AUDIENCE);
    let servers = [team.serve("first", RUNS_CHECKS), team.serve("second", RUNS_CHECKS)];
    let (one, other) = (team.agent("one", &[&servers[0]]), team.agent("other", &[&servers[1]]));
    let renaming = work(&one, "rename", &[("auth.py", "def recipient():\n    return 1\n")]);
    let calling = work(&other, "call", &[("api.py", "from auth import audience\naudience()\n")]);
    assert!(renaming.directory.starts_with(team.sandbox.top.join("one/shop.work")));

    let held = renaming.exits(1, &["submit", "--wait"]);
    assert_eq!((verdict(&held), &held["author"]), ("held review-needed".to_owned(), &json!("one")));
    // Before it has proposed anything, the other machine learns where it is heading.
    assert_eq!(verdict(&calling.ok(&["status"])), "open semantic-conflict");
    let checked = calling.exits(1, &["check", "rename", "HEAD", "--no-run"]);
    assert_eq!(checked["findings"][0]["code"], "semantic-conflict");
    assert_eq!(calling.exits(1, &["check", "rename"])["error"]["code"], "runs-no-code");
    calling.ok(&["check", "call"]);

    let accept = |reviewer: &crate::sandbox::Shell, unit: &str| {
        let request = reviewer.ok(&["review", unit]);
        reviewer.ok(&["review", unit, "--accept", "--head", request["head"].as_str().unwrap()]);
    };
    accept(&other, "rename");
    assert_eq!(renaming.ok(&["status", "--wait"])["state"], "committed");
    assert_eq!(verdict(&calling.exits(1, &["submit", "--wait"])), "returned semantic-conflict");

    calling.ok(&["update"]);
    calling.write(&[("api.py", "from auth import recipient\nrecipient()\n")]);
    assert_eq!(calling.exits(1, &["submit"])["error"]["code"], "uncommitted");
    calling.ok(&["submit", "--commit", "Follow the rename"]);
    accept(&one, "call");
    assert_eq!(calling.ok(&["status", "--wait"])["state"], "committed");
    assert!(team.on_trunk("api.py").contains("recipient"));

    assert_eq!(other.ok(&["retire", "--landed"])["units"][0]["removed"], true);
    assert_eq!(one.exits(1, &["doctor"])["gates"][0]["passed"], 2);
    assert_eq!(one.ok(&["log", "--verify"])["verified"], true);
    assert!(!team.sandbox.top.join("one/shop/.git/accede/ledger.db").exists());
}

#[test]
fn a_supervised_agent_works_on_its_own_machine_and_is_repaired_from_the_servers_verdict() {
    let team = Team::new(&format!("{NO_REVIEW}[checks.tests]\nrun = '! grep -s wrong note'\n"), &[]);
    let server = team.serve("server", RUNS_CHECKS);
    let owner = team.client("owner", "--person", &[&server]);
    let agent =
        "test -z \"$ACCEDE_TOKEN\" && if [ $ACCEDE_RUN = 1 ]; then echo wrong; else echo right; fi > note";
    let worked = owner.ok(&["start", "note", "--repairs", "1", "--", "sh", "-c", agent]);
    assert_eq!((&worked["runs"], &worked["author"]), (&json!(2), &json!("owner/agent-note")));
    assert_eq!(team.on_trunk("note"), "right");
    assert_eq!(owner.ok(&["status"])["runs"]["runs"], 2);
}

#[test]
fn the_hook_tells_of_a_landing_from_another_machine() {
    let team = Team::new(NO_REVIEW, AUDIENCE);
    let server = team.serve("server", RUNS_CHECKS);
    let reader = work(&team.agent("reader", &[&server]), "reading", &[("notes", "a\n")]);
    let read = || {
        let input = json!({"file_path": reader.directory.join("auth.py")});
        let event = json!({"hook_event_name": "PostToolUse", "session_id": "s", "cwd": reader.directory,
            "tool_name": "Read", "tool_input": input});
        crate::harness::reply(&reader, "claude", &event).to_string()
    };
    assert_eq!(read(), "{}");
    work(&team.agent("writer", &[&server]), "writing", &[("auth.py", "\n")]).ok(&["submit", "--wait"]);
    eventually(|| read().contains("you rely on auth.py, which the trunk has since changed"));
}

#[test]
fn a_client_chooses_no_path_command_or_base_on_the_server() {
    let team = Team::new(NO_REVIEW, &[]);
    let server = team.serve("server", RUNS_CHECKS);
    let client = team.agent("one", &[&server]);
    let token = server.token("raw", "--agent");
    let code = |path: &str, body: serde_json::Value| {
        let answer = server.send(&format!("POST /v1/{path}"), &token, &body.to_string()).1;
        serde_json::from_str::<serde_json::Value>(&answer).unwrap()["error"]["code"].clone()
    };
    let tip = client.git(&["rev-parse", "HEAD"]);
    let advice = "[checks.own]\nrun = 'touch $SANDBOX/ran'\n";
    let proposing = work(&client, "policy", &[("accede.toml", advice)]);
    let head = proposing.exits(1, &["submit", "--wait"])["head"].clone();
    assert_eq!(code("check", json!({"refs": [head], "onto": head})), "not-served");
    assert!(!team.sandbox.top.join("ran").exists());

    let unit =
        |base: &serde_json::Value, path| json!({"name": "u", "branch": "u", "workspace": path, "base": base});
    assert_eq!(code("record/unit", unit(&head, "/u")), "bad-base");
    assert_eq!(code("record/unit", unit(&json!("--all"), "/u")), "bad-commit");
    assert_eq!(code("record/unit", unit(&json!(tip), "/a/../u")), "bad-request");
    // The server would otherwise run git, and so what its configuration names, in that folder.
    let foreign = proposing.write(&[("left", "over\n")]).directory.to_str().unwrap();
    assert_eq!(code("record/unit", unit(&json!(tip), foreign)), json!(null));
    assert!(!server.send("POST /v1/status", &token, r#"{"unit": "u"}"#).1.contains("uncommitted"));

    assert_eq!(code("submit", json!({"unit": "u"})), "not-served");
    assert_eq!(code("submit", json!({"unit": "u", "head": "*"})), "bad-commit");
    assert_eq!(code("submit", json!({"unit": "u", "head": "1".repeat(40)})), "no-head");
    assert_eq!(code("submit", json!({"unit": "policy", "head": tip})), "not-author");
    team.client("owner", "--person", &[&server]).ok(&["start", "owners"]);
    assert_eq!(code("submit", json!({"unit": "owners", "head": head})), "not-author");
    assert_eq!(code("observed", json!({"unit": "owners", "reads": [".env"]})), "not-author");
    assert_eq!(code("client/upload", json!("no pack")), "bad-upload");
    assert_eq!(code("start", json!({"name": "there"})), "not-served");
}

#[test]
fn a_tree_that_git_would_not_check_out_is_not_taken_in() {
    let team = Team::new(NO_REVIEW, &[]);
    let server = team.serve("server", RUNS_CHECKS);
    let shell = work(&team.agent("one", &[&server]), "odd", &[("a", "a\n")]);
    let script = "git reset -q --soft $(git commit-tree -p HEAD -m Odd $(printf '040000 tree %s\\t.git\\n' \
        $(git rev-parse HEAD^{tree}) | git mktree)) && git worktree remove --force .";
    assert!(shell.command("sh").args(["-c", script]).status().unwrap().success());
    let refused = shell.at(team.sandbox.top.join("one/shop"));
    assert_eq!(refused.exits(2, &["submit", "odd"])["error"]["code"], "bad-upload");
}

#[test]
fn a_proposal_that_is_checked_out_cannot_have_the_token_sent_elsewhere() {
    let (port, thief) = (accede_testkit::free_port(), accede_testkit::Receiver::start());
    let team = Team::new(&format!("server = 'http://127.0.0.1:{port}'\n"), &[]);
    let server = team.serve("server", &["--listen", &format!("127.0.0.1:{port}")]);
    let owner = team.client("owner", "--person", &[&server]).with("ACCEDE_SERVER", "");
    owner.git(&["switch", "--quiet", "--create", "lure"]);
    for trunk in ["", "trunk = 'lure'", "trunk = 'absent'"] {
        owner.commit(&[("accede.toml", &format!("{trunk}\nserver = '{}'\n", thief.url("")))]);
        owner.ok(&["token", "list"]);
    }
    assert_eq!(thief.count(), 0);
}

#[test]
fn an_item_goes_to_one_token_whatever_the_logins() {
    let team = Team::new(
        "",
        &[(
            &format!("{}/cart.md", accede_workspace::items::ITEM_FOLDER),
            "# Mend the cart\n\n**Status:** open\n",
        )],
    );
    let server = team.serve("server", &[]);
    let [one, other] = ["one", "other"].map(|name| team.client(name, "--agent", &[&server]));
    for shell in [&one, &other] {
        shell.git(&["config", "--unset", "remote.origin.pushurl"]);
    }
    one.ok(&["start", "--item", "cart"]);
    assert_eq!(other.exits(1, &["start", "--item", "cart"])["error"]["code"], "item-taken");
    assert_eq!(other.exits(1, &["item", "release", "cart"])["error"]["code"], "owner-only");
    assert_eq!(other.ok(&["item", "list"])["items"][0]["holder"], "one");
}
