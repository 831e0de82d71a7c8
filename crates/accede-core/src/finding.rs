//! One reason to block a unit, or to warn about it.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    StaleRead,
    MergeConflict,
    WriteConflict,
    SemanticConflict,
    Invariant,
    CheckFailed,
    OverBudget,
    NoAuthority,
    DuplicateEffect,
    ReviewRejected,
    ReviewNeeded,
    ApprovalNeeded,
    PolicyChange,
    DependsOn,
    TrunkRed,
    TrunkBusy,
    NoWorker,
    WindowClosed,
    UndeclaredEffect,
}

impl Code {
    /// Whether someone other than the author must act, so that the unit is held and not returned.
    pub fn holds(self) -> bool {
        use Code::*;
        matches!(
            self,
            ReviewNeeded
                | ApprovalNeeded
                | PolicyChange
                | DependsOn
                | TrunkRed
                | TrunkBusy
                | NoWorker
                | WindowClosed
        )
    }
}

impl Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Block,
    Warn,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub path: String,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}:{line}", self.path),
            None => formatter.write_str(&self.path),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// The name, value, path or check that the finding is about.
    pub subject: String,
    /// The other units involved.
    pub with: Vec<String>,
    pub message: String,
    pub locations: Vec<Location>,
    /// Next steps, with their commands.
    pub hints: Vec<String>,
    /// The end of a failing check's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The part of the other unit's change that matters here, as a diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
}

impl Finding {
    pub fn block(code: Code, subject: impl Display, message: impl Display) -> Self {
        Self {
            code,
            severity: Severity::Block,
            subject: subject.to_string(),
            with: Vec::new(),
            message: message.to_string(),
            locations: Vec::new(),
            hints: Vec::new(),
            output: None,
            change: None,
        }
    }

    pub fn warn(code: Code, subject: impl Display, message: impl Display) -> Self {
        Self { severity: Severity::Warn, ..Self::block(code, subject, message) }
    }

    /// Makes it a warning that says who set it aside, and why.
    pub fn waive(&mut self, by: &str, reason: &str) {
        self.severity = Severity::Warn;
        self.message += &format!(" (waived by {by}: {reason})");
        self.hints.clear();
    }

    pub fn is_waived(&self) -> bool {
        self.code == Code::SemanticConflict && self.hints.is_empty() && self.message.contains(" (waived by ")
    }

    pub fn blocks(&self) -> bool {
        self.severity == Severity::Block
    }

    #[must_use]
    pub fn with(mut self, units: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for unit in units.into_iter().map(Into::into) {
            if !self.with.contains(&unit) {
                self.with.push(unit);
            }
        }
        self
    }

    #[must_use]
    pub fn at(mut self, path: impl Into<String>, line: Option<usize>) -> Self {
        self.locations.push(Location { path: path.into(), line });
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }
}
