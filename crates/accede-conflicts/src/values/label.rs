//! What a value is called where it stands, so that `TOKEN_AUDIENCE` can meet `auth.audience`.

use crate::file::File;
use crate::words::{humps, listed, words};

/// Words that say nothing about which setting is meant.
const FILLER: &str = "const let var val static final public private pub export readonly str string int self this \
    default value values name key env environ getenv get set with process arg variable config settings return \
    assert equal equals expected new the none some from fmt errorf sprintf";

#[derive(Clone, Debug)]
pub struct Label(Vec<String>);

impl Label {
    /// For the value that starts at an offset in a line.
    pub fn of(file: &File, number: usize, start: usize) -> Self {
        let own = Self::from(&file.line(number)[..start]);
        if !own.0.is_empty() {
            return own;
        }
        // `value:` follows its `name:`; a list item or a `default` lies under its key.
        let above = number.checked_sub(1).map(|above| file.line(above));
        let above = above.filter(|line| line.contains("name") || line.ends_with([':', '=']));
        Self::from(above.or(file.parent_line(number)).unwrap_or_default())
    }

    fn from(text: &str) -> Self {
        let mut parts = Vec::new();
        for word in words(text).rev().take(6).flat_map(|word| word.split('_')) {
            let mut start = 0;
            for end in humps(word).chain([word.len()]) {
                parts.push(word[start..end].to_lowercase());
                start = end;
            }
        }
        parts.retain(|part| part.len() >= 3 && !listed(FILLER, part));
        Self(parts)
    }

    /// Whether the two share a word, or a word and its abbreviation or plural.
    pub fn resembles(&self, other: &Self) -> bool {
        self.0.iter().any(|one| other.0.iter().any(|other| one.starts_with(other) || other.starts_with(one)))
    }
}
