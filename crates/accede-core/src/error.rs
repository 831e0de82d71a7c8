//! The one error type: a stable code, a message, and what to do next.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose problem an error is, which decides the exit status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ErrorKind {
    /// The call was understood, and the answer is no or not yet.
    Refused = 1,
    /// The call or its input is wrong.
    Input = 2,
    /// accede or its surroundings failed.
    #[default]
    Failed = 3,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    #[serde(skip)]
    pub kind: ErrorKind,
    pub code: String,
    pub message: String,
    pub hints: Vec<String>,
}

impl Error {
    fn new(kind: ErrorKind, code: &str, message: impl Display) -> Self {
        Self { kind, code: code.to_owned(), message: message.to_string(), hints: Vec::new() }
    }

    pub fn refused(code: &str, message: impl Display) -> Self {
        Self::new(ErrorKind::Refused, code, message)
    }

    pub fn input(code: &str, message: impl Display) -> Self {
        Self::new(ErrorKind::Input, code, message)
    }

    pub fn failed(code: &str, message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, code, message)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }

    /// Adds "did you mean" when one of `known` is close to `typed`.
    #[must_use]
    pub fn suggest(self, typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let closest = known
            .into_iter()
            .map(|name| (strsim::jaro_winkler(typed, name.as_ref()), name))
            .filter(|(similarity, _)| *similarity > 0.8)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match closest {
            Some((_, name)) => self.hint(format!("did you mean `{}`?", name.as_ref())),
            None => self,
        }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns a failure of the surroundings into an [`Error`] that says what was being done.
pub trait Context<T> {
    /// `doing` completes the sentence "could not …".
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::failed("failed", format!("could not {doing}: {cause}")))
    }
}
