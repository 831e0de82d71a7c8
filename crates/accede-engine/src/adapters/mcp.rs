//! Tools of MCP servers. The protocol has no idempotency key, so a call that gets no answer stays unknown.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Seek, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use accede_core::action::Mcp;
use serde_json::{Value, json};

use super::{Answer, Attempt, parse_reply};
use crate::process::Process;

/// The last revision that begins with `initialize`, and the first that does not.
const WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
const LARGEST_MESSAGE: u64 = 64 << 20;
const LONGEST_COMPLAINT: u64 = 64 << 10;
/// Errors by which JSON-RPC says that it never ran the method.
const NEVER_RAN: [i64; 4] = [-32700, -32600, -32601, -32602];
const GRACE: Duration = Duration::from_secs(2);

pub fn send(mcp: &Mcp, attempt: &Attempt) -> Result<Value, Answer> {
    let Attempt { adapters, request, secrets } = attempt;
    let arguments = mcp.arguments(&attempt.scope()).map_err(Answer::Refused)?;
    let process = Process::shell(&mcp.command, &adapters.directory).without(&adapters.withheld);
    let process = secrets.iter().fold(process, |process, (name, value)| process.env(name, value));
    let complaints = tempfile::tempfile().map_err(Answer::not_sent)?;
    let stderr = complaints.try_clone().map_err(Answer::not_sent)?;
    let (running, input, output) = process.converse(stderr.into()).map_err(Answer::not_sent)?;
    let session = Session::new(input, output, complaints, request.timeout);
    let response = session.call(json!({"name": mcp.tool(request.effect), "arguments": arguments}));
    running.end(GRACE);
    let response = response?;
    let result = tool_result(&response, mcp.atomic)?;
    Ok(match result.get("structuredContent") {
        Some(structured) => structured.clone(),
        None => parse_reply(text(result).as_bytes()),
    })
}

/// What a response to `tools/call` proves. `atomic` says that a tool that reports an error has done nothing.
pub fn tool_result(response: &Value, atomic: bool) -> Result<&Value, Answer> {
    let (result, error) = (&response["result"], &response["error"]);
    let reason = match (result.is_object(), error["code"].as_i64()) {
        (false, Some(code)) if NEVER_RAN.contains(&code) => {
            return Err(Answer::Refused(format!("the server refused the call: {}", error["message"])));
        }
        (false, _) => return Err(Answer::unknown(format!("the server failed: {}", error["message"]))),
        (true, _) if result["resultType"] == "input_required" => "the tool asks for input".to_owned(),
        (true, _) if result["isError"] == true => format!("the tool reported an error: {}", text(result)),
        (true, _) => return Ok(result),
    };
    Err(if atomic { Answer::Refused(reason) } else { Answer::unknown(reason) })
}

fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// Threads do the reading and the writing, so that a server that does neither cannot outlast the deadline.
struct Session {
    outgoing: Sender<Value>,
    incoming: Receiver<Value>,
    complaints: File,
    deadline: Instant,
}

impl Session {
    fn new(mut input: PipeWriter, output: PipeReader, complaints: File, timeout: Duration) -> Self {
        let ((outgoing, to_write), (read, incoming)) = (mpsc::channel::<Value>(), mpsc::channel());
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|message| input.write_all(format!("{message}\n").as_bytes()))
        });
        std::thread::spawn(move || {
            let lines = BufReader::new(output.take(LARGEST_MESSAGE)).split(b'\n').map_while(Result::ok);
            // Some servers print a banner where only messages belong.
            lines
                .filter_map(|line| accede_core::exact_json(&line).ok())
                .try_for_each(|message| read.send(message))
        });
        Self { outgoing, incoming, complaints, deadline: Instant::now() + timeout }
    }

    fn call(mut self, mut call: Value) -> Result<Value, Answer> {
        let client = json!({"name": "accede", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client});
        if self.ask("initialize", hello).map_err(Answer::not_sent)?["result"].is_object() {
            self.tell(json!({"method": "notifications/initialized"}));
        } else {
            call["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.ask("tools/call", call).map_err(Answer::unknown)
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.tell(json!({"id": method, "method": method, "params": params}));
        loop {
            let left = self.deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
            let message = left.and_then(|left| self.incoming.recv_timeout(left)).map_err(|cause| {
                let what = if cause == RecvTimeoutError::Timeout { "timed out" } else { "stopped" };
                format!("the server {what} before it answered {method}{}", self.complaint())
            })?;
            match (message["method"].as_str(), &message["id"]) {
                (None, id) if id == method => return Ok(message),
                (None, _) | (_, Value::Null) => {}
                (Some("ping"), id) => self.tell(json!({"id": id, "result": {}})),
                (Some(_), id) => self
                    .tell(json!({"id": id, "error": {"code": -32601, "message": "nobody is here to ask"}})),
            }
        }
    }

    fn tell(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // If the server has gone, the next read says so.
        let _ = self.outgoing.send(message);
    }

    /// The last line on the server's standard error.
    fn complaint(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self
            .complaints
            .rewind()
            .and_then(|()| (&self.complaints).take(LONGEST_COMPLAINT).read_to_end(&mut bytes));
        // Only a whole line: half of a secret would escape redaction.
        let text = String::from_utf8_lossy(&bytes);
        let last = text.rsplit_once('\n').and_then(|(whole, _)| whole.lines().next_back());
        last.map(|line| format!(": {line}")).unwrap_or_default()
    }
}
