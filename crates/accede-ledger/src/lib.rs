//! The append-only log of accede and the state derived from it.
//!
//! A write appends entries and stores their effect on the state in one durable transaction.
//! Each entry's hash covers the one before it, so the log cannot be edited unnoticed.

mod board;
mod database;
mod known;
mod lease;
mod ledger;
mod log;
mod memory;
mod migrate;
pub mod network;
mod postgres;
mod sqlite;
mod store;
mod transaction;
mod verify;
mod writer;

pub use board::Board;
pub use lease::Lease;
pub use ledger::{Clock, Ledger};
pub use postgres::{connect_postgres, describe as describe_postgres_error};
pub use transaction::Transaction;
pub use verify::Verified;

/// The version of the stored format. A release opens this one and every earlier one.
pub const FORMAT: i64 = 1;

/// The code of the error that a ledger in PostgreSQL gives to whoever was not told its URL.
pub const NO_DATABASE: &str = "no-database";
