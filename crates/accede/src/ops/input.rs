//! Turning command-line words into the values that requests hold.

use std::fs::File;
use std::io::Read;

use accede_core::source::LARGEST_FILE;
use accede_core::{Error, Manifest, Result};
use serde_json::Value;

/// A file, or standard input for `-`. It stops just past the limit, so that a huge one is refused at once.
pub fn file(path: &str) -> Result<Vec<u8>> {
    file_within(path, LARGEST_FILE)
}

pub fn file_within(path: &str, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |reader: &mut dyn Read| reader.take(limit as u64 + 1).read_to_end(&mut bytes);
    let outcome = match path {
        "-" => read(&mut std::io::stdin()),
        _ => File::open(path).and_then(|mut file| read(&mut file)),
    };
    outcome.map_err(|cause| Error::input("bad-file", format!("could not read {path}: {cause}")))?;
    Ok(bytes)
}

pub fn manifest(path: &str) -> Result<Manifest> {
    let (name, bytes) = (if path == "-" { "standard input" } else { path }, file(path)?);
    // As a failed pipe leaves it. Taken at its word, it would drop the unit's reads and effects.
    if bytes.trim_ascii().is_empty() {
        return Err(Error::input("bad-manifest", format!("{name}:1: the manifest is empty"))
            .hint("to declare nothing, write {}"));
    }
    Manifest::parse(name, &bytes)
}

pub fn json(text: &str) -> Result<Value> {
    let bytes = if text == "-" { file(text)? } else { text.into() };
    accede_core::check_numbers(&bytes)?;
    serde_json::from_slice(&bytes).map_err(|cause| {
        Error::input("bad-json", format!("this is not JSON: {cause}"))
            .hint(r#"text needs quotes of its own, as in '"blue"' or '{"colour": "blue"}'"#)
    })
}
