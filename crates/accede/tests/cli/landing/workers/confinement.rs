//! What a worker's token can do, and what proposed code can see.

use accede::ops::CATALOGUE;

use super::*;

#[test]
fn a_workers_token_does_nothing_else_and_no_other_token_does_its_work() {
    let sandbox = project("", &[]);
    let server = Server::start(&sandbox, &[]);
    let worker = server.token("worker", "--worker");
    let operations = CATALOGUE.iter().map(|listing| format!("/v1/{}", listing.name.replace(' ', "/")));
    let others =
        ["/mcp", "/v1/events", "/metrics", "/openapi.json", "/a2a/any", "/v1/worker"].map(String::from);
    for path in operations.chain(others) {
        assert_eq!(server.post(&worker, &path, &json!({})).unwrap_err().code, "worker-token", "{path}");
    }
    for token in [server.token("bot", "--agent"), server.token("owner", "--person")] {
        for call in ["take", "objects", "progress", "answer", "leave"] {
            assert_eq!(server.as_worker(&token, "10s", call, json!({})).unwrap_err().code, "worker-only");
        }
    }
    assert_eq!(server.as_worker(&worker, "10s", "take", json!({})), Ok(Value::Null));
    assert_eq!(server.as_worker(&worker, "9d", "take", json!({})).unwrap_err().code, "usage");
    // Without a job, it gets no code.
    let objects = json!({"ticket": {"job": "none", "attempt": 0}, "haves": []});
    assert_eq!(server.as_worker(&worker, "10s", "objects", objects).unwrap_err().code, "job-gone");
    assert_eq!(server.as_worker(&worker, "10s", "answer", json!({})).unwrap_err().code, "bad-request");
}

#[test]
fn a_server_with_secrets_runs_no_proposed_code_and_its_worker_shows_it_no_token() {
    let spy = "[checks.spy]\npaths = ['code']\nrun = '(env; cat /proc/$PPID/environ /proc/$PPID/cmdline; \
               cat ../../project.git/config) >> $SANDBOX/seen; git log --oneline'\n";
    let sandbox = project(&format!("{SECRET}{spy}"), &[]);
    let server = Server::start(&sandbox, &[]);
    sandbox.submitted("code", &[("code", "")]);
    sandbox.submitted("words", &[("words", "")]);
    server.await_verdict("words", "committed");
    eventually("it is held", || sandbox.verdict("code") == "held no-worker");
    let client = server.client("bot");
    let said = client.plain(&["status", "--all"]);
    assert!(said.contains("no worker is connected") && said.contains("effects' secrets"), "{said}");
    assert_eq!(client.ok(&["jobs"])["problem"]["code"], "no-worker");
    let token = server.token("asker", "--agent");
    assert_eq!(server.post(&token, "/v1/check", &json!({"refs": ["code"]})).unwrap_err().code, "no-worker");
    assert_eq!(noted(&sandbox, "seen"), "");

    let _worker = server.worker(&sandbox, "one", &[]);
    server.await_verdict("code", "committed");
    let seen = noted(&sandbox, "seen");
    assert!(seen.contains("PLACE=one") && seen.contains("ACCEDE_AGENT=check"), "{seen}");
    assert!(
        !seen.contains("accede_")
            && !seen.contains("server-only")
            && seen.matches("ACCEDE_SERVER").count() <= 1,
        "{seen}"
    );
    assert_eq!(server.checkers(), ["one"]);
    sandbox.verify();
}

#[test]
fn a_server_runs_checks_itself_only_with_nothing_to_steal_or_by_its_owners_choice() {
    let database = accede_testkit::Postgres::shared().new_database();
    let named = format!("owners = ['owner']\n{COUNTING}");
    let public = ["--public-url", "https://accede.example"];
    let cases: [(Sandbox, &[&str], &str); 6] = [
        (project(COUNTING, &[]), &[], "committed"),
        (project(&format!("{COUNTING}{SECRET}"), &[]), &["--run-checks"], "committed"),
        (project(&format!("{COUNTING}{SECRET}"), &[]), &[], "held no-worker"),
        (remote_project(COUNTING, &[]), &[], "held no-worker"),
        (project(&named, &[]), &public, "held no-worker"),
        (project(COUNTING, &[]), &["--database", &database], "held no-worker"),
    ];
    for (sandbox, options, wanted) in cases {
        let url = options.last().filter(|_| options.contains(&"--database")).unwrap_or(&"");
        let owner = sandbox.owner().with("ACCEDE_DATABASE", url);
        let workspace = owner.ok(&["start", "a"])["workspace"].as_str().unwrap().to_owned();
        owner.clone().at(workspace).write(&[("a", "")]).ok(&["submit", "--commit", "Add"]);
        let _server = Server::start(&sandbox, options);
        eventually("it is judged", || owner.ok(&["status", "a"])["state"] != "queued");
        assert_eq!(verdict(&owner.ok(&["status", "a"])), wanted, "{options:?}");
        assert_eq!(runs(&sandbox), usize::from(wanted == "committed"), "{options:?}");
    }
}

#[test]
fn one_persons_server_needs_no_worker_until_it_has_had_a_client() {
    let sandbox = project(&format!("{COUNTING}{SECRET}"), &[]);
    let owner = sandbox.owner();
    let _server = daemon(&owner, &["serve", "--listen", "127.0.0.1:0"]);
    sandbox.submitted("a", &[("a", "")]);
    eventually("it lands", || sandbox.verdict("a") == "committed");
    owner.ok(&["token", "issue", "bot", "--agent"]);
    owner.ok(&["token", "revoke", "bot"]);
    sandbox.submitted("b", &[("b", "")]);
    eventually("it is held", || sandbox.verdict("b") == "held no-worker");
    // Going round the server is no choice to run it there.
    assert_eq!(verdict(&owner.exits(1, &["land", "--here"])["units"][0]), "held no-worker");
    assert_eq!(runs(&sandbox), 1);
    sandbox.verify();
}

#[test]
fn the_reviewer_the_set_up_and_a_tasks_condition_run_on_the_worker() {
    let policy = "[review]\nrun = 'grep -q reviewed && echo read on $PLACE && echo ACCEPT'\n\
                  [workspace]\nsetup = 'echo set-up $PLACE >> $SANDBOX/places'\n";
    let sandbox = Sandbox::repository(&[("accede.toml", &format!("{policy}{SECRET}"))]);
    sandbox.owner().ok(&[
        "task",
        "new",
        "t",
        "--units",
        "a",
        "--accept",
        "echo condition $PLACE >> $SANDBOX/places",
    ]);
    sandbox.submitted("a", &[("reviewed", "x\n")]);
    let server = Server::start(&sandbox, &[]);
    let client = server.client("bot");
    eventually("it waits", || verdict(&client.ok(&["status", "a"])) == "held review-needed no-worker");
    let token = server.token("starter", "--agent");
    assert_eq!(server.post(&token, "/v1/start", &json!({"name": "b"})).unwrap_err().code, "runs-no-code");
    assert_eq!(sandbox.owner().ok(&["start", "b", "--here"])["findings"][0]["subject"], "setup");

    let _worker = server.worker(&sandbox, "one", &[]);
    server.await_verdict("a", "committed");
    assert_eq!(sandbox.status("a")["reviews"][0]["note"], "read on one");
    assert_eq!(noted(&sandbox, "places"), "set-up\nset-up one\ncondition one\n");
    sandbox.verify();
}

#[test]
fn a_worker_that_is_set_up_wrongly_says_so_and_one_whose_token_is_revoked_ends() {
    let sandbox = project("", &[]);
    let server = Server::start(&sandbox, &[]);
    let machine = server.machine(&sandbox, "one");
    let refused = |shell: Shell, status, code: &str| assert_eq!(refusal(&shell, status, &["worker"]), code);
    refused(machine.clone().with("ACCEDE_SERVER", ""), 2, "usage");
    refused(machine.clone().with("ACCEDE_TOKEN", ""), 1, "bad-token");
    refused(machine.clone().at(&sandbox.project), 2, "bad-folder");
    refused(machine.clone().with("ACCEDE_TOKEN", &server.token("bot", "--agent")), 1, "worker-only");

    let (worker, _) = daemon(&machine, &["worker"]);
    refused(machine, 1, "folder-taken");
    sandbox.owner().ok(&["token", "revoke", "one"]);
    assert_eq!(worker.status(), Some(1));
}
