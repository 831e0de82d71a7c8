//! Statements and a marker row in one transaction, so that the database itself deduplicates.

mod postgresql;
mod sqlite;

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use accede_core::action::{Sql, Statement};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Answer, Attempt, Lookup};

const ROW_LIMIT: usize = 100;
const CREATE_MARKERS: &str = "CREATE TABLE IF NOT EXISTS accede_effects (effect TEXT NOT NULL, key TEXT NOT NULL, \
                              result TEXT, PRIMARY KEY (effect, key))";
const CLAIM: &str = "INSERT INTO accede_effects (effect, key) VALUES ($1, $2) ON CONFLICT DO NOTHING";
const RECALL: &str = "SELECT result FROM accede_effects WHERE effect = $1 AND key = $2";
const RECORD: &str = "UPDATE accede_effects SET result = $1 WHERE effect = $2 AND key = $3";

/// One connection. Dropping it rolls back. Until the commit, no error is `Unknown`.
trait Database {
    fn begin_writing(&mut self) -> Result<(), Answer>;
    fn begin_reading(&mut self) -> Result<(), Answer>;
    fn run(&mut self, statement: &Statement) -> Result<Outcome, Answer>;
    fn commit(&mut self) -> Result<(), Answer>;
}

#[derive(Default, Serialize)]
struct Outcome {
    changed: u64,
    rows: Vec<Value>,
}

pub fn send(sql: &Sql, attempt: &Attempt) -> Result<Value, Answer> {
    let (effect, key) = (json!(attempt.request.effect), json!(attempt.idempotency_key()));
    let redactor = attempt.redactor();
    let deadline = Instant::now() + attempt.request.timeout;
    with_database(sql, attempt, move |database, statements| {
        let own = |text: &str, parameters: &[&Value]| Statement {
            text: text.to_owned(),
            parameters: parameters.iter().copied().cloned().collect(),
        };
        database.begin_writing()?;
        // This waits for a racing attempt with the same key to commit or roll back.
        if database.run(&own(CLAIM, &[&effect, &key]))?.changed == 0 {
            let marker = database.run(&own(RECALL, &[&effect, &key]))?.rows.pop().unwrap_or_default();
            return Ok(
                serde_json::from_str(marker["result"].as_str().unwrap_or_default()).unwrap_or_default()
            );
        }
        let result = redactor.value(json!(run_all(database, statements)?));
        database.run(&own(RECORD, &[&result.to_string().into(), &effect, &key]))?;
        if Instant::now() >= deadline {
            return Err(Answer::not_sent("the database was too slow"));
        }
        database.commit()?;
        Ok(result)
    })
}

pub fn lookup(sql: &Sql, attempt: &Attempt) -> Result<Lookup, Answer> {
    with_database(sql, attempt, |database, statements| {
        database.begin_reading()?;
        let row = run_all(database, statements)?.rows.into_iter().next();
        // `count(*)` and `EXISTS` give a row even when nothing matched.
        let blank = |value: &Value| value.is_null() || value == 0 || value == false;
        Ok(match row {
            Some(Value::Object(columns)) if columns.values().all(blank) => {
                Lookup::Unknown("the lookup gave a row of nothing: select the row itself, not a count".into())
            }
            Some(row) => Lookup::Found(row),
            None => Lookup::Absent,
        })
    })
}

fn run_all(database: &mut dyn Database, statements: &[Statement]) -> Result<Outcome, Answer> {
    let mut total = Outcome::default();
    for statement in statements {
        let outcome = database.run(statement)?;
        total.changed += outcome.changed;
        total.rows.extend(outcome.rows);
    }
    total.rows.truncate(ROW_LIMIT);
    Ok(total)
}

/// Works on a thread of its own, since a server that has stopped answering enforces no timeout.
fn with_database<T: Send + 'static>(
    sql: &Sql,
    attempt: &Attempt,
    work: impl FnOnce(&mut dyn Database, &[Statement]) -> Result<T, Answer> + Send + 'static,
) -> Result<T, Answer> {
    let (scope, timeout) = (attempt.scope(), attempt.request.timeout);
    let location = sql.location(&scope).map_err(Answer::Refused)?;
    let file: Option<PathBuf> = match location.split_once("://") {
        Some(("postgres" | "postgresql", _)) => None,
        Some(_) => {
            return Err(Answer::not_sent(
                "`database` must be a postgres:// URL or the path of a SQLite file",
            ));
        }
        None => Some(attempt.adapters.directory.join(&location)),
    };
    // SQLite's bare `?` makes one that slipped into quotes show as a wrong count.
    let marker = |number| if file.is_some() { "?".to_owned() } else { format!("${number}") };
    let statements = sql.statements(&scope, marker).map_err(Answer::Refused)?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let outcome = match file {
            Some(file) => {
                sqlite::open(&file, timeout).and_then(|mut database| work(&mut database, &statements))
            }
            None => {
                postgresql::open(&location, timeout).and_then(|mut database| work(&mut database, &statements))
            }
        };
        let _ = sender.send(outcome);
    });
    // The grace lets the database's own timeout, which proves more, come first.
    let answer = receiver.recv_timeout(timeout + Duration::from_secs(1));
    answer.unwrap_or_else(|_| Err(Answer::unknown("no answer from the database")))
}
