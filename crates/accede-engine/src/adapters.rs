//! Performs actions outside, and says only what each answer proves.

mod http;
mod mcp;
mod network;
mod run;
mod secrets;
mod smtp;
mod sql;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use accede_core::Result;
use accede_core::action::{Action, Scope};
use serde_json::{Value, json};

pub use accede_ledger::connect_postgres;
pub use mcp::tool_result;
pub use network::http_agent;
pub use secrets::Redactor;

/// A result is kept in the log, and must fit in the environment of an undo.
pub const RESULT_LIMIT: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub effect: &'a str,
    /// The idempotency key: short, and printable ASCII.
    pub key: &'a str,
    pub args: &'a Value,
    /// For an undo or a compensation, the original effect's result.
    pub result: Option<&'a Value>,
    pub timeout: Duration,
}

/// What one attempt proves. It says nothing of earlier attempts.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Done(Value),
    /// It had no effect, and trying again will not help.
    Refused(String),
    /// It had no effect, and may work later.
    NotSent {
        reason: String,
        retry_after: Option<Duration>,
    },
    /// It may have happened.
    Unknown {
        reason: String,
        retry_after: Option<Duration>,
    },
}

impl Answer {
    pub fn not_sent(reason: impl Display) -> Self {
        Self::NotSent { reason: reason.to_string(), retry_after: None }
    }

    pub fn unknown(reason: impl Display) -> Self {
        Self::Unknown { reason: reason.to_string(), retry_after: None }
    }

    /// Why an attempt that gave no result failed.
    pub fn into_reason(self) -> String {
        match self {
            Self::Done(result) => result.to_string(),
            Self::Refused(reason) | Self::NotSent { reason, .. } | Self::Unknown { reason, .. } => reason,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Found(Value),
    Absent,
    Unknown(String),
}

impl Lookup {
    /// Reads a receiver's reply. Silence proves nothing either way.
    fn from_reply(reply: Value) -> Self {
        match reply {
            Value::Null | Value::Bool(false) => Self::Absent,
            Value::Array(mut matches) if matches.len() <= 1 => {
                matches.pop().map_or(Self::Absent, Self::Found)
            }
            Value::String(text) if text.is_empty() => Self::Unknown("the lookup's answer was empty".into()),
            Value::Number(count) if count.as_u64() == Some(0) => {
                Self::Unknown("the lookup's answer, 0, may be a count or an id".into())
            }
            found => Self::Found(found),
        }
    }
}

/// Everything beyond the ledger and the trunk, so that a simulation can stand in for it.
pub trait Outside: Send + Sync {
    fn send(&self, action: &Action, request: &Request) -> Answer;
    fn lookup(&self, action: &Action, request: &Request) -> Lookup;
    /// The URL's current ETag; none if it has none, or is gone.
    fn etag(&self, url: &str) -> Result<Option<String>>;
    /// Why this process cannot attempt an action that another might, such as a secret that it lacks.
    fn obstacle(&self, action: &Action, request: &Request) -> Option<String>;
}

/// The real outside.
pub struct Adapters {
    directory: PathBuf,
    withheld: Vec<String>,
    given: BTreeMap<String, String>,
    /// The paths at which `directory` is not as the trunk is.
    pub(crate) outdated: Vec<String>,
}

/// One attempt, with its secrets at hand.
struct Attempt<'a> {
    adapters: &'a Adapters,
    request: &'a Request<'a>,
    secrets: BTreeMap<String, String>,
}

impl Attempt<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope::new(self.request.args, self.request.result, self.request.key, &self.secrets)
    }

    /// What the receiver deduplicates by. An undo must not pass for a repeat of what it undoes.
    fn idempotency_key(&self) -> String {
        format!("{}{}", self.request.key, if self.request.result.is_some() { "-undo" } else { "" })
    }

    fn redactor(&self) -> Redactor {
        Redactor::new(self.secrets.values())
    }
}

impl Adapters {
    /// Commands run in `directory`, and SQLite paths start there.
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, withheld: Vec::new(), given: BTreeMap::new(), outdated: Vec::new() }
    }

    /// Hides these variables, which should be all of the policy's secrets, from commands that do not name them.
    #[must_use]
    pub fn withholding(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.withheld.extend(names.into_iter().map(Into::into));
        self
    }

    /// Gives a secret directly, in place of the environment variable of that name.
    #[must_use]
    pub fn with_secret(mut self, name: &str, value: &str) -> Self {
        self.given.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Makes a request for the sake of its answer. It is a GET by default, or a tool call.
    pub fn fetch(&self, action: &Action, request: &Request) -> Result<Value, String> {
        let attempt = self.attempt(action, request)?;
        let redactor = attempt.redactor();
        let outcome = match action {
            Action::Http(http) => http::fetch(http, &attempt),
            Action::Mcp(mcp) => mcp::send(mcp, &attempt),
            _ => return Err("only `http` and `mcp` can be asked for an answer".into()),
        };
        match outcome {
            Ok(answer) => Ok(redactor.value(answer)),
            Err(failure) => Err(redactor.reason(&failure.into_reason())),
        }
    }

    fn attempt<'a>(&'a self, action: &Action, request: &'a Request) -> Result<Attempt<'a>, String> {
        let read = |name: &str| {
            let value =
                self.given.get(name).cloned().or_else(|| std::env::var(name).ok()).unwrap_or_default();
            // A value that was read from a file often ends in a line break.
            match value.trim_end_matches(['\r', '\n']) {
                "" => Err(format!("the secret {name} is not set in accede's environment")),
                value => Ok((name.to_owned(), value.to_owned())),
            }
        };
        let secrets = action.secrets().into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(Attempt { adapters: self, request, secrets })
    }
}

impl Outside for Adapters {
    fn send(&self, action: &Action, request: &Request) -> Answer {
        let attempt = match self.attempt(action, request) {
            Ok(attempt) => attempt,
            Err(missing) => return Answer::not_sent(missing),
        };
        let outcome = match action {
            Action::Http(http) => http::send(http, &attempt),
            Action::Run(run) => run::send(run, &attempt),
            Action::Sql(sql) => sql::send(sql, &attempt),
            Action::Smtp(smtp) => smtp::send(smtp, &attempt),
            Action::Mcp(mcp) => mcp::send(mcp, &attempt),
            Action::Caller(_) => Err(Answer::Refused("only its caller can perform this effect".into())),
        };
        let redactor = attempt.redactor();
        let mut answer =
            outcome.map_or_else(|failure| failure, |result| Answer::Done(keep(result, &redactor)));
        if let Answer::Refused(reason) | Answer::NotSent { reason, .. } | Answer::Unknown { reason, .. } =
            &mut answer
        {
            *reason = redactor.reason(reason);
        }
        answer
    }

    fn lookup(&self, action: &Action, request: &Request) -> Lookup {
        let attempt = match self.attempt(action, request) {
            Ok(attempt) => attempt,
            Err(missing) => return Lookup::Unknown(missing),
        };
        let outcome = match action {
            Action::Http(http) => http::lookup(http, &attempt),
            Action::Run(run) => run::lookup(run, &attempt),
            Action::Sql(sql) => sql::lookup(sql, &attempt),
            Action::Smtp(_) | Action::Mcp(_) | Action::Caller(_) => {
                Ok(Lookup::Unknown("a lookup must be http, run or sql".into()))
            }
        };
        let redactor = attempt.redactor();
        match outcome.unwrap_or_else(|failure| Lookup::Unknown(failure.into_reason())) {
            Lookup::Found(result) => Lookup::Found(keep(result, &redactor)),
            Lookup::Absent => Lookup::Absent,
            Lookup::Unknown(reason) => Lookup::Unknown(redactor.reason(&reason)),
        }
    }

    fn etag(&self, url: &str) -> Result<Option<String>> {
        http::etag(url)
    }

    fn obstacle(&self, action: &Action, request: &Request) -> Option<String> {
        let scripts = action.scripts();
        match self.outdated.iter().find(|path| scripts.iter().any(|script| script.files.matches(path))) {
            Some(path) => Some(format!("the server's {path} is not the trunk's; in its checkout: git pull")),
            None => self.attempt(action, request).err(),
        }
    }
}

/// A result as the log may keep it.
fn keep(result: Value, redactor: &Redactor) -> Value {
    let result = redactor.value(result);
    if result.to_string().len() > RESULT_LIMIT { too_large() } else { result }
}

fn too_large() -> Value {
    json!({ "omitted": format!("the result is over the limit of {RESULT_LIMIT} bytes") })
}

/// JSON if it is JSON, and otherwise text.
fn parse_reply(bytes: &[u8]) -> Value {
    accede_core::exact_json(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).trim().into())
}
