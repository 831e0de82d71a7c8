//! The YAML block at the top of a file, taken apart key by key so that unknown keys keep their spelling.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Default)]
pub struct FrontMatter {
    /// Each key's value, and lines that spell the key and its value.
    entries: BTreeMap<String, (Value, String)>,
}

pub fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
}

impl FrontMatter {
    /// Splits a file into its front matter, which may be absent, and the rest.
    pub fn split(text: &str) -> Result<(Self, &str), String> {
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Ok((Self::default(), text));
        };
        let mut end = opening.len();
        for line in lines {
            if line.trim_end() == "---" {
                // With the opening line, the parser's line numbers are those of the file.
                return Ok((Self::parse(&text[..end], opening.len())?, &text[end + line.len()..]));
            }
            end += line.len();
        }
        Err("the front matter has no closing `---`".to_owned())
    }

    fn parse(text: &str, start: usize) -> Result<Self, String> {
        let values: Option<BTreeMap<String, Value>> =
            yaml(text).map_err(|error| format!("the front matter is not a YAML mapping: {error}"))?;
        let mut blocks: Vec<String> = Vec::new();
        for line in text[start..].split_inclusive('\n') {
            match blocks.last_mut() {
                Some(block) if continues(line) => block.push_str(line),
                _ => blocks.push(line.to_owned()),
            }
        }
        let blocks: BTreeMap<_, _> =
            blocks.iter().filter_map(|block| Some((block.split_once(':')?.0, block))).collect();
        let entries = values.unwrap_or_default().into_iter().map(|(key, value)| {
            let lines = blocks.get(key.as_str()).map_or_else(String::new, |block| (*block).clone());
            (key, (value, lines))
        });
        Ok(Self { entries: entries.collect() })
    }

    /// Takes a key out. One whose value does not fit stays, and the error names it.
    pub fn take<T: DeserializeOwned, U>(
        &mut self,
        key: &str,
        check: impl FnOnce(T) -> Result<U, String>,
    ) -> Result<Option<U>, String> {
        let taken = match self.entries.get(key) {
            None | Some((Value::Null, _)) => None,
            Some((value, _)) => {
                let typed = T::deserialize(value).map_err(|error| error.to_string());
                Some(typed.and_then(check).map_err(|error| format!("`{key}`: {error}"))?)
            }
        };
        self.entries.remove(key);
        Ok(taken)
    }

    /// Takes a list of names. A single name is a list of one, and `1.10` stays `1.10`.
    pub fn take_list(&mut self, key: &str) -> Result<Option<BTreeSet<String>>, String> {
        let lines = self.entries.get(key).map(|(_, lines)| lines.clone()).unwrap_or_default();
        self.take(key, |value: Value| match value {
            Value::String(name) => Ok(BTreeSet::from([name])),
            list => serde_json::from_value(list)
                .ok()
                .or_else(|| yaml::<BTreeMap<String, _>>(&lines).ok()?.remove(key))
                .ok_or_else(|| "expected a list of names".to_owned()),
        })
    }

    /// Moves a key out of the way of ours, so that its value is kept as an unknown key.
    pub fn set_aside(&mut self, key: &str) {
        if let Some((value, lines)) = self.entries.remove(key) {
            let mut name = format!("imported_{key}");
            while self.entries.contains_key(&name) {
                name.push('_');
            }
            let lines = lines.replacen(key, &name, 1);
            self.entries.insert(name, (value, lines));
        }
    }

    /// The keys that were not taken, each with its lines.
    pub fn rest(self) -> BTreeMap<String, String> {
        let spell = |(key, (value, lines)): (String, (Value, String))| {
            let alone = BTreeMap::from([(key.clone(), value)]);
            // Lines that lean on others, as an alias does, are spelled anew.
            match yaml::<BTreeMap<String, Value>>(&lines).is_ok_and(|parsed| parsed == alone) {
                true => (key, lines),
                false => (key.clone(), format!("{}: {}\n", Value::from(key.as_str()), alone[&key])),
            }
        };
        self.entries.into_iter().map(spell).collect()
    }
}

/// Whether a line belongs to the key above it.
fn continues(line: &str) -> bool {
    let after_dash = line.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace));
    after_dash || line.starts_with([' ', '\t', '\n', '#', ']', '}'])
}
