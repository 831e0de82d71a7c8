//! Reading a server's state, for the operations that run beside the caller's own files.
//!
//! It tells nothing that the log does not.

use std::sync::Arc;

use accede_core::state::{Row, Select, State};
use accede_core::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::http::{Call, Client};

pub const PATH: &str = "/v1/client/state";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    table: String,
    wanted: Wanted,
}

/// Never a whole table, which grows with the log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Wanted {
    Key(String),
    First(String, usize),
    Last(String, usize),
    Lists(String),
}

/// A row's key, listing and body.
pub type Found = (String, Option<(String, u64)>, String);

impl Query {
    pub fn answer(&self, state: &dyn State) -> Result<Vec<Found>> {
        let select = match &self.wanted {
            Wanted::Key(key) => {
                return Ok(Vec::from_iter(
                    state.body(&self.table, key)?.map(|body| (key.clone(), None, body)),
                ));
            }
            Wanted::First(list, limit) => Select::First(list, *limit),
            Wanted::Last(list, limit) => Select::Last(list, *limit),
            Wanted::Lists(prefix) => Select::Lists(prefix),
        };
        Ok(state.rows(&self.table, select)?.into_iter().map(|row| (row.key, row.listing, row.body)).collect())
    }
}

/// Each read is a call, so two may see different moments.
pub struct RemoteState(pub Arc<Client>);

impl RemoteState {
    fn ask(&self, table: &str, wanted: Wanted) -> Result<Vec<Found>> {
        let body =
            serde_json::to_vec(&Query { table: table.to_owned(), wanted }).context("write JSON")?.into();
        self.0.json(&Call { path: PATH.to_owned(), body, is_repeatable: true, ..Call::default() })
    }
}

impl State for RemoteState {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        Ok(self.ask(table, Wanted::Key(key.to_owned()))?.pop().map(|(.., body)| body))
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        let wanted = match select {
            Select::First(list, limit) => Wanted::First(list.to_owned(), limit),
            Select::Last(list, limit) => Wanted::Last(list.to_owned(), limit),
            Select::Lists(prefix) => Wanted::Lists(prefix.to_owned()),
            Select::All => {
                return Err(Error::refused("not-served", format!("a server does not list all {table}")));
            }
        };
        Ok(self
            .ask(table, wanted)?
            .into_iter()
            .map(|(key, listing, body)| Row { key, listing, body })
            .collect())
    }
}
