//! Workflows as a library: what is refused, and what holds in every run.

mod check;
mod properties;
