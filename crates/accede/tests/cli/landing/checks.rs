//! A check that did not run did not pass, and the check tree is warm but never dirty.

use super::*;

#[test]
fn l7_a_failing_copy_of_a_crate_fails_though_a_passing_one_shares_its_target_folder() {
    let manifest = "[package]\nname = 'twin'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n";
    let source = |sum: u8| format!("#[test] fn adds() {{ assert_eq!(1 + 1, {sum}); }}\n");
    let policy = "[checks.tests]\nrun = 'cargo test --offline'\ncaches = ['target']";
    let files =
        [("Cargo.toml", manifest), ("src/lib.rs", &source(2)), (".gitignore", "target\nCargo.lock\n")];
    let sandbox = project(policy, &files);
    // The toolchain that runs this test, with no rustup to find it through the real home.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let with_cargo = |shell: Shell| {
        let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
        shell.with("PATH", &path).with("CARGO_TARGET_DIR", sandbox.top.join("shared").to_str().unwrap())
    };
    let failing = with_cargo(sandbox.unit("failing", &[("src/lib.rs", &source(3))]));
    let passing = with_cargo(sandbox.unit("passing", &[("notes", "")]));
    assert_eq!(land(&passing), "committed");
    // Cargo really does serve the passing copy's tests to the failing one.
    sh(&passing, "cargo test --offline");
    sh(&failing, "cargo test --offline");
    let shared = sh(&failing, "ls -lR $CARGO_TARGET_DIR");
    assert_eq!(land(&failing), "returned check-failed");
    assert!(finding(&sandbox, "failing")["output"].as_str().unwrap().contains("adds ... FAILED"));
    assert_eq!(sh(&failing, "ls -lR $CARGO_TARGET_DIR"), shared);
}

#[test]
fn a_red_trunk_blames_nobody_and_one_task_may_mend_it() {
    let sandbox = project(COUNTING, &[("broken", "")]);
    assert_eq!(land(&sandbox.unit("bystander", &[("a", "a")])), "held trunk-red");
    sandbox.submitted("clashing", &[("left", "l"), ("right", "r")]);
    let mender = sandbox.unit("mender", &[]);
    sh(&mender, "git rm -q broken; git commit -qm Mend");
    assert_eq!(land(&mender), "committed");
    assert_eq!(landed(&sandbox.owner()), ["mender", "bystander"]);
    assert_eq!(sandbox.verdict("clashing"), "returned check-failed");
    sandbox.verify();
}

#[test]
fn a_trunk_that_passed_and_has_since_turned_red_blames_nobody() {
    let sandbox = project("[checks.tests]\nrun = '! test -e $SANDBOX/database-is-down'", &[]);
    assert_eq!(land(&sandbox.unit("first", &[("first", "")])), "committed");
    sandbox.owner().write(&[("../database-is-down", "")]);
    let second = sandbox.unit("second", &[("second", "")]);
    assert_eq!(land(&second), "held trunk-red");
    sh(&second, "rm $SANDBOX/database-is-down");
    assert_eq!(land(&second), "committed");
    sandbox.verify();
}

#[test]
fn a_candidate_that_hangs_or_cannot_start_is_returned() {
    let sandbox =
        project("[checks.tests]\nrun = 'eval \"$(cat command)\"'\ntimeout = '3s'", &[("command", "true")]);
    for (unit, command, ending) in
        [("hangs", "sleep 600", "timed out"), ("lost", "no-such-tool", "status 127")]
    {
        assert_eq!(land(&sandbox.unit(unit, &[("command", command)])), "returned check-failed");
        assert!(finding(&sandbox, unit)["message"].as_str().unwrap().contains(ending));
    }
}

#[test]
fn only_named_caches_survive_between_checks() {
    let check = "ls -d cache/* junk ignored >> $SANDBOX/seen; mkdir -p cache; touch cache/warm junk ignored; \
                 sleep 600 & echo $! >> $SANDBOX/children";
    let policy = format!("[checks.tests]\nrun = '{check}'\ncaches = ['cache']");
    let sandbox = project(&policy, &[(".gitignore", "ignored\n")]);
    for unit in ["a", "b"] {
        assert_eq!(land(&sandbox.unit(unit, &[(unit, "")])), "committed");
    }
    assert_eq!(noted(&sandbox, "seen"), "cache/warm\n");
    noted(&sandbox, "children").lines().for_each(assert_ends);
}

#[test]
fn a_check_that_changes_tracked_files_does_not_count() {
    let sandbox = project("[checks.tests]\nrun = 'echo tidy > code'", &[("code", "tidy\n")]);
    assert_eq!(land(&sandbox.unit("a", &[("code", "untidy\n")])), "returned check-failed");
    assert_eq!(finding(&sandbox, "a")["output"], "code");
}

#[test]
fn a_wrecked_check_tree_is_made_again() {
    let sandbox = project(COUNTING, &[]);
    for (unit, wreck) in [("a", "true"), ("b", "rm -rf ../.check"), ("c", "rm ../.check/.git")] {
        let worker = sandbox.unit(unit, &[(unit, "")]);
        sh(&worker, wreck);
        assert_eq!(land(&worker), "committed");
    }
    assert_eq!(runs(&sandbox), 3);
}

#[test]
fn a_pass_is_reused_for_the_same_tree_and_definition_only() {
    // The policy is in the folder, so that it can change while the tree stays the same.
    let sandbox = Sandbox::repository(&[]);
    let owner = sandbox.owner();
    let worker = sandbox.submitted("a", &[("a", "theirs")]);
    owner.write(&[("accede.toml", &format!("{NO_REVIEW}{COUNTING}"))]);
    executable(&owner, ".git/hooks/reference-transaction", "! grep -q refs/heads/main");
    for expected in [1, 1] {
        assert_eq!((land(&worker).as_str(), runs(&sandbox)), ("held trunk-busy", expected));
    }
    owner.write(&[("accede.toml", &format!("{NO_REVIEW}{COUNTING}timeout = '1h'\n"))]);
    sh(&owner, "rm .git/hooks/reference-transaction");
    assert_eq!((land(&worker).as_str(), runs(&sandbox)), ("committed", 2));
    sandbox.verify();
}

#[test]
fn a_check_runs_only_for_its_paths_and_a_pass_on_a_retry_is_flaky() {
    let flaky = "test -e $SANDBOX/runs; failed=$?; echo >> $SANDBOX/runs; exit $failed";
    let sandbox = project(&format!("[checks.web]\nrun = '{flaky}'\npaths = ['web']\nretries = 1"), &[]);
    assert_eq!((land(&sandbox.unit("docs", &[("docs/a", "")])).as_str(), runs(&sandbox)), ("committed", 0));
    assert_eq!((land(&sandbox.unit("web", &[("web/a", "")])).as_str(), runs(&sandbox)), ("committed", 2));
    assert_eq!(logged(&sandbox, "checked")[0]["flaky"], true);
}

#[test]
fn the_set_up_runs_in_the_check_tree_when_a_lock_file_or_its_own_script_changes() {
    let policy = "[workspace]\nsetup = 'sh setup.sh'\n\
                  [checks.tests]\nrun = 'cmp deps.lock modules'\ncaches = ['modules']";
    let script = "cp deps.lock modules; case $PWD in */.check) echo >> $SANDBOX/runs; esac\n";
    let sandbox = project(policy, &[("deps.lock", "1"), (".gitignore", "modules\n"), ("setup.sh", script)]);
    let steps = [("a", "a", "", 1), ("b", "b", "", 1), ("c", "deps.lock", "2", 2)];
    for (unit, file, text, expected) in
        steps.into_iter().chain([("d", "setup.sh", &*format!("{script}true"), 3)])
    {
        let worker = sandbox.submitted(unit, &[(file, text)]);
        sandbox.owner().ok(&["approve", unit]);
        assert_eq!((land(&worker).as_str(), runs(&sandbox)), ("committed", expected));
    }
}

#[test]
fn a_commit_with_no_code_does_not_wait_for_a_check() {
    let sandbox = project("[checks.tests]\nrun = 'accede value set colour 1'\ntimeout = '1m'", &[]);
    assert_eq!(land(&sandbox.unit("a", &[("a", "")])), "committed");
    assert_eq!(sandbox.owner().ok(&["value", "get", "colour"])["version"], 1);
    sandbox.verify();
}
