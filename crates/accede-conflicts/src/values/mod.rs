//! Literal values and configuration keys, read from any language a line at a time.

mod label;
mod replacement;

pub use self::label::Label;
pub use self::replacement::{Replacement, replacements};
use crate::file::Kind;
use crate::words::{humps, is_comment, is_word, listed, words};

/// Longer lines are data that a tool wrote.
const LONGEST_LINE: usize = 1_000;

pub struct Value<'a> {
    /// Without its quotes.
    pub text: &'a str,
    pub start: usize,
    /// Whether it names a setting.
    pub is_key: bool,
}

/// The strings on a line, and outside code its bare words too.
pub fn values(line: &str, kind: Kind) -> Vec<Value<'_>> {
    let mut found = Vec::new();
    if line.len() <= LONGEST_LINE && !is_comment(line) {
        scan(line, 0, line.len(), kind != Kind::Code, &mut found);
    }
    found
}

fn scan<'a>(line: &'a str, mut at: usize, end: usize, takes_bare: bool, found: &mut Vec<Value<'a>>) {
    let bytes = &line.as_bytes()[..end];
    let sets = |after: usize| line[after..end].trim_start().starts_with([':', '=']);
    while at < end {
        let rest = &line[at..end];
        if at > 0 && bytes[at - 1] == b' ' && (rest.starts_with("# ") || rest.starts_with("// ")) {
            return;
        }
        if let Some(close) = closing_quote(bytes, at) {
            let text = &line[at + 1..close];
            let is_assignment = !text.contains([' ', '/']) && (text.contains('=') || text.starts_with("${"));
            if bytes[at] == b'`' && text.contains(":\"") || is_assignment {
                // A struct tag, or `NAME=value` in quotes.
                scan(line, at + 1, close, is_assignment, found);
            } else if !text.is_empty() {
                let text = text.strip_suffix(",omitempty").unwrap_or(text);
                found.push(Value { text, start: at + 1, is_key: takes_bare && sets(close + 1) });
            }
            at = close + 1;
        } else if takes_bare && rest.starts_with(|first: char| is_word(first) || first == '/') {
            let token = rest
                .split([' ', '\t', ',', '=', '[', ']', '{', '}', '(', ')', '"', '\'', ';'])
                .next()
                .unwrap_or(rest);
            let token = token.split(":-").next().unwrap_or(token).trim_end_matches(':');
            found.push(Value { text: token, start: at, is_key: sets(at + token.len()) });
            at += token.len();
        } else {
            at += rest.chars().next().map_or(1, char::len_utf8);
        }
    }
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let quote = Some(bytes[open]).filter(|byte| b"\"'`".contains(byte))?;
    // A Rust lifetime opens nothing.
    if quote == b'\'' && open > 0 && b"&<".contains(&bytes[open - 1]) {
        return None;
    }
    (open + 1..bytes.len()).find(|&at| bytes[at] == quote && bytes[at - 1] != b'\\')
}

/// How much a value says by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Character {
    /// A word or a large number, which means something only beside its key.
    Plain,
    /// Such as `api-v1` or `TOKEN_AUDIENCE`.
    Distinctive,
    /// A pinned release, of which two can be in use at once.
    Version,
    Sentence,
}

impl Character {
    /// `None` for values that say nothing at all.
    pub fn of(text: &str) -> Option<Self> {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let dotted_number = text
            .as_bytes()
            .windows(3)
            .any(|three| three[1] == b'.' && three[0].is_ascii_digit() && three[2].is_ascii_digit());
        let is_camel = humps(text).next().is_some();
        if text.contains(' ') {
            (text.len() >= 16 && words(text).count() >= 3).then_some(Self::Sentence)
        } else if text.starts_with(['.', '$', '%', '{'])
            || listed("true false null none yes off", &text.to_ascii_lowercase())
        {
            None
        } else if dotted_number && text.matches('.').count() != 3
            || text.contains("@v")
            || text.len() >= 32
                && text.chars().filter(|letter| letter.is_ascii_hexdigit()).count() >= 32
                && !text.contains('-')
        {
            Some(Self::Version)
        } else if !text.contains(char::is_alphabetic) {
            (text.matches(is_digit).count() >= 4 && !text.ends_with("000")).then_some(Self::Plain)
        } else if text.len() >= 5
            && (text.trim_matches(['-', '_', '/']).contains(['-', '_', '.', '/', ':'])
                || text.contains(is_digit)
                || is_camel)
        {
            Some(Self::Distinctive)
        } else {
            (text.len() >= 3 || text.contains(is_digit)).then_some(Self::Plain)
        }
    }
}
