//! Reading the files that users write, with errors that name the file, the line and the cause.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::number::{first_rounded, inexact};
use crate::{Error, Result};

/// The largest policy, manifest, value or set of arguments.
pub const LARGEST_FILE: usize = 1 << 20;
/// The deepest nesting in any of them.
const DEEPEST: usize = 32;

const MOST_REPEATED: usize = 1_000_000;

/// The parsers' words, and ours.
const PLAINER: [(&str, &str); 4] = [
    ("expected sequence start", "expected a list, such as [a, b] or []"),
    ("expected mapping start", "expected keys with values, as in `key: value`"),
    ("expected u8", "expected a number from 0 to 255"),
    ("invalid u8", "expected a number from 0 to 255"),
];

/// What comes along when text is pasted from a page or a chat.
const PASTED: [(&str, &str); 4] = [
    ("\u{a0}", "this line has a no-break space: type a plain one"),
    ("“", "this line has curly quotes: type straight ones"),
    ("‘", "this line has curly quotes: type straight ones"),
    ("```", "remove the code fence"),
];

/// A file's name and text.
pub struct Source<'a> {
    name: &'a str,
    /// The error code for anything wrong with it.
    code: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, code: &'a str, bytes: &'a [u8]) -> Result<Self> {
        Self::within(LARGEST_FILE, name, code, bytes)
    }

    /// For a kind of file with a limit of its own, in bytes.
    pub fn within(limit: usize, name: &'a str, code: &'a str, bytes: &'a [u8]) -> Result<Self> {
        if bytes.len() > limit {
            let mebibytes = limit >> 20;
            return Err(Error::input(code, format!("{name} is larger than the limit of {mebibytes} MiB")));
        }
        let not_text = |offset| {
            let line = line_at(bytes, offset);
            Error::input(code, format!("{name}:{line}: this is not UTF-8 text")).hint("save it as UTF-8")
        };
        let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
        // As in UTF-16 with no byte order mark.
        if let Some(offset) = text.find('\0') {
            return Err(not_text(offset));
        }
        Ok(Self { name, code, text: text.trim_start_matches('\u{feff}') })
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        self.exactly(self.parse_toml()?, Self::parse_toml)
    }

    /// Reads YAML, and so JSON too. Only `true` and `false` are booleans: `no` stays text, as does `007`.
    pub fn yaml<T: DeserializeOwned>(&self) -> Result<T> {
        self.exactly(self.parse_yaml()?, Self::parse_yaml)
    }

    /// Gives what was parsed, unless a number in it was rounded.
    fn exactly<T>(&self, parsed: T, parse: fn(&Self) -> Result<Value>) -> Result<T> {
        let Some(number) = first_rounded(self.text, || parse(self).ok()) else { return Ok(parsed) };
        let line = line_at(self.text.as_bytes(), self.text.find(number).unwrap_or_default());
        Err(inexact(&format!("{}:{line}: {number}", self.name)))
    }

    fn parse_toml<T: DeserializeOwned>(&self) -> Result<T> {
        // The parser keeps a CR inside a multi-line string, where it would end up in a command.
        let text = self.text.replace("\r\n", "\n");
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map(|span| line_at(text.as_bytes(), span.start));
            match error.message() {
                cause if cause.starts_with("wanted exactly 1 element") => {
                    self.error(line, "this table takes exactly one of its possible keys")
                }
                cause => self.error(line, cause),
            }
        })
    }

    fn parse_yaml<T: DeserializeOwned>(&self) -> Result<T> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            leading_zero_numbers_as_strings: true,
            // The file's size bounds what is written out. The rest is room for what aliases repeat.
            budget: serde_saphyr::budget! {
                max_depth: DEEPEST,
                max_events: self.text.len() + MOST_REPEATED,
                max_nodes: self.text.len() + MOST_REPEATED,
                max_merge_keys: MOST_REPEATED,
                enforce_alias_anchor_ratio: false,
            },
        };
        serde_saphyr::from_str_with_options(self.text, options).map_err(|error| {
            let line = error.location().map(|location| location.line() as usize);
            let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let error = self.error(line, cause.split(" at line ").next().unwrap_or_default());
            match cause.contains("limits breached") {
                true => error.hint(format!(
                    "a file may have {DEEPEST} levels, and its aliases may repeat only so much"
                )),
                false => error,
            }
        })
    }

    /// An error at the first line that holds `text`.
    pub fn error_near(&self, text: &str, cause: &str) -> Error {
        self.error(self.text.find(text).map(|offset| line_at(self.text.as_bytes(), offset)), cause)
    }

    pub fn error(&self, line: Option<usize>, cause: &str) -> Error {
        let plain =
            PLAINER.iter().fold(cause.trim().to_owned(), |text, (theirs, ours)| text.replace(theirs, ours));
        let error = Error::input(self.code, format!("{}:{}: {plain}", self.name, line.unwrap_or(1)));
        let written = line.and_then(|line| self.text.lines().nth(line.saturating_sub(1))).unwrap_or_default();
        let pasted = PASTED.iter().find(|(mark, _)| written.contains(mark));
        let error = pasted.into_iter().fold(error, |error, (_, hint)| error.hint(hint));
        // serde words it "unknown field `typed`, expected one of `known`, `known`".
        match cause.strip_prefix("unknown ").and_then(|rest| rest.split_once('`')?.1.split_once('`')) {
            Some((typed, known)) => error.suggest(typed, known.split(['`', ',', ' '])),
            None => error,
        }
    }
}

/// The line, counted from 1, that holds a byte offset.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    text.iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
}

/// Refuses JSON from a caller that is past the limits.
pub fn check_json(what: &str, value: &Value) -> Result<()> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if depth(value) > DEEPEST || value.to_string().len() > LARGEST_FILE {
        return Err(Error::input(
            "too-large",
            format!("{what} is past the limit of 1 MiB and {DEEPEST} levels"),
        ));
    }
    Ok(())
}

/// Like [`check_json`], for what is compared or sent. A number too long to be kept exactly is refused:
/// two ids that differ in their last digit would become one.
pub fn check_exact_json(what: &str, value: &Value) -> Result<()> {
    fn is_exact(value: &Value) -> bool {
        match value {
            Value::Number(number) => {
                number.is_i64() || number.as_f64().is_some_and(|float| float.abs() < 9e15)
            }
            Value::Array(items) => items.iter().all(is_exact),
            Value::Object(fields) => fields.values().all(is_exact),
            _ => true,
        }
    }
    check_json(what, value)?;
    if is_exact(value) {
        return Ok(());
    }
    Err(inexact(&format!("a number in {what}")))
}
