//! Exact amounts of money, tokens or anything else that a budget counts.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::{Add, Sub};
use std::str::FromStr;

use rust_decimal::Decimal;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

pub(crate) const MOST_PLACES: u32 = 9;
const LARGEST: i64 = 1_000_000_000_000_000;
/// A binary float keeps no more decimal digits than this, so a longer number was already rounded.
pub(crate) const FLOAT_DIGITS: usize = 15;

/// The parser recurses for each leading zero, so longer text could exhaust the stack.
const LONGEST_TEXT: usize = 100;

pub(crate) fn read_decimal(text: &str) -> Option<Decimal> {
    (text.len() <= LONGEST_TEXT).then(|| Decimal::from_str_exact(text).ok())?
}

/// A decimal that is never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(Decimal);

impl Amount {
    pub const ZERO: Self = Self(Decimal::ZERO);

    pub fn from_json(value: &Value) -> Result<Self, String> {
        match value {
            Value::String(text) => text.parse(),
            Value::Number(number) if number.is_f64() => {
                let text = number.as_f64().unwrap_or(f64::NAN).to_string();
                let amount = text.parse()?;
                match text.replace('.', "").trim_matches('0').len() <= FLOAT_DIGITS {
                    true => Ok(amount),
                    false => Err(format!("{text} is too long to be exact as a number: put it in quotes")),
                }
            }
            Value::Number(number) => number.to_string().parse(),
            other => Err(format!("an amount is a number such as 120.50, not {other}")),
        }
    }

    /// The nearest JSON number, for expressions, which have no decimal type.
    pub fn approximate(self) -> Value {
        serde_json::from_str(&self.to_string()).unwrap_or_default()
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let decimal = read_decimal(text.trim())
            .ok_or_else(|| format!("`{text}` is not an amount: write digits and a point, such as 1200.50"))?
            .normalize();
        if decimal.is_sign_negative() {
            Err(format!("the amount {text} is negative"))
        } else if decimal.scale() > MOST_PLACES {
            Err(format!(
                "the amount {text} has more than {MOST_PLACES} decimal places: round it, as an expression does with round(…, 2)"
            ))
        } else if decimal > Decimal::from(LARGEST) {
            Err(format!("the amount {text} is above the limit of {LARGEST}"))
        } else {
            Ok(Self(decimal))
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).min(Decimal::from(LARGEST)))
    }
}

/// Stops at zero.
impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.0 - other.0).max(Decimal::ZERO))
    }
}

impl Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.normalize().fmt(formatter)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "minimum": 0, "description": "An exact decimal"})
    }
}
