//! A task lands whole or not at all.

use super::*;

fn task(sandbox: &Sandbox, more: &[&str]) {
    sandbox.owner().ok(&[&["task", "new", "login", "--units", "api,web"], more].concat());
}

#[test]
fn a_task_waits_for_all_its_units_and_moves_the_trunk_once() {
    let sandbox = project(COUNTING, &[]);
    task(&sandbox, &["--accept", "test -e api -a -e web"]);
    assert_eq!(land(&sandbox.unit("api", &[("api", "")])), "held depends-on");
    assert_eq!(finding(&sandbox, "api")["with"][0], "web");
    assert_eq!(land(&sandbox.unit("web", &[("web", "")])), "committed");
    assert_eq!(landed(&sandbox.owner()), ["api", "web"]);
    assert_eq!((logged(&sandbox, "decided").len(), runs(&sandbox)), (1, 1));
    assert!(sandbox.owner().git(&["log", "-1"]).contains("Accede-Task: login"));
    sandbox.verify();
}

#[test]
fn one_failing_unit_keeps_the_whole_task_out_and_others_pass_it() {
    let sandbox = project("[invariants.clean]\nabsent = { files = 'web', text = 'dirt' }", &[]);
    task(&sandbox, &[]);
    sandbox.submitted("api", &[("api", "")]);
    let web = sandbox.submitted("web", &[("web", "dirt")]);
    assert_eq!(land(&sandbox.unit("other", &[("other", "")])), "committed");
    assert_eq!([sandbox.verdict("api"), sandbox.verdict("web")], ["held depends-on", "returned invariant"]);
    web.commit(&[("web", "")]);
    assert_eq!(land(&web), "committed");
    assert_eq!(landed(&sandbox.owner()), ["other", "api", "web"]);
}

#[test]
fn a_failed_check_is_put_down_to_the_task_and_says_who_must_submit_again() {
    let sandbox = project("[checks.tests]\nrun = '! grep dirt web'", &[]);
    task(&sandbox, &[]);
    let api = sandbox.submitted("api", &[("api", "")]);
    let web = sandbox.unit("web", &[("web", "dirt")]);
    assert_eq!(land(&web), "returned check-failed");
    assert!(finding(&sandbox, "api")["message"].as_str().unwrap().contains("joint change of task login"));
    web.commit(&[("web", "")]);
    assert_eq!(land(&web), "held depends-on");
    assert!(finding(&sandbox, "web")["hints"][0].as_str().unwrap().ends_with("accede submit api --wait"));
    assert_eq!(land(&api), "committed");
}

#[test]
fn a_tasks_own_condition_refuses_it() {
    let sandbox = project("", &[]);
    task(&sandbox, &["--accept", "cmp api web"]);
    sandbox.submitted("api", &[("api", "v2")]);
    sandbox.submitted("web", &[("web", "v1")]);
    sandbox.submitted("other", &[("other", "")]);
    sandbox.owner().exits(1, &["land"]);
    assert_eq!([sandbox.verdict("api"), sandbox.verdict("web")], ["returned check-failed"; 2]);
    assert_eq!(landed(&sandbox.owner()), ["other"]);
    sandbox.verify();
}

#[test]
fn a_later_task_that_breaks_an_earlier_ones_condition_is_the_one_returned() {
    let sandbox = project("", &[]);
    task(&sandbox, &["--accept", "! test -e spoiler"]);
    for unit in ["api", "web", "spoiler"] {
        sandbox.submitted(unit, &[(unit, "")]);
    }
    sandbox.owner().exits(1, &["land"]);
    assert_eq!(landed(&sandbox.owner()), ["api", "web"]);
    assert_eq!(finding(&sandbox, "spoiler")["with"], serde_json::json!(["api", "web"]));
}

#[test]
fn units_of_one_task_that_conflict_are_told_to_merge_each_other() {
    let sandbox = project("", &[]);
    task(&sandbox, &[]);
    sandbox.submitted("api", &[("shared", "api")]);
    let web = sandbox.unit("web", &[("shared", "web")]);
    assert_eq!(land(&web), "returned merge-conflict");
    assert_eq!(finding(&sandbox, "web")["with"][0], "api");
    web.git(&["merge", "--quiet", "--no-edit", "--strategy=ours", "accede/api"]);
    assert_eq!(land(&web), "committed");
    assert_eq!(sandbox.on_trunk("shared").unwrap(), "web");
}

#[test]
fn a_manifest_can_ask_for_a_check_that_its_paths_would_skip() {
    let sandbox = project("[checks.slow]\nrun = 'false'\npaths = ['elsewhere']", &[]);
    let worker = sandbox.unit("a", &[("a", "")]);
    submit_with(&sandbox, &worker, "acceptance: [slow]");
    assert_eq!(land(&worker), "returned check-failed");
}
