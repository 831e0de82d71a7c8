//! `accede rpc`: operations as JSON Lines on standard input and output, for client libraries.

use std::collections::HashMap;
use std::io::{BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Scope;

use accede_core::{Actor, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Invocation, Options};
use crate::Caller;
use crate::mutex::lock;
use crate::ops::{Exit, LARGEST_REQUEST, Listing};

const MOST_FOLDERS: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    operation: String,
    request: Option<Value>,
    agent: Option<String>,
    /// Act as the person whom the environment names, if it names one.
    #[serde(default)]
    person: bool,
    directory: Option<PathBuf>,
}

struct Service<'a> {
    options: &'a Options,
    directory: PathBuf,
    callers: Mutex<HashMap<PathBuf, Caller>>,
    /// How many threads are waiting for a line.
    idle: AtomicUsize,
}

/// Serves until the input ends, and finishes the calls that are under way.
pub fn serve(invocation: &Invocation) -> Result<Exit> {
    let service = Service {
        options: &invocation.options,
        directory: invocation.directory()?,
        callers: Mutex::default(),
        idle: 1.into(),
    };
    std::thread::scope(|scope| service.work(scope));
    Ok(Exit::Done)
}

impl Service<'_> {
    /// The thread that reads a call also performs it, having made sure that another will read the next.
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some(line) = read_line() {
            if self.idle.fetch_sub(1, Ordering::SeqCst) == 1 {
                self.idle.fetch_add(1, Ordering::SeqCst);
                scope.spawn(|| self.work(scope));
            }
            let answer = self.answer(&line).to_string() + "\n";
            self.idle.fetch_add(1, Ordering::SeqCst);
            // If the client has gone, its input ends too.
            let _ = std::io::stdout().write_all(answer.as_bytes());
        }
    }

    fn answer(&self, line: &[u8]) -> Value {
        let mut id = Value::Null;
        let mut answer = self
            .perform(line, &mut id)
            .unwrap_or_else(|error| json!({"exit": error.kind as u8, "error": error}));
        answer["id"] = if id.is_null() { leading_id(line) } else { id };
        answer
    }

    fn perform(&self, line: &[u8], id: &mut Value) -> Result<Value> {
        let bad =
            |cause: serde_json::Error| Error::input("bad-request", format!("this is not a call: {cause}"));
        if line.len() > LARGEST_REQUEST {
            return Err(crate::ops::too_large());
        }
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(line).map_err(bad)?;
        *id = fields.remove("id").unwrap_or_default();
        accede_core::check_numbers(line)?;
        let call: Call = serde_json::from_value(fields.into()).map_err(bad)?;
        let listing = Listing::find(&call.operation)?;
        let reply = listing.perform(&self.caller(&call)?, call.request.unwrap_or_else(|| json!({})))?;
        let text = (reply.exit != Exit::Done).then(|| listing.text(&reply.response)).transpose()?;
        let mut answer = json!({"exit": reply.exit as u8, "text": text});
        answer["response"] = reply.response;
        Ok(answer)
    }

    fn caller(&self, call: &Call) -> Result<Caller> {
        let directory = self.directory.join(call.directory.clone().unwrap_or_default());
        let mut callers = lock(&self.callers);
        if !callers.contains_key(&directory) {
            if callers.len() == MOST_FOLDERS {
                callers.clear();
            }
            callers.insert(
                directory.clone(),
                self.options.caller(self.options.engine(&directory)?, &directory)?,
            );
        }
        let caller = &callers[&directory];
        match &call.agent {
            Some(name) => {
                caller.acting_as(Actor { session: caller.actor.session.clone(), ..Actor::agent(name) })
            }
            None if call.person => Ok(caller.clone()),
            None => Ok(caller.as_agent("client")),
        }
    }
}

/// The id of a call that is too long or too deep to read. Without it, its client would wait for ever.
fn leading_id(line: &[u8]) -> Value {
    let rest = line.strip_prefix(br#"{"id":"#).unwrap_or_default();
    Value::deserialize(&mut serde_json::Deserializer::from_slice(rest)).unwrap_or_default()
}

/// The next line. Of one that is too long, only enough is kept to show that it is.
fn read_line() -> Option<Vec<u8>> {
    let (mut input, mut line) = (std::io::stdin().lock(), Vec::new());
    input.by_ref().take(LARGEST_REQUEST as u64 + 1).read_until(b'\n', &mut line).ok()?;
    if line.len() > LARGEST_REQUEST && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    (!line.is_empty()).then_some(line)
}
