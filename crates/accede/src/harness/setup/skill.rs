//! The skill. Its last line holds a digest of the rest, which tells an earlier release's text from the user's edits.

use accede_core::digest;

use super::draft::Draft;

const SKILL: &str = include_str!("SKILL.md");
const STAMP: &str = "\n<!-- accede setup ";

fn stamped(body: &str) -> String {
    format!("{body}{STAMP}{} -->\n", &digest(&body)[..12])
}

pub fn add(draft: &mut Draft) {
    let change = if draft.text.is_empty() { "added the skill" } else { "updated the skill" };
    replace(draft, stamped(SKILL), change);
}

pub fn remove(draft: &mut Draft) {
    replace(draft, String::new(), "removed the skill");
}

fn replace(draft: &mut Draft, wanted: String, change: &str) {
    // Git may have changed the line ends on checkout.
    let text = draft.text.replace("\r\n", "\n");
    if text == wanted {
        return;
    }
    if text.is_empty() || text.split_once(STAMP).is_some_and(|(body, _)| stamped(body) == text) {
        draft.text = wanted;
        draft.changes.push(change.to_owned());
    } else {
        draft.changes.push("kept the skill, which you have edited".to_owned());
    }
}
