//! A2A, in both directions, against the official SDK.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use accede_testkit::{Receiver, Reply, python_program};
use serde_json::json;

use super::{Background, RUN, eventually, lines, project, reason, workflow};
use crate::sandbox::{ACCEDE, Sandbox};

#[test]
fn our_client_works_with_the_official_server() {
    let sandbox = Sandbox::folder(&[("agent.py", include_str!("a2a_agent.py"))]);
    let mut agent = Background(
        sandbox
            .owner()
            .command(python_program("python"))
            .arg("agent.py")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let url = BufReader::new(agent.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let node = |timeout| {
        workflow(&[&format!("a: {{ a2a: {{ url: '{url}', token: KEY }}, args: input, timeout: {timeout} }}")])
    };
    let owner = sandbox.owner().with("KEY", "open-sesame");
    owner.write(&[("flow.yaml", &node("2m")), ("hasty.yaml", &node("5s"))]);
    let run =
        |code, id, input| owner.exits(code, &["flow", "run", "flow.yaml", "--id", id, "--input", input]);
    let count = |call: &str| lines(&sandbox, "calls").iter().filter(|line| *line == call).count();

    assert_eq!(run(0, "data", r#"{"nights": 2}"#)["output"], json!({"nights": 2}));
    assert_eq!(run(0, "reply", r#""reply""#)["output"], "at once");
    assert_eq!(reason(&run(1, "refuse", r#""refuse""#), "a"), "the agent's task is rejected: which city?");
    assert!(reason(&owner.clone().with("KEY", "wrong").exits(1, RUN), "a").contains("401"));

    assert_eq!(reason(&run(1, "ask", r#""ask""#), "a"), "the agent needs input: which city?");
    let turn = || owner.ok(&["inbox"])["questions"][0]["turn"].to_string();
    let stale = turn();
    assert_eq!(owner.exits(1, &["flow", "resume", "ask"])["state"], "waiting");
    let reply = |code, turn: &str| {
        owner.exits(code, &["flow", "resume", "ask", "--reply", "a=Lisbon", "--turn", turn])
    };
    assert_eq!(reply(1, &stale)["error"]["code"], "stale-turn");
    assert_eq!(reply(0, &turn())["output"], "Lisbon");
    assert_eq!(owner.ok(&["inbox"])["total"], 0);
    assert!(reason(&run(1, "login", r#""login""#), "a").contains("needs authorisation"));
    owner.ok(&["flow", "cancel", "login"]);
    assert_eq!(count("cancelled"), 1);

    let late = owner.exits(1, &["flow", "run", "hasty.yaml", "--input", r#""slow""#]);
    assert!(reason(&late, "a").contains("timed out after 5s") && count("cancelled") == 2, "{late:#}");

    // A run that is killed goes on with its task, and sends no second message.
    let words = ["flow", "run", "flow.yaml", "--id", "killed", "--input", r#""slow""#];
    let first = Background(owner.command(ACCEDE).args(words).spawn().unwrap());
    eventually(|| owner.ok(&["log"]).to_string().contains("killed/1"));
    drop(first);
    assert_eq!(owner.write(&[("go", "")]).ok(&words)["output"], "slow");
    assert_eq!((count("slow"), count("ask")), (2, 1));
}

#[test]
fn a_card_of_another_version_or_server_is_not_followed() {
    let elsewhere = Receiver::start();
    let interface =
        json!({"url": elsewhere.url("/"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    for (card, cause) in [
        (json!({"protocolVersion": "0.3.0"}), "offers [0.3.0], not JSONRPC 1.0"),
        (json!({"supportedInterfaces": [interface]}), "points to another server"),
    ] {
        let agent = Receiver::answering(move |_| Reply::new(200, &card));
        let sandbox = project("", &[&format!("a: {{ a2a: {{ url: '{}', token: KEY }} }}", agent.url(""))]);
        assert!(reason(&sandbox.owner().with("KEY", "open-sesame").exits(1, RUN), "a").contains(cause));
    }
    assert_eq!(elsewhere.count(), 0);
}
