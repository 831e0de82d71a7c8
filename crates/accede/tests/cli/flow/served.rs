//! Workflows on a server: over HTTP, as A2A agents, and taken over from a process that died.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use accede_testkit::python_program;
use serde_json::{Value, json};

use super::{Background, RUN, approve, eventually, lines, project};
use crate::sandbox::{ACCEDE, Sandbox, Shell};

/// A server that offers `flow.yaml`, and its URL.
fn serve(sandbox: &Sandbox) -> (Background, String) {
    let words = ["--json", "serve", "--listen", "127.0.0.1:0", "--flow", "flow.yaml"];
    let mut server =
        Background(sandbox.owner().command(ACCEDE).args(words).stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned())
}

fn client(sandbox: &Sandbox, url: &str, name: &str) -> Shell {
    let token = sandbox.owner().ok(&["token", "issue", name, "--agent"]);
    sandbox.owner().with("ACCEDE_SERVER", url).with("ACCEDE_TOKEN", token["token"].as_str().unwrap())
}

#[test]
fn a_server_runs_only_what_it_offers_and_goes_on_once_an_owner_has_answered() {
    let sandbox = project("", &["ok: { ask: Go on }", "end: { expr: 1, after: ok }"]);
    let (_server, url) = serve(&sandbox);
    let bot = client(&sandbox, &url, "bot");
    bot.write(&[("own.yaml", "name: own\nnodes: { a: { run: touch ran } }")])
        .ok(&["flow", "check", "own.yaml"]);
    assert_eq!(bot.exits(2, &["flow", "run", "own.yaml"])["error"]["code"], "not-offered");
    let waiting = bot.exits(1, RUN);
    assert_eq!(waiting["actor"], "bot");
    assert_eq!(
        client(&sandbox, &url, "other").exits(1, &["flow", "cancel", "r"])["error"]["code"],
        "not-author"
    );
    approve(&sandbox, &waiting["nodes"]["ok"]);
    eventually(|| bot.ok(&["flow", "show", "r"])["state"] == "done");
    bot.write(&[("contract", "order: [[ok, end]]")]).ok(&["flow", "verify", "--contract", "contract", "r"]);
}

#[test]
fn a_server_takes_over_a_run_whose_process_died() {
    let sandbox =
        project("", &["a: { run: echo >> first }", "b: { run: 'echo >> second; sleep 600', after: a }"]);
    let (first, _server) = (Background::run(&sandbox), serve(&sandbox));
    eventually(|| !lines(&sandbox, "second").is_empty());
    drop(first);
    eventually(|| lines(&sandbox, "second").len() == 2);
    assert_eq!(lines(&sandbox, "first").len(), 1);
    assert_eq!(sandbox.owner().ok(&["flow", "cancel", "r"])["cancelled"], true);
}

#[test]
fn the_official_client_works_with_our_server() {
    let sandbox = project(
        "",
        &[
            "count: { run: echo >> runs }",
            "ok: { ask: Go on, when: input.nights > 9, after: count }",
            "price: { expr: { total: input.nights * 140 }, after: [count, ok] }",
        ],
    );
    let (_server, url) = serve(&sandbox);
    let stranger = sandbox.owner().ok(&["token", "issue", "stranger", "--agent"]);
    let bot = client(&sandbox, &url, "bot").with("STRANGER", stranger["token"].as_str().unwrap());
    bot.write(&[("client.py", include_str!("a2a_client.py"))]);
    let output = bot.command(python_program("python")).arg("client.py").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(lines(&sandbox, "runs").len(), 4);

    let node = format!("a: {{ a2a: {{ url: '{url}/a2a/test', token: KEY }}, args: {{ nights: 1 }} }}");
    let outer = project("", &[&node]);
    assert_eq!(
        outer.owner().with("KEY", stranger["token"].as_str().unwrap()).ok(RUN)["output"],
        json!({"total": 140})
    );
}
