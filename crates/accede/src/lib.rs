//! A commit layer for parallel AI agents.
