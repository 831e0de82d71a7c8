//! Contracts on our runs in each format, and on what Google's ADK really writes.

use serde_json::{Value, json};

use super::{RUN, project};
use crate::sandbox::Sandbox;

/// The rules that a trace breaks, such as `order book`.
fn broken(sandbox: &Sandbox, contract: &str, trace: &str) -> Vec<String> {
    let outcome = sandbox.owner().write(&[("contract.yaml", contract)]).accede(&[
        "flow",
        "verify",
        "--contract",
        "contract.yaml",
        trace,
    ]);
    let violations = outcome.json["violations"].as_array().unwrap_or_else(|| panic!("{outcome:?}"));
    assert_eq!(outcome.code, i32::from(!violations.is_empty()));
    violations.iter().map(|one: &Value| format!("{} {}", one["rule"], one["step"]).replace('"', "")).collect()
}

#[test]
fn every_export_of_a_run_gets_the_same_verdicts() {
    let sandbox = project(
        "",
        &[
            "a: { expr: 1 }",
            "end: { expr: 2, after: a }",
            "bad: { run: 'false', retries: 1 }",
            "j: { join: [end, bad], on_failure: degrade }",
        ],
    );
    let (owner, mut traces) = (sandbox.owner(), vec!["r", "run.json"]);
    owner.write(&[("run.json", &owner.ok(RUN).to_string())]);
    for format in ["otlp", "agent-inspect"] {
        owner.write(&[(format, &owner.plain(&["flow", "show", "r", "--format", format]))]);
        traces.push(format);
    }
    let strict = "{ required: [bad, gone], forbidden: [a], at_most: { bad: 1 }, order: [[end, a], [bad, j], [gone, end]] }";
    for trace in traces {
        assert_eq!(
            broken(&sandbox, "{ required: [j], order: [[a, end, j]], at_most: { a: 1, bad: 2 } }", trace),
            [""; 0]
        );
        let expected = [
            "required bad",
            "required gone",
            "forbidden a",
            "at_most bad",
            "order a",
            "order j",
            "order end",
        ];
        assert_eq!(broken(&sandbox, strict, trace), expected, "{trace}");
    }
    let tree = owner.plain(&["flow", "show", "r"]);
    assert!(tree.contains("└─ j") && tree.contains("attempt 1: the command exited with status 1"), "{tree}");
    let chart = owner.plain(&["flow", "show", "r", "--format", "mermaid"]);
    assert!(chart.starts_with("flowchart TD\n") && chart.contains("n0 --> n2\n"), "{chart}");
}

#[test]
fn a_trace_or_contract_that_says_nothing_is_an_error() {
    let sandbox = Sandbox::folder(&[
        ("c", "required: [a]"),
        ("none", "order: []"),
        ("empty", ""),
        ("cut", "{\"runId\": 1}\n{\"run"),
    ]);
    let message = |contract, trace| {
        sandbox.owner().exits(2, &["flow", "verify", "--contract", contract, trace])["error"]["message"]
            .clone()
    };
    assert_eq!(message("c", "empty"), json!("empty: there is no run in it"));
    assert!(message("c", "cut").as_str().unwrap().starts_with("cut:2: this is not JSON"));
    assert_eq!(message("none", "empty"), json!("none:1: the contract has no rule"));
}

#[test]
fn real_adk_runs_are_held_to_the_contract() {
    let sandbox = Sandbox::folder(&[("adk_runs.py", include_str!("adk_runs.py"))]);
    let output = sandbox
        .owner()
        .command(accede_testkit::python_program("python"))
        .arg("adk_runs.py")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let contract =
        "{ required: [inventory, rules], order: [[confirm, book]], at_most: { inventory: 1, book: 1 } }";
    for (run, expected) in [
        ("good", &[][..]),
        ("asked", &[]),
        ("early", &["order book"]),
        ("without", &["order book"]),
        ("unanswered", &["order book"]),
    ] {
        for form in ["plain.jsonl", "resumable.jsonl", "session.json"] {
            assert_eq!(broken(&sandbox, contract, &format!("{run}-{form}")), expected, "{run}-{form}");
        }
    }
    assert_eq!(broken(&sandbox, "required: [confirm]", "failed-resumable.jsonl"), ["required confirm"]);
    assert_eq!(broken(&sandbox, contract, "good-otlp.json"), [""; 0]);
    assert_eq!(broken(&sandbox, contract, "early-otlp.json"), ["order book"]);
}
