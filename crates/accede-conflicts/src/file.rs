//! One version of one file, and what kind of file it is.

use std::cell::OnceCell;

use crate::languages::{self, Language};
use crate::syntax::Syntax;
use crate::words::{indentation, listed, words};

const CODE: &str = "c h cc cpp cxx hpp cs fs kt kts scala groovy swift m mm rb php pl pm lua r jl dart ex exs \
    erl hs ml clj zig nim sh bash zsh ps1 sql proto vue svelte";
const CONFIGURATION: &str = "yaml yml json jsonc json5 toml env hcl tf tfvars ini cfg conf properties";
/// Prose, translations, and what a tool writes and no person reads.
const IGNORED: &str = "md mdx markdown rst adoc po pot lock sum map svg png jpg jpeg gif ico pdf woff woff2 ttf \
    zip gz jar css scss less";
const TEST_WORDS: &str = "test tests testdata testing spec specs fixture fixtures e2e __tests__ snapshots \
    __snapshots__ conftest";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Code,
    Configuration,
    /// Any other text, such as expected output or a template.
    Text,
}

impl Kind {
    /// `None` for files that no rule reads.
    pub fn of(path: &str) -> Option<Self> {
        let name = file_name(path).to_ascii_lowercase();
        let extension = extension(&name);
        let stem = name.split('.').next().unwrap_or_default();
        if listed(IGNORED, extension) || name.contains("-lock.") || name.contains(".min.") {
            None
        } else if languages::of(path).is_some() || listed(CODE, extension) {
            Some(Self::Code)
        } else if listed("changelog changes news history readme license authors notice", stem) {
            None
        } else if listed(CONFIGURATION, extension)
            || name.starts_with(".env")
            || [stem, extension].iter().any(|part| listed("dockerfile containerfile", part))
        {
            Some(Self::Configuration)
        } else {
            Some(Self::Text)
        }
    }

    /// Patterns for git that cover every file of this kind; none stands for all files.
    pub fn patterns(self) -> Vec<String> {
        let by_extension = |list: &str| list.split_ascii_whitespace().map(|end| format!("*.{end}")).collect();
        let mut patterns: Vec<String> = match self {
            Self::Code => by_extension(CODE),
            Self::Configuration => by_extension(CONFIGURATION),
            Self::Text => return Vec::new(),
        };
        match self {
            Self::Code => patterns.extend(languages::ALL.iter().flat_map(|language| language.patterns())),
            _ => patterns.extend(["*.env*", "*ockerfile*", "*ontainerfile*"].map(String::from)),
        }
        patterns
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_test(path: &str) -> bool {
    let name = file_name(path);
    let marked =
        |word: &str| listed(TEST_WORDS, word) || word.split('_').any(|part| listed("test tests", part));
    // `.env.test` and `deploy/test.yaml` describe an environment, with values of its own.
    words(path).any(marked) || name.starts_with("Test") || name.contains("Test.") || name.contains("Tests.")
}

pub struct File {
    pub path: String,
    pub kind: Kind,
    pub language: Option<&'static Language>,
    /// Empty where the file is absent, binary or too large.
    pub text: String,
    pub exists: bool,
    pub readable: bool,
    starts: OnceCell<Vec<usize>>,
    pub syntax: OnceCell<Option<Syntax>>,
}

impl File {
    pub fn new(path: &str, kind: Kind, text: Option<String>) -> Self {
        Self {
            path: path.to_owned(),
            kind,
            language: languages::of(path),
            exists: true,
            readable: text.is_some(),
            text: text.unwrap_or_default(),
            starts: OnceCell::new(),
            syntax: OnceCell::new(),
        }
    }

    pub fn absent(path: &str, kind: Kind) -> Self {
        Self { exists: false, ..Self::new(path, kind, Some(String::new())) }
    }

    fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1);
            std::iter::once(0).chain(later).filter(|&start| start < self.text.len()).collect()
        })
    }

    pub fn line_count(&self) -> usize {
        self.starts().len()
    }

    pub fn offset_of(&self, line: usize) -> usize {
        self.starts().get(line).copied().unwrap_or(self.text.len())
    }

    pub fn line(&self, number: usize) -> &str {
        self.text[self.offset_of(number)..self.offset_of(number + 1)].trim_ascii_end()
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.starts().partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// The nearest line above that is indented less, if one is near.
    pub fn parent_line(&self, number: usize) -> Option<&str> {
        let depth = indentation(self.line(number));
        let mut above = (0..number).rev().take(40).map(|number| self.line(number));
        above.find(|line| !line.is_empty() && indentation(line) < depth)
    }

    pub fn speaks(&self, language: &Language) -> bool {
        self.language.is_some_and(|own| own.name == language.name)
    }
}
