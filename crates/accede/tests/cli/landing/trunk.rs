//! Moving a trunk that is checked out, not checked out, or on a remote.

use super::*;

#[test]
fn a_checkout_follows_the_trunk_and_keeps_its_edits() {
    let sandbox = project("", &[("edited", "1"), ("staged", "1"), ("changed", "1"), ("gone", "1")]);
    let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("changed", "2"), ("new/file", "n")]));
    sh(&worker, "git rm -q gone; git commit -qm Remove");
    owner.write(&[("edited", "mine"), ("staged", "mine"), ("untracked", "mine")]).git(&["add", "staged"]);
    let before = owner.git(&["status", "--porcelain"]);
    assert_eq!(land(&worker), "committed");
    assert_eq!(owner.git(&["status", "--porcelain"]), before);
    assert_eq!(sh(&owner, "! test -e gone; cat changed new/file edited"), "2nmine");
}

#[test]
fn work_in_the_way_holds_only_the_task_that_would_overwrite_it() {
    let sandbox = project("", &[("edited", "1"), (".gitignore", "ignored\n")]);
    let paths =
        [("edited", "edited"), ("untracked", "untracked"), ("ignored", "ignored"), ("file", "file/under")];
    for (unit, path) in paths {
        sh(sandbox.unit(unit, &[]).write(&[(path, "theirs")]), "git add -f .; accede submit --commit Add");
        sandbox.owner().write(&[(unit, "mine")]);
    }
    assert_eq!(land(&sandbox.unit("clear", &[("clear", "")])), "committed");
    for (unit, _) in paths {
        assert_eq!(sandbox.verdict(unit), "held trunk-busy");
        assert_eq!(noted(&sandbox, &format!("shop/{unit}")), "mine");
    }
    assert_eq!(logged(&sandbox, "decided").len(), 1);
    sh(&sandbox.owner(), "git checkout edited; rm untracked ignored file; accede land");
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "");
}

#[test]
fn an_edit_made_after_the_decision_is_kept() {
    let sandbox = project("", &[("both", "1"), ("other", "1")]);
    let worker = sandbox.unit("a", &[("both", "2"), ("other", "2")]);
    let hook = "! grep -q refs/heads/main || printf mine > $SANDBOX/shop/both";
    executable(&sandbox.owner(), ".git/hooks/reference-transaction", hook);
    assert_eq!(land(&worker), "committed");
    assert_eq!(sh(&sandbox.owner(), "cat both other; git status --porcelain"), "mine2 M both");
}

#[test]
fn a_checkout_whose_index_is_locked_holds_the_landing_before_the_trunk_moves() {
    let sandbox = project("", &[]);
    let worker = sandbox.unit("a", &[("a", "")]);
    // As while `git commit --all` waits for its editor.
    sandbox.owner().write(&[(".git/index.lock", "")]);
    assert_eq!(land(&worker), "held trunk-busy");
    assert_eq!(sandbox.on_trunk("a"), None);
    sh(&sandbox.owner(), "rm .git/index.lock; accede land; test -e a");
}

#[test]
fn a_trunk_that_is_not_checked_out_moves_alone() {
    let sandbox = project("", &[]);
    sandbox.owner().git(&["switch", "--quiet", "--create", "elsewhere"]);
    assert_eq!(land(&sandbox.unit("a", &[("a", "")])), "committed");
    assert!(sandbox.on_trunk("a").is_some() && !sandbox.project.join("a").exists());
}

#[test]
fn a_remote_trunk_is_pushed_from_any_workspace_and_the_local_branch_is_left() {
    let sandbox = remote_project(COUNTING, &[]);
    assert_eq!(land(&sandbox.unit("a", &[("left", "")])), "committed");
    assert_eq!(landed(&sandbox.owner().at("../origin.git")), ["a"]);
    assert_eq!(sandbox.on_trunk("left"), None);
    assert_eq!(land(&sandbox.unit("b", &[("right", "")])), "returned check-failed");
    sandbox.verify();
}

#[test]
fn a_trunk_that_moves_during_the_check_is_logged_and_checked_again() {
    let intrude = "[checks.intruder]\nrun = 'test -e $SANDBOX/once || { touch $SANDBOX/once; cd $SANDBOX/shop; \
                   touch left; git add left; git commit -m Outside; git push origin main; true; }'\n";
    for make in [project, remote_project] {
        let sandbox = make(&format!("{intrude}{COUNTING}"), &[]);
        assert_eq!(land(&sandbox.unit("a", &[("right", "r")])), "returned check-failed");
        let outside = sandbox.owner().git(&["rev-parse", "main"]);
        assert_eq!(logged(&sandbox, "trunk-moved").last().unwrap()["tip"], outside);
        assert!(outside.starts_with(finding(&sandbox, "a")["with"][0].as_str().unwrap()));
        assert_eq!(sandbox.on_trunk("right"), None);
        sandbox.verify();
    }
}

#[test]
fn a_trunk_that_never_rests_makes_the_queue_back_off_visibly() {
    let sandbox =
        project("[checks.restless]\nrun = 'cd $SANDBOX/shop; echo >> n; git add n; git commit -m More'", &[]);
    assert_eq!(land(&sandbox.unit("a", &[("a", "")])), "held trunk-busy");
}

#[test]
fn a_refused_push_gives_back_what_was_taken() {
    for hook in ["../origin.git/hooks/pre-receive", ".git/hooks/pre-push"] {
        let sandbox = remote_project("[agents]\nmay = ['modify:**', 'spend:all']", &[]);
        let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("a", "")]));
        owner.ok(&["budget", "set", "all", "10"]);
        // A charge made while the intent is open must outlive the abort.
        let charge = "accede -C $SANDBOX/shop budget charge all 1 --key meanwhile";
        let refuse = format!("env -i PATH=\"$PATH\" HOME=$HOME {charge} >&2; echo frozen >&2; exit 1");
        executable(&owner, hook, &format!("grep -q refs/heads/main || exit 0; {refuse}"));
        submit_with(&sandbox, &worker, "proposed_effects: [{spend: all, amount: 4}]");
        assert_eq!(land(&worker), "held trunk-busy");
        assert!(finding(&sandbox, "a")["output"].as_str().unwrap().contains("frozen"));
        assert_eq!(owner.ok(&["budget", "show", "all"])["spent"], "1");
        sh(&owner, &format!("rm {hook}; accede land"));
        assert_eq!(owner.ok(&["budget", "show", "all"])["spent"], "5");
        sandbox.verify();
    }
}

#[test]
fn with_the_remote_out_of_reach_work_goes_on_and_nothing_is_lost() {
    let sandbox = remote_project("", &[]);
    sh(&sandbox.owner(), "git fetch -q; mv ../origin.git ../away.git");
    let worker = sandbox.unit("a", &[("a", "")]);
    assert!(worker.exits(3, &["submit", "--wait"]).to_string().contains("can be reached"));
    sh(&sandbox.owner(), "mv ../away.git ../origin.git");
    // A ledger that other machines share takes no proposal that they could not fetch.
    sandbox.database.iter().for_each(|_| drop(worker.ok(&["submit"])));
    sandbox.owner().ok(&["land"]);
    assert_eq!(sandbox.verdict("a"), "committed");
}

#[test]
fn an_edit_that_git_is_told_to_overlook_is_never_overwritten() {
    for mark in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = project("", &[("settings", "1"), ("other", "1")]);
        let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("settings", "2")]));
        owner.write(&[("settings", "mine")]).git(&["update-index", mark, "settings"]);
        assert_eq!(land(&worker), "held trunk-busy");
        assert_eq!(land(&sandbox.unit("clear", &[("other", "2")])), "committed");
        assert_eq!(sh(&owner, "cat settings other"), "mine2");

        // Nor is one that is made after the decision.
        owner.write(&[("settings", "1")]);
        let hook = "! grep -q refs/heads/main || printf later > $SANDBOX/shop/settings";
        executable(&owner, ".git/hooks/reference-transaction", hook);
        assert_eq!(land(&worker), "committed");
        assert_eq!(sh(&owner, "cat settings"), "later");
    }
}

#[test]
fn nothing_lands_on_a_trunk_that_is_being_rebased() {
    let sandbox = project("", &[]);
    let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("a", "theirs")]));
    owner.commit(&[("second", "")]);
    sh(&owner, "! git rebase --exec false HEAD~");
    assert_eq!(land(&worker), "held trunk-busy");
    owner.git(&["rebase", "--abort"]);
    assert_eq!(land(&worker), "committed");
    assert_eq!(sh(&owner, "cat a"), "theirs");
}
