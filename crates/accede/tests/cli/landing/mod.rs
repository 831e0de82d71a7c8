//! The main job: what is right lands, and losers are told what to repair.

mod checks;
mod commands;
mod crashes;
mod gate;
mod git_settings;
mod input;
mod queue;
mod review;
mod tasks;
mod trunk;
mod validators;
mod workers;
mod workspaces;

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sandbox::{ACCEDE, NO_REVIEW, Sandbox, Shell, verdict};

/// Counts its runs, and fails when `broken` exists, or both `left` and `right`.
const COUNTING: &str =
    "[checks.tests]\nrun = 'echo >> $SANDBOX/runs; ! test -e broken && ! test -e left -a -e right'\n";

/// A repository with this policy, less the need for review.
fn project(policy: &str, files: &[(&str, &str)]) -> Sandbox {
    Sandbox::repository(&[&[("accede.toml", &*format!("{policy}\n{NO_REVIEW}"))], files].concat())
}

/// Like [`project`], with its trunk on a remote that a relative path names.
fn remote_project(policy: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = project(&format!("trunk = 'origin/main'\n{policy}"), files);
    sandbox.owner().git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
    sandbox.owner().git(&["remote", "add", "origin", "../origin.git"]);
    sandbox
}

/// A file that a check, hook or effect wrote under `$SANDBOX`.
fn noted(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.top.join(name)).unwrap_or_default()
}

fn runs(sandbox: &Sandbox) -> usize {
    noted(sandbox, "runs").lines().count()
}

/// Submits with `--wait`, and gives the verdict. Only a commit may exit 0.
#[track_caller]
fn land(worker: &Shell) -> String {
    let outcome = worker.accede(&["submit", "--wait"]);
    assert_eq!(outcome.code, i32::from(outcome.json["state"] != "committed"), "{outcome:#?}");
    assert!(outcome.json["error"].is_null(), "{outcome:#?}");
    verdict(&outcome.json)
}

/// Queues the worker's unit with a manifest.
#[track_caller]
fn submit_with(sandbox: &Sandbox, worker: &Shell, manifest: &str) {
    let path = sandbox.top.join("manifest.yaml");
    std::fs::write(&path, manifest).unwrap();
    worker.ok(&["submit", "--manifest", path.to_str().unwrap()]);
}

fn finding(sandbox: &Sandbox, unit: &str) -> Value {
    sandbox.status(unit)["findings"][0].clone()
}

/// The code of the error that a command must end with.
#[track_caller]
fn refusal(shell: &Shell, status: i32, arguments: &[&str]) -> String {
    let printed = shell.exits(status, arguments);
    printed["error"]["code"].as_str().unwrap_or_else(|| panic!("no error in {printed:#}")).to_owned()
}

/// The log's entries of one kind.
fn logged(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let log = sandbox.owner().ok(&["log", "--limit", "10000"]);
    log["entries"].as_array().unwrap().iter().filter_map(|entry| entry["event"].get(kind).cloned()).collect()
}

/// The units on the trunk of the repository that `shell` is in, by its trailers, oldest first.
fn landed(shell: &Shell) -> Vec<String> {
    let format = "--format=%(trailers:key=Accede-Unit,valueonly)";
    let log = shell.git(&["log", "--first-parent", "--reverse", format, "main"]);
    log.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
fn sh(shell: &Shell, script: &str) -> String {
    let output = shell.command("/bin/sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Another process writes it: a file that this one has open for writing cannot be run by a fork of it.
fn executable(shell: &Shell, path: &str, script: &str) {
    let shell = shell.clone().with("FILE", path).with("SCRIPT", script);
    sh(
        &shell,
        r#"mkdir -p "$(dirname "$FILE")"; printf '#!/bin/sh\n%s\n' "$SCRIPT" > "$FILE"; chmod +x "$FILE""#,
    );
}

/// An accede in the background, which ends with the test at the latest.
struct Running(Child);

impl Running {
    fn start(shell: &Shell, arguments: &[&str]) -> Self {
        // A test run that was started in the background passes on an ignored Ctrl-C; a terminal does not.
        let mut command = shell.command("env");
        command.args(["--default-signal=INT", ACCEDE]);
        Self(command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn status(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "this never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie counts as ended: in a container, nobody may be there to reap it.
fn assert_ends(process: &str) {
    eventually("the process ends", || {
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", process]).output().unwrap();
        state.stdout.trim_ascii().first().is_none_or(|letter| *letter == b'Z')
    });
}
