//! Runs as plain text.

use std::fmt::{Result, Write};

use accede_flow::{NodeState, NodeView, RunState, RunSummary, RunView, elapsed};
use jiff::Timestamp;

use super::{Runs, Shown};
use crate::ops::Report;
use crate::text::{ago, hints};

const BAR: usize = 20;

fn heading(out: &mut dyn Write, run: &RunSummary) -> Result {
    let mut notes = vec![run.workflow.clone(), run.actor.clone(), ago(run.started)];
    notes.extend(run.finished.map(|finished| format!("took {}", elapsed(run.started, finished))));
    notes.extend(run.cancelled.then(|| "cancelled".to_owned()));
    notes.extend(run.unattended.then(|| "nobody is advancing it".to_owned()));
    writeln!(out, "{:<7}  {}  ({})", run.state.to_string(), run.run, notes.join(", "))
}

fn indented(text: &str, indent: &str) -> String {
    text.replace('\n', &format!("\n{indent}"))
}

fn ending(out: &mut dyn Write, run: &RunView) -> Result {
    let RunSummary { run: id, state, reason, unattended, .. } = &run.summary;
    let all = || run.nodes.values().flat_map(|node| node.items.iter().chain([node]));
    let mut next: Vec<String> = all().flat_map(|node| node.hints.clone()).collect();
    if (*state == RunState::Waiting || *unattended) && !next.iter().any(|hint| hint.contains("flow resume")) {
        next.push(format!("{}accede flow resume {id}", if next.is_empty() { "" } else { "then: " }));
    }
    let is_told = |reason: &str| {
        all().any(|node| {
            node.state == NodeState::Failed && node.reason.as_ref().is_some_and(|own| reason.ends_with(own))
        })
    };
    reason
        .iter()
        .filter(|reason| !is_told(reason))
        .try_for_each(|reason| writeln!(out, "  {}", indented(reason, "    ")))?;
    if !run.output.is_null() {
        writeln!(out, "  output: {}", run.output)?;
    }
    hints(out, &next)
}

/// Only what a reader must act on or know.
impl Report for RunView {
    fn write(&self, out: &mut dyn Write) -> Result {
        heading(out, &self.summary)?;
        for (name, node) in self.in_order() {
            let waiting = node.items.iter().filter(|item| item.state == NodeState::Waiting);
            let items = waiting.map(|item| (format!("{name}[{}]", item.position), item));
            for (name, node) in
                items.chain([(name.to_owned(), node)]).filter(|(_, node)| node.state != NodeState::Skipped)
            {
                node.reason.iter().try_for_each(|reason| {
                    writeln!(out, "  {name} {}: {}", verb(node.state), indented(reason, "    "))
                })?;
            }
        }
        ending(out, self)
    }
}

fn verb(state: NodeState) -> String {
    if state == NodeState::Failed { "failed".to_owned() } else { format!("is {state}") }
}

/// Draws nodes along one time axis.
struct Tree {
    started: Timestamp,
    ended: Timestamp,
    width: usize,
}

impl Tree {
    fn node(&self, out: &mut dyn Write, stem: &str, is_last: bool, name: &str, node: &NodeView) -> Result {
        let label = format!("{stem}{}─ {name}", if is_last { '└' } else { '├' });
        let mut line = format!("{label:<0$}  {1:<8}  {2:<7}", self.width, node.kind, node.state.to_string());
        if let Some(started) = node.started() {
            let ended = node
                .all_attempts()
                .map(|attempt| attempt.ended.unwrap_or(self.ended))
                .max()
                .unwrap_or(started);
            let (from, to) = (self.column(started), self.column(ended));
            let bar = format!("{}{}", " ".repeat(from), "█".repeat(to.saturating_sub(from) + 1));
            let offset = format!("+{}", elapsed(self.started, started));
            line += &format!("  {offset:>7} {:>6}  {bar:<BAR$}", node.took().unwrap_or_default());
        }
        if !node.after.is_empty() {
            line += &format!("  after {}", node.after.join(", "));
        }
        writeln!(out, "{}", line.trim_end())?;
        let stem = format!("{stem}{}  ", if is_last { ' ' } else { '│' });
        let earlier = node.attempts.iter().take(node.attempts.len().saturating_sub(1)).zip(1..);
        let earlier = earlier
            .filter_map(|(attempt, number)| Some(format!("attempt {number}: {}", attempt.error.as_ref()?)));
        earlier
            .chain(node.reason.clone())
            .try_for_each(|note| writeln!(out, "{stem}  {}", indented(&note, &format!("{stem}    "))))?;
        node.items.iter().try_for_each(|item| {
            self.node(
                out,
                &stem,
                item.position + 1 == node.items.len(),
                &format!("[{}]", item.position),
                item,
            )
        })
    }

    fn column(&self, at: Timestamp) -> usize {
        let share = at.duration_since(self.started).as_secs_f64()
            / self.ended.duration_since(self.started).as_secs_f64();
        ((share * BAR as f64) as usize).min(BAR - 1)
    }
}

impl Report for Shown {
    fn write(&self, out: &mut dyn Write) -> Result {
        let Self { run, export: None } = self else {
            return out.write_str(self.export.as_deref().unwrap_or_default());
        };
        heading(out, &run.summary)?;
        let width = run.nodes.keys().map(String::len).max().unwrap_or(0).max(8) + 3;
        let tree = Tree {
            started: run.summary.started,
            ended: run.summary.finished.unwrap_or_else(Timestamp::now),
            width,
        };
        for (name, node) in run.in_order() {
            tree.node(out, "", node.position + 1 == run.nodes.len(), name, node)?;
        }
        ending(out, run)
    }
}

impl Report for Runs {
    fn write(&self, out: &mut dyn Write) -> Result {
        if self.runs.is_empty() {
            writeln!(out, "no runs")?;
        }
        self.runs.iter().try_for_each(|run| heading(out, run))
    }
}
