//! Every code that a program may act on is in the manual.

use std::collections::BTreeSet;
use std::path::Path;

use accede_core::Code;

use super::{checkout, examples};

/// The codes that the source under a folder gives to errors, directly or through a constant or a `Source`.
fn error_codes(path: &Path, codes: &mut BTreeSet<String>) {
    if path.is_dir() {
        return path.read_dir().unwrap().flatten().for_each(|entry| error_codes(&entry.path(), codes));
    }
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    for maker in ["Error::refused(", "Error::input(", "Error::failed(", "Source::new(", "Source::within("] {
        for call in text.split(maker).skip(1) {
            let mut arguments =
                call.split(',').map(str::trim).take(if maker.starts_with("Error") { 1 } else { 3 });
            let constant =
                |name: &str| text.split_once(&format!("const {name}: &str = \""))?.1.split('"').next();
            let code = arguments.find_map(|word| {
                word.strip_prefix('"')?.strip_suffix('"').filter(|code| !code.contains(' '))
            });
            codes.extend(code.or_else(|| constant(call.split(',').next()?.trim())).map(String::from));
        }
    }
}

fn undocumented(codes: BTreeSet<String>, page: &str) -> Vec<String> {
    let spans =
        examples().into_iter().filter(|example| example.label.is_none() && example.page.starts_with(page));
    codes.difference(&spans.map(|span| span.text).collect()).cloned().collect()
}

#[test]
fn every_finding_is_in_the_table_of_findings() {
    let schema = schemars::schema_for!(Code).to_value();
    let choices = schema["oneOf"].as_array().map_or(std::slice::from_ref(&schema), Vec::as_slice);
    let codes = choices
        .iter()
        .flat_map(|choice| choice["enum"].as_array().cloned().unwrap_or(vec![choice["const"].clone()]));
    let missing =
        undocumented(codes.map(|code| code.as_str().unwrap().to_owned()).collect(), "docs/landing.md");
    assert!(missing.is_empty(), "add {missing:?} to the table of findings in docs/landing.md");
}

#[test]
fn every_error_code_is_documented() {
    let mut codes = BTreeSet::new();
    for package in checkout().join("crates").read_dir().unwrap().flatten().map(|entry| entry.path()) {
        if !std::fs::read_to_string(package.join("Cargo.toml")).unwrap().contains("publish = false") {
            error_codes(&package.join("src"), &mut codes);
        }
    }
    assert!(["inexact-number", "bad-policy", "cannot-start"].iter().all(|code| codes.contains(*code)));
    let missing = undocumented(codes, "docs/");
    assert!(missing.is_empty(), "add {missing:?} to docs/errors.md, each with what it means");
}
