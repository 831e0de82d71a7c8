//! The state's records in the database.

use std::cell::RefCell;

use accede_core::Result;
use accede_core::state::{Row, Select, State, Writes};

use crate::database::{Cell, Connection, Parameter, cells};

/// A connection inside a transaction.
pub struct Store<'a>(pub RefCell<&'a mut dyn Connection>);

impl Store<'_> {
    pub fn query(&self, sql: &'static str, parameters: &[Parameter]) -> Result<Vec<Vec<Cell>>> {
        self.0.borrow_mut().query(sql, parameters)
    }

    pub fn save(&self, writes: &Writes) -> Result<()> {
        const PUT: &str = "INSERT INTO records (kind, key, list, place, body) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (kind, key) DO UPDATE SET list = excluded.list, place = excluded.place, body = excluded.body";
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
                self.query(PUT, &[table, key, list, place, body.as_str().into()])?;
            }
        }
        Ok(())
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
