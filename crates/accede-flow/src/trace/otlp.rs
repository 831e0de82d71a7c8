//! OpenTelemetry's JSON encoding, with the span names of its conventions for generative AI.

use std::collections::{BTreeMap, HashSet};

use accede_core::digest;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Execution, Span, Trace, list, names, spans};
use crate::{RunState, RunView};

const OPERATIONS: [&str; 4] = ["execute_tool", "invoke_agent", "invoke_node", "invoke_workflow"];
const EFFECT: &str = "accede.effect";
/// The span had not ended when it was exported.
const OPEN: &str = "accede.open";
const NAMING: [&str; 2] = ["gen_ai.tool.name", EFFECT];
const OK: u8 = 1;
const ERROR: u8 = 2;

pub fn read(requests: &[Value]) -> Result<Vec<Trace>, String> {
    let scopes = requests
        .iter()
        .flat_map(|request| list(&request["resourceSpans"]))
        .flat_map(|resource| list(&resource["scopeSpans"]));
    let (mut runs, mut seen) = (BTreeMap::<String, Vec<Execution>>::new(), HashSet::new());
    for span in scopes.flat_map(|scope| list(&scope["spans"])) {
        let (trace, whole) =
            (span["traceId"].as_str().unwrap_or_default(), span["name"].as_str().unwrap_or_default());
        // An exporter that retries sends a span twice.
        if span["spanId"].as_str().is_some_and(|id| !seen.insert((trace, id))) {
            continue;
        }
        let attribute =
            |key: &str| list(&span["attributes"]).iter().find(|attribute| attribute["key"] == key);
        let time = |key: &str| {
            span[key].as_str().and_then(|text| text.parse().ok()).or(span[key].as_u64().map(i128::from))
        };
        let name = whole
            .split_once(' ')
            .filter(|(operation, _)| OPERATIONS.contains(operation))
            .map_or(whole, |(_, name)| name);
        let others = NAMING.iter().filter_map(|key| attribute(key)?["value"]["stringValue"].as_str());
        let code = &span["status"]["code"];
        let failed = code == ERROR
            || code == "STATUS_CODE_ERROR"
            || attribute("error.type").or(attribute(OPEN)).is_some();
        let execution = Execution {
            names: [name].into_iter().chain(others).map(String::from).collect(),
            began: time("startTimeUnixNano").ok_or(format!("the span {whole:?} has no startTimeUnixNano"))?,
            succeeded: time("endTimeUnixNano").filter(|&end| end > 0 && !failed),
        };
        // Our own root span is the run, and no step of it.
        runs.entry(trace.to_owned())
            .or_default()
            .extend(attribute("accede.run").is_none().then_some(execution));
    }
    Ok(Trace::collect(runs))
}

/// The body of an export request: one span for the run, and beneath it one for each attempt.
pub fn export(view: &RunView) -> String {
    let (run, attempts) = (&view.summary, spans(view));
    let trace = digest(&(&run.run, run.started));
    let last = attempts.iter().map(|span| span.attempt.ended.unwrap_or(span.attempt.started)).max();
    let last = last.max(run.finished).unwrap_or(run.started);
    let span = |index: usize,
                operation: &str,
                name: &str,
                times: (Timestamp, Option<Timestamp>),
                error: Option<&str>,
                more: &[(&str, &str)]| {
        let open = times.1.is_none().then_some((OPEN, "true"));
        let attributes =
            [("gen_ai.operation.name", operation)].into_iter().chain(more.iter().copied()).chain(open);
        json!({
            "traceId": trace,
            "spanId": digest(&(&trace, index))[..16],
            "parentSpanId": if index == 0 { String::new() } else { digest(&(&trace, 0))[..16].to_owned() },
            "name": format!("{operation} {name}"),
            "kind": 1,
            "startTimeUnixNano": times.0.as_nanosecond().to_string(),
            "endTimeUnixNano": times.1.unwrap_or(last).as_nanosecond().to_string(),
            "attributes": attributes.map(attribute).collect::<Vec<_>>(),
            "status": match (error, times.1) {
                (Some(message), _) => json!({"code": ERROR, "message": message}),
                (None, Some(_)) => json!({"code": OK}),
                (None, None) => json!({}),
            },
        })
    };
    let error = run.reason.as_deref().filter(|_| run.state == RunState::Failed);
    let about = [("gen_ai.workflow.name", &*run.workflow), ("accede.run", &run.run)];
    let mut all = vec![span(0, "invoke_workflow", &run.workflow, (run.started, run.finished), error, &about)];
    for (index, Span { name, node, attempt }) in (1..).zip(attempts) {
        let (operation, key) = match node.kind.as_str() {
            "agent" | "a2a" => ("invoke_agent", "gen_ai.agent.name"),
            _ => ("execute_tool", "gen_ai.tool.name"),
        };
        let about: Vec<_> = [key, EFFECT]
            .into_iter()
            .zip(names(view, name, node))
            .chain([("accede.kind", &*node.kind)])
            .collect();
        all.push(span(
            index,
            operation,
            name,
            (attempt.started, attempt.ended),
            attempt.error.as_deref(),
            &about,
        ));
    }
    let resource = json!({"attributes": [attribute(("service.name", "accede"))]});
    format!(
        "{}\n",
        json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "accede"}, "spans": all}]}]})
    )
}

fn attribute((key, value): (&str, &str)) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}
