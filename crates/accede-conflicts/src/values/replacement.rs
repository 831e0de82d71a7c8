//! The values that an edit replaces with others.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Character, Label, Value, values};
use crate::edit::Edit;
use crate::file::Kind;

pub struct Replacement {
    pub old: String,
    pub new: String,
    pub character: Character,
    pub label: Label,
    pub is_key: bool,
    /// Of the new value.
    pub line: usize,
}

/// A value is replaced when its hunk drops it, and has another in the same surroundings.
pub fn replacements(edit: &Edit) -> Vec<Replacement> {
    let kind = edit.new.kind;
    let mut found = Vec::new();
    for hunk in
        edit.hunks.iter().filter(|hunk| kind != Kind::Text && !hunk.old.is_empty() && !hunk.new.is_empty())
    {
        let old: Vec<_> =
            hunk.old.clone().map(|number| (number, values(edit.old.line(number), kind))).collect();
        let new: Vec<_> =
            hunk.new.clone().map(|number| (number, values(edit.new.line(number), kind))).collect();
        let texts = |lines: &[(usize, Vec<Value<'_>>)]| -> FxHashSet<String> {
            lines.iter().flat_map(|(_, values)| values).map(|value| value.text.to_owned()).collect()
        };
        let (had, has) = (texts(&old), texts(&new));
        let mut arrivals = FxHashMap::default();
        for (number, values) in &new {
            for value in values.iter().filter(|value| !had.contains(value.text)) {
                arrivals.entry(surroundings(edit.new.line(*number), value)).or_insert((*number, value.text));
            }
        }
        for (number, values) in &old {
            for value in values.iter().filter(|value| !has.contains(value.text)) {
                let arrival = arrivals.get(&surroundings(edit.old.line(*number), value));
                if let (Some(&(line, new)), Some(character)) = (arrival, Character::of(value.text)) {
                    let label = Label::of(&edit.old, *number, value.start);
                    found.push(Replacement {
                        old: value.text.to_owned(),
                        new: new.to_owned(),
                        character,
                        label,
                        is_key: value.is_key,
                        line,
                    });
                }
            }
        }
    }
    found
}

/// What leads up to a value or, where nothing does, what follows it.
fn surroundings<'a>(line: &'a str, value: &Value) -> (&'a str, &'a str) {
    let padding = [' ', '\t', '"', '\'', '`', ','];
    let before = line[..value.start].trim_matches(padding);
    let has_lead = before.contains(char::is_alphabetic);
    (before, if has_lead { "" } else { line[value.start + value.text.len()..].trim_matches(padding) })
}
