//! Where things lie in the store's tree.

use accede_core::{Error, Result};

/// Holds the version of the stored format. A knomit repository has none, and reads as version 1.
pub const FORMAT_FILE: &str = ".accede/format";
pub const FORMAT: &str = "1\n";
pub const ONTOLOGY_FILE: &str = ".knomit/ontology.yaml";
pub const DEFAULT_TOPIC: &str = "notes";
const RETIRED: &str = ".accede/retired/";
const VERDICTS: &str = ".accede/verdicts/";
/// Starts the name of a folder that only spreads out a crowded topic.
const PART: &str = "part-";
const SEGMENT_LIMIT: usize = 64;
const DEPTH_LIMIT: usize = 12;

pub fn is_fact(path: &str) -> bool {
    let ordinary = |segment: &str| !segment.is_empty() && !segment.starts_with('.') && segment.len() <= 255;
    path.starts_with("kb/") && path.ends_with(".md") && path.split('/').all(ordinary)
}

/// Whether people see and edit this file in the folder.
pub fn is_editable(path: &str) -> bool {
    is_fact(path) || path == ONTOLOGY_FILE
}

pub fn id(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".md").unwrap_or(name)
}

pub fn topic(path: &str) -> String {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/').skip(1);
    folders.filter(|name| !is_part(name)).collect::<Vec<_>>().join("/")
}

fn is_part(name: &str) -> bool {
    name.strip_prefix(PART)
        .is_some_and(|rest| rest.len() == 2 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The folders that a new fact may go in, nearest first. A write costs as much as its folders are full.
pub fn folders(topic: &str, id: &str) -> Vec<String> {
    // knomit's paths have a topic and at least one category.
    let top = if topic.contains('/') { format!("kb/{topic}") } else { format!("kb/{topic}/general") };
    let part = format!("{top}/{PART}{}", &id[..2]);
    let deeper = format!("{part}/{PART}{}", &id[2..4]);
    vec![top, part, deeper]
}

/// A topic as its folders are named: in lower case, with hyphens for spaces.
pub fn check_topic(topic: &str) -> Result<String> {
    let tidy = |segment: &str| segment.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase();
    let segments: Vec<String> = topic.trim().trim_end_matches('/').split('/').map(tidy).collect();
    let fits = |segment: &String| {
        segment.starts_with(char::is_alphanumeric)
            && segment.chars().all(|next| next.is_alphanumeric() || "-_.+".contains(next))
            && segment.len() <= SEGMENT_LIMIT
            && !segment.ends_with(".md")
    };
    if segments.len() <= DEPTH_LIMIT && segments.iter().all(fits) {
        return Ok(segments.join("/"));
    }
    Err(Error::input("bad-topic", format!("{topic:?} is not a topic")).hint(format!(
        "write up to {DEPTH_LIMIT} names of letters, digits and hyphens, joined by `/`, such as deploy/regions"
    )))
}

/// The record that says why the fact at `path` is gone.
pub fn retirement_file(path: &str) -> String {
    format!("{RETIRED}{path}.json")
}

pub fn retired_path(file: &str) -> Option<&str> {
    file.strip_prefix(RETIRED)?.strip_suffix(".json").filter(|path| is_fact(path))
}

pub fn verdict_file(question: &str) -> String {
    format!("{VERDICTS}{}/{question}.json", &question[..2])
}

pub fn is_verdict(file: &str) -> bool {
    file.starts_with(VERDICTS)
}
