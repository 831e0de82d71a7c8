//! AgentInspect's JSON Lines, schema 0.1.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Execution, Span, Trace, names, spans};
use crate::RunView;

/// Its times are in milliseconds, so the order of the lines is the finer clock.
pub fn read(events: &[Value]) -> Result<Vec<Trace>, String> {
    let (mut runs, mut steps) = (BTreeMap::<String, Vec<Execution>>::new(), HashMap::new());
    for (moment, event) in (0..).zip(events) {
        let text = |key: &str| event[key].as_str().ok_or(format!("event {} has no {key}", moment + 1));
        let executions = runs.entry(text("runId")?.to_owned()).or_default();
        match text("event")? {
            "step_started" => {
                steps.insert((text("runId")?, text("stepId")?), executions.len());
                let name = text("name")?;
                let names = [name.strip_prefix("tool:").unwrap_or(name)]
                    .into_iter()
                    .chain(event["metadata"]["effect"].as_str());
                executions.push(Execution {
                    names: names.map(String::from).collect(),
                    began: moment,
                    succeeded: None,
                });
            }
            "step_completed" if event["status"] == "success" => {
                let step = steps.get(&(text("runId")?, text("stepId")?));
                step.into_iter().for_each(|&step| executions[step].succeeded = Some(moment));
            }
            _ => {}
        }
    }
    Ok(Trace::collect(runs))
}

/// Every attempt is a step of the type `tool`, since AgentInspect's rules see no other.
pub fn export(view: &RunView) -> String {
    let run = &view.summary;
    let event = |name: &str, at: Timestamp, mut fields: Value| {
        (fields["schemaVersion"], fields["event"]) = ("0.1".into(), name.into());
        (fields["runId"], fields["timestamp"]) = (run.run.as_str().into(), at.as_millisecond().into());
        (at, fields)
    };
    let ending = |started: Timestamp, ended: Timestamp, error: Option<&String>| {
        let (end, status) = (ended.as_millisecond(), if error.is_some() { "error" } else { "success" });
        let mut fields =
            json!({"status": status, "endTime": end, "durationMs": end - started.as_millisecond()});
        error.into_iter().for_each(|message| fields["error"] = json!({ "message": message }));
        fields
    };
    let mut steps = Vec::new();
    for (index, Span { name, node, attempt }) in spans(view).into_iter().enumerate() {
        let (id, start) = (format!("step-{index}"), attempt.started.as_millisecond());
        let metadata = json!({"toolName": name, "kind": node.kind, "effect": names(view, name, node).nth(1)});
        let fields =
            json!({"stepId": id, "name": name, "type": "tool", "startTime": start, "metadata": metadata});
        steps.push(event("step_started", attempt.started, fields));
        if let Some(ended) = attempt.ended {
            let mut fields = ending(attempt.started, ended, attempt.error.as_ref());
            fields["stepId"] = id.into();
            steps.push(event("step_completed", ended, fields));
        }
    }
    steps.sort_by_key(|(at, _)| *at);
    let first = event(
        "run_started",
        run.started,
        json!({"name": run.workflow, "startTime": run.started.as_millisecond()}),
    );
    let last = run
        .finished
        .map(|finished| event("run_completed", finished, ending(run.started, finished, run.reason.as_ref())));
    [first].into_iter().chain(steps).chain(last).map(|(_, event)| format!("{event}\n")).collect()
}
