//! Several prefixes at once, warm trees, and what is shown meanwhile.

use super::*;

#[test]
fn four_slots_check_four_prefixes_at_once_and_only_the_bad_changes_are_returned() {
    let sandbox = project(&format!("{SECRET}{GATED}"), &[]);
    let names = ["a", "b", "bad-1", "c", "d", "e", "bad-2", "f"];
    for name in names {
        sandbox.submitted(name, &[(name, "")]);
    }
    // The queue must not begin before all four slots are there.
    let lease = accede_ledger::Ledger::open(&sandbox.project.join(".git/accede")).try_lease("queue").unwrap();
    let server = Server::start(&sandbox, &[]);
    let _workers = ["one", "two"].map(|name| server.worker(&sandbox, name, &["--jobs", "2"]));
    drop(lease.unwrap());
    let running = || {
        let jobs = server.activity()["jobs"].as_array().unwrap().clone();
        let jobs = jobs.iter().filter(|job| job["output"].as_str().unwrap().starts_with("on "));
        jobs.map(|job| job["units"].as_array().unwrap().clone()).collect::<Vec<_>>()
    };
    eventually("four run", || running().len() == 4);
    let mut prefixes = running();
    prefixes.sort_by_key(Vec::len);
    prefixes.dedup();
    assert!(prefixes.len() == 4 && prefixes[3] == names, "{prefixes:?}");
    assert!(prefixes.iter().all(|prefix| prefixes[3].starts_with(prefix)));
    assert!(sandbox.owner().plain(&["jobs"]).contains("two, 2 of 2 busy"));

    open_gate(&sandbox);
    for name in ["bad-1", "bad-2"] {
        server.await_verdict(name, "returned check-failed");
        assert!(finding(&sandbox, name)["message"].as_str().unwrap().ends_with("on this change alone"));
    }
    assert_eq!(landed(&sandbox.owner()), ["a", "b", "c", "d", "e", "f"]);
    sandbox.verify();
}

#[test]
fn a_partner_is_found_on_several_workers_as_on_one() {
    let sandbox = project(&format!("{SECRET}{COUNTING}"), &[]);
    for name in ["a", "b", "c", "left", "d", "e", "right"] {
        sandbox.submitted(name, &[(name, "")]);
    }
    let server = Server::start(&sandbox, &[]);
    let _worker = server.worker(&sandbox, "one", &["--jobs", "3"]);
    server.await_verdict("right", "returned check-failed");
    assert_eq!(finding(&sandbox, "right")["with"], json!(["left"]));
    assert_eq!(landed(&sandbox.owner()).len(), 6);
}

#[test]
fn work_that_arrives_during_the_search_for_a_partner_does_not_wait_for_it() {
    let check = "[checks.tests]\nrun = 'test -e right || exit 0; test -e left && exit 1; echo > $SANDBOX/alone; \
                 until test -e $SANDBOX/go; do sleep 0.05; done'\n";
    let sandbox = project(&format!("{SECRET}{check}"), &[]);
    let right = sandbox.unit("right", &[("right", "")]);
    assert_eq!(land(&sandbox.unit("left", &[("left", "")])), "committed");
    let server = Server::start(&sandbox, &[]);
    let _worker = server.worker(&sandbox, "one", &["--jobs", "2"]);
    right.ok(&["submit"]);
    eventually("it is tried alone", || !noted(&sandbox, "alone").is_empty());
    sandbox.submitted("late", &[("late", "")]);
    server.await_verdict("late", "committed");
    sandbox.submitted("late-loser", &[("right", "")]);
    open_gate(&sandbox);
    server.await_verdict("right", "returned check-failed");
    server.await_verdict("late-loser", "returned check-failed");
    assert_eq!(finding(&sandbox, "right")["with"], json!(["left"]));
    sandbox.verify();
}

#[test]
fn once_the_whole_batch_has_passed_its_prefixes_are_stopped() {
    let check = "[checks.tests]\nrun = 'if test -e b; then until test -s $SANDBOX/hung; do sleep 0.05; done; \
                 else echo $$ > $SANDBOX/hung; sleep 600; fi'\n";
    let sandbox = project(&format!("{SECRET}{check}"), &[]);
    let _units = ["a", "b"].map(|name| sandbox.submitted(name, &[(name, "")]));
    let lease = accede_ledger::Ledger::open(&sandbox.project.join(".git/accede")).try_lease("queue").unwrap();
    let server = Server::start(&sandbox, &[]);
    let _worker = server.worker(&sandbox, "one", &["--jobs", "2"]);
    drop(lease.unwrap());
    server.await_verdict("b", "committed");
    assert_ends(noted(&sandbox, "hung").trim());
    assert_eq!(server.checkers().len(), 1);
}

#[test]
fn a_worker_keeps_its_caches_and_is_sent_only_what_it_lacks() {
    let check = "[checks.tests]\ncaches = ['cache']\n\
                 run = 'ls -d cache junk >> $SANDBOX/seen; touch cache junk; git log --oneline'\n";
    let files: Vec<(String, String)> = (0..50).map(|n| (format!("old/{n}"), format!("{n}\n"))).collect();
    let files: Vec<(&str, &str)> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let sandbox = project(&format!("{SECRET}{check}"), &files);
    // Its history is cut off, as a server's own clone may be.
    let tip = sandbox.owner().commit(&[("later", "")]);
    sh(
        &sandbox.owner(),
        &format!("echo {tip} > .git/shallow; git reflog expire --expire=now --all; git prune"),
    );
    let server = Server::start(&sandbox, &[]);
    let mut sent = Vec::new();
    let machine = server.machine(&sandbox, "one");
    for name in ["a", "b"] {
        // What it has outlives the worker itself.
        let _worker = daemon(&machine, &["worker"]);
        sandbox.submitted(name, &[(name, name)]);
        server.await_verdict(name, "committed");
        let counts = machine.git(&["-C", "project.git", "count-objects", "-v"]);
        let packed = counts.lines().find_map(|line| line.strip_prefix("in-pack: ")).unwrap();
        sent.push(packed.parse::<usize>().unwrap());
    }
    assert!(sent[0] > 50 && sent[1] - sent[0] <= 5, "{sent:?}");
    assert_eq!(noted(&sandbox, "seen"), "cache\n");
}

#[test]
fn a_check_that_runs_with_no_server_is_shown_too() {
    let sandbox = project(GATED, &[]);
    let author = sandbox.unit("a", &[("a", "")]).with("PLACE", "laptop");
    let landing = Running::start(&author, &["submit", "--wait"]);
    let jobs = || sandbox.owner().ok(&["jobs"])["jobs"].clone();
    eventually("it is shown", || jobs()[0]["output"] == "on laptop\n");
    let job = &jobs()[0];
    assert_eq!([&job["name"], &job["units"], &job["worker"]], [&json!("tests"), &json!(["a"]), &Value::Null]);
    open_gate(&sandbox);
    assert_eq!(landing.status(), Some(0));
    assert_eq!(jobs(), json!([]));
}

#[test]
fn a_worker_that_is_told_to_stop_finishes_its_job_and_leaves() {
    let sandbox = project(&format!("{SECRET}{GATED}"), &[]);
    let server = Server::start(&sandbox, &[]);
    sandbox.submitted("a", &[("a", "")]);
    eventually("it is held", || sandbox.verdict("a") == "held no-worker");
    let worker = server.worker(&sandbox, "one", &["--patience", "10m"]);
    server.await_run("one");
    assert_eq!(sandbox.verdict("a"), "queued");
    signal(&sandbox, &worker, "TERM");
    open_gate(&sandbox);
    assert_eq!(worker.status(), Some(0));
    server.await_verdict("a", "committed");
    assert_eq!(server.activity()["workers"], json!([]));
}
