//! One run of the agent: paying for it, starting it, and reading what it reports.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use accede_core::records::Unit;
use accede_core::{Amount, Context, Error, Result};
use accede_engine::process::Process;
use serde_json::Value;

use super::brief::REPORTING;
use super::job::Job;
use super::runs::Run;
use crate::ops::agent::as_agent;
use crate::ops::budget::{BudgetCharge, BudgetSettle};
use crate::ops::record::RecordRun;

/// What an agent reported, in lines of its output that start with a keyword.
#[derive(Default)]
pub struct Said {
    pub verified: Vec<String>,
    pub not_verified: Vec<String>,
    pub blocked: Option<String>,
    cost: Option<Amount>,
    unread_cost: Option<String>,
    /// How it ended, unless it succeeded.
    pub failure: Option<String>,
}

impl Said {
    fn hear(&mut self, line: &str) {
        // Claude Code's `--output-format json` ends with one object that holds the answer and the cost.
        if let Ok(Value::Object(result)) = serde_json::from_str(line) {
            result
                .get("result")
                .and_then(Value::as_str)
                .into_iter()
                .flat_map(str::lines)
                .for_each(|line| self.hear_text(line));
            let cost = result.get("total_cost_usd").and_then(Value::as_f64);
            self.cost = cost.and_then(|cost| format!("{cost:.6}").parse().ok()).or(self.cost);
        }
        self.hear_text(line);
    }

    fn hear_text(&mut self, line: &str) {
        // Models write these lines as Markdown. One that only echoes the brief reports nothing.
        let is_echo = REPORTING.lines().any(|told| told == line);
        let Some((keyword, text)) = line.split_once(':').filter(|_| !is_echo) else { return };
        let text = text.trim_start_matches(['*', '`']).trim();
        let text = if keyword.contains('`') { text.trim_end_matches('`') } else { text }.to_owned();
        let is_nothing =
            ["none", "no", "nothing", "n/a"].contains(&&*text.trim_end_matches('.').to_lowercase());
        match keyword.trim_matches(['*', '`', '-', '#', ' ']) {
            "VERIFIED" => self.verified.push(text),
            "NOT VERIFIED" => self.not_verified.push(text),
            "BLOCKED" if !is_nothing => self.blocked = Some(text),
            "COST" if !is_nothing => match text.trim_matches(is_beside_number).parse() {
                Ok(cost) => self.cost = Some(cost),
                Err(_) => self.unread_cost = Some(text),
            },
            _ => {}
        }
    }
}

/// As in `$1.25` or `**2.5 USD**`. A unit that changes the number, such as cents, is not among these.
fn is_beside_number(character: char) -> bool {
    " *`$€£USDER".contains(character)
}

impl Job<'_> {
    pub fn run_agent(&mut self, unit: &Unit, workspace: &Path, brief: &str) -> Result<Said> {
        let (engine, supervision) = (&self.caller.engine, self.supervision);
        let id = format!("{}-{}-{}", unit.name, self.presence.token, self.runs + 1);
        let folder = engine.project.state_dir.join("runs");
        let (brief_path, log_path) = (folder.join(format!("{id}.brief")), folder.join(format!("{id}.log")));
        self.charge(&id)?;
        let files = fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&brief_path, brief))
            .and_then(|()| fs::File::create(&log_path));
        let log = files.context(format_args!("write in {}", folder.display()))?;

        // Recorded first, so that a run whose supervisor is killed still counts.
        let arrival = self.arrived.take().map(|arrived| arrived.elapsed()).unwrap_or_default();
        let mut run = Run::new(&id, &unit.name, arrival, supervision.cost);
        self.agent.perform(&RecordRun { agent_run: run.clone() })?;
        self.runs += 1;

        let said = RefCell::new(Said::default());
        let label = if supervision.jobs.is_some() { format!("{}: ", unit.name) } else { String::new() };
        let on_line = |line: &str| {
            // A full disk must not end the agent.
            let _ = writeln!(&log, "{line}");
            self.caller.note(&format!("{label}{line}"));
            said.borrow_mut().hear(line);
        };
        let process = Process::program(&self.command(), workspace);
        let mut process = as_agent(process, &engine.rules()?.policy, &self.agent.actor, unit, workspace)
            .env("ACCEDE_BRIEF", &brief_path)
            .env("ACCEDE_RUN", self.runs.to_string());
        if let Some(item) = &self.item {
            process = process.env("ACCEDE_ITEM", &item.name);
        }
        let started = Instant::now();
        let finished = process
            .stdin(brief)
            .timeout(supervision.timeout.0)
            .hold(self.presence.share()?)
            .on_line(&on_line)
            .run();

        let mut said = said.into_inner();
        if let Some(text) = said.unread_cost.as_ref().filter(|_| said.cost.is_none()) {
            self.caller
                .note(&format!("{label}the cost {text:?} is no number such as 0.42, so it was not recorded"));
        }
        let cost = if finished.is_ok() { said.cost } else { Some(Amount::ZERO) };
        run.finish(started.elapsed(), cost);
        self.agent.perform(&RecordRun { agent_run: run.clone() })?;
        if let Some((name, amount)) =
            supervision.budget.clone().zip(cost).filter(|_| supervision.cost.is_some() || finished.is_err())
        {
            self.caller.perform(&BudgetSettle { name, amount, key: id })?;
        }
        let finished = finished?;
        said.failure = (!finished.succeeded()).then(|| {
            let last = finished.tail.lines().last().map(|line| format!(" ({line})")).unwrap_or_default();
            format!("the agent {}{last}; its output is in {}", finished.ending, log_path.display())
        });
        Ok(said)
    }

    /// A relative path to the agent means what it did where it was typed.
    fn command(&self) -> Vec<String> {
        let mut words = self.supervision.command.clone();
        if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
            *program = self.caller.directory.join(&*program).to_string_lossy().into_owned();
        }
        words
    }

    fn charge(&self, key: &str) -> Result<()> {
        let Some(name) = self.supervision.budget.clone() else { return Ok(()) };
        let charge =
            BudgetCharge { name, amount: self.supervision.estimate(), key: key.to_owned(), estimate: true };
        match self.caller.perform(&charge)?.findings.into_iter().next() {
            Some(finding) => Err(finding
                .hints
                .iter()
                .fold(Error::refused(&finding.code.to_string(), &finding.message), Error::hint)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cost_is_read_beside_a_currency_and_never_guessed() {
        for (line, cost) in
            [("COST: $1.25", Some("1.25")), ("**COST: 2.5 USD**", Some("2.5")), ("COST: 40 cents", None)]
        {
            let mut said = super::Said::default();
            said.hear(line);
            assert_eq!(
                (said.cost, said.unread_cost.is_some()),
                (cost.map(|cost| cost.parse().unwrap()), cost.is_none())
            );
        }
    }
}
