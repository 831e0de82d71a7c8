//! The worker's side, on real repositories.

mod create;
mod propose;
mod scratch;
mod uncommitted;
mod update;
