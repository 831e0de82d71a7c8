//! The state's records in the database.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use accede_core::Result;
use accede_core::state::{Row, Select, State, Writes};

use crate::database::{Cell, Connection, Parameter, cells};

/// A connection, as a rule inside a transaction.
pub struct Store<'a>(pub RefCell<&'a mut dyn Connection>);

/// The statements that insert rows in one table, each with its count of cells, the largest first.
pub struct Insert {
    statements: [(usize, String); 4],
}

impl Insert {
    pub fn new(table: &str, columns: &[&str], on_conflict: &str) -> Self {
        let statement = |rows: usize| {
            let cells: Vec<String> = (1..=rows * columns.len()).map(|number| format!("${number}")).collect();
            let values: Vec<String> = cells.chunks(columns.len()).map(|row| row.join(", ")).collect();
            let (columns, values) = (columns.join(", "), values.join("), ("));
            (cells.len(), format!("INSERT INTO {table} ({columns}) VALUES ({values}) {on_conflict}"))
        };
        Self { statements: [27, 9, 3, 1].map(statement) }
    }
}

impl Store<'_> {
    pub fn query(&self, sql: &'static str, parameters: &[Parameter]) -> Result<Vec<Vec<Cell>>> {
        self.0.borrow_mut().query(sql, parameters)
    }

    /// Inserts rows whose cells follow one another, many to a statement.
    pub fn insert(&self, insert: &'static Insert, mut cells: &[Parameter]) -> Result<()> {
        for (count, sql) in &insert.statements {
            let chunks = cells.chunks_exact(*count);
            cells = chunks.remainder();
            chunks.into_iter().try_for_each(|chunk| self.query(sql, chunk).map(drop))?;
        }
        Ok(())
    }

    pub fn save(&self, writes: &Writes) -> Result<()> {
        const REPLACE: &str = "ON CONFLICT (kind, key) DO UPDATE SET list = excluded.list, place = excluded.place, body = excluded.body";
        static PUT: LazyLock<Insert> =
            LazyLock::new(|| Insert::new("records", &["kind", "key", "list", "place", "body"], REPLACE));
        let mut cells = Vec::new();
        for (table, rows) in writes {
            for (key, row) in rows {
                let (table, key) = (table.as_str().into(), key.as_str().into());
                let Some(Row { listing, body, .. }) = row else {
                    self.query("DELETE FROM records WHERE kind = $1 AND key = $2", &[table, key])?;
                    continue;
                };
                let (list, place) = match listing {
                    Some((list, place)) => (list.as_str().into(), (*place).into()),
                    None => (Parameter::Text(None), Parameter::Integer(None)),
                };
                cells.extend([table, key, list, place, body.as_str().into()]);
            }
        }
        self.insert(&PUT, &cells)
    }

    /// The records that one key has in up to five tables, by table.
    pub fn bodies(&self, tables: &[&str], key: &str) -> Result<HashMap<String, String>> {
        let tables = tables.iter().cycle().take(5).map(|table| Parameter::from(*table));
        let sql = "SELECT kind, body FROM records WHERE kind IN ($1, $2, $3, $4, $5) AND key = $6";
        let rows = self.query(sql, &tables.chain([key.into()]).collect::<Vec<_>>())?;
        Ok(rows.into_iter().map(cells).filter_map(|[table, body]| table.text().zip(body.text())).collect())
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        let rows = self.query("SELECT DISTINCT kind FROM records", &[])?;
        Ok(rows.into_iter().flatten().filter_map(Cell::text).collect())
    }
}

impl State for Store<'_> {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        let rows =
            self.query("SELECT body FROM records WHERE kind = $1 AND key = $2", &[table.into(), key.into()])?;
        Ok(rows.into_iter().flatten().find_map(Cell::text))
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        macro_rules! select {
            ($rest:literal) => {
                concat!("SELECT key, list, place, body FROM records WHERE kind = $1 ", $rest)
            };
        }
        let table = table.into();
        let rows = match select {
            Select::All => self.query(select!("ORDER BY key"), &[table]),
            Select::First(list, limit) => self.query(
                select!("AND list = $2 ORDER BY place LIMIT $3"),
                &[table, list.into(), (limit as u64).into()],
            ),
            Select::Last(list, limit) => self.query(
                select!("AND list = $2 ORDER BY place DESC LIMIT $3"),
                &[table, list.into(), (limit as u64).into()],
            ),
            Select::Lists(prefix) => self.query(
                select!("AND list >= $2 AND list < $3 ORDER BY place"),
                &[table, prefix.into(), format!("{prefix}{}", char::MAX).as_str().into()],
            ),
        };
        let row = |row| {
            let [key, list, place, body] = cells(row);
            let listing = list.text().zip(place.integer().map(i64::unsigned_abs));
            Row { key: key.text().unwrap_or_default(), listing, body: body.text().unwrap_or_default() }
        };
        Ok(rows?.into_iter().map(row).collect())
    }
}
