//! Working on one machine while the ledger is on another. Each file holds both ends of one exchange.

pub mod glimpse;
pub mod state;
pub mod upload;
