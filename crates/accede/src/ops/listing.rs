//! An operation with its types erased: JSON in, JSON out.

use accede_core::{Context, Error, Result};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::{Access, CATALOGUE, Exit, Operation, Report};
use crate::Caller;

/// One line of the [`CATALOGUE`].
pub struct Listing {
    /// The command's words, such as `budget set`.
    pub name: &'static str,
    pub access: Access,
    /// Whether a server performs it for its clients.
    pub is_served: bool,
    /// Whether it is an MCP tool.
    pub is_tool: bool,
    pub request: fn(&mut SchemaGenerator) -> Schema,
    pub response: fn(&mut SchemaGenerator) -> Schema,
    perform: fn(&Caller, Value) -> Result<Reply>,
    write: fn(&Value) -> Result<String>,
}

/// What an operation answered.
#[derive(Clone, Debug)]
pub struct Reply {
    pub exit: Exit,
    pub response: Value,
}

pub(super) const fn served<O: Operation>() -> Listing {
    Listing { is_served: true, ..local::<O>() }
}

pub(super) const fn local<O: Operation>() -> Listing {
    Listing {
        name: O::NAME,
        access: O::ACCESS,
        is_served: false,
        is_tool: false,
        request: O::json_schema,
        response: <O::Response as schemars::JsonSchema>::json_schema,
        perform: perform::<O>,
        write: write::<O::Response>,
    }
}

impl Listing {
    pub(super) const fn tool(self) -> Self {
        Self { is_tool: true, ..self }
    }

    /// Finds an operation by its words, which may be joined by spaces, slashes or underscores.
    pub fn find(name: &str) -> Result<&'static Self> {
        let words = || name.split([' ', '/', '_']);
        CATALOGUE.iter().find(|listing| listing.name.split(' ').eq(words())).ok_or_else(|| {
            Error::input("no-operation", format!("there is no operation {}", accede_core::quoted(name)))
                .suggest(name, CATALOGUE.iter().map(|listing| listing.name))
        })
    }

    /// Its name as one word, such as `budget_set`.
    pub fn identifier(&self) -> String {
        self.name.replace(' ', "_")
    }

    /// The request's doc comment.
    pub fn description(&self) -> String {
        let schema = (self.request)(&mut SchemaGenerator::default());
        schema.get("description").and_then(Value::as_str).unwrap_or_default().replace('\n', " ")
    }

    pub fn perform(&self, caller: &Caller, request: Value) -> Result<Reply> {
        (self.perform)(caller, request)
    }

    /// One of this operation's responses, as the command line would print it.
    pub fn text(&self, response: &Value) -> Result<String> {
        (self.write)(response)
    }
}

fn perform<O: Operation>(caller: &Caller, request: Value) -> Result<Reply> {
    // serde would also take a list, field by field.
    if !request.is_object() {
        return Err(Error::input("bad-request", "a request is a JSON object"));
    }
    let operation: O = serde_path_to_error::deserialize(request)
        .map_err(|cause| Error::input("bad-request", format!("not a request for `{}`: {cause}", O::NAME)))?;
    let response = caller.perform(&operation)?;
    Ok(Reply {
        exit: operation.exit(&response),
        response: serde_json::to_value(response).context("write JSON")?,
    })
}

fn write<R: Report>(response: &Value) -> Result<String> {
    Ok(crate::text::plain(&R::deserialize(response).context("read the response")?))
}
