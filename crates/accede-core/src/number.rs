//! Numbers that a parser would round. Only the text that it was given can tell.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::amount::{FLOAT_DIGITS, MOST_PLACES};
use crate::{Error, Result};

/// With this many digits, a program can print any float so that it reads back the same.
const PRINTED_DIGITS: usize = 17;

/// Refuses JSON text that holds a number which would be rounded. Text that is not JSON passes.
pub fn check_numbers(json: &[u8]) -> Result<()> {
    let text = str::from_utf8(json).unwrap_or_default();
    first_rounded(text, || serde_json::from_str(text).ok()).map_or(Ok(()), |number| Err(inexact(number)))
}

/// Parses another program's answer, which cannot be asked for again. A number that would be rounded becomes text.
pub fn exact_json(json: &[u8]) -> serde_json::Result<Value> {
    let parsed = serde_json::from_slice(json)?;
    let is_rounded =
        |word: &str| rounded(word).is_some() && word.parse::<i64>().is_err() && word.parse::<u64>().is_err();
    let text = str::from_utf8(json).unwrap_or_default();
    if !words(text).any(is_rounded) {
        return Ok(parsed);
    }
    let tokens = Regex::new(r#""(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#).expect("the pattern is fixed");
    serde_json::from_str(&tokens.replace_all(text, |token: &Captures| match &token[0] {
        number if is_rounded(number) => format!("\"{number}\""),
        other => other.to_owned(),
    }))
}

pub(crate) fn inexact(what: &str) -> Error {
    Error::input("inexact-number", format!("{what} is too long to be kept exactly")).hint("put it in quotes")
}

/// The first number in JSON, YAML or TOML that `parse` rounds. It is called only if there may be one.
pub(crate) fn first_rounded(text: &str, parse: impl FnOnce() -> Option<Value>) -> Option<&str> {
    let mut suspects = words(text).filter_map(|word| Some((word, rounded(word)?))).peekable();
    suspects.peek()?;
    // A suspect in a comment or in longer text is not among the document's numbers.
    let mut floats = Vec::new();
    collect_floats(&parse()?, &mut floats);
    floats.sort_by(f64::total_cmp);
    let is_number = |float: &f64| floats.binary_search_by(|other| other.total_cmp(float)).is_ok();
    suspects.find(|(_, float)| is_number(float)).map(|(word, _)| word)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_ascii_alphanumeric() && !"._+-\"'".contains(next))
}

/// The float that a word is read as, if that is another number than the word says.
fn rounded(word: &str) -> Option<f64> {
    if word.len() <= FLOAT_DIGITS || !word.ends_with(|last: char| last.is_ascii_digit() || last == '.') {
        return None;
    }
    let word = word.replace('_', "");
    let (float, written) = (word.parse::<f64>().ok()?, digits(&word));
    // Some programs print 0.1 as 0.10000000000000001. With so many places, that is no other amount.
    let places = word.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let is_printed_float = places > MOST_PLACES as usize
        && (1..=PRINTED_DIGITS).contains(&written.len())
        && written == digits(&format!("{float:.*e}", written.len() - 1));
    (written != digits(&format!("{float:e}")) && !is_printed_float).then_some(float)
}

/// The significant digits.
fn digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['.', '+', '-'], "").trim_matches('0').to_owned()
}

fn collect_floats(value: &Value, floats: &mut Vec<f64>) {
    match value {
        Value::Number(number) if number.is_f64() => floats.extend(number.as_f64()),
        Value::Array(items) => items.iter().for_each(|item| collect_floats(item, floats)),
        Value::Object(fields) => fields.values().for_each(|field| collect_floats(field, floats)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_keeps_every_digit() {
        let answer =
            br#"{"sum": 123456789012.123456789, "id": [-123456789012345678901234, 18446744073709551615],
            "note": "a \" 123456789012.123456789 \\", "plain": [0.30000000000000004, 12.50, 1e3]}"#;
        let kept = json!({
            "sum": "123456789012.123456789",
            "id": ["-123456789012345678901234", u64::MAX],
            "note": "a \" 123456789012.123456789 \\",
            "plain": [0.1 + 0.2, 12.5, 1000.0],
        });
        assert_eq!(exact_json(answer).unwrap(), kept);
        assert!(exact_json(b"123456789012.123456789 apples").is_err());
    }
}
