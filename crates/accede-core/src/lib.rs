//! Types, policy and validators for accede, with no I/O and no clock.

mod actor;
mod error;
mod finding;
mod oid;

pub use actor::{Actor, ActorKind};
pub use error::{Context, Error, ErrorKind, Result};
pub use finding::{Code, Finding, Location, Severity};
pub use oid::{Change, Oid};
