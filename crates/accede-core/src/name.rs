//! The names and keys that users choose.

use crate::{Error, Result};

const LONGEST_NAME: usize = 100;
const LONGEST_KEY: usize = 500;

/// A unit's name becomes a folder, a branch and a word in commands, so it stays plain.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character))
        && !name.contains("..")
        && !name.ends_with('.')
        && !name.ends_with(".lock");
    if plain {
        return Ok(());
    }
    Err(Error::input("bad-name", format!("{name:?} cannot name {what}")).hint(format!(
        "use up to {LONGEST_NAME} letters, digits, `.`, `_` and `-`, starting with a letter or digit"
    )))
}

/// Keys of values, budgets and calls are free text on one line.
pub fn check_key(what: &str, key: &str) -> Result<()> {
    if key.is_empty() || key.len() > LONGEST_KEY || key.contains(char::is_control) {
        let message = format!("{what} must be 1 to {LONGEST_KEY} bytes of text on one line");
        return Err(Error::input("bad-name", message));
    }
    Ok(())
}

/// A word as it must be typed in a shell, for the commands in hints.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}
