//! Which existing tests does a change delete? It blocks nothing, but a reviewer should know.

use std::collections::HashMap;

use regex::Regex;

const TEST_FILE: &str =
    r"(?i)(^|/)(tests?|specs?|__tests__)/|(^|/)test_|[._-](tests?|spec)\.\w+$|Tests?\.java$";
const TEST_CASE: &str =
    r#"^\s*(?:(?:async )?def test\w*|func Test\w*|(?:it|test)\(\s*(?:'[^']*'|"[^"]*"|`[^`]*`))"#;
const MARKER: &str = r"^\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b)";
const FUNCTION: &str = r"\b(fn|void) \w+";

/// Reads a unified diff. A case that is removed in one place and added in another was only moved.
pub fn deleted_tests(diff: &str) -> Vec<String> {
    let [test_file, test_case, marker, function] =
        [TEST_FILE, TEST_CASE, MARKER, FUNCTION].map(|pattern| Regex::new(pattern).expect("a valid pattern"));
    let (mut deleted, mut removed, mut added) = (Vec::new(), Vec::new(), HashMap::<&str, usize>::new());
    // `marked`: in the old text, a marker awaits its function.
    let (mut path, mut marked) = ("", false);
    for line in diff.lines() {
        let (sign, text) = line.split_at_checked(1).unwrap_or_default();
        if let Some(old) = line.strip_prefix("--- a/").or(line.strip_prefix("--- \"a/")) {
            path = old.trim_end_matches(['\t', '"']);
        } else if line == "+++ /dev/null" && test_file.is_match(path) {
            deleted.push(path.to_owned());
        } else if sign == "@" {
            marked = false;
        } else if marker.is_match(text) {
            marked |= sign != "+";
        } else if let Some(case) =
            test_case.find(text).or(function.find(text).filter(|_| marked || sign == "+"))
        {
            match sign {
                "-" => removed.push((path, case.as_str().trim())),
                "+" => *added.entry(case.as_str().trim()).or_default() += 1,
                _ => {}
            }
            marked &= sign == "+";
        }
    }
    for (path, case) in removed {
        match added.get_mut(case) {
            Some(count @ 1..) => *count -= 1,
            _ if deleted.iter().any(|file| file == path) => {}
            _ => deleted.push(format!("{path}: {case}")),
        }
    }
    deleted
}
