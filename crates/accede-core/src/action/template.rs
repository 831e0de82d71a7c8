//! Placeholders in an action: `{args.PATH}`, `{result.PATH}`, `{key}` and `{secret.NAME}`.
//!
//! A value is put in once and never read again as a template. Each adapter encodes it for its place.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::Value;

/// Stands for what is not known yet.
const STAND_IN: &str = "stand-in";

/// Braces around anything but a name are plain text, so JSON needs no escaping.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(\{[A-Za-z][^\x00- {},:'\x22]*\})\}|\{ *([A-Za-z][^\x00- {},:'\x22]*) *\}")
        .expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source<'a> {
    /// The path is empty for the whole value, and otherwise starts with a dot.
    Args(&'a str),
    Result(&'a str),
    Key,
    Secret(&'a str),
}

impl<'a> Source<'a> {
    fn parse(name: &'a str) -> Result<Self, String> {
        match name.split_at(name.find('.').unwrap_or(name.len())) {
            ("args", path) => Ok(Self::Args(path)),
            ("result", path) => Ok(Self::Result(path)),
            ("key", "") => Ok(Self::Key),
            ("secret", path) if !path.is_empty() => check_variable(&path[1..]).map(Self::Secret),
            _ => Err(format!(
                "`{{{name}}}` is not a placeholder: write {{args.NAME}}, {{result.NAME}}, {{key}} or \
                 {{secret.VARIABLE}}, or `{{{{{name}}}}}` for the text itself"
            )),
        }
    }

    pub fn secret(self) -> Option<&'a str> {
        if let Self::Secret(name) = self { Some(name) } else { None }
    }
}

impl Display for Source<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Args(path) => write!(formatter, "args{path}"),
            Self::Result(path) => write!(formatter, "result{path}"),
            Self::Key => formatter.write_str("key"),
            Self::Secret(name) => write!(formatter, "secret.{name}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part<'a> {
    Text(&'a str),
    Placeholder(Source<'a>),
}

impl<'a> Part<'a> {
    pub fn source(self) -> Option<Source<'a>> {
        if let Self::Placeholder(source) = self { Some(source) } else { None }
    }
}

pub fn parse(template: &str) -> Result<Vec<Part<'_>>, String> {
    let mut parts = Vec::new();
    let mut end = 0;
    for found in PLACEHOLDER.captures_iter(template) {
        let (whole, [name]) = found.extract();
        let start = found.get_match().start();
        parts.push(Part::Text(&template[end..start]));
        parts.push(if name.starts_with('{') {
            Part::Text(name)
        } else {
            Part::Placeholder(Source::parse(name)?)
        });
        end = start + whole.len();
    }
    parts.push(Part::Text(&template[end..]));
    parts.retain(|part| *part != Part::Text(""));
    Ok(parts)
}

pub fn check_variable(name: &str) -> Result<&str, String> {
    let valid = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
    if valid { Ok(name) } else { Err("a secret must be the name of an environment variable".into()) }
}

/// For settings that a proposal must not steer, such as which server is contacted.
pub fn check_fixed(field: &str, template: &str) -> Result<(), String> {
    match parse(template)?.into_iter().filter_map(Part::source).find(|source| source.secret().is_none()) {
        Some(source) => Err(format!("`{field}` may hold secrets, but not {{{source}}}")),
        None => Ok(()),
    }
}

/// What placeholders stand for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(super) args: Option<&'a Value>,
    pub(super) result: Option<&'a Value>,
    key: &'a str,
    /// Absent in a rehearsal.
    secrets: Option<&'a BTreeMap<String, String>>,
    /// In a rehearsal, a placeholder that is not known stands for itself.
    keeps_placeholders: bool,
}

impl<'a> Scope<'a> {
    pub fn new(
        args: &'a Value,
        result: Option<&'a Value>,
        key: &'a str,
        secrets: &'a BTreeMap<String, String>,
    ) -> Self {
        Self { args: Some(args), result, key, secrets: Some(secrets), keeps_placeholders: false }
    }

    /// A scope for finding faults early, with stand-ins for all that is not known yet.
    pub(super) fn rehearsal(args: Option<&'a Value>) -> Self {
        Self { args, result: None, key: "key", secrets: None, keeps_placeholders: false }
    }

    /// A rehearsal for a person to read.
    pub(super) fn preview(args: &'a Value, result: Option<&'a Value>) -> Self {
        Self { args: Some(args), result, key: "{key}", secrets: None, keeps_placeholders: true }
    }

    pub(super) fn is_rehearsal(&self) -> bool {
        self.secrets.is_none()
    }

    /// Whether filling the template in would use a stand-in.
    pub(super) fn is_guess(&self, template: &str) -> bool {
        let mut sources = parse(template).into_iter().flatten().filter_map(Part::source);
        self.is_rehearsal() && sources.any(|source| self.args.is_none() || !matches!(source, Source::Args(_)))
    }

    pub(super) fn value(&self, source: Source) -> Result<Value, String> {
        let found = match (source, self.args, self.result, self.secrets) {
            (Source::Key, ..) => Some(self.key.into()),
            (Source::Args(path), Some(root), ..) | (Source::Result(path), _, Some(root), _) => {
                follow(root, path)
            }
            (.., None) if self.keeps_placeholders => Some(format!("{{{source}}}").into()),
            (.., None) => Some(STAND_IN.into()),
            (Source::Secret(name), .., Some(secrets)) => {
                secrets.get(name).map(|secret| secret.as_str().into())
            }
            _ => None,
        };
        found.ok_or_else(|| format!("`{source}` is missing"))
    }

    pub(super) fn scalar(&self, source: Source) -> Result<String, String> {
        scalar(&self.value(source)?).ok_or_else(|| format!("`{source}` must be text, a number or a boolean"))
    }

    /// Fills a template in, with no encoding.
    pub fn text(&self, template: &str) -> Result<String, String> {
        let fill = |part| match part {
            Part::Text(text) => Ok(text.to_owned()),
            Part::Placeholder(source) => self.scalar(source),
        };
        parse(template)?.into_iter().map(fill).collect()
    }

    /// Text that must stay within one header line.
    pub(super) fn line(&self, field: &str, template: &str) -> Result<String, String> {
        let text = self.text(template)?;
        if text.contains(|next: char| next.is_control() && next != '\t') {
            return Err(format!("{field} would hold a line break or another control character"));
        }
        Ok(text)
    }

    /// Like [`Self::text`], but a template that is one placeholder keeps its value's type.
    pub(super) fn json(&self, template: &str) -> Result<Value, String> {
        match parse(template)?[..] {
            [Part::Placeholder(source)] => self.value(source),
            _ => self.text(template).map(Value::String),
        }
    }
}

pub fn percent_encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn follow(root: &Value, path: &str) -> Option<Value> {
    let mut value = root;
    for name in path.split('.').skip(1) {
        value = if value.is_array() { value.get(name.parse::<usize>().ok()?)? } else { value.get(name)? };
    }
    Some(value.clone())
}
