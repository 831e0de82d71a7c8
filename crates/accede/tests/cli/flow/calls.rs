//! Approvals and effects, which go through the engine.

use accede_testkit::{Receiver, Reply};
use serde_json::json;

use super::{Background, RUN, approve, eventually, lines, project, reason, states};

const PAY: &str = "[effects.pay]\nrun = 'cat >> paid; echo 7'\n";
const GATED: [&str; 2] =
    ["ok: { approval: pay, args: { to: 1 } }", "pay: { effect: pay, args: { to: 1 }, after: ok }"];

#[test]
fn e8_parallel_approvals_each_have_their_own_answer() {
    let nodes = [
        "a: { approval: pay, args: { to: 1 } }",
        "b: { approval: pay, args: { to: 2 } }",
        "j: { join: [a, b] }",
    ];
    let sandbox = project(PAY, &nodes);
    let waiting = sandbox.owner().exits(1, RUN);
    approve(&sandbox, &waiting["nodes"]["b"]);
    let approved = sandbox.status(waiting["nodes"]["b"]["units"][0].as_str().unwrap());
    assert!(approved["findings"].to_string().contains("accede flow resume"), "{approved}");
    assert_eq!(states(&sandbox.owner().exits(1, RUN)), "a=waiting b=done j=pending");
    sandbox.owner().ok(&["approve", waiting["nodes"]["a"]["units"][0].as_str().unwrap(), "--deny"]);
    let run = sandbox.owner().exits(1, RUN);
    assert_eq!(states(&run), "a=failed b=done j=failed");
    assert!(reason(&run, "a").contains("owner denied") && lines(&sandbox, "paid").is_empty());

    let sandbox = project(PAY, &nodes);
    sandbox.owner().ok(&["approval", "issue", "one", "--effect", "pay"]);
    for _ in 0..2 {
        assert_eq!(states(&sandbox.owner().exits(1, RUN)).matches("done").count(), 1);
    }
    sandbox.owner().ok(&["approval", "issue", "two", "--effect", "pay"]);
    sandbox.owner().ok(RUN);
    sandbox.verify();
}

#[test]
fn an_approved_effect_leaves_only_at_its_node_and_once_for_two_who_resume() {
    let sandbox = project(
        PAY,
        &[
            GATED[0],
            "check: { run: test ! -e paid, after: ok }",
            "pay: { effect: pay, args: { to: 1 }, after: check }",
        ],
    );
    approve(&sandbox, &sandbox.owner().exits(1, RUN)["nodes"]["ok"]);
    sandbox.owner().exits(1, &["land"]);
    assert!(lines(&sandbox, "paid").is_empty());
    assert_eq!(sandbox.owner().ok(&["flow", "list"])["runs"][0]["unattended"], true);
    let mut both = [Background::run(&sandbox), Background::run(&sandbox)];
    both.iter_mut().for_each(|one| drop(one.0.wait()));
    assert_eq!(sandbox.owner().ok(RUN)["output"], 7);
    assert_eq!(lines(&sandbox, "paid"), [r#"{"to":1}"#]);
    sandbox.verify();
}

#[test]
fn an_approval_issued_in_advance_is_used_once() {
    let sandbox = project(PAY, &GATED);
    sandbox.owner().exits(1, RUN);
    sandbox.owner().ok(&["approval", "issue", "one", "--effect", "pay"]);
    assert_eq!(sandbox.owner().ok(&["flow", "list"])["runs"][0]["unattended"], true);
    sandbox.owner().ok(RUN);
    assert_eq!(sandbox.owner().ok(&["approval", "list"])["approvals"], json!([]));
    sandbox.verify();
}

#[test]
fn an_approval_covers_no_other_arguments_even_where_the_policy_asks_for_none() {
    let sandbox = project(
        &format!("{PAY}approval = false"),
        &[GATED[0], "pay: { effect: pay, args: { to: 2 }, after: ok }"],
    );
    approve(&sandbox, &sandbox.owner().exits(1, RUN)["nodes"]["ok"]);
    assert_eq!(states(&sandbox.owner().exits(1, RUN)), "ok=done pay=waiting");
    assert!(lines(&sandbox, "paid").is_empty());
}

#[test]
fn an_unanswered_approval_times_out() {
    let sandbox = project(PAY, &["ok: { approval: pay, timeout: 50ms }"]);
    eventually(|| sandbox.owner().exits(1, RUN)["state"] == "failed");
    assert!(reason(&sandbox.owner().exits(1, RUN), "ok").starts_with("no answer within 50ms"));
}

#[test]
fn a_run_has_only_its_starters_authority_and_the_projects_budget() {
    let policy =
        format!("{PAY}approval = false\nspends = {{ budget = 'trips', amount = '800' }}\nsecrets = ['KEY']");
    let sandbox = project(
        &policy,
        &[
            "spy: { run: 'test -z \"$KEY\" && ! accede budget set trips 9000' }",
            "pay: { effect: pay, args: input, after: spy }",
        ],
    );
    sandbox.owner().ok(&["budget", "set", "trips", "1000"]);
    assert!(reason(&sandbox.agent("bot").exits(1, RUN), "pay").contains("no-authority"));
    let run = |code, input| {
        sandbox.owner().with("KEY", "secret").exits(code, &["flow", "run", "flow.yaml", "--input", input])
    };
    run(0, r#"{"to": 1}"#);
    assert!(reason(&run(0, r#"{"to": 1}"#), "pay").starts_with("nothing was sent"));
    assert!(reason(&run(1, r#"{"to": 2}"#), "pay").contains("over-budget"));
    assert_eq!(lines(&sandbox, "paid").len(), 1);
}

#[test]
fn a_retry_repeats_only_an_effect_that_certainly_failed() {
    let shop = Receiver::answering(|request| Reply::new(if request.index == 0 { 400 } else { 200 }, 7));
    let policy = format!("[effects.pay]\nhttp = {{ url = '{}' }}\napproval = false", shop.url("/"));
    let run =
        project(&policy, &["pay: { effect: pay, retries: 3, ensure: output == 8 }"]).owner().exits(1, RUN);
    assert_eq!((run["nodes"]["pay"]["attempts"].as_array().unwrap().len(), shop.count()), (4, 2));
}

#[test]
fn a_kill_in_mid_effect_leaves_it_to_an_owner() {
    let policy = "[effects.pay]\nrun = 'cat >> paid; sleep 600'\napproval = false\n";
    let sandbox = project(policy, &["pay: { effect: pay, retries: 2 }", "next: { expr: 1, after: pay }"]);
    let first = Background::run(&sandbox);
    eventually(|| !lines(&sandbox, "paid").is_empty());
    drop(first);
    assert_eq!(states(&sandbox.owner().exits(4, RUN)), "next=pending pay=waiting");
    let effect = sandbox.owner().ok(&["effect", "list"])["effects"][0]["id"].clone();
    sandbox.owner().accede(&["effect", "resolve", effect.as_str().unwrap(), "--done"]);
    sandbox.owner().ok(&["flow", "resume", "r"]);
    assert_eq!(lines(&sandbox, "paid").len(), 1);
    sandbox.verify();
}

#[test]
fn the_policy_is_checked_before_anything_runs() {
    let error = |node| {
        project(&format!("{PAY}secrets = ['KEY']"), &[node]).owner().exits(2, &["flow", "check", "flow.yaml"])
            ["error"]
            .clone()
    };
    assert_eq!(
        error("a: { effect: pey }")["message"],
        "flow.yaml:3: a: the policy has no effect named \"pey\""
    );
    let leak = error("a: { http: 'http://127.0.0.1/{secret.KEY}' }");
    assert_eq!(leak["message"], "flow.yaml:3: a uses KEY, which only the policy's effects may receive");
}

#[test]
fn a_fan_out_with_a_failed_item_asks_for_and_pays_no_other() {
    let sandbox = project(PAY, &["pay: { effect: pay, for_each: '[1, 0]', args: { to: 1 / item } }"]);
    let run = sandbox.owner().exits(1, RUN);
    assert_eq!(run["state"], "failed", "{run:#}");
    assert!(sandbox.owner().plain(&["inbox"]).contains("nothing waits"));
    sandbox.verify();
}

#[test]
fn a_fan_outs_key_must_differ_by_item() {
    let node = |key| format!("pay: {{ effect: pay, for_each: '[1, 1]', args: {{ to: item }}, key: {key} }}");
    let refusal = project(PAY, &[&node("run")]).owner().accede(RUN).json;
    assert!(refusal.to_string().contains("the same for every item"), "{refusal}");
    assert_eq!(project(PAY, &[&node("[run, index]")]).owner().exits(1, RUN)["state"], "waiting");
}
