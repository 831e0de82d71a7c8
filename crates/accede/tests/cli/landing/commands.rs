//! `init`, `submit`, `check`, `withdraw` and `land --watch`.

use super::*;

#[test]
fn init_proposes_a_policy_that_works_and_keeps_one_that_exists() {
    let sandbox = Sandbox::repository(&[("Makefile", "test:\n\ttrue\n")]);
    let made = sandbox.owner().ok(&["init"]);
    assert_eq!((&made["created"], made["checks"].as_array().unwrap().len()), (&Value::Bool(true), 1));
    sandbox.owner().write(&[("accede.toml", NO_REVIEW)]);
    assert_eq!(sandbox.owner().ok(&["init"])["created"], false);
    assert_eq!(noted(&sandbox, "shop/accede.toml"), NO_REVIEW);
}

#[test]
fn submit_refuses_nothing_uncommitted_work_and_anothers_unit() {
    let sandbox = project("", &[]);
    let started = sandbox.agent("a").ok(&["start", "a"]);
    let worker = sandbox.agent("a").at(started["workspace"].as_str().unwrap());
    assert_eq!(refusal(&worker, 1, &["submit"]), "nothing-to-submit");
    assert_eq!(refusal(worker.write(&[("deep/file", "")]), 1, &["submit"]), "uncommitted");
    assert_eq!(refusal(&sandbox.agent("b"), 1, &["submit", "a", "--commit", "Theirs"]), "not-author");
    assert_eq!(refusal(&sandbox.agent("a"), 2, &["submit"]), "no-unit");
    assert_eq!(verdict(&worker.clone().at("deep").ok(&["submit", "--commit", "Add"])), "queued");
    assert_eq!(verdict(&worker.ok(&["status", "--wait"])), "committed");
    worker.commit(&[("more", "")]);
    assert_eq!(refusal(&worker, 1, &["submit"]), "committed");
}

#[test]
fn submit_refuses_a_rebase_that_is_half_done() {
    let sandbox = project("", &[]);
    let worker = sandbox.unit("a", &[("first-half", "1")]);
    worker.commit(&[("second-half", "2")]);
    sh(&worker, "! git rebase --quiet --exec false main");
    assert_eq!(refusal(&worker, 1, &["submit"]), "unfinished");
    sh(&worker, "git rebase --abort; accede submit --wait");
    assert!(sandbox.on_trunk("second-half").is_some());
}

#[test]
fn a_withdrawn_unit_does_not_land_until_it_is_submitted_again() {
    let sandbox = project("", &[]);
    let worker = sandbox.submitted("a", &[("a", "")]);
    assert_eq!(refusal(&sandbox.agent("b"), 1, &["withdraw", "a"]), "not-author");
    assert_eq!(verdict(&worker.ok(&["withdraw"])), "withdrawn");
    assert_eq!(sandbox.owner().ok(&["land"])["units"], serde_json::json!([]));
    assert_eq!(land(&worker), "committed");
    assert_eq!(refusal(&worker, 1, &["withdraw", "a"]), "committed");
}

#[test]
fn check_needs_no_init_and_moves_nothing() {
    let sandbox = Sandbox::repository(&[("colour", "red\n")]);
    let owner = sandbox.owner();
    for (branch, file) in [("green", "colour"), ("blue", "colour"), ("left", "left"), ("right", "right")] {
        owner.git(&["switch", "--quiet", "--create", branch, "main"]);
        owner.commit(&[(file, branch)]);
    }
    let refs = owner.git(&["for-each-ref"]);
    let found = |arguments: &[&str]| {
        let found = &owner.exits(1, &[&["check"], arguments].concat())["findings"][0];
        format!("{} {}", found["code"].as_str().unwrap(), found["with"][0].as_str().unwrap())
    };
    owner.ok(&["check", "green", "left", "right"]);
    assert_eq!(found(&["green", "blue"]), "merge-conflict green");
    assert!(found(&["blue", "--onto", "green"]).starts_with("merge-conflict"));
    assert_eq!(refusal(&owner, 2, &["check", "purple"]), "unknown-ref");

    owner.write(&[("accede.toml", COUNTING)]).ok(&["check", "left", "right", "--no-run"]);
    assert_eq!(found(&["left", "green", "right"]), "check-failed left");
    assert_eq!(owner.git(&["for-each-ref"]), refs);
    assert_eq!(owner.ok(&["log"])["entries"], serde_json::json!([]));
}

#[test]
fn watching_lands_what_arrives_and_rests_while_a_unit_is_held() {
    // Its output differs each time, as a real test runner's does.
    let sandbox = project(
        "[checks.tests]\nrun = 'echo $$ | tee -a $SANDBOX/runs; ! test -e broken'",
        &[("broken", "")],
    );
    let _watcher = Running::start(&sandbox.owner(), &["land", "--watch"]);
    let started = Instant::now();
    sandbox.submitted("a", &[("a", "a")]);
    // A try is two runs. Submitting causes one try, and being held another.
    eventually("it is tried a third time", || runs(&sandbox) >= 6);
    assert!(started.elapsed() > Duration::from_secs(2), "it tried again without a rest");
    assert_eq!(sandbox.verdict("a"), "held trunk-red");
    sh(&sandbox.unit("mender", &[]), "git rm -q broken; accede submit --commit Mend");
    eventually("both land", || landed(&sandbox.owner()).len() == 2);
}
