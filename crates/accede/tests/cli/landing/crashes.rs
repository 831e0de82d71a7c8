//! A real `kill -9` at each step of the commit, and logs that were tampered with.

use std::os::unix::process::ExitStatusExt;

use super::*;

/// `die STEP` kills the doomed accede, and fails, if that is the step at which it is to die.
const DIE: &str = r#"[ "$DIE_AT" != "$1" ] || { kill -9 "$DOOMED"; exit 1; }"#;

/// Only the git command that moves the trunk has `ACCEDE_PUBLISHING`.
const GIT: &str = r#"PATH=${PATH#*:}
[ -n "$ACCEDE_PUBLISHING" ] || exec git "$@"
die=$SANDBOX/bin/die
$die decided || exit
if ! $die delayed; then
  for _ in $(seq 1200); do [ -e "$SANDBOX/arrive" ] || sleep 0.1; done
  git "$@" >/dev/null 2>&1
  exec touch "$SANDBOX/arrived"
fi
git "$@" && $die published"#;

const POLICY: &str = r#"[agents]
may = ["modify:**", "spend:all", "effect:tell"]
[checks.tests]
run = "$SANDBOX/bin/die check"
[effects.tell]
run = { command = "$SANDBOX/bin/die settled && echo told >> $SANDBOX/told", idempotent = true }
approval = false
"#;

/// A unit with code, spending and an effect, whose landing was killed at `step`.
fn killed_at(step: &str, is_remote: bool) -> Sandbox {
    let sandbox = [project, remote_project][usize::from(is_remote)](POLICY, &[("old", "1")]);
    let (owner, worker) = (sandbox.owner(), sandbox.unit("a", &[("new", "new"), ("old", "2")]));
    owner.ok(&["budget", "set", "all", "10"]);
    submit_with(&sandbox, &worker, "proposed_effects: [{spend: all, amount: 4}, {effect: tell}]");
    executable(&owner, "../bin/die", DIE);
    executable(&owner, "../bin/git", GIT);
    executable(&owner, ".git/hooks/commit-msg", "$SANDBOX/bin/die plan");
    executable(&owner, ".git/hooks/post-merge", "$SANDBOX/bin/die followed");
    let mut doomed = owner.with("DIE_AT", step).command("/bin/sh");
    doomed.args(["-c", "PATH=$SANDBOX/bin:$PATH DOOMED=$$ exec accede land"]);
    assert_eq!(
        doomed.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().signal(),
        Some(9),
        "{step}"
    );
    sandbox
}

fn trunk_of(sandbox: &Sandbox) -> Shell {
    sandbox.owner().at(if sandbox.top.join("origin.git").exists() { "../origin.git" } else { "." })
}

/// The steps of the commit that the log holds, in order.
fn steps(sandbox: &Sandbox) -> String {
    let log = sandbox.owner().ok(&["log", "--limit", "1000"]);
    let kinds = ["decided", "publish-attempted", "publish-refused", "aborted", "settled"];
    let step = |entry: &Value| {
        let kind = kinds.into_iter().find(|kind| entry["event"].get(kind).is_some())?;
        Some(if entry["actor"]["name"] == "rescuer" { format!("rescuer:{kind}") } else { kind.to_owned() })
    };
    log["entries"].as_array().unwrap().iter().filter_map(step).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_all_happened_once(sandbox: &Sandbox) {
    assert_eq!(sandbox.verdict("a"), "committed");
    assert_eq!(landed(&trunk_of(sandbox)), ["a"]);
    assert_eq!(sandbox.owner().ok(&["budget", "show", "all"])["spent"], "4");
    assert_eq!(noted(sandbox, "told"), "told\n");
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "");
    sandbox.verify();
}

fn killed_at_each_step(is_remote: bool) {
    for (step, had_moved, expected) in [
        ("plan", false, "rescuer:decided rescuer:settled"),
        ("check", false, "rescuer:decided rescuer:settled"),
        ("decided", false, "decided rescuer:publish-attempted rescuer:settled"),
        ("published", true, "decided rescuer:settled"),
        ("followed", true, "decided rescuer:settled"),
        ("settled", true, "decided settled"),
    ] {
        if is_remote && step == "followed" {
            continue;
        }
        let sandbox = killed_at(step, is_remote);
        assert_eq!(landed(&trunk_of(&sandbox)).len(), usize::from(had_moved), "{step}");
        assert_eq!(noted(&sandbox, "told"), "", "{step}");
        sandbox.agent("rescuer").ok(&["land"]);
        assert_eq!(steps(&sandbox), expected, "{step}");
        assert_all_happened_once(&sandbox);
    }
}

#[test]
fn a_kill_at_each_step_on_a_local_trunk_loses_and_repeats_nothing() {
    killed_at_each_step(false);
}

#[test]
fn a_kill_at_each_step_on_a_remote_trunk_loses_and_repeats_nothing() {
    killed_at_each_step(true);
}

#[test]
fn l6_whatever_command_comes_next_finishes_the_job_and_the_checkout() {
    let sandbox = killed_at("published", false);
    // The checkout still shows the reverse change, and git had written only part of one file.
    assert_eq!(sandbox.owner().git(&["status", "--porcelain"]), "D  new\nM  old");
    sandbox.owner().write(&[("new", "ne")]);
    assert_eq!(verdict(&sandbox.agent("rescuer").ok(&["status", "a"])), "committed");
    assert_eq!(steps(&sandbox), "decided rescuer:settled");
    sandbox.owner().ok(&["land"]);
    assert_all_happened_once(&sandbox);
}

#[test]
fn a_dead_holders_push_that_arrives_late_lands_once() {
    let sandbox = killed_at("delayed", true);
    // A refusal now proves nothing about the push that is still on its way.
    executable(&sandbox.owner(), "../origin.git/hooks/pre-receive", "test -e $SANDBOX/arrive");
    assert_eq!(refusal(&sandbox.agent("rescuer"), 3, &["land"]), "publish-unknown");
    assert_eq!(refusal(&sandbox.owner(), 1, &["withdraw", "a"]), "committed");
    sandbox.owner().write(&[("../arrive", "")]);
    eventually("the push arrives", || sandbox.top.join("arrived").exists());
    assert_eq!(landed(&trunk_of(&sandbox)), ["a"]);
    sandbox.agent("rescuer").ok(&["land"]);
    assert!(!steps(&sandbox).contains("aborted"));
    assert_all_happened_once(&sandbox);
}

#[test]
fn an_intent_is_aborted_only_if_the_trunk_moved_on_without_it() {
    for is_remote in [false, true] {
        for (step, expected) in [
            ("decided", "decided rescuer:aborted rescuer:decided rescuer:settled"),
            ("published", "decided rescuer:settled"),
        ] {
            let sandbox = killed_at(step, is_remote);
            let on_top = "git update-ref refs/heads/main $(git commit-tree -p main -m Outside 'main^{tree}')";
            sh(&trunk_of(&sandbox), on_top);
            sandbox.owner().git(&["reset", "--quiet", "--hard"]);
            sandbox.agent("rescuer").ok(&["land"]);
            assert_eq!(steps(&sandbox), expected);
            assert_all_happened_once(&sandbox);
        }
    }
}

#[test]
fn ctrl_c_during_a_check_leaves_no_process_and_the_unit_queued() {
    let check = "test -e $SANDBOX/child || { sleep 600 & echo $! > $SANDBOX/child; wait; }";
    let sandbox = project(&format!("[checks.tests]\nrun = '{check}'"), &[]);
    let worker = sandbox.unit("a", &[("a", "")]);
    let waiting = Running::start(&worker, &["submit", "--wait"]);
    eventually("the check starts", || noted(&sandbox, "child").ends_with('\n'));
    sh(&worker, &format!("kill -INT {}", waiting.0.id()));
    assert_ends(noted(&sandbox, "child").trim());
    assert_ne!(waiting.status(), Some(0));
    assert_eq!(sandbox.verdict("a"), "queued");
    assert_eq!(land(&worker), "committed");
}

#[test]
fn a_doctored_log_does_not_verify() {
    let sandbox = project(COUNTING, &[]);
    assert_eq!(land(&sandbox.unit("good", &[("good", "")])), "committed");
    assert_eq!(land(&sandbox.unit("bad", &[("broken", "")])), "returned check-failed");
    sandbox.tamper("CREATE TABLE l AS SELECT * FROM log; CREATE TABLE r AS SELECT * FROM records");
    for doctoring in [
        r#"UPDATE log SET entry = replace(entry, '"passed":false', '"passed":true')"#,
        "DELETE FROM log WHERE number = 3",
        "DELETE FROM log WHERE number = (SELECT max(number) FROM log)",
        "UPDATE log SET number = -number WHERE number IN (2, 3); UPDATE log SET number = 5 + number WHERE number < 0",
        "UPDATE records SET body = replace(body, 'returned', 'committed')",
        "DELETE FROM records WHERE kind = 'units' AND key = 'good'",
    ] {
        sandbox.verify();
        sandbox.tamper(doctoring);
        assert_eq!(refusal(&sandbox.owner(), 1, &["log", "--verify"]), "log-invalid", "{doctoring}");
        let restore = "DELETE FROM log; INSERT INTO log SELECT * FROM l; \
                       DELETE FROM records; INSERT INTO records SELECT * FROM r";
        sandbox.tamper(restore);
    }
}

#[test]
fn an_open_intent_whose_commit_was_collected_is_planned_again() {
    let sandbox = killed_at("decided", false);
    // Nothing but the check tree refers to the planned commit.
    let collect = "rm -rf ../shop.work/.check* && git worktree prune && git gc --quiet --prune=now";
    assert!(sandbox.owner().command("sh").args(["-c", collect]).status().unwrap().success());
    sandbox.agent("rescuer").ok(&["land"]);
    assert!(
        steps(&sandbox).starts_with("decided rescuer:publish-refused rescuer:aborted"),
        "{}",
        steps(&sandbox)
    );
    assert_all_happened_once(&sandbox);
}
