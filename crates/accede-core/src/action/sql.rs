//! Statements that run in one transaction, with their values as bound parameters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shorthand;
use super::template::{self, Part, Scope, percent_encode};

const TRANSACTION_WORDS: [&str; 7] = ["begin", "start", "commit", "end", "rollback", "abort", "prepare"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = shorthand::alias("statement", "statements"))]
pub struct Sql {
    /// The path of a SQLite file, a `postgres://` URL, or `{secret.NAME}` for either.
    pub database: String,
    /// One statement, or a list of them. Each placeholder becomes a bound parameter.
    #[serde(alias = "statements", deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    pub statement: Vec<String>,
}

pub struct Statement {
    pub text: String,
    pub parameters: Vec<Value>,
}

impl Sql {
    pub(super) fn validate(&self) -> Result<(), String> {
        template::check_fixed("database", &self.database)?;
        if self.database.is_empty() || self.statement.is_empty() {
            return Err("`sql` needs a `database` and a `statement`".into());
        }
        for statement in &self.statement {
            let word = first_word(statement).to_ascii_lowercase();
            if word.is_empty() {
                return Err("a statement is empty".into());
            }
            if TRANSACTION_WORDS.contains(&word.as_str()) {
                return Err(format!(
                    "leave out `{word}`: accede runs the statements in a transaction of its own"
                ));
            }
            if statement.contains("'{args") || statement.contains("'{result") || statement.contains("'{key}")
            {
                return Err("a placeholder is a bound parameter: write it without quotes".into());
            }
        }
        Ok(())
    }

    /// The database's path or URL. A secret within a URL is percent-encoded.
    pub fn location(&self, scope: &Scope) -> Result<String, String> {
        let mut location = String::new();
        for part in template::parse(&self.database)? {
            location += &match part {
                Part::Text(text) => text.to_owned(),
                Part::Placeholder(source) if location.contains("://") => {
                    percent_encode(&scope.scalar(source)?)
                }
                Part::Placeholder(source) => scope.scalar(source)?,
            };
        }
        Ok(location)
    }

    /// `marker` spells the parameter of a given number, from 1, as the database wants it.
    pub fn statements(
        &self,
        scope: &Scope,
        marker: impl Fn(usize) -> String,
    ) -> Result<Vec<Statement>, String> {
        let bind = |template: &String| {
            let mut statement = Statement { text: String::new(), parameters: Vec::new() };
            for part in template::parse(template.trim_end().trim_end_matches(';'))? {
                match part {
                    Part::Text(text) => statement.text += text,
                    Part::Placeholder(source) => {
                        statement.parameters.push(scope.value(source)?);
                        statement.text += &marker(statement.parameters.len());
                    }
                }
            }
            Ok(statement)
        };
        self.statement.iter().map(bind).collect()
    }
}

fn first_word(mut statement: &str) -> &str {
    loop {
        statement = statement.trim_start_matches(|next: char| next.is_whitespace() || "(;".contains(next));
        let comment = [("--", "\n"), ("/*", "*/")].into_iter().find(|(open, _)| statement.starts_with(open));
        match comment {
            Some((_, close)) => statement = statement.split_once(close).map_or("", |(_, rest)| rest),
            None => return statement.split(|next: char| !next.is_alphabetic()).next().unwrap_or_default(),
        }
    }
}
