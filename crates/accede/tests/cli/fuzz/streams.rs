//! What clients send to the real program. After each message it must still answer a good one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Stdio;

use accede_testkit::fuzz;
use serde_json::Value;

use crate::sandbox::{ACCEDE, Sandbox};
use crate::server::Served;

const SET: &str = r#"{"key": "a/b", "value": {"c": [1.5, "é"]}, "if_version": 0}"#;

/// `probe` is a good message that gets an answer with its id, `probe`.
fn converse(sandbox: &Sandbox, arguments: &[&str], samples: &[&str], probe: &str) {
    let errors = sandbox.top.join("errors");
    let mut command = sandbox.owner().command(ACCEDE);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(std::fs::File::create(&errors).unwrap()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    fuzz(200, samples, |bytes| {
        let message = [bytes, b"\n", probe.as_bytes(), b"\n"].concat();
        // It may answer before it has read all.
        std::thread::scope(|scope| {
            scope.spawn(|| input.write_all(&message).unwrap());
            let mut answers = output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()));
            assert!(
                answers.any(|answer| answer.is_ok_and(|answer| answer["id"] == "probe")),
                "it has stopped"
            );
        });
        true
    });
    drop(input);
    output.for_each(drop);
    child.wait().unwrap();
    let errors = std::fs::read_to_string(errors).unwrap();
    assert!(!errors.contains("panicked"), "{errors}");
    sandbox.verify();
}

#[test]
fn calls_of_client_libraries() {
    let set = format!(r#"{{"id": 1, "operation": "value set", "agent": "a", "request": {SET}}}"#);
    let budget = r#"{"id": 2, "operation": "budget set", "person": true, "request": {"name": "a", "amount": 10.5, "period": "1d"}}"#;
    let probe = r#"{"id": "probe", "operation": "value get", "request": {"key": "a"}}"#;
    converse(&Sandbox::folder(&[]), &["rpc"], &[&set, budget], probe);
}

#[test]
fn messages_through_the_mcp_proxy() {
    let policy =
        "[agents]\nmay = ['effect:*']\n[mcp.shop]\nread = ['search']\napproval = false\ntimeout = '200ms'\n";
    let server = "import json, sys\n\
        for line in sys.stdin.buffer:\n    \
            print(json.dumps({'jsonrpc': '2.0', 'id': json.loads(line).get('id'), 'result': {'content': []}}), flush=True)";
    let samples = [
        r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"clientInfo": {"name": "a"}}}"#,
        r#"{"jsonrpc": "2.0", "id": 2, "method": "tools/list", "params": {}}"#,
        r#"{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "search", "arguments": {"a": "é"}}}"#,
        r#"{"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": {"name": "order", "arguments": {"n": 1}, "_meta": {}}}"#,
    ];
    let probe = r#"{"jsonrpc": "2.0", "id": "probe", "method": "ping"}"#;
    let arguments = ["mcp", "proxy", "--name", "shop", "--", "python3", "-c", server];
    converse(&Sandbox::folder(&[("accede.toml", policy)]), &arguments, &samples, probe);
}

#[test]
fn requests_over_http() {
    let sandbox = Sandbox::folder(&[]);
    let served = Served::start(&sandbox, &[]);
    let (address, token) = (served.url.trim_start_matches("http://"), served.token("a", "--agent"));
    let head = |path: &str| {
        format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\norigin: http://localhost\r\nconnection: close\r\n\
             authorization: Bearer {token}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        )
    };
    // A request that is cut short gets no answer until its sender hangs up.
    let send = |head: &[u8], body: &[u8], hang_up: bool| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
        let _ = stream
            .write_all(&[head, format!("content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
        if hang_up {
            let _ = stream.shutdown(Shutdown::Write);
        }
        let _ = stream.read_to_end(&mut answer);
        String::from_utf8_lossy(&answer).into_owned()
    };
    let is_alive =
        || send(head("/v1/value/get").as_bytes(), br#"{"key": "a"}"#, false).starts_with("HTTP/1.1 200");
    fuzz(150, &[head("/v1/value/set")], |head| {
        assert!(!send(head, SET.as_bytes(), true).starts_with("HTTP/1.1 500") && is_alive());
        true
    });
    let call = format!(
        r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {{"name": "value_set", "arguments": {SET}}}}}"#
    );
    for (path, body) in [("/v1/value/set", SET), ("/mcp", &call)] {
        fuzz(150, &[body], |body| {
            let answer = send(head(path).as_bytes(), body, false);
            assert!(answer.starts_with("HTTP/1.1 2") || answer.starts_with("HTTP/1.1 4"), "{answer}");
            answer.starts_with("HTTP/1.1 2") || answer.starts_with("HTTP/1.1 409")
        });
    }
    let largest =
        br#"{"key": "a"}"#.iter().copied().chain(std::iter::repeat(b' ')).take(accede::ops::LARGEST_REQUEST);
    assert!(
        send(head("/v1/value/get").as_bytes(), &Vec::from_iter(largest), false).starts_with("HTTP/1.1 200")
    );
    let rounded =
        send(head("/v1/value/set").as_bytes(), br#"{"key": "a", "value": 1.00000000000000000001}"#, false);
    assert!(rounded.starts_with("HTTP/1.1 422") && rounded.contains("inexact-number"), "{rounded}");
}
