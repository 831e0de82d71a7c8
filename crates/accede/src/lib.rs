//! A commit layer for parallel AI agents.
//!
//! Agents only propose. One step validates the proposals together and decides what becomes real.
//! Each operation is one type in [`ops`], and a [`Caller`] performs it.
//!
//! ```
//! use accede::ops::value::{ValueGet, ValueSet};
//! use accede::ops::{Exit, Operation};
//! use accede::{Actor, Caller};
//!
//! # let folder = tempfile::tempdir()?;
//! # let project = folder.path();
//! let one = Caller::open(project, Actor::agent("one"))?;
//! let other = one.acting_as(Actor::agent("other"))?;
//! let seen = one.perform(&ValueGet { key: "colour".into() })?;
//! let set = |to: &str| ValueSet { key: "colour".into(), value: to.into(), if_version: Some(seen.version) };
//! other.perform(&set("red"))?;
//!
//! // What `one` read has changed since, so its write is refused.
//! let late = set("blue");
//! let answer = one.perform(&late)?;
//! assert_eq!(late.exit(&answer), Exit::No);
//! assert_eq!(answer.value, "red");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A verdict of no is a response, with [`Finding`]s that say why. An [`Error`] means that the call was wrong
//! or not allowed, or that something failed. Calls block, so asynchronous code should make them on a thread
//! of its own. [`ops::CATALOGUE`] offers the same operations by name, from JSON to JSON.
//!
//! `cargo run --example two_orders` races two agents for one budget.

mod asynchronous;
mod background;
mod caller;
pub mod cli;
mod demo;
mod detached;
pub mod facts;
mod forecast;
pub mod harness;
pub mod http;
pub mod mcp;
mod mutex;
pub mod ops;
mod remote;
mod text;
mod web;
mod worker;

pub use accede_core::{Actor, Amount, Error, ErrorKind, Finding, Manifest, Result};
pub use caller::Caller;
