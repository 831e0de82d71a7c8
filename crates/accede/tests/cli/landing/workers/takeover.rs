//! Workers and servers that die, pause or answer late.

use accede_testkit::Postgres;

use super::*;

const HASTY: [&str; 2] = ["--patience", "3s"];

#[test]
fn the_job_of_a_killed_or_paused_worker_is_taken_over() {
    std::thread::scope(|scope| {
        for name in ["KILL", "STOP"] {
            scope.spawn(move || {
                let sandbox = project(&format!("{SECRET}{GATED}"), &[]);
                let server = Server::start(&sandbox, &[]);
                let first = server.worker(&sandbox, "first", &HASTY);
                sandbox.submitted("a", &[("a", "")]);
                server.await_run("first");
                signal(&sandbox, &first, name);
                let _second = server.worker(&sandbox, "second", &[]);
                server.await_run("second");
                if name == "STOP" {
                    signal(&sandbox, &first, "CONT");
                }
                assert_ends(noted(&sandbox, "process-first").trim());
                open_gate(&sandbox);
                server.await_verdict("a", "committed");
                assert_eq!(server.checkers(), ["second"]);
                sandbox.verify();
            });
        }
    });
}

#[test]
fn a_server_that_may_run_checks_prefers_a_worker_and_takes_over_from_the_last() {
    let sandbox = project(&format!("{SECRET}{GATED}"), &[]);
    let server = Server::start(&sandbox, &["--run-checks"]);
    let worker = server.worker(&sandbox, "one", &HASTY);
    sandbox.submitted("a", &[("a", "")]);
    server.await_run("one");
    drop(worker);
    open_gate(&sandbox);
    server.await_verdict("a", "committed");
    assert_eq!(server.checkers(), [Value::Null]);
}

#[test]
fn a_late_pass_does_not_land_a_bad_change() {
    let sandbox = project(&format!("{SECRET}{GATED}"), &[]);
    let server = Server::start(&sandbox, &[]);
    let [late, other] = ["late", "other"].map(|name| server.token(name, "--worker"));
    sandbox.submitted("bad", &[("bad", "")]);
    let take = |token, patience| {
        let taken = std::cell::RefCell::new(Value::Null);
        eventually("it gets a job", || {
            taken.replace(server.as_worker(token, patience, "take", json!({})).unwrap());
            !taken.borrow().is_null()
        });
        taken.take()["ticket"].clone()
    };
    let pass = |token, ticket: &Value| {
        let outcome = json!({"Ok": {"verdict": "passed", "ending": "", "output": "", "milliseconds": 1}});
        server.as_worker(token, "3s", "answer", json!({"ticket": ticket, "outcome": outcome})).unwrap()
    };
    let ticket = take(&late, "10m");
    assert_eq!(pass(&other, &ticket), false);
    // An answer that was lost is given again.
    assert_eq!(take(&late, "3s"), ticket);
    eventually("it is taken back", || server.activity()["jobs"][0]["waiting"] == true);
    eventually("status says so", || sandbox.verdict("bad") == "queued no-worker");
    assert_eq!(pass(&late, &ticket), false);
    // Nor does the old ticket count when the same slot has the job again.
    let second = take(&late, "10m");
    assert_eq!(second["job"], ticket["job"]);
    assert_eq!(pass(&late, &ticket), false);

    let _worker = server.worker(&sandbox, "one", &[]);
    server.await_run("one");
    assert_eq!(pass(&late, &second), false);
    open_gate(&sandbox);
    server.await_verdict("bad", "returned check-failed");
    assert!(server.checkers().iter().all(|worker| worker == "one"));
    sandbox.verify();
}

#[test]
fn a_change_that_kills_every_worker_is_returned() {
    let check =
        "[checks.tests]\nrun = 'test -e deadly || exit 0; echo >> $SANDBOX/runs; kill -9 $PPID; sleep 600'\n";
    let sandbox = project(&format!("{SECRET}{check}"), &[]);
    let server = Server::start(&sandbox, &[]);
    sandbox.submitted("deadly", &[("deadly", "")]);
    let machine = server.machine(&sandbox, "one");
    for _ in 0..3 {
        assert_eq!(daemon(&machine, &[&["worker"][..], &HASTY].concat()).0.status(), None);
    }
    let _worker = daemon(&machine, &["worker"]);
    server.await_verdict("deadly", "returned check-failed");
    let finding = finding(&sandbox, "deadly");
    assert_eq!(finding["message"], "check `tests` lost its worker 3 times on this change alone");
    assert_eq!(runs(&sandbox), 3);
    sandbox.verify();
}

#[test]
fn a_worker_that_cannot_work_leaves_the_job_to_one_that_can() {
    let sandbox = project(&format!("{SECRET}{COUNTING}"), &[]);
    let server = Server::start(&sandbox, &[]);
    // It is there all along, and takes nothing yet.
    let slow = server.token("slow", "--worker");
    server.as_worker(&slow, "10m", "take", json!({})).unwrap();
    let machine = server.machine(&sandbox, "sick");
    machine.write(&[("project.git", "in the way")]);
    let mut sick = machine.command(ACCEDE);
    let mut sick = Running(sick.arg("worker").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    sandbox.submitted("a", &[("a", "")]);
    let mut lines = BufReader::new(sick.0.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("git init")));
    let _worker = server.worker(&sandbox, "well", &[]);
    server.await_verdict("a", "committed");
    assert_eq!(server.checkers(), ["well"]);
}

#[test]
fn when_no_worker_can_work_nobody_is_blamed() {
    let sandbox = project(&format!("{SECRET}{COUNTING}"), &[]);
    let _units = ["a", "b"].map(|name| sandbox.submitted(name, &[(name, "")]));
    let server = Server::start(&sandbox, &[]);
    let machine = server.machine(&sandbox, "sick");
    let _worker = daemon(machine.write(&[("project.git", "in the way")]), &["worker"]);
    eventually("both say why", || {
        ["a", "b"].iter().all(|name| finding(&sandbox, name)["output"].is_string())
    });
    assert_eq!(sandbox.verdict("a"), "held no-worker");
    assert!(sandbox.owner().plain(&["status", "a"]).contains("worker sick gave up"));
    sh(&machine, "rm project.git");
    ["a", "b"].iter().for_each(|name| server.await_verdict(name, "committed"));
    sandbox.verify();
}

#[test]
fn on_postgres_any_server_hands_out_a_job_and_a_survivor_goes_on() {
    let sandbox = remote_project(GATED, &[]);
    sandbox.owner().git(&["clone", "--quiet", "../origin.git", "../second"]);
    let database = Postgres::shared().new_database();
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &database);
    let first = Server::start_as(&sandbox, owner.clone(), &[]);
    let submit = |name: &str| {
        let workspace = owner.ok(&["start", name])["workspace"].as_str().unwrap().to_owned();
        owner.clone().at(workspace).write(&[(name, "")]).ok(&["submit", "--commit", name]);
    };
    // With a slot that takes nothing, the first server posts the job before the second is there.
    let idle = first.token("idle", "--worker");
    first.as_worker(&idle, "10m", "take", json!({})).unwrap();
    submit("a");
    eventually("it is posted", || first.activity()["jobs"][0]["waiting"] == true);
    first.as_worker(&idle, "10m", "leave", json!({})).unwrap();
    // A new server clears the refs of jobs that are long over, and no others.
    let origin = sandbox.owner().at("../origin.git");
    origin.git(&["update-ref", "refs/accede/jobs/00000000000000000001-over", "main"]);
    let second = Server::start_as(&sandbox, owner.clone().at("../second"), &[]);
    eventually("it is cleared", || !origin.git(&["for-each-ref"]).contains("-over"));
    let machine = |name, [one, other]: [&Server; 2]| {
        first.machine(&sandbox, name).with("ACCEDE_SERVER", &format!("{},{}", one.url, other.url))
    };
    let (worker, _) = daemon(&machine("one", [&second, &first]), &["worker"]);
    first.await_run("one");
    // The server that handed the job out is not needed for its result.
    signal(&sandbox, &second.process, "STOP");
    open_gate(&sandbox);
    first.await_verdict("a", "committed");
    signal(&sandbox, &second.process, "CONT");
    signal(&sandbox, &worker, "TERM");
    assert_eq!(worker.status(), Some(0));

    sh(&owner, "rm $SANDBOX/go");
    let _worker = daemon(&machine("two", [&first, &second]), &["worker"]);
    submit("b");
    second.await_run("two");
    signal(&sandbox, &first.process, "KILL");
    open_gate(&sandbox);
    second.await_verdict("b", "committed");
    assert_eq!(landed(&origin), ["a", "b"]);
    assert_eq!(second.checkers()[..2], ["one", "two"]);
    assert_eq!(second.owner.ok(&["log", "--verify"])["verified"], true);
}
