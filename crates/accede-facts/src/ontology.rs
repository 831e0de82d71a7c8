//! The optional list of topics that facts are filed under.

use std::collections::BTreeMap;

use accede_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::front_matter::yaml;
use crate::layout::ONTOLOGY_FILE;
use crate::text::unix_lines;

#[derive(Deserialize)]
pub struct Ontology {
    topics: BTreeMap<String, IgnoredAny>,
}

impl Ontology {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        yaml(&unix_lines(&String::from_utf8_lossy(bytes)))
            .map_err(|problem| Error::input("bad-ontology", problem))
    }

    /// The first name of a topic must be listed. The categories below it are free.
    pub fn check(&self, topic: &str) -> Result<()> {
        let first = topic.split('/').next().unwrap_or(topic);
        if self.topics.keys().any(|known| known.to_lowercase() == first) {
            return Ok(());
        }
        let known: Vec<&str> = self.topics.keys().map(String::as_str).collect();
        Err(Error::input("bad-topic", format!("{ONTOLOGY_FILE} has no topic `{first}`"))
            .suggest(first, &known)
            .hint(format!("pass --topic with one of: {}", known.join(", "))))
    }
}
