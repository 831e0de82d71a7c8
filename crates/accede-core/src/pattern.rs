//! Globs over paths and keys.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// Within these, the matcher can always be built. Past its own limits, the glob library panics.
const LONGEST: usize = 4096;
const MOST_BRACES: usize = 32;

/// `*` stays within a folder and `**` crosses folders. A pattern that names a folder covers all in it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    glob: Glob,
    /// Compiling is the costly part, and most commands never match most patterns.
    matcher: OnceLock<GlobMatcher>,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        self.glob.glob()
    }

    pub fn is_literal(&self) -> bool {
        !self.as_str().contains(WILDCARDS)
    }

    /// The folder or file that holds every match; empty for the whole tree.
    pub fn root(&self) -> &str {
        match self.as_str().find(WILDCARDS) {
            Some(wildcard) => self.as_str()[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder),
            None => self.as_str(),
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        let mut candidates = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        // Paths such as `pages/[id].tsx` also stand for themselves.
        if self.as_str() == "**" || candidates.clone().any(|candidate| candidate == self.as_str()) {
            return true;
        }
        if self.is_literal() || !path.starts_with(self.root()) {
            return false;
        }
        let matcher = self.matcher.get_or_init(|| self.glob.compile_matcher());
        // `docs/*` means the files in docs, so only a named last part stands for a folder.
        match self.as_str().ends_with('*') {
            true => matcher.is_match(path),
            false => candidates.any(|candidate| matcher.is_match(candidate)),
        }
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches("./").trim_matches('/');
        if text.is_empty() {
            return Err("a pattern cannot be empty: `**` matches everything".to_owned());
        }
        if text.len() > LONGEST || text.matches('{').count() > MOST_BRACES {
            return Err(format!("a pattern may have at most {LONGEST} bytes and {MOST_BRACES} braces"));
        }
        // Each of these would silently match nothing, and so switch a check or a protection off.
        let mistake = match text {
            _ if text.contains('\\') => Some("folders are separated by `/`, and `[*]` is a literal star"),
            _ if text.split('/').any(|part| part == ".." || part == "." && text != ".") => {
                Some("it starts at the project's top, and cannot hold `..` or `.`")
            }
            _ if text.trim() != text => Some("it begins or ends with a space; `[ ]` is a literal one"),
            _ if text.starts_with('!') => Some("a pattern cannot be negated: list what it should match"),
            _ => None,
        };
        if let Some(mistake) = mistake {
            return Err(format!("`{text}` is not a pattern: {mistake}"));
        }
        let glob = GlobBuilder::new(if text == "." { "**" } else { text })
            .literal_separator(true)
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { glob, matcher: OnceLock::new() })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.glob == other.glob
    }
}

impl Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
