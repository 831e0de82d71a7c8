//! The worker's side, on real repositories.

mod create;
mod items;
mod propose;
mod retire;
mod scratch;
mod uncommitted;
mod update;
