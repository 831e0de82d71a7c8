//! Nodes that are commands. Outputs reach them on standard input, and never in their text.

use accede_core::{Context, Result, Span};
use accede_engine::Progress;
use accede_engine::process::{Ending, Finished, Process};
use serde_json::Value;

use super::{Job, Outcome, Services, agent_of, failure};
use crate::Step;

pub fn run(job: &Job, services: &Services, script: &str) -> Result<Outcome> {
    let finished = execute(job, services, script)?;
    let fault = match accede_core::exact_json(&finished.stdout) {
        _ if !finished.succeeded() => ending(&job.step, &finished),
        _ if finished.overflowed => "printed more than the limit of 1 MiB".to_owned(),
        Ok(output) => return Ok(Outcome::Done(output, None)),
        Err(_) if finished.stdout.trim_ascii().is_empty() => return Ok(Outcome::Done(Value::Null, None)),
        Err(cause) => format!("printed no valid JSON ({cause})"),
    };
    // A test that fails says why on either stream, but a wrong output would crowd its cause out.
    let said = if finished.succeeded() || finished.overflowed { &finished.stderr } else { &finished.tail };
    Ok(Outcome::Failed(describe("the command", &fault, said)))
}

pub fn repair(job: &Job, services: &Services, script: &str) -> Result<()> {
    match execute(job, services, script)? {
        finished if finished.succeeded() => Ok(()),
        finished => Err(failure(describe("the repair", &ending(&job.step, &finished), &finished.tail))),
    }
}

fn execute(job: &Job, services: &Services, script: &str) -> Result<Finished> {
    let step = &job.step;
    let on_line = |line: &str| services.engine.report(Progress::Output(line));
    let process = Process::shell(script, &services.folder);
    let process = process.env("ACCEDE_AGENT", agent_of(step, step.slot.node).name);
    prepare(process, step, services)?.on_line(&on_line).run()
}

/// Gives a command what every node's command gets, and its limits.
pub fn prepare<'a>(process: Process<'a>, step: &'a Step, services: &Services) -> Result<Process<'a>> {
    Ok(process
        .without(services.secrets()?)
        .env("ACCEDE_FLOW_RUN", step.run())
        .env("ACCEDE_FLOW_NODE", step.name())
        .env("ACCEDE_FLOW_FOLDER", &services.folder)
        .stdin(serde_json::to_string(step).context("write a node's input")? + "\n")
        .timeout(step.definition().time_limit())
        .stop_when(&step.shared.stopped))
}

/// Completes the sentence "the command …".
pub fn ending(step: &Step, finished: &Finished) -> String {
    match finished.ending {
        Ending::TimedOut => format!("timed out after {}", Span(step.definition().time_limit())),
        other => other.to_string(),
    }
}

pub fn describe(what: &str, fault: &str, output: &str) -> String {
    format!("{what} {fault}{}{output}", if output.is_empty() { "" } else { ":\n" })
}
