//! Settings with a short and a long spelling. Unlike an untagged enum, these keep serde's precise errors.

use std::fmt;
use std::marker::PhantomData;

use schemars::{Schema, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub trait Shorthand: Sized {
    const EXPECTED: &'static str;

    fn from_text(_: &str) -> Option<Self> {
        None
    }

    fn from_flag(_: bool) -> Option<Self> {
        None
    }

    /// Reads a table or a list.
    fn from_long<'de, D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom(format!("expected {}", Self::EXPECTED)))
    }
}

struct Either<T>(PhantomData<T>);

impl<'de, T: Shorthand> Visitor<'de> for Either<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(T::EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<T, E> {
        T::from_flag(flag).ok_or_else(|| E::invalid_value(Unexpected::Bool(flag), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
        T::from_long(MapAccessDeserializer::new(table))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::from_long(SeqAccessDeserializer::new(list))
    }
}

pub fn deserialize<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_any(Either(PhantomData))
}

impl Shorthand for Vec<String> {
    const EXPECTED: &'static str = "a string or a list of strings";

    fn from_text(text: &str) -> Option<Self> {
        Some(vec![text.to_owned()])
    }

    fn from_long<'de, D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Self::deserialize(list)
    }
}

pub fn or_text(schema: &mut Schema) {
    *schema = json_schema!({ "anyOf": [{ "type": "string" }, schema] });
}

pub fn or_flag(schema: &mut Schema) {
    *schema = json_schema!({ "anyOf": [{ "type": "boolean" }, schema] });
}

/// Puts a key's second spelling in the schema, which leaves serde's aliases out.
pub fn alias(key: &'static str, other: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        if let Some(keys) = schema.get_mut("properties") {
            keys[other] = keys[key].clone();
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| name != key);
        }
    }
}
