//! `accede rpc`, which client libraries speak to.

use std::collections::BTreeMap;

use accede_testkit::Postgres;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, Shell};

/// Each answer's exit status and error code, by its id.
fn answers(shell: &Shell, lines: &[String]) -> BTreeMap<String, String> {
    shell.write(&[("input", &lines.join("\n"))]);
    let output = shell.command("sh").args(["-c", "accede rpc < input"]).output().unwrap();
    let answers =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap);
    let summary =
        |answer: &Value| format!("{} {}", answer["exit"], answer["error"]["code"].as_str().unwrap_or("-"));
    answers.map(|answer| (answer["id"].to_string(), summary(&answer))).collect()
}

#[test]
fn a_call_is_a_persons_only_if_it_asks_and_the_environment_agrees() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let set = |person| json!({"id": person, "person": person, "operation": "budget set", "request": {"name": "a", "amount": 1}});
    let lines = [set(false).to_string(), set(true).to_string()];
    let by_person = answers(&sandbox.owner(), &lines);
    assert_eq!([&by_person["false"], &by_person["true"]], ["1 owner-only", "0 -"]);
    assert_eq!(answers(&sandbox.agent("bot"), &lines)["true"], "1 owner-only");
}

#[test]
fn calls_overlap_and_a_bad_line_spoils_no_other() {
    let policy = "[effects.wait]\nrun = 'until test -e go; do sleep 0.05; done'\napproval = false\n\
        [effects.go]\nrun = 'touch go'\napproval = false\n";
    let sandbox = Sandbox::folder(&[("accede.toml", policy)]);
    let run = |id, name| {
        json!({"id": id, "person": true, "operation": "effect run", "request": {"name": name}}).to_string()
    };
    let lines = [
        run(1, "wait"),
        "x".repeat(5 << 20),
        json!({"id": 2, "operation": "dance"}).to_string(),
        run(3, "go"),
    ];
    let answers = answers(&sandbox.owner(), &lines);
    assert_eq!(answers.values().collect::<Vec<_>>(), ["0 -", "2 no-operation", "0 -", "2 too-large"]);
}

#[test]
fn calls_go_to_the_database_that_the_environment_names() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let owner = sandbox.owner().with("ACCEDE_DATABASE", &Postgres::shared().new_database());
    let set = json!({"id": 1, "operation": "value set", "request": {"key": "colour", "value": "red"}});
    assert_eq!(answers(&owner, &[set.to_string()])["1"], "0 -");
    assert_eq!(owner.ok(&["value", "get", "colour"])["value"], "red");
}
