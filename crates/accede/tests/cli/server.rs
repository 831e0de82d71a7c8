//! `accede serve`: tokens, the command line pointed at it, bad requests, and its work in the background.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::{ACCEDE, NO_REVIEW, Sandbox, Shell};

const ORDERS: &str = "[agents]\nmay = ['modify:**', 'set:**', 'effect:order']\n[effects.order]\napproval = false\n\
    run = { command = 'echo $KEY >> $SANDBOX/orders', secrets = ['KEY'] }\n";

pub const RUNS_CHECKS: &[&str] = &["--run-checks"];

pub struct Served {
    child: Child,
    pub url: String,
    owner: Shell,
}

impl Served {
    pub fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::start_in(sandbox.owner(), options)
    }

    pub fn start_in(owner: Shell, options: &[&str]) -> Self {
        let mut command = owner.clone().with("KEY", "server-only").command(ACCEDE);
        command.args(["serve", "--json"]).args(options).stdout(Stdio::piped());
        if !options.contains(&"--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().expect(&line).to_owned();
        Self { child, url, owner }
    }

    pub fn token(&self, name: &str, kind: &str) -> String {
        self.owner.ok(&["token", "issue", name, kind, "--here"])["token"].as_str().unwrap().to_owned()
    }

    pub fn shell(&self, token: &str) -> Shell {
        self.owner.clone().with("ACCEDE_SERVER", &self.url).with("ACCEDE_TOKEN", token)
    }

    fn open(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    /// The status and the body that these bytes are answered with.
    fn raw(&self, bytes: &str) -> (u16, String) {
        let mut response = String::new();
        self.open(bytes).read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn send(&self, line: &str, token: &str, body: &str) -> (u16, String) {
        self.raw(&format!("{}content-length: {}\r\n\r\n{body}", head(line, token), body.len()))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn head(line: &str, token: &str) -> String {
    format!("{line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nauthorization: Bearer {token}\r\n")
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came true");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_token_is_not_inherited_not_logged_and_ends_when_revoked() {
    let sandbox = Sandbox::folder(&[("accede.toml", "owners = ['owner']\n")]);
    let served = Served::start(&sandbox, &[]);
    let (agent, owner) = (served.token("bot", "--agent"), served.token("owner", "--person"));
    // An agent that inherits its user's token does not become its user.
    let heir = served.shell(&owner).with("ACCEDE_AGENT", "heir");
    assert_eq!(heir.exits(1, &["budget", "set", "travel", "9"])["error"]["code"], "owner-only");
    heir.exits(1, &["token", "issue", "mine", "--person", "--here"]);

    assert!(!served.send("POST /v1/log", &agent, "").1.contains(&owner));
    served.shell(&owner).ok(&["token", "revoke", "bot"]);
    assert_eq!(served.shell(&agent).exits(1, &["status"])["error"]["code"], "bad-token");
    sandbox.verify();
}

#[test]
fn the_server_lands_and_sends_what_its_clients_queue_with_secrets_that_only_it_has() {
    let sandbox = Sandbox::repository(&[("accede.toml", &format!("{NO_REVIEW}{ORDERS}"))]);
    let served = Served::start(&sandbox, &[]);
    let (author, other) = (served.shell(&served.token("bot", "--agent")), served.token("other", "--agent"));
    let workspace = author.ok(&["start", "one"])["workspace"].as_str().unwrap().to_owned();
    let author = author.at(&workspace);
    author.commit(&[("a.txt", "a\n")]);
    author.ok(&["effect", "keep", "order", "--args", r#"{"id": 1}"#]);
    // Saying that one stands in a workspace gives no right to its unit.
    assert_eq!(served.shell(&other).at(&workspace).exits(1, &["submit"])["error"]["code"], "not-author");
    assert_eq!(author.ok(&["submit"])["author"], "bot");
    eventually(|| author.ok(&["status"])["effects"][0]["state"] == "done");
    assert_eq!(sandbox.on_trunk("a.txt").unwrap(), "a\n");
    assert_eq!(std::fs::read_to_string(sandbox.top.join("orders")).unwrap(), "server-only\n");

    let duplicate = served.send("POST /v1/effect/run", &other, r#"{"name": "order", "args": {"id": 1}}"#);
    assert!(duplicate.0 == 409 && duplicate.1.contains("duplicate-effect"), "{duplicate:?}");
    let command = author.exits(1, &["task", "new", "both", "--units", "a,b", "--accept", "touch x"]);
    assert_eq!(command["error"]["code"], "owner-only");
    let metrics = served.send("GET /metrics", &other, "").1;
    assert!(
        metrics.contains("accede_operations_total{operation=\"effect run\",exit=\"1\"} 1\n"),
        "{metrics}"
    );
    sandbox.verify();
}

#[test]
fn a_named_server_is_never_replaced_by_a_private_ledger() {
    let policy = format!("server = 'http://127.0.0.1:{}'\n", accede_testkit::free_port());
    let sandbox = Sandbox::folder(&[("accede.toml", &policy)]);
    let set = ["value", "set", "colour", "1"];
    assert_eq!(sandbox.owner().exits(1, &set)["error"]["code"], "bad-token");
    assert_eq!(sandbox.owner().with("ACCEDE_TOKEN", "x").exits(3, &set)["error"]["code"], "no-server");
    assert_eq!(
        sandbox.owner().exits(2, &["value", "set", "colour", "1", "--here"])["error"]["code"],
        "no-ledger"
    );
    assert_eq!(
        sandbox.owner().with("ACCEDE_SERVER", "localhost:1").exits(2, &set)["error"]["code"],
        "bad-server"
    );
    assert!(!sandbox.project.join(".accede/ledger.db").exists());
}

#[test]
fn malformed_oversized_foreign_and_slow_requests_get_a_4xx_and_the_server_goes_on() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let served = Served::start(&sandbox, &["--request-timeout", "3s"]);
    let token = served.token("bot", "--agent");
    let get = head("POST /v1/value/get", &token);
    let with = |body: &str| format!("{get}content-length: {}\r\n\r\n{body}", body.len());
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    let cases = [
        (400, "", "not HTTP\r\n\r\n".to_owned()),
        (400, "bad-request", with("{")),
        (400, "bad-request", with(r#"["colour"]"#)),
        (400, "key: invalid type", with(r#"{"key": 1}"#)),
        (400, "bad-request", with(&"[".repeat(100_000))),
        (403, "bad-host", with("{}").replace("localhost", "shop.example")),
        (403, "bad-origin", format!("{get}origin: https://shop.example\r\n\r\n")),
        (404, "/v1/status", format!("{}\r\n", head("POST /v1/statu", &token))),
        (405, "bad-method", format!("{}\r\n", head("GET /v1/status", &token))),
        (408, "too-slow", get.clone()),
        (408, "too-slow", format!("{get}content-length: 10\r\n\r\n{{")),
        (413, "too-large", format!("{get}content-length: 99999999999\r\n\r\n")),
        (413, "too-large", format!("{get}transfer-encoding: chunked\r\n\r\n{}0\r\n\r\n", chunk.repeat(5))),
        (431, "", format!("{get}filler: {}\r\n\r\n", "x".repeat(200_000))),
    ];
    std::thread::scope(|scope| {
        for (status, clue, request) in &cases {
            let served = &served;
            scope.spawn(move || {
                let answer = served.raw(request);
                assert!(answer.0 == *status && answer.1.contains(clue), "{request:.200}: {answer:?}");
            });
        }
    });
    assert_eq!(served.raw(&with(r#"{"key": "colour"}"#)).0, 200);
    assert_eq!(served.send("GET /health", "", ""), (200, json!({"healthy": true}).to_string()));
}

#[test]
fn one_tokens_rate_does_not_limit_anothers() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let served = Served::start(&sandbox, &["--rate", "1"]);
    let (eager, calm) = (served.token("eager", "--agent"), served.token("calm", "--agent"));
    assert!((0..100).any(|_| served.send("POST /v1/status", &eager, "").0 == 429));
    assert_eq!(served.send("POST /v1/status", &calm, "").0, 200);
    // The command line waits its turn.
    served.shell(&eager).ok(&["status"]);
}

#[test]
fn the_event_stream_resumes_follows_other_processes_and_ends_with_its_token() {
    let sandbox = Sandbox::folder(&[("accede.toml", "")]);
    let served = Served::start(&sandbox, &[]);
    let token = served.token("bot", "--agent");
    served.token("second", "--agent");
    let stream = served.open(&format!("{}last-event-id: 1\r\n\r\n", head("GET /v1/events?after=0", &token)));
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut entries =
        lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    assert_eq!(entries.next().unwrap()["number"], 2);
    sandbox.owner().ok(&["budget", "set", "travel", "5"]);
    assert!(entries.any(|entry| entry["event"]["budget-set"]["name"] == "travel"));
    sandbox.owner().ok(&["token", "revoke", "bot"]);
    assert_eq!(entries.next(), None);
}

#[test]
fn a_server_that_is_told_to_stop_finishes_the_effect_that_it_is_sending() {
    let slow = ORDERS.replace("echo $KEY", "touch $SANDBOX/begun; sleep 1; echo $KEY");
    let sandbox = Sandbox::folder(&[("accede.toml", &slow)]);
    let mut served = Served::start(&sandbox, &[]);
    let client = served.shell(&served.token("bot", "--agent"));
    let call = std::thread::spawn(move || client.ok(&["effect", "run", "order"]));
    eventually(|| sandbox.top.join("begun").exists());
    let stop = format!("kill -TERM {}", served.child.id());
    assert!(sandbox.owner().command("sh").args(["-c", &stop]).status().unwrap().success());
    assert_eq!(call.join().unwrap()["state"], "done");
    assert!(served.child.wait().unwrap().success());
}
