//! `accede worker`: real servers and workers, on SQLite and on PostgreSQL.

mod confinement;
mod jobs;
mod takeover;

use std::io::{BufRead, BufReader};

use accede::http::{Call, Client};
use serde_json::json;

use super::*;

/// Gives a server something to steal.
const SECRET: &str = "[effects.order]\nrun = { command = 'true', secrets = ['KEY'] }\n";
/// Says where it runs, waits for the file `go`, and fails on a file named `bad…`.
const GATED: &str = "[checks.tests]\nrun = 'echo on $PLACE; echo $$ > $SANDBOX/process-$PLACE; \
                     until test -e $SANDBOX/go; do sleep 0.05; done; ! ls bad*'\n";

struct Server {
    process: Running,
    url: String,
    /// On the server's machine.
    owner: Shell,
    top: std::path::PathBuf,
}

/// Starts an accede that keeps running, and gives the first thing that it says.
fn daemon(shell: &Shell, arguments: &[&str]) -> (Running, Value) {
    let mut command = shell.command(ACCEDE);
    let mut process = Running(command.arg("--json").args(arguments).stdout(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let said: Value = serde_json::from_str(&line).unwrap();
    assert!(said["error"].is_null(), "{said}");
    (process, said)
}

fn signal(sandbox: &Sandbox, process: &Running, name: &str) {
    sh(&sandbox.owner(), &format!("kill -s {name} {}", process.0.id()));
}

fn open_gate(sandbox: &Sandbox) {
    sandbox.owner().write(&[("../go", "")]);
}

impl Server {
    fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::start_as(sandbox, sandbox.owner(), options)
    }

    fn start_as(sandbox: &Sandbox, owner: Shell, options: &[&str]) -> Self {
        // With no token ever issued, a server would be one person's.
        owner.accede(&["token", "issue", "somebody", "--agent"]);
        let shell = owner.clone().with("KEY", "server-only").with("PLACE", "server");
        let (process, said) = daemon(&shell, &[&["serve", "--listen", "127.0.0.1:0"], options].concat());
        Self { process, url: said["url"].as_str().unwrap().to_owned(), owner, top: sandbox.top.clone() }
    }

    fn token(&self, name: &str, kind: &str) -> String {
        self.owner.ok(&["token", "issue", name, kind, "--here"])["token"].as_str().unwrap().to_owned()
    }

    /// An agent in the server's own clone.
    fn client(&self, name: &str) -> Shell {
        self.owner.clone().with("ACCEDE_SERVER", &self.url).with("ACCEDE_TOKEN", &self.token(name, "--agent"))
    }

    /// An empty folder, with nothing but a token and the server's address.
    fn machine(&self, sandbox: &Sandbox, name: &str) -> Shell {
        std::fs::create_dir(self.top.join(name)).unwrap();
        let shell = sandbox.owner().at(self.top.join(name)).with("PLACE", name);
        shell.with("ACCEDE_SERVER", &self.url).with("ACCEDE_TOKEN", &self.token(name, "--worker"))
    }

    /// A worker, once all its slots are connected.
    fn worker(&self, sandbox: &Sandbox, name: &str, options: &[&str]) -> Running {
        let (process, said) = daemon(&self.machine(sandbox, name), &[&["worker"], options].concat());
        eventually("the worker connects", || {
            let workers = self.activity()["workers"].as_array().unwrap().clone();
            workers.iter().any(|worker| worker["name"] == name && worker["slots"] == said["jobs"])
        });
        process
    }

    fn activity(&self) -> Value {
        self.owner.ok(&["jobs"])
    }

    /// Waits until the gated check is seen to run on this worker.
    fn await_run(&self, worker: &str) {
        eventually("the check runs there", || {
            let jobs = self.activity()["jobs"].as_array().unwrap().clone();
            jobs.iter().any(|job| job["worker"] == worker && job["output"] == format!("on {worker}\n"))
        });
    }

    #[track_caller]
    fn await_verdict(&self, unit: &str, wanted: &str) {
        let state = || self.owner.ok(&["status", unit]);
        eventually(wanted, || ["committed", "returned"].iter().any(|end| state()["state"] == *end));
        assert_eq!(verdict(&state()), wanted, "{:#}", state());
    }

    /// Whose word each logged check is.
    fn checkers(&self) -> Vec<Value> {
        let log = self.owner.ok(&["log", "--limit", "10000"]);
        let runs =
            log["entries"].as_array().unwrap().iter().filter_map(|entry| entry["event"].get("checked"));
        runs.map(|run| run["worker"].clone()).collect()
    }

    fn post(&self, token: &str, path: &str, body: &Value) -> accede::Result<Value> {
        let call = Call { path: path.to_owned(), body: body.to_string().into(), ..Call::default() };
        Client::new(&self.url, Some(token))?.json(&call)
    }

    /// Makes one of a worker's calls, as a slot that may be silent for so long.
    fn as_worker(&self, token: &str, patience: &str, call: &str, mut body: Value) -> accede::Result<Value> {
        body["seat"] = json!({"process": "by-hand", "slot": 1, "patience": patience});
        self.post(token, &format!("/v1/worker/{call}"), &body)
    }
}
