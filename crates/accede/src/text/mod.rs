//! Plain text for the things that many responses hold. Most readers are agents with little room to spare.

mod entry;
pub mod fact;

use std::fmt::{Result, Write};

use accede_core::Finding;
use accede_core::records::{EffectState, UnitState};
use accede_engine::view::{EffectView, UnitView};
use jiff::Timestamp;

use crate::ops::Report;
pub use entry::describe;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// What is wrong, and what to do.
    Glance,
    /// With all that a repair needs.
    Brief,
}

impl Report for UnitView {
    fn write(&self, out: &mut dyn Write) -> Result {
        unit(out, self, Detail::Brief)
    }
}

pub fn unit(out: &mut dyn Write, unit: &UnitView, detail: Detail) -> Result {
    write!(out, "{:<9}  {}", unit.state.to_string(), unit.unit)?;
    let mut notes: Vec<String> = unit.task.iter().map(|task| format!("task {task}")).collect();
    notes.extend(unit.commit.iter().map(|commit| format!("as {}", commit.short())));
    notes.extend(unit.uncommitted.filter(|&count| count > 0).map(|count| format!("{count} uncommitted")));
    if detail == Detail::Glance {
        notes.extend([unit.author.clone(), ago(unit.since)]);
    }
    writeln!(out, "{}", aside(&notes))?;
    let at_work = matches!(unit.state, UnitState::Open | UnitState::Returned);
    if let Some(workspace) = unit.workspace.as_ref().filter(|_| at_work && detail == Detail::Brief) {
        writeln!(out, "  workspace: {}", workspace.display())?;
        unit.ports.iter().try_for_each(|port| writeln!(out, "  port: {port}"))?;
    }
    unit.findings.iter().try_for_each(|one| finding(out, one, detail))?;
    let is_news = |effect: &&EffectView| detail == Detail::Brief || effect.state != EffectState::Done;
    unit.effects.iter().filter(is_news).try_for_each(|one| effect(out, one, "  "))?;
    match unit.state {
        _ if detail == Detail::Glance => Ok(()),
        UnitState::Open => writeln!(out, "  next: work there, commit, then: accede submit --wait"),
        UnitState::Queued if !unit.findings.iter().any(Finding::blocks) => {
            writeln!(out, "  next: accede status {} --wait, or accede land", unit.unit)
        }
        _ => Ok(()),
    }
}

pub fn finding(out: &mut dyn Write, finding: &Finding, detail: Detail) -> Result {
    let warning = if finding.blocks() { "" } else { "warning, " };
    writeln!(out, "  {warning}{}: {}", finding.code, finding.message.replace('\n', "\n    "))?;
    if detail == Detail::Brief {
        let unsaid = finding.locations.iter().filter(|location| !finding.message.contains(&location.path));
        unsaid.take(10).try_for_each(|location| writeln!(out, "    also {location}"))?;
        let other = finding.with.first().map_or("the other unit", String::as_str);
        for (title, text) in
            [("its output ends".to_owned(), &finding.output), (format!("{other} changed"), &finding.change)]
        {
            if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
                writeln!(out, "  {title}:")?;
                text.lines().try_for_each(|line| writeln!(out, "    | {line}"))?;
            }
        }
    }
    hints(out, &finding.hints)
}

/// Findings under a heading, or nothing if there are none.
pub fn refusal(out: &mut dyn Write, heading: &str, findings: &[Finding]) -> Result {
    if !findings.is_empty() {
        writeln!(out, "{heading}")?;
    }
    findings.iter().try_for_each(|one| finding(out, one, Detail::Brief))
}

pub fn effect(out: &mut dyn Write, effect: &EffectView, indent: &str) -> Result {
    write!(out, "{indent}{} {}", effect.id, effect.name)?;
    effect.key.iter().try_for_each(|key| write!(out, " {key}"))?;
    write!(out, ": {}", effect.state)?;
    effect.not_before.iter().try_for_each(|at| write!(out, " until {at:.0}"))?;
    effect.reason.iter().try_for_each(|reason| write!(out, " ({reason})"))?;
    writeln!(out)?;
    hints(out, &effect.hints)
}

pub fn plain(report: &impl Report) -> String {
    let mut text = String::new();
    report.write(&mut text).expect("a string takes any text");
    text
}

pub fn error(error: &accede_core::Error) -> String {
    let mut plain = format!("error: {error}\n");
    hints(&mut plain, &error.hints).expect("a string takes any text");
    plain
}

pub fn hints(out: &mut dyn Write, hints: &[String]) -> Result {
    let label = |index| if index == 0 { "next:" } else { "" };
    hints.iter().enumerate().try_for_each(|(index, hint)| writeln!(out, "  {:<5} {hint}", label(index)))
}

/// Notes in brackets, for the end of a line.
pub fn aside(notes: &[String]) -> String {
    if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) }
}

pub fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s ago"),
        seconds @ ..3_600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3_600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// Agents wrote much of what is printed, so it must not be able to steer a terminal.
pub fn harmless(text: &str) -> String {
    let steers = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n").replace(steers, "\u{fffd}")
}
