//! Every operation, written once as a typed request with a typed response.
//!
//! A request's doc comments are its help, and its fields are its flags.

mod agent;
pub mod approval;
pub mod approve;
pub mod budget;
mod carry;
mod catalogue;
pub mod check;
pub mod doctor;
pub mod effect;
pub mod fact;
pub mod flow;
pub mod grant;
pub mod guards;
pub mod inbox;
pub mod init;
mod input;
pub mod item;
pub mod jobs;
pub mod land;
pub mod ledger;
mod listing;
pub mod log;
pub mod observed;
pub mod record;
pub mod retire;
pub mod review;
pub mod spending;
pub mod start;
pub mod status;
pub mod submit;
pub mod supervise;
pub mod task;
pub mod token;
pub mod tool_reads;
pub mod tree;
pub mod unit;
pub mod update;
pub mod value;
pub mod waive;
pub mod withdraw;

use std::fmt::Write;

use accede_core::Result;
use accede_core::records::{EffectState, UnitState};
use accede_engine::view::{EffectView, UnitView};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Caller;
use crate::http::Client;
pub use catalogue::CATALOGUE;
pub use listing::{Listing, Reply};

/// In bytes of JSON: room for the largest manifest, value or result, and what goes with it.
pub const LARGEST_REQUEST: usize = 4 * accede_core::source::LARGEST_FILE;

pub(crate) fn too_large() -> accede_core::Error {
    accede_core::Error::input("too-large", format!("a request may have at most {LARGEST_REQUEST} bytes"))
}

/// Who may perform an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Anyone: it only shows.
    Read,
    /// Anyone, within their authority.
    Write,
    Owner,
}

/// The verdict of an operation that ran, as an exit status. The worst of several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    /// No, or not yet.
    No = 1,
    /// An effect's outcome is unknown.
    Unknown = 4,
}

pub trait Operation: Serialize + DeserializeOwned + JsonSchema {
    /// The command's words, such as `budget set`.
    const NAME: &'static str;
    const ACCESS: Access;
    /// Whether performing it twice is as performing it once, so that a client whose answer is lost asks again.
    const IS_REPEATABLE: bool = matches!(Self::ACCESS, Access::Read);
    type Response: Report;

    /// Use [`Caller::perform`], which also checks access.
    fn run(&self, caller: &Caller) -> Result<Self::Response>;

    /// Performs it where a server has the ledger. One that also needs the caller's files does that part here.
    fn ask(&self, caller: &Caller, server: &Client) -> Result<Self::Response> {
        server.perform(caller, self)
    }

    fn exit(&self, _response: &Self::Response) -> Exit {
        Exit::Done
    }
}

pub trait Report: Serialize + DeserializeOwned + JsonSchema {
    /// The response as plain text: short, and complete enough to act on.
    fn write(&self, out: &mut dyn Write) -> std::fmt::Result;
}

impl Exit {
    pub fn unless(refused: bool) -> Self {
        if refused { Self::No } else { Self::Done }
    }

    pub fn of_effect(effect: &EffectView) -> Self {
        match effect.state {
            EffectState::Done => Self::Done,
            EffectState::Unknown => Self::Unknown,
            _ => Self::No,
        }
    }

    /// Done only for a unit that has committed, with its effects sent.
    pub fn of_unit(unit: &UnitView) -> Self {
        unit.effects
            .iter()
            .map(Self::of_effect)
            .fold(Self::unless(unit.state != UnitState::Committed), Self::max)
    }
}

/// Declares a request: command-line arguments and a JSON object at once.
macro_rules! request {
    ($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($fields)* }
    };
}

/// Declares a response.
macro_rules! response {
    ($(#[$attribute:meta])* pub $kind:ident $name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$attribute])*
        pub $kind $name { $($fields)* }
    };
}

/// Makes a request an operation, in few lines.
macro_rules! operation {
    ($request:ty, $name:literal, $access:ident, $response:ty, |$this:pat_param, $caller:ident| $run:expr $(, refused: $refused:expr)?) => {
        impl $crate::ops::Operation for $request {
            const NAME: &'static str = $name;
            const ACCESS: $crate::ops::Access = $crate::ops::Access::$access;
            type Response = $response;

            fn run(&self, $caller: &$crate::Caller) -> accede_core::Result<$response> {
                let $this = self;
                $run
            }

            $(fn exit(&self, response: &$response) -> $crate::ops::Exit {
                $crate::ops::Exit::unless($refused(response))
            })?
        }
    };
}

pub(crate) use {operation, request, response};
