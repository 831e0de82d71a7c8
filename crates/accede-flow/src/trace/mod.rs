//! What runs did, ours or another framework's, in the one form that contracts judge.

mod adk;
mod inspect;
mod mermaid;
mod otlp;

use std::collections::{BTreeMap, HashMap};

use accede_core::source::Source;
use accede_core::{Error, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::{Attempt, NodeView, RunView, list};
pub use inspect::export as to_agent_inspect;
pub use mermaid::export as to_mermaid;
pub use otlp::export as to_otlp;

pub const LARGEST_TRACE: usize = 64 << 20;

/// One run.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub run: String,
    pub executions: Vec<Execution>,
}

/// One attempt at a step. Its moments serve only to be compared with others of its run.
#[derive(Clone, Debug)]
pub struct Execution {
    /// The names by which a contract can refer to it.
    pub names: Vec<String>,
    pub began: i128,
    pub succeeded: Option<i128>,
}

impl Trace {
    pub fn of(view: &RunView) -> Self {
        let execution = |Span { name, node, attempt }| Execution {
            names: names(view, name, node).map(String::from).collect(),
            began: attempt.started.as_nanosecond(),
            succeeded: attempt.ended.filter(|_| attempt.error.is_none()).map(Timestamp::as_nanosecond),
        };
        Self { run: view.summary.run.clone(), executions: spans(view).into_iter().map(execution).collect() }
    }

    /// Reads the runs in a file of JSON or JSON Lines, in any format that is known.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Self>> {
        let source = Source::within(LARGEST_TRACE, file, "bad-trace", bytes)?;
        let mut records = Vec::new();
        for value in serde_json::Deserializer::from_str(source.text).into_iter::<Value>() {
            match value
                .map_err(|cause| source.error(Some(cause.line()), &format!("this is not JSON: {cause}")))?
            {
                Value::Array(items) => records.extend(items),
                // An ADK session.
                Value::Object(mut session) if session.get("events").is_some_and(Value::is_array) => {
                    records.extend(session["events"].as_array_mut().map(std::mem::take).unwrap_or_default());
                }
                record => records.push(record),
            }
        }
        let has = |key: &str| records.iter().any(|record| record.get(key).is_some());
        let traces: Result<_, String> = if has("resourceSpans") {
            otlp::read(&records)
        } else if has("invocationId") || has("invocation_id") {
            adk::read(&records)
        } else if has("runId") {
            inspect::read(&records)
        } else if has("nodes") {
            let read = |record: &Value| {
                RunView::deserialize(record).map(|view| Self::of(&view)).map_err(|cause| cause.to_string())
            };
            records.iter().map(read).collect()
        } else {
            Ok(Vec::new())
        };
        let wrong = |cause: &str| Error::input("bad-trace", format!("{file}: {cause}"));
        match traces.map_err(|cause| wrong(&cause))? {
            traces if traces.is_empty() => Err(wrong("there is no run in it").hint(
                "give ADK events, OTLP JSON, an AgentInspect trace, or what accede flow show --json prints",
            )),
            traces => Ok(traces),
        }
    }

    pub(crate) fn by_name(&self) -> HashMap<&str, Vec<&Execution>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for execution in &self.executions {
            let distinct = execution
                .names
                .iter()
                .enumerate()
                .filter(|(place, name)| !execution.names[..*place].contains(name));
            distinct.for_each(|(_, name)| index.entry(name.as_str()).or_default().push(execution));
        }
        index
    }

    fn collect(runs: BTreeMap<String, Vec<Execution>>) -> Vec<Self> {
        runs.into_iter().map(|(run, executions)| Self { run, executions }).collect()
    }
}

/// One attempt in one of our runs.
struct Span<'a> {
    name: &'a str,
    node: &'a NodeView,
    attempt: &'a Attempt,
}

/// By their start.
fn spans(view: &RunView) -> Vec<Span<'_>> {
    let all = view
        .nodes
        .iter()
        .flat_map(|(name, node)| node.all_attempts().map(move |attempt| Span { name, node, attempt }));
    let mut spans: Vec<Span> = all.collect();
    spans.sort_by_key(|span| span.attempt.started);
    spans
}

/// A node goes by its name, and by its effect's unless another node has that.
fn names<'a>(view: &RunView, name: &'a str, node: &'a NodeView) -> impl Iterator<Item = &'a str> + use<'a> {
    [name].into_iter().chain(node.effect.as_deref().filter(|effect| !view.nodes.contains_key(*effect)))
}
