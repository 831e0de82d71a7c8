//! Numbers that a parser would round. Only the text that it was given can tell.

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

pub(crate) fn inexact(what: &str) -> Error {
    Error::input("inexact-number", format!("{what} is too long to be kept exactly")).hint("put it in quotes")
}

/// The first number in JSON, YAML or TOML that `parse` rounds. It is called only if there may be one.
pub(crate) fn first_rounded(text: &str, parse: impl FnOnce() -> Option<Value>) -> Option<&str> {
    let words = text.split(|next: char| !next.is_ascii_alphanumeric() && !"._+-\"'".contains(next));
    let mut suspects = words.filter_map(|word| Some((word, rounded(word)?))).peekable();
    suspects.peek()?;
    // A suspect in a comment or in longer text is not among the document's numbers.
    let mut floats = Vec::new();
    collect_floats(&parse()?, &mut floats);
    floats.sort_by(f64::total_cmp);
    let is_number = |float: &f64| floats.binary_search_by(|other| other.total_cmp(float)).is_ok();
    suspects.find(|(_, float)| is_number(float)).map(|(word, _)| word)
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
