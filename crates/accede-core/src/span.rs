//! A length of time, as people write it.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DAY: u128 = 86_400_000;
const UNITS: [(&str, u128); 5] = [("d", DAY), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const TEN_YEARS: u128 = 3653 * DAY;

/// A length of time, such as `250ms`, `90s`, `20m`, `2h`, `1h30m` or `1d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "`{text}` is not a duration: write a whole number and a unit, such as 250ms, 90s, 20m, 2h or 1d"
            )
        };
        let mut rest = text.trim();
        let mut milliseconds = 0_u128;
        loop {
            let after_number = rest.trim_start_matches(|next: char| next.is_ascii_digit());
            let number: u128 = rest[..rest.len() - after_number.len()].parse().map_err(|_| malformed())?;
            rest = after_number.trim_start_matches(|next: char| !next.is_ascii_digit());
            let unit = after_number[..after_number.len() - rest.len()].trim();
            let (_, length) = UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(malformed)?;
            milliseconds = milliseconds.saturating_add(number.saturating_mul(*length));
            if rest.is_empty() {
                break;
            }
        }
        match milliseconds {
            0 => Err(format!("the duration `{text}` must be more than zero")),
            1..=TEN_YEARS => Ok(Self(Duration::from_millis(milliseconds as u64))),
            _ => Err(format!("the duration `{text}` is longer than the limit of ten years")),
        }
    }
}

impl Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.0.as_millis();
        let whole = UNITS.into_iter().find(|(_, length)| milliseconds.is_multiple_of(*length));
        let (unit, length) = whole.unwrap_or(("ms", 1));
        write!(formatter, "{}{unit}", milliseconds / length)
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_back_as_they_are_written() {
        for text in ["250ms", "90s", "20m", "2h", "1d", "3653d"] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
        }
        assert_eq!(" 1h 30m".parse(), Ok(Span(Duration::from_secs(5400))));
    }

    #[test]
    fn bad_spans_name_their_fault() {
        let fault = |text: &str| text.parse::<Span>().unwrap_err();
        for text in ["", "20", "-5s", "1.5h", "h", "5 weeks", "1h30", "５s"] {
            assert!(fault(text).contains("not a duration"), "{text}");
        }
        assert!(fault("0s").contains("more than zero"));
        assert!(fault("3654d").contains("ten years"));
        assert!(fault("99999999999999999999999999999999999d").contains("ten years"));
    }
}
