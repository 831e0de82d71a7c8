//! Do the `same`, `absent` and `unique` invariants hold in the planned tree?

use std::collections::BTreeMap;

use regex::Regex;

use super::document;
use crate::policy::{Extract, Invariant, Matcher};
use crate::source::line_at;
use crate::{Code, Finding, Pattern, Result};

const PLACES_SHOWN: usize = 20;

/// The files of one commit.
pub trait Tree {
    /// The paths that match.
    fn paths(&self, pattern: &Pattern) -> Result<Vec<String>>;

    fn read(&self, path: &str) -> Result<Vec<u8>>;
}

/// A value, and where it stands.
struct Hit {
    path: String,
    line: Option<usize>,
    value: String,
}

/// One way in which a tree breaks an invariant.
struct Breach {
    hits: Vec<Hit>,
    /// What is wrong, where the values do not say it.
    problem: Option<String>,
}

/// The breaches in `after`, less those that `before` already had: a task is not blamed for these.
/// Places in `changed` files come first.
pub fn check(
    name: &str,
    invariant: &Invariant,
    before: Option<&dyn Tree>,
    after: &dyn Tree,
    changed: &dyn Fn(&str) -> bool,
) -> Result<Vec<Finding>> {
    let mut new = breaches(invariant, after)?;
    if let Some(before) = before.filter(|_| !new.is_empty()) {
        let mut known: BTreeMap<(String, String), usize> = BTreeMap::new();
        for hit in breaches(invariant, before)?.into_iter().flat_map(|breach| breach.hits) {
            *known.entry((hit.path, hit.value)).or_default() += 1;
        }
        let mut is_new = |hit: &&Hit| match known.get_mut(&(hit.path.clone(), hit.value.clone())) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        new.retain(|breach| breach.hits.iter().filter(&mut is_new).count() > 0);
    }
    Ok(new.into_iter().take(PLACES_SHOWN).map(|breach| describe(name, invariant, breach, changed)).collect())
}

fn describe(name: &str, invariant: &Invariant, breach: Breach, changed: &dyn Fn(&str) -> bool) -> Finding {
    let Breach { mut hits, problem } = breach;
    hits.sort_by_key(|hit| !changed(&hit.path));
    let first = &hits[0];
    let place = |hit: &Hit| hit.line.map_or(hit.path.clone(), |line| format!("{}:{line}", hit.path));
    let problem =
        problem.unwrap_or_else(|| match (invariant, hits.iter().find(|hit| hit.value != first.value)) {
            (_, Some(other)) => {
                format!("{} has {:?}, but {} has {:?}", place(first), first.value, place(other), other.value)
            }
            (Invariant::Unique(_), None) => {
                format!("{} and {} both take {:?}", place(first), place(&hits[1]), first.value)
            }
            _ => format!("{} has {:?}, which must be absent", place(first), first.value),
        });
    // Of those that the task left alone, only the ones that disagree are of interest.
    let relevant = |hit: &&Hit| {
        changed(&hit.path) || hit.value != first.value || !matches!(invariant, Invariant::Same(_))
    };
    let finding = Finding::block(Code::Invariant, name, format!("invariant {name}: {problem}"));
    let places = [first].into_iter().chain(hits[1..].iter().filter(relevant)).take(PLACES_SHOWN);
    places.fold(finding, |finding, hit| finding.at(&hit.path, hit.line))
}

fn breaches(invariant: &Invariant, tree: &dyn Tree) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    let plain = |hits| Breach { hits, problem: None };
    match invariant {
        Invariant::Same(places) => {
            let mut hits = Vec::new();
            for place in places {
                hits.extend(extract(place, tree, true, &mut breaches)?);
            }
            if hits.iter().any(|hit| hit.value != hits[0].value) {
                breaches.push(plain(hits));
            }
        }
        Invariant::Absent(place) => {
            let hits = extract(place, tree, false, &mut breaches)?;
            breaches.extend(hits.into_iter().map(|hit| plain(vec![hit])));
        }
        Invariant::Unique(place) => {
            let mut groups: BTreeMap<String, Vec<Hit>> = BTreeMap::new();
            for hit in extract(place, tree, false, &mut breaches)? {
                groups.entry(hit.value.clone()).or_default().push(hit);
            }
            breaches.extend(groups.into_values().filter(|hits| hits.len() > 1).map(plain));
        }
        Invariant::Expr(_) => {}
    }
    Ok(breaches)
}

/// A file that cannot be read is a breach, and so is finding nothing where a value is `required`:
/// otherwise a rename would switch the invariant off.
fn extract(place: &Extract, tree: &dyn Tree, required: bool, breaches: &mut Vec<Breach>) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    let mut fail = |path: &str, problem: String| {
        let hit = Hit { path: path.to_owned(), line: None, value: String::new() };
        breaches.push(Breach { hits: vec![hit], problem: Some(problem) });
    };
    let paths = tree.paths(&place.files)?;
    for path in &paths {
        let hit = |line, value: &str| Hit { path: path.clone(), line, value: value.to_owned() };
        match &place.matcher {
            Matcher::Name(pattern) => {
                let name = path.rsplit('/').next().unwrap_or(path);
                hits.extend(captures(pattern, name).take(1).map(|found| hit(None, found.as_str())));
            }
            Matcher::Text(pattern) => {
                let bytes = tree.read(path)?;
                let text = String::from_utf8_lossy(&bytes);
                let text = text.trim_start_matches('\u{feff}');
                let (mut line, mut offset) = (1, 0);
                for found in captures(pattern, text) {
                    line += line_at(&text.as_bytes()[offset..], found.start() - offset) - 1;
                    offset = found.start();
                    hits.push(hit(Some(line), found.as_str()));
                }
            }
            Matcher::Key(key) => {
                let bytes = tree.read(path)?;
                match document::values_at(path, &bytes, key) {
                    Err(cause) => fail(path, format!("{path} cannot be read: {cause}")),
                    Ok(values) => hits.extend(values.iter().map(|value| {
                        let value = value.as_str().map_or(value.to_string(), str::to_owned);
                        hit(line_of(&bytes, key, &value), &value)
                    })),
                }
            }
        }
    }
    if required && hits.is_empty() && (place.files.is_literal() || !paths.is_empty()) {
        fail(place.files.as_str(), format!("no value is found in {}", place.files));
    }
    Ok(hits)
}

fn captures<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
    pattern.captures_iter(text).map(|groups| groups.get(1).unwrap_or(groups.get_match()))
}

/// The first line that shows both the key's last part and the value.
fn line_of(bytes: &[u8], key: &str, value: &str) -> Option<usize> {
    let name = key.rsplit('.').next()?;
    let index = String::from_utf8_lossy(bytes)
        .lines()
        .position(|line| line.contains(name) && line.contains(value))?;
    Some(index + 1)
}
