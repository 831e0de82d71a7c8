//! An `a2a` node: one task at another agent, from its first message to its end.

use std::time::{Duration, Instant};

use accede_core::Span;
use accede_engine::{Engine, Progress};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::client::{Client, Fault};
use super::{content, list, part};
use crate::definition::Remote;
use crate::journal::Journal;
use crate::nodes::{Job, Outcome, Services};
use crate::records::{Trigger, Wait};

const FIRST_POLL: Duration = Duration::from_millis(20);
const SLOWEST_POLL: Duration = Duration::from_secs(2);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);
/// Authorisation is given to the agent by another way, so only asking it again can tell.
const ASK_AGAIN: SignedDuration = SignedDuration::from_mins(5);

pub fn ask(job: &Job, services: &Services, remote: &Remote, note: &dyn Fn(Value)) -> Outcome {
    follow(job, services, remote, note).unwrap_or_else(Outcome::Failed)
}

fn follow(job: &Job, services: &Services, remote: &Remote, note: &dyn Fn(Value)) -> Result<Outcome, String> {
    let (step, limit, started) = (&job.step, job.step.definition().time_limit(), Instant::now());
    let left = || limit.saturating_sub(started.elapsed());
    let client = Client::connect(remote, left())?;
    // A message that is sent again after a crash has the same id, for agents that deduplicate.
    let send = |value: &Value, task: &Value| {
        let id = step.unit_name(step.slot, (job.retries, job.repairs, &task["status"], value));
        let mut message = json!({"messageId": id, "role": "ROLE_USER", "parts": [part(value)]});
        if !task.is_null() {
            (message["taskId"], message["contextId"]) = (task["id"].clone(), task["contextId"].clone());
        }
        let configuration = json!({"returnImmediately": true, "historyLength": 0});
        client
            .call("SendMessage", json!({"message": message, "configuration": configuration}), left())
            .map_err(Fault::reason)
    };
    let (id, mut task) = match &job.memo {
        Value::Null => {
            let mut answer = send(&step.args.clone().unwrap_or_else(|| json!(step)), &Value::Null)?;
            if let Some(message) = answer.get("message") {
                return Ok(Outcome::Done(content(list(&message["parts"])), None));
            }
            let task = answer.get_mut("task").map(Value::take).filter(|task| task["id"].is_string());
            let task = task.ok_or("SendMessage: the answer has neither a task nor a message")?;
            note(task["id"].clone());
            (task["id"].clone(), task)
        }
        known => (known.clone(), Value::Null),
    };
    let label = step.slot.label(step.name());
    let mut reply = services.replies.get(&label).filter(|_| !job.memo.is_null());
    let (mut answered, mut pause, mut trouble) = (None, FIRST_POLL, String::new());
    loop {
        let said = content(list(&task["status"]["message"]["parts"]));
        let words = said.as_str().map_or_else(|| said.to_string(), String::from);
        match task["status"]["state"].as_str().unwrap_or_default().trim_start_matches("TASK_STATE_") {
            "COMPLETED" => {
                let parts = list(&task["artifacts"]).iter().flat_map(|artifact| list(&artifact["parts"]));
                return Ok(Outcome::Done(
                    Some(content(parts)).filter(|output| !output.is_null()).unwrap_or(said),
                    None,
                ));
            }
            state @ ("FAILED" | "CANCELED" | "REJECTED") => {
                let cause = if said.is_null() { String::new() } else { format!(": {words}") };
                return Err(format!("the agent's task is {}{cause}", state.to_lowercase()));
            }
            // The agent has not taken the reply up yet.
            _ if answered.as_ref() == Some(&task["status"]) => {}
            state @ ("INPUT_REQUIRED" | "AUTH_REQUIRED") => match reply.take() {
                Some(reply) => answered = send(reply, &task).map(|_| Some(task["status"].clone()))?,
                None => return Ok(interrupted(job, &label, state == "AUTH_REQUIRED", &words)),
            },
            _ => {}
        }
        job.rest(pause.min(left()));
        pause = (pause * 3 / 2).min(SLOWEST_POLL);
        if step.is_stopped() || left().is_zero() {
            // Whoever takes the run over goes on with the task, if the journal has it.
            let is_known = || {
                services
                    .engine
                    .read(|state| Journal::load(state, step.run(), Some(&step.shared.workflow)))
                    .is_ok_and(|journal| journal.of(step.slot).memo == id)
            };
            let cancelled = if step.is_stopped() && is_known() { Ok(()) } else { cancel(&client, &id) };
            let fate = cancelled.map_or_else(
                |cause| format!("could not be cancelled ({cause})"),
                |()| "was cancelled".into(),
            );
            return Err(format!("it timed out after {}{trouble}; the agent's task {id} {fate}", Span(limit)));
        }
        match client.call("GetTask", json!({"id": id, "historyLength": 0}), left()) {
            Ok(current) => (task, trouble) = (current, String::new()),
            Err(Fault::Unreachable(cause)) => trouble = format!(" ({cause})"),
            Err(Fault::Refused(cause)) => return Err(cause),
        }
    }
}

fn interrupted(job: &Job, label: &str, needs_authority: bool, words: &str) -> Outcome {
    let resume = format!("accede flow resume {}", job.step.run());
    let reply = format!("{resume} --reply {}", accede_core::quoted(&format!("{label}=TEXT")));
    let (need, hint) = match needs_authority {
        true => ("authorisation", format!("give it as the agent says, then: {resume}")),
        false => ("input", reply),
    };
    let trigger =
        Trigger { due: needs_authority.then(|| Timestamp::now() + ASK_AGAIN), ..Trigger::default() };
    Outcome::Waiting(Wait {
        reason: format!("the agent needs {need}: {words}"),
        hints: vec![hint],
        unknown: false,
        trigger,
    })
}

fn cancel(client: &Client, id: &Value) -> Result<(), String> {
    client.call("CancelTask", json!({ "id": id }), CANCEL_TIMEOUT).map(drop).map_err(Fault::reason)
}

/// Cancels the tasks that a run left open when it failed or was cancelled.
pub fn cancel_tasks(engine: &Engine, journal: &Journal) {
    for slot in journal.slots() {
        let progress = journal.of(slot);
        let is_open = progress.abandoned && !progress.memo.is_null();
        if let Some(remote) = journal.workflow.node(slot.node).a2a.as_ref().filter(|_| is_open)
            && let Err(cause) =
                Client::connect(remote, CANCEL_TIMEOUT).and_then(|client| cancel(&client, &progress.memo))
        {
            engine.report(Progress::Note(&format!(
                "the agent's task {} could not be cancelled: {cause}",
                progress.memo
            )));
        }
    }
}
