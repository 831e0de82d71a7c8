//! Writing to both sides, and catching the server's answers to the proxy's own calls.

use std::collections::HashMap;
use std::io::{PipeWriter, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use accede_engine::adapters::Answer;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mutex::lock;

const OWN_ID: &str = "accede/";

pub struct Wire {
    server: Mutex<Option<PipeWriter>>,
    /// None once the server has gone.
    waiting: Mutex<Option<HashMap<String, Sender<Value>>>>,
}

/// Enough of a message to route it.
#[derive(Deserialize)]
pub struct Envelope {
    #[serde(default)]
    pub id: Value,
    pub method: Option<String>,
}

impl Wire {
    pub fn new(server: PipeWriter) -> Self {
        Self { server: Mutex::new(Some(server)), waiting: Mutex::new(Some(HashMap::new())) }
    }

    /// Says whether the whole message left. If not, the server's output is about to end too.
    pub fn tell_server(&self, message: &Value) -> bool {
        let line = format!("{message}\n");
        lock(&self.server).as_mut().is_some_and(|server| server.write_all(line.as_bytes()).is_ok())
    }

    /// Sends a request under an id of the proxy's, so that the client cannot cancel it and lose the answer.
    pub fn ask(&self, mut request: Value, name: &str, timeout: Duration) -> Result<Value, Answer> {
        let (id, (answer, answered)) = (format!("{OWN_ID}{name}"), mpsc::channel());
        let is_listening =
            lock(&self.waiting).as_mut().map(|waiting| waiting.insert(id.clone(), answer)).is_some();
        request["id"] = id.into();
        if !(is_listening && self.tell_server(&request)) {
            return Err(Answer::Refused("the server had stopped before the call".to_owned()));
        }
        answered.recv_timeout(timeout).map_err(|cause| match cause {
            RecvTimeoutError::Timeout => Answer::unknown("the server did not answer in time"),
            RecvTimeoutError::Disconnected => Answer::unknown("the server stopped in mid-call"),
        })
    }

    /// Takes a line that answers the proxy, and gives back any other.
    pub fn deliver(&self, line: Vec<u8>) -> Option<Vec<u8>> {
        if lock(&self.waiting).as_ref().is_none_or(HashMap::is_empty) {
            return Some(line);
        }
        let envelope =
            serde_json::from_slice::<Envelope>(&line).ok().filter(|envelope| envelope.method.is_none());
        let waiter =
            envelope.and_then(|envelope| lock(&self.waiting).as_mut()?.remove(envelope.id.as_str()?));
        let Some(waiter) = waiter else { return Some(line) };
        // One that has timed out is already recorded as unknown.
        let _ = waiter.send(accede_core::exact_json(&line).unwrap_or_default());
        None
    }

    pub fn lose_server(&self) {
        lock(&self.waiting).take();
    }

    pub fn hang_up(&self) {
        // A write that is stuck ends when the server is killed.
        if let Ok(mut server) = self.server.try_lock() {
            server.take();
        }
    }

    pub fn relay_to_client(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        // If the client has gone, its input ends too.
        let _ = std::io::stdout().write_all(&line);
    }

    /// `response` has a `result` or an `error`.
    pub fn respond(&self, id: &Value, mut response: Value) {
        response["jsonrpc"] = "2.0".into();
        response["id"] = id.clone();
        self.relay_to_client(response.to_string().into_bytes());
    }

    pub fn refuse(&self, id: &Value, code: i32, message: &str) {
        self.respond(id, json!({"error": {"code": code, "message": message}}));
    }
}
