//! The index: an SQLite file that follows the writer's branch. Deleting it loses nothing.

mod files;
mod postings;
mod queries;
mod vectors;

use std::cell::RefCell;
use std::path::Path;

use accede_core::{Context, Error, Oid, Result};
use accede_git::Repository;
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction};

pub use files::FileRow;
pub use postings::{Label, Ranking};
pub use queries::Stored;

use crate::ontology::Ontology;
use crate::records::{self, Judgement, Retirement};
use crate::{Fact, layout};

/// An index of any other version is made anew.
const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE facts (
        number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, id TEXT NOT NULL, claim TEXT NOT NULL,
        blob TEXT NOT NULL, clashes INTEGER NOT NULL, embedded INTEGER NOT NULL, compared INTEGER NOT NULL DEFAULT 0,
        fact TEXT NOT NULL);
    CREATE INDEX facts_by_id ON facts (id);
    CREATE INDEX facts_by_claim ON facts (claim);
    CREATE INDEX facts_that_clash ON facts (path) WHERE clashes;
    CREATE INDEX facts_to_embed ON facts (number) WHERE NOT embedded;
    CREATE TABLE retired (path TEXT PRIMARY KEY, id TEXT NOT NULL, claim TEXT NOT NULL, retracted INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX retired_by_id ON retired (id);
    CREATE INDEX retired_by_claim ON retired (claim);
    CREATE TABLE verdicts (file TEXT PRIMARY KEY, one TEXT, other TEXT, record TEXT NOT NULL);
    CREATE INDEX contradictions_by_one ON verdicts (one) WHERE one IS NOT NULL;
    CREATE INDEX contradictions_by_other ON verdicts (other) WHERE other IS NOT NULL;
    CREATE TABLE problems (path TEXT, in_folder INTEGER, message TEXT NOT NULL, PRIMARY KEY (path, in_folder));
    CREATE TABLE files (path TEXT PRIMARY KEY, blob TEXT NOT NULL, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE postings (block INTEGER NOT NULL, term TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (block, term));
    CREATE TABLE vectors (number INTEGER PRIMARY KEY AUTOINCREMENT, claim TEXT NOT NULL UNIQUE, vector BLOB NOT NULL);
    CREATE TABLE pairs (one TEXT, other TEXT, similarity REAL NOT NULL, near INTEGER NOT NULL, PRIMARY KEY (one, other)) WITHOUT ROWID;
";

pub struct Index {
    connection: Connection,
    vectors: RefCell<vectors::Cache>,
}

fn failure(error: rusqlite::Error) -> Error {
    Error::failed("index", format!("could not use the index of facts: {error}")).hint("accede fact reindex")
}

impl Index {
    /// The caller holds the store's lock.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = match Self::connect(path) {
            Ok(Some(connection)) => connection,
            Err(error)
                if !matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
                ) =>
            {
                return Err(failure(error));
            }
            _ => {
                Self::delete(path)?;
                return Self::open(path);
            }
        };
        Ok(Self { connection, vectors: RefCell::default() })
    }

    pub fn delete(path: &Path) -> Result<()> {
        for ending in ["-wal", "-shm", ""] {
            let mut file = path.as_os_str().to_owned();
            file.push(ending);
            if Path::new(&file).exists() {
                std::fs::remove_file(file).context("remove the index of facts")?;
            }
        }
        Ok(())
    }

    fn connect(path: &Path) -> rusqlite::Result<Option<Connection>> {
        let connection = Connection::open(path)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Git has made a write durable before the index hears of it, and an index that is behind catches up.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768",
        )?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => connection
                .execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))?,
            VERSION => {}
            _ => return Ok(None),
        }
        Ok(Some(connection))
    }

    /// Rolls back when dropped.
    pub fn transaction(&self) -> Result<Transaction<'_>> {
        self.connection.unchecked_transaction().map_err(failure)
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(parameters))
            .map(drop)
            .map_err(failure)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failure)?;
        statement.query_map(parameters, read).and_then(Iterator::collect).map_err(failure)
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, parameters, |row| row.get(0))?.pop())
    }

    pub fn meta(&self, key: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM meta WHERE key = ?", [key])
    }

    pub fn set_meta(&self, key: &str, value: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])
    }

    /// Forgets all that came from the branch. Vectors are slow to make, and depend on the text alone.
    pub fn clear(&self) -> Result<()> {
        let tables = [
            "meta WHERE key != 'model'",
            "facts",
            "retired",
            "verdicts",
            "problems WHERE NOT in_folder",
            "postings",
            "pairs",
        ];
        tables.iter().try_for_each(|table| self.execute(&format!("DELETE FROM {table}"), []))
    }

    /// Brings the index in line with files that changed in git.
    pub fn apply(&self, repository: &Repository, changes: &[accede_core::Change]) -> Result<()> {
        let mut postings = postings::Update::default();
        for change in changes {
            let path = change.path.as_str();
            if change.old.is_some() {
                self.remove(path, &mut postings)?;
            }
            let Some(blob) = &change.new else { continue };
            let Some(object) = repository.object(blob)?.filter(|object| object.kind == "blob") else {
                continue;
            };
            match self.insert(path, blob, &object.data, &mut postings) {
                Err(error) if error.code != "index" => self.set_problem(path, false, Some(&error.message))?,
                inserted => inserted?,
            }
        }
        postings.write(self)
    }

    fn remove(&self, path: &str, postings: &mut postings::Update) -> Result<()> {
        if let Some(stored) = self.fact(path)? {
            postings.remove(stored.number, path, &stored.fact);
            self.execute("DELETE FROM facts WHERE path = ?", [path])?;
        }
        self.execute("DELETE FROM retired WHERE path = ?", [layout::retired_path(path)])?;
        self.execute("DELETE FROM verdicts WHERE file = ?", [path])?;
        self.set_problem(path, false, None)
    }

    fn insert(&self, path: &str, blob: &Oid, data: &[u8], postings: &mut postings::Update) -> Result<()> {
        if layout::is_fact(path) {
            let fact = Fact::parse(data)?;
            self.execute(
                "INSERT INTO facts (path, id, claim, blob, clashes, embedded, fact)
                 VALUES (?1, ?2, ?3, ?4, ?5, EXISTS (SELECT 1 FROM vectors WHERE claim = ?3), ?6)",
                (
                    path,
                    layout::id(path),
                    fact.claim.key(),
                    &**blob,
                    !fact.disputes.is_empty(),
                    serde_json::to_string(&fact).context("index a fact")?,
                ),
            )?;
            postings.add(self.connection.last_insert_rowid(), path, &fact);
        } else if let Some(path) = layout::retired_path(path) {
            let record: Retirement = records::decode(data)?;
            let row =
                (path, layout::id(path), &record.claim, record.into.is_none(), records::encode(&record)?);
            self.execute("INSERT INTO retired VALUES (?, ?, ?, ?, ?)", row)?;
        } else if layout::is_verdict(path) {
            let record: Judgement = records::decode(data)?;
            let side = |position| {
                record.claims.get(position).filter(|_| record.verdict == Some(crate::Verdict::Contradicts))
            };
            self.execute(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?)",
                (path, side(0_usize), side(1), records::encode(&record)?),
            )?;
        } else if path == layout::ONTOLOGY_FILE {
            Ontology::parse(data)?;
        }
        Ok(())
    }
}
