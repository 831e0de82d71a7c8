//! One item's file: a `# title`, then lines such as `**Status:** open`.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const ITEM_FOLDER: &str = "docs/open";

/// In the order of the listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ItemState {
    Open,
    Claimed,
    Blocked,
    Refused,
    /// The file gives none of the four.
    Unknown,
}

impl Display for ItemState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemFile {
    pub title: Option<String>,
    pub state: ItemState,
    /// Who claimed it by editing the file.
    pub claimed: Option<String>,
    /// Why it is blocked or refused, or what is wrong with its status.
    pub reason: Option<String>,
}

/// The item that a file in the item folder stands for, if any.
pub fn item_name(file: &str) -> Option<&str> {
    let (name, extension) = file.rsplit_once('.')?;
    let is_item = extension.eq_ignore_ascii_case("md") && !name.eq_ignore_ascii_case("readme");
    (is_item && !file.starts_with('.') && !file.contains('/')).then_some(name)
}

impl ItemFile {
    pub fn parse(text: &str) -> Self {
        let lines = || lines(text).filter(|(_, quoted)| !quoted).map(|(line, _)| line);
        let values = |wanted: &'static str| {
            lines()
                .filter_map(field)
                .filter(move |(name, value)| name.eq_ignore_ascii_case(wanted) && !value.is_empty())
        };
        let first = |wanted| values(wanted).next().map(|(_, value)| value.to_owned());
        let statuses: Vec<&str> = values("status").map(|(_, value)| value).collect();
        let (state, reason) = match statuses.first().map(|status| (status, state_of(status))) {
            None if text.contains('\0') => {
                (ItemState::Unknown, Some("the file is not UTF-8 text".to_owned()))
            }
            None => (ItemState::Unknown, Some("the file has no **Status:** line".to_owned())),
            Some((_, state)) if statuses.iter().any(|other| state_of(other) != state) => {
                (ItemState::Unknown, Some(format!("the file has several statuses: {}", statuses.join(", "))))
            }
            Some((status, ItemState::Unknown)) => (
                ItemState::Unknown,
                Some(format!("its status is {status:?}, not open, claimed, blocked or refused")),
            ),
            Some((_, state)) => (state, reason_field(state).and_then(first)),
        };
        let title = lines().find_map(title);
        Self { title: title.map(|title| title.trim().to_owned()), state, claimed: first("claimed"), reason }
    }

    pub fn text(title: &str, body: &str) -> String {
        format!("# {}\n\n**Status:** open\n\n{}", one_line(title), body.trim()).trim_end().to_owned() + "\n"
    }

    /// The file with another state and its reason. All else, line endings included, stays as it is.
    pub fn with_state(text: &str, state: ItemState, reason: &str) -> String {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut fields = format!("**Status:** {state}{newline}");
        if let Some(name) = reason_field(state) {
            fields += &format!("**{name}:** {}{newline}", one_line(reason));
        }
        let is_ours =
            |name: &str| ["status", "claimed", "blocked on", "reason"].contains(&&*name.to_lowercase());
        let mut edited = String::new();
        for (line, quoted) in lines(text) {
            match field(line) {
                Some((name, _)) if !quoted && is_ours(name) => edited += &std::mem::take(&mut fields),
                _ => edited += line,
            }
        }
        if fields.is_empty() {
            return edited;
        }
        // Under the title, since the file may end inside a code block.
        let parts: Vec<_> = lines(text).collect();
        let above =
            parts.iter().position(|(line, quoted)| !quoted && title(line).is_some()).map_or(0, |at| at + 1);
        let (above, below) = text.split_at(parts[..above].iter().map(|(line, _)| line.len()).sum());
        format!("{}{newline}{newline}{fields}{below}", above.trim_end_matches(['\r', '\n']))
            .trim_start_matches(['\r', '\n'])
            .to_owned()
    }
}

fn reason_field(state: ItemState) -> Option<&'static str> {
    match state {
        ItemState::Blocked => Some("Blocked on"),
        ItemState::Refused => Some("Reason"),
        _ => None,
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first word that is not struck out says it. A list of states, as a template has, says nothing.
fn state_of(status: &str) -> ItemState {
    let words =
        status.split("~~").step_by(2).flat_map(|part| part.split(|letter: char| !letter.is_alphanumeric()));
    let states: Vec<ItemState> = (words.filter(|word| !word.is_empty()))
        .map(|word| serde_json::from_value(word.to_lowercase().into()).unwrap_or(ItemState::Unknown))
        .collect();
    match states[..] {
        [first, second, ..] if second != first && second != ItemState::Unknown => ItemState::Unknown,
        [first, ..] => first,
        [] => ItemState::Unknown,
    }
}

fn title(line: &str) -> Option<&str> {
    line.trim_start_matches('\u{feff}').strip_prefix('#')?.strip_prefix([' ', '\t', '\u{a0}'])
}

/// Each line with its ending, and whether it stands in a code block or a comment.
fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split_inclusive('\n').scan(None, |closing: &mut Option<&str>, line| {
        let start = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        let was_open = closing.is_some();
        *closing = match *closing {
            Some("-->") => (!line.contains("-->")).then_some("-->"),
            Some(fence) => (!start.starts_with(fence)).then_some(fence),
            None if start.starts_with("<!--") => (!line.contains("-->")).then_some("-->"),
            None => start.chars().next().filter(|mark| "`~".contains(*mark)).and_then(|mark| {
                let label = start.trim_start_matches(mark);
                Some(&start[..start.len() - label.len()])
                    .filter(|fence| fence.len() >= 3 && !label.contains('`'))
            }),
        };
        Some((line, was_open || closing.is_some()))
    })
}

/// Reads `**Name:** value` and `**Name**: value`, in a list or not.
fn field(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(['\u{feff}', ' ', '\t', '-']);
    let (name, value) = line.strip_prefix("* ").unwrap_or(line).strip_prefix("**")?.split_once(':')?;
    Some((
        name.trim_end_matches('*').trim(),
        value.trim_matches(|letter: char| letter == '*' || letter.is_whitespace()),
    ))
}
