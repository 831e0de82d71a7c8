//! What a fact can cite, in knomit's spelling.

use crate::layout;

#[derive(Debug, PartialEq)]
pub enum Reference<'a> {
    /// `kb/…/ID.md` or `kb://REPOSITORY/kb/…/ID.md`.
    Fact(&'a str),
    /// `src://REPOSITORY/path@commit:blob#L1-L9`.
    Code(Code<'a>),
    /// A URL, or anything else.
    Outside,
}

#[derive(Debug, PartialEq)]
pub struct Code<'a> {
    /// The start of the id of the repository's first commit.
    pub repository: &'a str,
    pub path: &'a str,
    pub blob: &'a str,
    pub lines: Option<(usize, usize)>,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let path =
            text.strip_prefix("kb://").and_then(|rest| rest.split_once('/')).map_or(text, |(_, path)| path);
        match layout::is_fact(path) {
            true => Self::Fact(path),
            false => Code::parse(text).map_or(Self::Outside, Self::Code),
        }
    }
}

impl<'a> Code<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (repository, rest) = text.strip_prefix("src://")?.split_once('/')?;
        let (path, version) = rest.rsplit_once('@')?;
        let (version, lines) =
            version.split_once('#').map_or((version, None), |(version, lines)| (version, parse_lines(lines)));
        let blob = version.split_once(':').map(|(_, blob)| blob).filter(|blob| is_object_id(blob))?;
        Some(Self { repository, path, blob, lines })
    }
}

/// Reads `L3-L9`, `3-9` or `3`.
pub fn parse_lines(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |text: &str| text.trim_start_matches('L').parse().ok();
    Some((number(first)?, number(last)?)).filter(|(first, last)| (1..=*last).contains(first))
}

/// Whether git would take this for a whole or shortened object id, and never for an option or a ref.
pub fn is_object_id(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn fuzzed_references_and_dates() {
        let samples = [
            "src://3f9a1c0b77de/a/é.yaml@0123abc:4567def#L3-L9",
            "kb://3f9a1c0b77de/kb/a/b/c.md",
            "2030-01-31",
        ];
        accede_testkit::fuzz_text(2000, &samples, |text| {
            super::Reference::parse(text) != super::Reference::Outside
                || crate::fact::parse_moment(text).is_some()
        });
    }
}
