use std::error::Error;
use std::time::Duration;

use accede_core::action::Statement;
use bytes::BytesMut;
use postgres::Client;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};
use serde_json::Value;

use super::{Answer, CREATE_MARKERS, Database, Outcome, ROW_LIMIT};
use accede_ledger::{connect_postgres, describe_postgres_error as describe};

pub struct Session {
    client: Client,
    /// `SET LOCAL`, so that they end with the transaction even behind a connection pooler.
    settings: String,
}

pub fn open(url: &str, timeout: Duration) -> Result<Session, Answer> {
    let milliseconds = timeout.as_millis().clamp(1, i32::MAX as u128);
    let settings = format!(
        "SET LOCAL statement_timeout = {milliseconds}; SET LOCAL idle_in_transaction_session_timeout = {milliseconds}"
    );
    Ok(Session { client: connect_postgres(url, timeout).map_err(Answer::not_sent)?, settings })
}

impl Database for Session {
    fn begin_writing(&mut self) -> Result<(), Answer> {
        // Look first, since a role may use the table without the right to create it. Racing creators take turns.
        let script = format!(
            "BEGIN; {}; DO $$ BEGIN \
               IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF; \
               IF to_regclass('accede_effects') IS NULL THEN \
                 PERFORM pg_advisory_xact_lock(hashtext('accede_effects')); {CREATE_MARKERS}; \
               END IF; \
             END $$",
            self.settings
        );
        self.client.batch_execute(&script).map_err(no_effect)
    }

    fn begin_reading(&mut self) -> Result<(), Answer> {
        self.client.batch_execute(&format!("BEGIN READ ONLY; {}", self.settings)).map_err(no_effect)
    }

    fn run(&mut self, statement: &Statement) -> Result<Outcome, Answer> {
        let prepared = self.client.prepare(&statement.text).map_err(no_effect)?;
        if prepared.params().len() != statement.parameters.len() {
            return Err(Answer::Refused("a placeholder stands inside quotes or a comment".into()));
        }
        if statement.parameters.iter().any(|value| value.as_str().is_some_and(|text| text.contains('\0'))) {
            return Err(Answer::Refused("PostgreSQL cannot store a NUL character".into()));
        }
        let parameters = statement.parameters.iter().map(Parameter);
        // The server turns rows into JSON, since only it knows every type.
        let mut found = match prepared.columns() {
            [] => self.client.query_raw(&prepared, parameters),
            _ => {
                let query = format!(
                    "WITH accede_row AS ({}\n) SELECT to_json(accede_row)::text FROM accede_row",
                    statement.text
                );
                self.client.query_raw(&query, parameters)
            }
        }
        .map_err(no_effect)?;
        let mut rows = Vec::new();
        while let Some(row) = found.next().map_err(no_effect)? {
            if rows.len() < ROW_LIMIT {
                rows.push(accede_core::exact_json(row.get::<_, &str>(0).as_bytes()).unwrap_or_default());
            }
        }
        Ok(Outcome { changed: found.rows_affected().unwrap_or_default(), rows })
    }

    fn commit(&mut self) -> Result<(), Answer> {
        // Only a deferred constraint, a trigger or a serialization failure proves the rollback.
        self.client.batch_execute("COMMIT").map_err(|cause| match cause.code().map(|state| state.code()) {
            Some(state) if state.starts_with("23") || ["40001", "40P01", "P0001"].contains(&state) => {
                no_effect(cause)
            }
            _ => Answer::unknown(format!("PostgreSQL: {}", describe(&cause))),
        })
    }
}

fn no_effect(cause: postgres::Error) -> Answer {
    /// Connection, read-only standby, rollback, resources, locks, shutdown or timeout, and system errors.
    const PASSING: [&str; 7] = ["08", "25", "40", "53", "55P03", "57", "58"];
    match cause.as_db_error() {
        Some(error) if !PASSING.iter().any(|class| error.code().code().starts_with(class)) => {
            Answer::Refused(format!("PostgreSQL: {error}"))
        }
        _ => Answer::not_sent(format!("PostgreSQL: {}", describe(&cause))),
    }
}

/// Bound as text, which the server reads as whichever type the statement needs.
#[derive(Debug)]
struct Parameter<'a>(&'a Value);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let text = match self.0 {
            Value::Null => return Ok(IsNull::Yes),
            value if [Type::JSON, Type::JSONB].contains(wanted) => value.to_string(),
            Value::Array(items) if matches!(wanted.kind(), Kind::Array(_)) => {
                let element = |item: &Value| match item {
                    Value::Null => "NULL".to_owned(),
                    item => format!("\"{}\"", plain(item).replace('\\', "\\\\").replace('"', "\\\"")),
                };
                format!("{{{}}}", items.iter().map(element).collect::<Vec<_>>().join(","))
            }
            value => plain(value),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
