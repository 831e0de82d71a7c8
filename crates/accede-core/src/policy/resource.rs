//! The parts of a named resource.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Pattern;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Part {
    Files(Pattern),
    /// Manifests may declare reads of this URL and of those beneath it.
    Url(String),
}

impl Part {
    pub fn is_url(text: &str) -> bool {
        text.starts_with("https://") || text.starts_with("http://")
    }

    /// Whether accede may ask `url` for its version. A manifest must not aim it at anything else.
    pub fn lists(&self, url: &str) -> bool {
        let Self::Url(listed) = self else { return false };
        let Some(rest) = url.strip_prefix(listed.trim_end_matches('*').trim_end_matches('/')) else {
            return false;
        };
        let climbs = rest.to_ascii_lowercase().replace("%2e", ".").contains("..") || rest.contains('\\');
        (rest.is_empty() || rest.starts_with(['/', '?'])) && !climbs
    }
}

impl TryFrom<String> for Part {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(if Self::is_url(&text) { Self::Url(text) } else { Self::Files(text.parse()?) })
    }
}
