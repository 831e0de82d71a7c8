//! Leases keep two processes from doing the same work. Safety never rests on them.

use std::any::Any;

/// Held until it is dropped, or its process dies.
#[must_use]
pub struct Lease {
    _held: Box<dyn Any + Send>,
}

impl Lease {
    pub(crate) fn new(held: impl Any + Send) -> Self {
        Self { _held: Box::new(held) }
    }
}
