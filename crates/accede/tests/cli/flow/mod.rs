//! Workflows, through the real binary.

mod a2a;
mod calls;
mod examples;
mod nodes;
mod served;
mod traces;

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sandbox::{ACCEDE, Sandbox};

const RUN: &[&str] = &["flow", "run", "flow.yaml", "--id", "r"];

/// A folder whose `flow.yaml` has these nodes, one a line.
fn project(policy: &str, nodes: &[&str]) -> Sandbox {
    Sandbox::folder(&[("accede.toml", policy), ("flow.yaml", &workflow(nodes))])
}

fn workflow(nodes: &[&str]) -> String {
    format!("name: test\nnodes:\n  {}\n", nodes.join("\n  "))
}

/// The states of a run's nodes by name, such as `a=done b=skipped`.
fn states(run: &Value) -> String {
    let state = |(name, node): (&String, &Value)| format!("{name}={}", node["state"].as_str().unwrap());
    run["nodes"].as_object().unwrap().iter().map(state).collect::<Vec<_>>().join(" ")
}

fn reason<'a>(run: &'a Value, node: &str) -> &'a str {
    run["nodes"][node]["reason"].as_str().unwrap_or_else(|| panic!("{node} has no reason: {run:#}"))
}

fn lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    std::fs::read_to_string(sandbox.project.join(file))
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect()
}

fn approve(sandbox: &Sandbox, node: &Value) {
    sandbox.owner().ok(&["approve", node["units"][0].as_str().unwrap()]);
}

/// A process that does not outlive its test.
struct Background(Child);

impl Background {
    fn run(sandbox: &Sandbox) -> Self {
        Self(
            sandbox
                .owner()
                .command(ACCEDE)
                .args(RUN)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}
