//! The manual is true: every page's examples go through the real program. A new page needs no listing.

mod codes;
mod commands;
mod examples;
mod walks;

use std::fs;
use std::path::{Path, PathBuf};

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A fenced block, or a span of code within a sentence.
pub struct Example {
    pub page: String,
    line: usize,
    /// What follows the opening fence, such as `toml`. `None` for a span.
    pub label: Option<String>,
    pub text: String,
}

/// Each page's path and text.
fn pages() -> Vec<(String, String)> {
    let mut paths =
        ["README.md", "docs", "crates/accede/src/harness/setup/SKILL.md"].map(String::from).to_vec();
    let mut pages = Vec::new();
    while let Some(path) = paths.pop() {
        let file = checkout().join(&path);
        if file.is_dir() {
            let entries = fs::read_dir(file).unwrap().flatten();
            paths.extend(entries.map(|entry| format!("{path}/{}", entry.file_name().display())));
        } else if path.ends_with(".md") {
            pages.push((path, fs::read_to_string(file).unwrap()));
        }
    }
    pages.sort();
    pages
}

pub fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for (page, text) in pages() {
        let mut lines = text.lines().zip(1..);
        while let Some((first, line)) = lines.next() {
            let mut add = |label, text| examples.push(Example { page: page.clone(), line, label, text });
            let Some(label) = first.trim_start().strip_prefix("```") else {
                first.split('`').skip(1).step_by(2).for_each(|span| add(None, span.replace("\\|", "|")));
                continue;
            };
            let indent = &first[..first.len() - first.trim_start().len()];
            let block = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != "```");
            let block = block.flat_map(|text| [text.strip_prefix(indent).unwrap_or(text), "\n"]);
            add(Some(label.trim().to_owned()), block.collect());
        }
    }
    examples
}

/// Names every example that `fault` objects to, and then says what to do.
#[track_caller]
fn require_sound(fault: impl Fn(&Example) -> Option<String>, advice: &str) {
    let describe =
        |example: &Example| Some(format!("{}:{}: {}\n", example.page, example.line, fault(example)?));
    let faults: String = examples().iter().filter_map(describe).collect();
    assert!(faults.is_empty(), "\n{faults}\n{advice}\n");
}
