//! The append-only log of accede and the state derived from it.
