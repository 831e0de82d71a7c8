//! Keeps secrets out of answers, in the spellings that receivers echo.

use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

const MARK: &str = "[redacted]";
const REASON_LIMIT: usize = 4500;
/// A shorter piece of a secret says little, and would match ordinary text.
const SHORTEST_PIECE: usize = 8;

pub struct Redactor {
    /// Longest first, so that no piece spoils the match of a whole.
    spellings: Vec<String>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a String>) -> Self {
        let mut spellings = Vec::new();
        for secret in secrets {
            // JSON may quote JSON, and some encoders escape slashes.
            let escaped = escape(secret);
            let slashed = escaped.replace('/', "\\/");
            spellings.extend([
                secret.clone(),
                escape(&escaped),
                escape(&escape(&escaped)),
                escape(&slashed),
                escaped,
                slashed,
            ]);
            let mut pieces: Vec<String> =
                secret.lines().map(String::from).chain(base64_cores(secret)).collect();
            // Of a URL, an error may quote only the password, or a webhook's path.
            if let Some((_, rest)) = secret.split_once("://") {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                let password = authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':'));
                spellings.extend(password.map(|(_, password)| decode(password)));
                pieces.extend(secret.starts_with("http").then(|| path.to_owned()));
            }
            spellings.extend(pieces.into_iter().filter(|piece| piece.len() >= SHORTEST_PIECE));
        }
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.dedup();
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        Self { spellings }
    }

    /// For the values that these variables have in this process.
    pub fn of_variables(names: &[String]) -> Self {
        Self::new(names.iter().filter_map(|name| std::env::var(name).ok()).collect::<Vec<_>>().iter())
    }

    fn text(&self, text: &str) -> String {
        let replace = |text: &str| {
            let pieces = vec![text];
            let pieces = self.spellings.iter().fold(pieces, |pieces, spelling| {
                pieces.into_iter().flat_map(|piece| piece.split(spelling.as_str())).collect()
            });
            pieces.join(MARK)
        };
        let redacted = replace(text);
        // Percent-encoding has many spellings, so look at the decoded text instead.
        let decoded = decode(&redacted);
        Some(replace(&decoded)).filter(|replaced| *replaced != decoded).unwrap_or(redacted)
    }

    /// Cuts only after redacting, since half a secret would no longer match.
    pub fn reason(&self, text: &str) -> String {
        let mut text = self.text(text);
        text.truncate(text.floor_char_boundary(REASON_LIMIT));
        text
    }

    /// Drops the start of a text that may have been cut in the middle of a secret.
    pub fn skip_cut<'a>(&self, text: &'a str) -> &'a str {
        let text = text.trim_start_matches(char::REPLACEMENT_CHARACTER);
        let endings =
            self.spellings.iter().flat_map(|whole| whole.char_indices().map(|(at, _)| &whole[at..]));
        let cut = endings.filter(|ending| ending.len() >= 4 && text.starts_with(ending)).map(str::len).max();
        &text[cut.unwrap_or(0)..]
    }

    pub fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) if self.spellings.contains(&number.to_string()) => MARK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, field)| (self.text(&name), self.value(field))).collect()
            }
            other => other,
        }
    }
}

fn escape(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// What any Base64 text that holds the secret contains, at each of the three alignments.
fn base64_cores(secret: &str) -> impl Iterator<Item = String> {
    let aligned = (0..3).filter_map(|skipped| secret.as_bytes().get(skipped..));
    aligned.map(|bytes| BASE64_STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3]))
}
