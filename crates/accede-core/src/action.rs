//! How an effect is performed, undone or looked up: what the policy says, and the ledger freezes.

mod http;
mod mcp;
mod preview;
mod run;
pub mod shorthand;
mod smtp;
mod sql;
mod template;
#[cfg(test)]
mod tests;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Span;
pub use http::{Encoding, Http, HttpRequest, KeyStyle, Method};
pub use mcp::Mcp;
pub use preview::{Field, Preview};
pub use run::{Caller, Run};
pub use smtp::{Mail, Smtp};
pub use sql::{Sql, Statement};
pub use template::Scope;
use template::{Part, Source};

const DEFAULT_KEY_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Http(Http),
    Run(Run),
    Sql(Sql),
    Smtp(Smtp),
    Mcp(Mcp),
    Caller(Caller),
}

impl Action {
    /// Finds what is wrong with the definition, whatever the arguments.
    pub fn validate(&self) -> Result<(), String> {
        for template in self.templates() {
            template::parse(template)?;
        }
        if matches!(self.key_lifetime(), (false, Some(_))) {
            return Err("`key_lifetime` means nothing without `idempotent`".into());
        }
        match self {
            Self::Http(http) => http.validate(),
            Self::Run(run) => run.validate(),
            Self::Sql(sql) => sql.validate(),
            Self::Smtp(smtp) => smtp.validate(),
            Self::Mcp(mcp) => mcp.validate(),
            Self::Caller(_) => Ok(()),
        }
    }

    /// The environment variables that it names.
    pub fn secrets(&self) -> Vec<&str> {
        let mut names: Vec<&str> = match self {
            Self::Run(run) => run.secrets.iter().map(String::as_str).collect(),
            Self::Mcp(mcp) => mcp
                .secrets
                .iter()
                .map(String::as_str)
                .chain(self.sources().filter_map(Source::secret))
                .collect(),
            _ => self.sources().filter_map(Source::secret).collect(),
        };
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether it reads `{result…}`, which only an undo or a compensation has.
    pub fn uses_result(&self) -> bool {
        self.sources().any(|source| matches!(source, Source::Result(_)))
    }

    /// How long the receiver remembers a key, if it deduplicates at all.
    pub fn deduplicates_for(&self) -> Option<Duration> {
        if let Self::Sql(_) = self {
            return Some(Duration::MAX);
        }
        let (idempotent, lifetime) = self.key_lifetime();
        idempotent.then(|| lifetime.map_or(DEFAULT_KEY_LIFETIME, |span| span.0))
    }

    /// Refuses arguments that could never be sent, by building the request as its adapter will.
    pub fn check_args(&self, args: &Value) -> Result<(), String> {
        let scope = Scope::rehearsal(Some(args));
        match self {
            Self::Http(http) => http.request(&scope, Method::Post).map(drop),
            Self::Run(run) => run.variables(&scope).map(drop),
            Self::Sql(sql) => sql.statements(&scope, |_| String::new()).map(drop),
            Self::Smtp(smtp) => smtp.mail(&scope).map(drop),
            Self::Mcp(mcp) => mcp.arguments(&scope).map(drop),
            Self::Caller(_) => Ok(()),
        }
    }

    fn key_lifetime(&self) -> (bool, Option<Span>) {
        match self {
            Self::Http(http) => (http.idempotent.is_some(), http.key_lifetime),
            Self::Run(Run { idempotent, key_lifetime, .. })
            | Self::Caller(Caller { idempotent, key_lifetime }) => (*idempotent, *key_lifetime),
            Self::Sql(_) | Self::Smtp(_) | Self::Mcp(_) => (false, None),
        }
    }

    fn templates(&self) -> Vec<&str> {
        match self {
            Self::Http(http) => http.templates(),
            Self::Sql(sql) => sql.statement.iter().chain([&sql.database]).map(String::as_str).collect(),
            Self::Smtp(smtp) => smtp.templates(),
            Self::Mcp(mcp) => mcp.templates(),
            Self::Run(_) | Self::Caller(_) => Vec::new(),
        }
    }

    fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.templates().into_iter().flat_map(template::parse).flatten().filter_map(Part::source)
    }
}
