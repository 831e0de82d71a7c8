//! `accede start -- CMD`.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::guards::git;
use crate::items::{listing, with_items};
use crate::sandbox::{ACCEDE, NO_REVIEW, Sandbox, verdict};

#[track_caller]
fn supervise(sandbox: &Sandbox, code: i32, options: &str, agent: &str) -> Value {
    let options: Vec<&str> = options.split(' ').collect();
    sandbox.owner().exits(code, &[&["start"], &options[..], &["--", "sh", "-c", agent]].concat())
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.top.join(name)).unwrap()
}

fn reason(sandbox: &Sandbox) -> String {
    sandbox.owner().ok(&["item", "list"])["items"][0]["reason"].as_str().unwrap().to_owned()
}

#[test]
fn an_item_is_claimed_worked_on_reviewed_repaired_and_landed() {
    let policy = "[review]\nrun = 'cat >> $SANDBOX/reviews; echo ACCEPT'\n\
        [checks.tests]\nrun = '! grep -s wrong cart'\nneeds = ['a browser']\nprotect = ['ci/**']";
    let sandbox = with_items(policy, &["cart"]);
    sandbox.owner().ok(&["init"]);
    let agent = "cat > $SANDBOX/brief-$ACCEDE_RUN; cat $ACCEDE_BRIEF; echo 'NOT VERIFIED: no browser here'
        if [ $ACCEDE_RUN = 1 ]; then echo wrong; else echo right; fi > $ACCEDE_ITEM";
    let worked = supervise(&sandbox, 0, "--next --repairs 2", agent);
    assert_eq!(worked["runs"], 2);
    assert_eq!(sandbox.on_trunk("cart").unwrap(), "right\n");
    for part in ["# Do cart", "(needs a browser)", "change accede.toml, ci/**", "use `git stash`"] {
        assert!(read(&sandbox, "brief-1").contains(part), "{part}");
    }
    assert!(
        read(&sandbox, "brief-2").contains("check-failed")
            && read(&sandbox, "reviews").contains("- no browser here")
    );
    assert_eq!(listing(&sandbox.owner()), [""; 0]);
    assert!(!sandbox.top.join("shop.work/cart").exists());

    assert_eq!(supervise(&sandbox, 0, "--next", "touch $SANDBOX/started")["units"], json!([]));
    assert!(!sandbox.top.join("started").exists());
    sandbox.verify();
}

#[test]
fn what_does_not_land_waits_with_its_reason_and_its_work() {
    let policy = format!("{NO_REVIEW}[checks.tests]\nrun = '! test -e bad'");
    for (options, agent, expected) in [
        ("--next --timeout 300ms", "touch draft; sleep 60", "timed out"),
        ("--next", "touch draft; echo out of credit; exit 3", "exited with status 3 (out of credit)"),
        ("--next --repairs 3", "touch draft; echo 'BLOCKED: which bank?'", "blocked: which bank?"),
        ("--next --repairs 1", "touch draft bad", "returned, check-failed"),
        ("--next", "touch draft; echo >> accede.toml", "held, policy-change"),
    ] {
        let sandbox = with_items(&policy, &["cart"]);
        supervise(&sandbox, 1, options, agent);
        assert!(reason(&sandbox).contains(expected), "{}", reason(&sandbox));
        assert!(sandbox.top.join("shop.work/cart/draft").exists() && sandbox.on_trunk("draft").is_none());
        assert_eq!(supervise(&sandbox, 0, "--next", "false")["units"], json!([]));
    }
}

#[test]
fn a_waiting_item_goes_on_where_it_stopped() {
    let sandbox = with_items("", &["cart"]);
    supervise(&sandbox, 1, "--next", "true");
    assert_eq!(reason(&sandbox), "the agent changed nothing");
    supervise(&sandbox, 1, "--item cart", "touch half; false");
    sandbox.owner().ok(&["item", "release", "cart"]);
    let worked = supervise(&sandbox, 1, "--next", "mv half whole");
    assert_eq!(verdict(&worked), "held review-needed");
    sandbox.owner().ok(&["review", "cart", "--accept", "--head", worked["head"].as_str().unwrap()]);
    sandbox.owner().ok(&["land"]);
    assert!(sandbox.on_trunk("whole").is_some() && listing(&sandbox.owner()).is_empty());
}

#[test]
fn an_item_that_was_left_held_follows_its_unit_and_is_repaired_once_that_is_returned() {
    let sandbox = with_items("", &["cart"]);
    let held = supervise(&sandbox, 1, "--next", "touch draft");
    assert_eq!(supervise(&sandbox, 0, "--next", "false")["units"], json!([]));
    let head = held["head"].as_str().unwrap();
    sandbox.owner().ok(&["review", "cart", "--reject", "--head", head, "--note", "finish it"]);
    assert_eq!(reason(&sandbox), "cart is returned, review-rejected: owner rejected it: finish it");
    let repaired = supervise(&sandbox, 1, "--next", "grep -q 'finish it' && mv draft whole");
    assert_eq!(verdict(&repaired), "held review-needed");
    sandbox.owner().ok(&["review", "cart", "--accept", "--head", repaired["head"].as_str().unwrap()]);
    assert_eq!(reason(&sandbox), "cart is queued");
    supervise(&sandbox, 0, "--next", "false");
    assert!(sandbox.on_trunk("whole").is_some());
}

#[test]
fn a_claim_is_taken_over_only_once_its_supervisor_is_dead() {
    let sandbox = with_items(NO_REVIEW, &["cart"]);
    let agent = "touch half $(git rev-parse --git-path index.lock); echo begun; sleep 60";
    let mut first = sandbox.owner().command(ACCEDE);
    let mut first =
        first.args(["start", "--next", "--", "sh", "-c", agent]).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(first.stderr.as_mut().unwrap(), &mut [0; 5]).unwrap();
    let item = || sandbox.owner().ok(&["item", "list"])["items"][0].clone();
    assert_eq!(item()["liveness"], "running");
    supervise(&sandbox, 1, "--item cart", "true");
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!((0..200).any(|_| item()["liveness"] == "gone"));
    supervise(&sandbox, 0, "--next", "grep -q 'Earlier work' && mv half whole");
    assert!(sandbox.on_trunk("whole").is_some());
}

#[test]
fn jobs_run_at_once_until_the_budget_is_spent_and_status_adds_it_up() {
    let sandbox = with_items(NO_REVIEW, &["a", "b", "c", "d"]);
    let owner = sandbox.owner();
    owner.ok(&["budget", "set", "night", "3", "--period", "1000d"]);
    // Neither of the first two can end before the other has begun.
    let agent = r#"touch $ACCEDE_ITEM $SANDBOX/$ACCEDE_ITEM; until [ -e $SANDBOX/a -a -e $SANDBOX/b ]; do sleep 0.05; done
        echo '{"type": "result", "result": "Done.", "total_cost_usd": 0.75}'"#;
    let night = supervise(&sandbox, 1, "--next --jobs 2 --timeout 60s --budget night --cost 1", agent);
    assert_eq!(night["stopped"]["code"], "over-budget");
    assert_eq!(listing(&owner).len(), 1);
    assert_eq!(owner.ok(&["budget", "show", "night"])["spent"], "2.25");
    let runs = &owner.ok(&["status"])["runs"];
    assert_eq!((&runs["runs"], &runs["cost"]), (&json!(3), &json!("2.25")));
    assert!(runs["arrival_milliseconds"].as_u64().unwrap() > 0);
    assert_eq!(supervise(&sandbox, 1, "--next --budget night", "false")["error"]["code"], "over-budget");
}

#[test]
fn a_broken_agent_does_not_use_up_the_items() {
    let sandbox = with_items(NO_REVIEW, &["a", "b", "c", "d"]);
    sandbox.owner().exits(3, &["start", "--next", "--jobs", "1", "--", "no-such-agent"]);
    assert!(listing(&sandbox.owner()).iter().all(|item| item.ends_with(" open")));
    assert_eq!(supervise(&sandbox, 1, "--next --jobs 1", "false")["stopped"]["code"], "agent-failing");
    assert_eq!(listing(&sandbox.owner())[0], "d open");
}

#[test]
fn an_agent_that_supervises_cannot_review_the_result() {
    let sandbox = Sandbox::repository(&[]);
    let ana = sandbox.agent("ana");
    ana.exits(1, &["start", "x", "--agent", "other", "--", "touch", "x"]);
    ana.exits(1, &["start", "x", "--", "touch", "x"]);
    ana.exits(1, &["review", "x", "--accept", "--head", &git(&ana, "rev-parse accede/x")]);
}
