//! `accede fact`, and facts in the rest of accede.

use std::time::{Duration, Instant};

use accede_testkit::{Receiver, Reply};
use serde_json::{Value, json};

use crate::sandbox::{NO_REVIEW, Sandbox, Shell, verdict};

fn learn(shell: &Shell, title: &str, more: &[&str]) -> Value {
    shell.ok(&[&["fact", "learn", "--title", title], more].concat())
}

fn recall(shell: &Shell, query: &str) -> Vec<Value> {
    shell.ok(&["fact", "recall", query])["facts"].as_array().unwrap().clone()
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap()
}

/// A project with a remote, and a shell in a second clone.
fn with_clone(policy: &str) -> (Sandbox, Shell) {
    let sandbox = Sandbox::repository(&[("accede.toml", policy)]);
    sandbox.owner().git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    sandbox.owner().git(&["remote", "add", "origin", "../remote.git"]);
    sandbox.owner().git(&["clone", "-q", "../remote.git", "../clone"]);
    let clone = sandbox.agent("far").at("../clone");
    (sandbox, clone)
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_fact_is_learned_judged_updated_and_retracted() {
    let sandbox = Sandbox::folder(&[]);
    let agent = sandbox.agent("scout");
    let oslo = learn(
        &agent,
        "The default region is Oslo",
        &["--body", "- Set in 2025", "--topic", "deploy/regions"],
    );
    let lisbon = learn(&agent, "The default region is Lisbon", &["--confidence", "0.9"]);
    assert_eq!(lisbon["neighbours"][0]["id"], oslo["id"]);
    agent.ok(&["fact", "review", "--contradicts", text(&oslo, "id"), text(&lisbon, "id")]);
    let found = &recall(&agent, "-oslo")[0];
    let fields =
        ["title", "body", "confidence", "sources", "stale", "disputed"].map(|key| found[key].clone());
    assert_eq!(json!(fields), json!(["The default region is Oslo", "- Set in 2025", 0.7, 1, false, true]));
    assert!(agent.plain(&["fact", "recall", "oslo"]).contains("[disputed] The default region is Oslo"));

    let update =
        ["fact", "update", text(&oslo, "id"), "--version", text(&oslo, "version"), "--confidence", "0.1"];
    agent.ok(&update);
    assert_eq!(agent.exits(1, &update)["error"]["code"], "fact-changed");
    agent.ok(&["fact", "retract", text(&oslo, "id"), "--reason", "we moved"]);
    assert!(agent.plain(&["fact", "explain", text(&oslo, "id")]).contains("we moved"));
    assert_eq!(agent.ok(&["fact", "reindex"])["facts"], 1);
    agent.exits(2, &["fact", "learn", "--title", "T", "--topic", "../../out"]);

    agent.git(&["init", "--quiet"]);
    assert_eq!(
        recall(&agent, "region")[0]["id"],
        lisbon["id"],
        "a folder that becomes a repository keeps its facts"
    );
}

#[test]
fn a_landing_makes_a_fact_stale_and_returns_the_unit_that_read_it() {
    let sandbox = Sandbox::repository(&[("accede.toml", NO_REVIEW), ("app.py", "TIMEOUT = 30\n")]);
    let fact = learn(&sandbox.agent("scout"), "The timeout is 30", &["--ref", "app.py#L1"]);
    let reads = json!([{ "resource": format!("fact:{}", text(&fact, "id")), "version": fact["version"] }]);
    let reader = |name: &str| {
        let shell = sandbox.unit(name, &[(name, "")]);
        shell.write(&[("../manifest.json", &json!({ "work_unit": name, "reads": reads }).to_string())]);
        shell.ok(&["submit", "--manifest", "../manifest.json"]);
    };
    learn(&sandbox.agent("second"), "The timeout is 30", &[]);
    reader("early");
    sandbox.submitted("longer", &[("app.py", "TIMEOUT = 60\n")]);
    reader("late");
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(["early", "longer"].map(|unit| sandbox.verdict(unit)), ["committed", "committed"]);
    let late = sandbox.status("late");
    assert_eq!(verdict(&late), "returned stale-read");
    assert!(text(&late["findings"][0], "message").contains("app.py#L1-L1 has changed"), "{late}");
    assert_eq!(recall(&sandbox.owner(), "timeout")[0]["stale"], true);
}

#[test]
fn facts_sync_by_themselves_and_a_write_does_not_wait_for_it() {
    let (sandbox, clone) = with_clone("[facts]\nsync = true\nsync_every = \"100ms\"\n");
    let gate = "#!/bin/sh\nfor _ in $(seq 600); do [ -e \"$SANDBOX/open\" ] && exit; sleep 0.1; done\n";
    sandbox.owner().write(&[("../remote.git/hooks/pre-receive", gate)]);
    assert!(
        sandbox
            .owner()
            .command("chmod")
            .args(["+x", "../remote.git/hooks/pre-receive"])
            .status()
            .unwrap()
            .success()
    );
    learn(&clone, "First", &[]);
    learn(&clone, "Second", &[]);
    let pushed = || clone.git(&["ls-remote", "origin", "accede-facts/*"]);
    assert_eq!(pushed(), "");
    sandbox.owner().write(&[("../open", "")]);
    let head = clone.ok(&["fact", "status"])["head"].clone();
    eventually(|| pushed().starts_with(head.as_str().unwrap()));

    learn(&sandbox.owner(), "Third", &[]);
    sandbox.owner().ok(&["fact", "promote"]);
    eventually(|| recall(&clone, "").len() == 3);
}

#[test]
fn the_policy_s_judge_reviews_and_promotes() {
    let judge = r#"case "$(cat)" in
        *'"question":"pair"'*) echo '{"verdict": "same"}' ;;
        *Crash*) echo 'no idea' ;;
        *Rumour*) echo '{"accept": false, "reason": "hearsay"}' ;;
        *) printf '```json\n{"accept": true}\n```\n' ;;
    esac"#;
    let (sandbox, clone) =
        with_clone(&format!("[facts]\nsync = false\npromote = \"judge\"\njudge = '''{judge}'''\n"));
    learn(&clone, "Uploads get three retries", &[]);
    learn(&clone, "Failed uploads get three retries", &[]);
    assert_eq!(clone.ok(&["fact", "review", "--judge"])["decided"][0]["outcome"], "merged");
    clone.ok(&["fact", "promote"]);
    learn(&clone, "Rumour", &[]);
    assert!(text(&clone.exits(1, &["fact", "promote"])["writers"][0], "reason").ends_with("hearsay"));
    learn(&clone, "Crash", &[]);
    assert_eq!(clone.exits(3, &["fact", "promote"])["error"]["code"], "judge-failed");
    sandbox.owner().ok(&["fact", "sync"]);
    assert_eq!(recall(&sandbox.owner(), "").len(), 1);
}

#[test]
fn the_model_comes_from_a_folder_and_a_wrong_download_is_refused() {
    let sandbox = Sandbox::folder(&[]);
    let hub = Receiver::answering(|request| match request.target.as_str() {
        "/moved" => Reply::new(200, "something else"),
        _ => Reply::new(302, "").header("Location", "/moved"),
    });
    let owner = sandbox.owner().with("HF_ENDPOINT", &hub.url(""));
    assert_eq!(owner.exits(3, &["fact", "embed"])["error"]["code"], "bad-model");
    owner.exits(2, &["fact", "embed", "--from", "."]);
    assert_eq!(owner.ok(&["fact", "status"])["embeddings"], false);
    let model = accede_testkit::model();
    assert_eq!(owner.ok(&["fact", "embed", "--from", model.to_str().unwrap()])["embeddings"], true);
}
