//! Types, policy and validators for accede, with no I/O and no clock.
//!
//! [`validate`] holds one file for each question that the commit asks. [`Event`] is what the log
//! records, and [`derive`](mod@derive) turns it into the [`records`] that make up the [`state`].

pub mod action;
mod actor;
mod amount;
pub mod derive;
mod digest;
mod error;
mod event;
mod expression;
mod finding;
pub mod harness;
mod manifest;
mod name;
mod number;
mod oid;
mod pattern;
mod permission;
pub mod policy;
pub mod records;
pub mod source;
mod span;
pub mod state;
pub mod validate;

pub use actor::{Actor, ActorKind};
pub use amount::Amount;
pub use digest::digest;
pub use error::{Context, Error, ErrorKind, Result};
pub use event::{Entry, Event};
pub use expression::Expression;
pub use finding::{Code, Finding, Location, Severity};
pub use manifest::{Call, Expected, Manifest, Proposed, Read};
pub use name::{check_key, check_name, quoted};
pub use number::{check_numbers, exact_json};
pub use oid::{Change, Oid};
pub use pattern::Pattern;
pub use permission::{Permission, Verb};
pub use policy::Policy;
pub use span::Span;
