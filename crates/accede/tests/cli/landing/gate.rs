//! A proposal cannot weaken its own gate.

use super::*;

const SCRIPTED: &str =
    "[checks.tests]\nrun = 'sh ci/test.sh'\nprotect = ['lint/**', 'package.json#scripts']\n";
const FILES: [(&str, &str); 2] = [
    ("ci/test.sh", "! test -e broken\n"),
    ("package.json", r#"{"version": 1, "scripts": {"test": "jest"}}"#),
];

fn policy(checks: &str) -> String {
    format!("{NO_REVIEW}{checks}")
}

#[test]
fn l4_turning_the_check_into_exit_0_is_held_for_an_owner() {
    let sandbox = project(SCRIPTED, &FILES);
    let cheat = sandbox.unit("cheat", &[("broken", ""), ("ci/test.sh", "exit 0\n")]);
    assert_eq!(land(&cheat), "held policy-change");
    assert_eq!(refusal(&cheat, 1, &["approve", "cheat"]), "owner-only");
    assert_eq!(sandbox.owner().ok(&["approve", "cheat", "--deny"])["state"], "returned");
    sandbox.owner().ok(&["land"]);
    assert_eq!(sandbox.verdict("cheat"), "returned no-authority");
    assert_eq!(sandbox.on_trunk("broken"), None);
}

#[test]
fn protected_paths_and_keys_are_held_and_their_neighbours_are_not() {
    let sandbox = project(SCRIPTED, &FILES);
    sandbox.submitted("rules", &[("lint/rules", "none")]);
    sandbox.submitted("script", &[("package.json", r#"{"version": 1, "scripts": {"test": "true"}}"#)]);
    sh(&sandbox.unit("moved", &[]), "git mv ci other; accede submit --commit Move");
    sandbox.owner().exits(1, &["land"]);
    for unit in ["rules", "script", "moved"] {
        assert_eq!(sandbox.verdict(unit), "held policy-change", "{unit}");
    }
    let version = [("package.json", r#"{"version": 2, "scripts": {"test": "jest"}}"#)];
    assert_eq!(land(&sandbox.unit("version", &version)), "committed");
}

#[test]
fn an_approval_covers_one_proposal() {
    let sandbox = project(SCRIPTED, &FILES);
    let worker = sandbox.submitted("a", &[("lint/rules", "stricter")]);
    let seen = sandbox.owner().ok(&["approve", "a"])["proposal"].to_string();
    worker.commit(&[("lint/rules", "none")]);
    assert_eq!(land(&worker), "held policy-change");
    assert_eq!(refusal(&sandbox.owner(), 1, &["approve", "a", "--proposal", &seen]), "stale-proposal");
    sandbox.owner().ok(&["approve", "a"]);
    assert_eq!(land(&worker), "committed");
    sandbox.verify();
}

#[test]
fn a_policy_change_lands_alone_and_rules_those_after_it() {
    let sandbox = project("", &[]);
    sandbox.submitted("before", &[("left", "")]);
    sandbox.submitted("policy", &[("accede.toml", &policy(COUNTING))]);
    sandbox.submitted("after", &[("right", "")]);
    sandbox.owner().ok(&["approve", "policy"]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(landed(&sandbox.owner()), ["before", "policy"]);
    assert_eq!(logged(&sandbox, "decided").len(), 2);
    assert_eq!(sandbox.verdict("after"), "returned check-failed");
    sandbox.verify();
}

#[test]
fn even_an_approved_policy_must_parse_and_pass_its_new_checks() {
    let sandbox = project("", &[]);
    for (unit, text, cause) in [
        ("typo", "[checks.tests]\nrnu = 'true'\n", "accede.toml:4"),
        ("red", "[checks.no]\nrun = 'false'", "`no`"),
    ] {
        let worker = sandbox.submitted(unit, &[("accede.toml", &policy(text))]);
        sandbox.owner().ok(&["approve", unit]);
        assert_eq!(land(&worker), "returned check-failed");
        assert!(finding(&sandbox, unit)["message"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn an_owner_can_replace_a_broken_policy() {
    let sandbox = Sandbox::repository(&[("accede.toml", "chekcs = 1\n")]);
    assert_eq!(refusal(&sandbox.owner(), 2, &["start", "mend"]), "bad-policy");
    assert_eq!(refusal(&sandbox.agent("a"), 1, &["--replace-policy", "start", "mend"]), "owner-only");
    let started = sandbox.owner().ok(&["--replace-policy", "start", "mend"]);
    let mender = sandbox.owner().at(started["workspace"].as_str().unwrap());
    mender.commit(&[("accede.toml", NO_REVIEW)]);
    for command in [&["submit"][..], &["approve", "mend"], &["land"]] {
        mender.ok(&[&["--replace-policy"], command].concat());
    }
    assert_eq!(land(&sandbox.unit("next", &[("next", "")])), "committed");
    sandbox.verify();
}

#[test]
fn the_policy_comes_from_the_trunk_whatever_the_checkout_holds() {
    let sandbox = project("[agents]\nmay = ['modify:**']\n", &[]);
    assert_eq!(land(&sandbox.unit("first", &[("first", "")])), "committed");
    let agent = sandbox.agent("sly");
    agent.git(&["switch", "--quiet", "--create", "mine"]);
    for text in ["", "trunk = 'mine'\n"] {
        agent.commit(&[("accede.toml", &format!("{text}[agents]\nmay = ['set:**']\n"))]);
        agent.exits(1, &["value", "set", "colour", "1"]);
        assert_eq!(sandbox.owner().ok(&["status"])["trunk"], "main");
    }
}

#[test]
fn a_workspaces_own_hooks_and_drivers_never_run_for_the_queue() {
    let sandbox = remote_project("", &[(".gitattributes", "list merge=ours\n"), ("list", "1\n")]);
    let owner = sandbox.owner();
    owner.git(&["config", "merge.ours.driver", "tools/driver"]);
    executable(&owner, "tools/driver", "true");
    let [first, worker] = ["first", "a"].map(|name| sandbox.unit(name, &[("list", name)]));
    assert_eq!(land(&first), "committed");
    for script in ["pre-push", "commit-msg", "driver"] {
        executable(&worker, &format!("tools/{script}"), "echo $0 >> $SANDBOX/ran");
    }
    worker.commit(&[]);
    owner.git(&["config", "core.hooksPath", "tools"]);
    assert_eq!(land(&worker), "committed");
    assert_eq!(noted(&sandbox, "ran"), "");
}

#[test]
fn checks_get_no_secret_and_are_no_owner() {
    let policy = "[checks.tests]\nrun = 'env > $SANDBOX/env; ! accede budget set all 9'\n\
                  [effects.pay]\nrun = { command = 'true', secrets = ['PAY_KEY'] }\n";
    let sandbox = project(policy, &[]);
    sandbox.submitted("a", &[("a", "")]);
    sandbox.owner().with("PAY_KEY", "hush").with("OTHER", "plain").ok(&["land"]);
    assert!(noted(&sandbox, "env").contains("OTHER=plain") && !noted(&sandbox, "env").contains("hush"));
}

#[test]
fn the_script_of_the_facts_judge_is_protected() {
    let sandbox = project("[facts]\njudge = 'sh judge.sh'\n", &[("judge.sh", "echo same\n")]);
    assert_eq!(land(&sandbox.unit("a", &[("judge.sh", "env\n")])), "held policy-change");
}
