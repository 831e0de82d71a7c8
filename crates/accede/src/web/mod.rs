//! The page on which people decide: its files, and who is logged in to it.
//!
//! It has no logic of its own on the server. All that it shows and does is an operation of [`crate::ops`].

mod files;
mod link;
mod logins;

pub use files::FILES;
pub use logins::{LIFETIME, Login, Logins};
