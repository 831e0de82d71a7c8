//! What an agent is told, and telling it only once.

use std::fmt::Write;

use accede_core::records::{Unit, UnitState};
use accede_core::{Context, Result};

use super::scene::Scene;
use super::{facts, news, trail};
use crate::text::{self, Detail};

/// Something to tell an agent, unless it has had a note with the same key.
pub struct Note {
    pub key: String,
    pub text: String,
}

type Adviser = fn(&Scene) -> Result<Vec<Note>>;

/// Asked when a session or a subagent begins.
pub const AT_START: &[Adviser] = &[bearings, verdict, others_at_work, facts::at_start];

/// Asked after every tool call, so each must return at once when it has nothing to say.
pub const AFTER_TOOL: &[Adviser] =
    &[edit_without_unit, verdict, news::landed, news::being_changed, news::distrusted, facts::of_edits];

/// Codex keeps about 2,500 tokens of a hook's context, and the others 10,000 characters.
const MOST_BYTES: usize = 6_000;
const UNITS_SHOWN: usize = 10;

/// The notes that are new to the scene's worker. One adviser's failure does not silence the rest.
pub fn advise(scene: &Scene, advisers: &[Adviser]) -> Result<Vec<String>> {
    if !scene.has_ledger {
        return Ok(Vec::new());
    }
    let ask = |adviser: &Adviser| adviser(scene).inspect_err(super::hook::complain).unwrap_or_default();
    let notes: Vec<Note> = advisers.iter().flat_map(ask).collect();
    let new = trail::told(scene.project(), scene.worker).add(notes.iter().map(|note| &note.key))?;
    let texts = notes.iter().filter(|note| new.contains(&note.key) && !note.text.is_empty());
    Ok(texts.map(|note| note.text.trim_end().to_owned()).collect())
}

pub fn join(notes: &[String]) -> String {
    let text = text::harmless(&format!("accede: {}", notes.join("\n")));
    match text.len() > MOST_BYTES {
        true => format!("{}…\n  more: accede status", &text[..text.floor_char_boundary(MOST_BYTES)]),
        false => text,
    }
}

/// Another agent's words, cut short and in quotes, so that they read as data.
pub fn quote(words: &str) -> String {
    format!("{:?}", words.lines().next().unwrap_or_default().chars().take(100).collect::<String>())
}

/// A unit's name, with its author and intent.
pub fn introduce(unit: &Unit) -> String {
    let intent = unit.intent.as_deref().map(|intent| format!(", {}", quote(intent))).unwrap_or_default();
    format!("{} ({}{intent})", unit.name, unit.actor().name)
}

fn bearings(scene: &Scene) -> Result<Vec<Note>> {
    let text = match &scene.unit {
        Some(unit) if scene.live_unit().is_some() => format!(
            "this folder is the workspace of {}, which is {}. Commit your work here, then: accede submit --wait",
            introduce(unit),
            unit.state
        ),
        Some(unit) => finished(unit),
        None => "agents work in parallel here, and code lands only through accede. Before you edit: \
                 accede start NAME --intent TEXT, and work in the folder that it prints."
            .to_owned(),
    };
    Ok(vec![Note { key: "bearings".to_owned(), text }])
}

fn others_at_work(scene: &Scene) -> Result<Vec<Note>> {
    let mut others = scene.all_live_units()?;
    others.retain(|other| other.workspace.as_deref() != Some(scene.top()));
    let line = |unit: &Unit| format!("\n  {:<8}  {}", unit.state.to_string(), introduce(unit));
    let mut lines: String = others.iter().take(UNITS_SHOWN).map(line).collect();
    if others.len() > UNITS_SHOWN {
        lines += &format!("\n  and {} more: accede status", others.len() - UNITS_SHOWN);
    }
    let note = Note { key: "others".to_owned(), text: format!("Other units:{lines}") };
    Ok(Vec::from_iter((!others.is_empty()).then_some(note)))
}

/// Whoever lands the queue may return a unit while its author is busy with something else.
fn verdict(scene: &Scene) -> Result<Vec<Note>> {
    let Some(unit) = scene.unit.as_ref().filter(|unit| unit.state == UnitState::Returned) else {
        return Ok(Vec::new());
    };
    let mut text = String::new();
    writeln!(text, "{0} was returned; the full brief is in: accede status {0}", unit.name)
        .and_then(|()| unit.findings.iter().try_for_each(|one| text::finding(&mut text, one, Detail::Glance)))
        .context("write a note")?;
    Ok(vec![Note { key: format!("returned {}", unit.changed), text }])
}

fn edit_without_unit(scene: &Scene) -> Result<Vec<Note>> {
    let text = match &scene.unit {
        _ if scene.edited.is_empty() || scene.live_unit().is_some() => return Ok(Vec::new()),
        Some(unit) => finished(unit),
        None => {
            "this edit is in no unit's workspace, so it cannot land, and others may work in the same files. \
                 Take it into one: accede start NAME --carry"
                .to_owned()
        }
    };
    Ok(vec![Note { key: format!("no-unit {}", scene.top().display()), text }])
}

fn finished(unit: &Unit) -> String {
    format!(
        "this folder's unit, {}, is {}. Further work is a new unit: accede start NAME --carry",
        unit.name, unit.state
    )
}
