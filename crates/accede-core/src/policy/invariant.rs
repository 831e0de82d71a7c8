//! Constraints that every commit must keep.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Expression, Pattern};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Invariant {
    /// All these places hold one value.
    Same(Vec<Extract>),
    /// Nothing is found here.
    Absent(Extract),
    /// No value is found twice.
    Unique(Extract),
    /// A condition over `values` and `budgets`.
    Expr(Expression),
}

impl Invariant {
    /// The files that it reads.
    pub fn files(&self) -> Vec<&Pattern> {
        match self {
            Self::Same(places) => places.iter().map(|place| &place.files).collect(),
            Self::Absent(place) | Self::Unique(place) => vec![&place.files],
            Self::Expr(_) => Vec::new(),
        }
    }
}

/// Where to find values in files.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "ExtractTable")]
#[schemars(with = "ExtractTable")]
pub struct Extract {
    pub files: Pattern,
    pub matcher: Matcher,
}

#[derive(Clone, Debug)]
pub enum Matcher {
    /// The first group of each match in the file's text, or the whole match.
    Text(Regex),
    /// The same, in the file's name.
    Name(Regex),
    /// A dotted key in YAML, JSON, TOML or `.env`.
    Key(String),
}

impl PartialEq for Matcher {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) | (Self::Name(one), Self::Name(other)) => {
                one.as_str() == other.as_str()
            }
            (Self::Key(one), Self::Key(other)) => one == other,
            _ => false,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExtractTable {
    files: Pattern,
    /// Literal text.
    text: Option<String>,
    /// A regular expression over the file's text.
    r#match: Option<String>,
    /// A regular expression over the file's name.
    name: Option<String>,
    /// A dotted key in YAML, JSON, TOML or `.env`.
    key: Option<String>,
}

impl TryFrom<ExtractTable> for Extract {
    type Error = String;

    fn try_from(table: ExtractTable) -> Result<Self, String> {
        let compile = |pattern: &str| {
            RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|error| error.to_string())
        };
        let matcher = match (table.text, table.r#match, table.name, table.key) {
            (Some(text), None, None, None) => Matcher::Text(compile(&regex::escape(&text))?),
            (None, Some(pattern), None, None) => Matcher::Text(compile(&pattern)?),
            (None, None, Some(pattern), None) => Matcher::Name(compile(&pattern)?),
            (None, None, None, Some(key)) => Matcher::Key(key),
            _ => {
                return Err("give exactly one of `text`, `match`, `name` and `key` beside `files`".to_owned());
            }
        };
        Ok(Self { files: table.files, matcher })
    }
}
