//! The part of a patch that a repair needs, short enough for a brief.

use std::collections::{HashMap, HashSet};

const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 200;
const SHORTEST_WORD: usize = 3;

struct Hunk<'a> {
    /// The lines that name its file.
    header: Vec<&'a str>,
    lines: Vec<&'a str>,
}

/// The first lines of a patch, and whether there were more. The hunks that share the
/// most telling words with `clue`, such as a failing check's output, come first.
pub fn excerpt<'a>(patch: &'a str, clue: &str) -> (Vec<&'a str>, bool) {
    let hunks = hunks(patch);
    let clues: HashSet<&str> = words(clue).collect();
    let shared = |hunk: &Hunk<'a>| -> HashSet<&'a str> {
        let changed = hunk.header.iter().chain(&hunk.lines).filter(|line| line.starts_with(['+', '-']));
        changed.flat_map(|line| words(line)).filter(|word| clues.contains(word)).collect()
    };
    let mut spread: HashMap<&str, f64> = HashMap::new();
    for word in hunks.iter().flat_map(shared) {
        *spread.entry(word).or_default() += 1.0;
    }
    // A word tells less the more hunks have it, and a long hunk has words by chance.
    let score = |hunk: &Hunk<'a>| {
        let telling: f64 = shared(hunk).iter().map(|word| 1.0 / spread[word]).sum();
        (telling * 1e6 / (hunk.lines.len().max(MOST_LINES / 4) as f64).sqrt()).round() as u64
    };
    let mut ranked: Vec<&Hunk> = hunks.iter().collect();
    ranked.sort_by_cached_key(|hunk| std::cmp::Reverse(score(hunk)));
    let mut last_header = None;
    let mut lines = ranked.into_iter().flat_map(|hunk| {
        let is_new_file = last_header.replace(&hunk.header) != Some(&hunk.header);
        hunk.header.iter().filter(move |_| is_new_file).chain(&hunk.lines)
    });
    let shown = lines.by_ref().take(MOST_LINES).map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)]);
    (shown.collect(), lines.next().is_some())
}

fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks = Vec::new();
    for file in patch.split("\ndiff --git ") {
        let mut lines = file.lines().skip(1).filter(|line| !line.starts_with("index ")).peekable();
        let header: Vec<&str> =
            std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("@@"))).collect();
        // A rename, or a binary file, has a header and nothing else.
        loop {
            let first = lines.next();
            let rest = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("@@")));
            hunks.push(Hunk { header: header.clone(), lines: first.into_iter().chain(rest).collect() });
            if lines.peek().is_none() {
                break;
            }
        }
    }
    hunks
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    parts.filter(|word| word.len() >= SHORTEST_WORD)
}
