//! Types, policy and validators for accede, with no I/O and no clock.

pub mod action;
mod actor;
mod error;
mod finding;
mod oid;
mod span;

pub use actor::{Actor, ActorKind};
pub use error::{Context, Error, ErrorKind, Result};
pub use finding::{Code, Finding, Location, Severity};
pub use oid::{Change, Oid};
pub use span::Span;
