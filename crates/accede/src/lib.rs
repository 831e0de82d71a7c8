//! A commit layer for parallel AI agents.
//!
//! Agents only propose. One step validates the proposals together and decides what becomes real.
//! Each operation is one type in [`ops`], and a [`Caller`] performs it.

mod asynchronous;
mod background;
mod caller;
pub mod cli;
mod demo;
pub mod http;
pub mod mcp;
pub mod ops;
mod text;

pub use accede_core::{Actor, Amount, Error, ErrorKind, Finding, Manifest, Result};
pub use caller::Caller;
