//! A workflow as an A2A agent. A message starts a run, and the run is the task.

use std::path::Path;
use std::time::Duration;

use accede_core::state::Records;
use accede_core::{Actor, Error, ErrorKind, digest};
use serde_json::{Value, json};

use super::{VERSION, content, is_our_version, list, part};
use crate::records::Run;
use crate::runner::BUSY;
use crate::{NewRun, NodeState, RunState, RunView, Runner, Workflow};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const USUAL_PAGE: u64 = 50;
/// `ListTasks` looks at this many of the runs that are over.
const PAST_LISTED: usize = 1000;

/// The card of a workflow whose JSON-RPC endpoint is `url`.
pub fn card(workflow: &Workflow, url: &str) -> Value {
    let name = &workflow.definition.name;
    let description =
        workflow.definition.description.clone().unwrap_or_else(|| format!("Runs the workflow {name}"));
    json!({
        "name": name,
        "description": description,
        "version": workflow.stored_form().digest[..12],
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": VERSION}],
        "capabilities": {"streaming": false, "pushNotifications": false},
        "securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"token": {}}}],
        "defaultInputModes": ["application/json", "text/plain"],
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": [{"id": name, "name": name, "description": description, "tags": ["workflow"]}],
    })
}

/// One caller's view of a workflow. It sees no task but its own.
pub struct Agent<'a> {
    pub runner: &'a Runner<'a>,
    pub workflow: &'a Workflow,
    /// Where the workflow's commands run.
    pub folder: &'a Path,
    pub caller: &'a Actor,
}

/// A JSON-RPC error.
struct Fault(i32, String);

const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED: i32 = -32004;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = match (error.code.as_str(), error.kind) {
            ("run-over", _) => -32002,
            (_, ErrorKind::Failed) => -32603,
            _ => INVALID_PARAMS,
        };
        Self(code, error.message)
    }
}

impl Agent<'_> {
    /// Answers one request. `version` is its `A2A-Version`. A run that is not waited for is left for [`Runner::adopt`].
    pub fn answer(&self, version: Option<&str>, body: &[u8]) -> Value {
        let request = accede_core::exact_json(body);
        let id = request.as_ref().map(|request| request["id"].clone()).unwrap_or_default();
        let request = request.map_err(|cause| Fault(-32700, format!("the body is not JSON: {cause}")));
        match request.and_then(|request| self.dispatch(version, &request)) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(Fault(code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        }
    }

    fn dispatch(&self, version: Option<&str>, request: &Value) -> Result<Value, Fault> {
        let Some(method) = request["method"].as_str().filter(|_| request["jsonrpc"] == "2.0") else {
            return Err(Fault(-32600, "this is not a JSON-RPC 2.0 request".into()));
        };
        if !version.is_some_and(is_our_version) {
            return Err(Fault(
                -32009,
                format!("this agent speaks only {VERSION}: send A2A-Version: {VERSION}"),
            ));
        }
        let params = &request["params"];
        match method {
            "SendMessage" => Ok(json!({ "task": self.task(&self.send(params)?)? })),
            "GetTask" => self.task(self.own(&params["id"])?),
            "CancelTask" => {
                self.task(&self.runner.cancel(self.caller, self.own(&params["id"])?)?.summary.run)
            }
            "ListTasks" => self.tasks(params),
            "SendStreamingMessage" | "SubscribeToTask" | "GetExtendedAgentCard" => {
                Err(Fault(UNSUPPORTED, format!("this agent does not support {method}")))
            }
            _ if method.contains("PushNotificationConfig") => {
                Err(Fault(-32003, "this agent sends no notifications".into()))
            }
            _ => Err(Fault(-32601, format!("there is no method {method}"))),
        }
    }

    /// Gives the run's id. The same message again finds the same run.
    fn send(&self, params: &Value) -> Result<String, Fault> {
        let message = &params["message"];
        let Some(message_id) =
            message["messageId"].as_str().filter(|id| !id.is_empty() && !list(&message["parts"]).is_empty())
        else {
            return Err(Fault(INVALID_PARAMS, "a message needs a messageId and parts".into()));
        };
        let id = match message.get("taskId").filter(|id| *id != "") {
            Some(id) if self.runner.show(self.own(id)?)?.summary.state.is_over() => {
                return Err(Fault(UNSUPPORTED, "the task is over, and takes no more messages".into()));
            }
            Some(id) => self.own(id)?.to_owned(),
            None => {
                let name = &self.workflow.definition.name;
                let fingerprint = digest(&(name, &self.caller.name, message_id));
                let id = Some(format!("{name:.40}-{fingerprint:.16}"));
                let new = NewRun {
                    id,
                    input: Some(content(list(&message["parts"]))),
                    folder: self.folder.to_owned(),
                };
                let context = message["contextId"].as_str().filter(|context| !context.is_empty());
                self.runner.queue(self.caller, self.workflow, new, context)?
            }
        };
        if params["configuration"]["returnImmediately"] == true {
            return Ok(id);
        }
        loop {
            match self.runner.resume(self.caller, &id) {
                Err(error) if error.code == BUSY => std::thread::sleep(LOOK_EVERY),
                outcome => return Ok(outcome.map(|_| id)?),
            }
        }
    }

    fn is_own(&self, workflow: &str, actor: &str) -> bool {
        workflow == self.workflow.definition.name && actor == self.caller.name
    }

    fn own<'v>(&self, id: &'v Value) -> Result<&'v str, Fault> {
        let id = id.as_str().ok_or_else(|| Fault(INVALID_PARAMS, "give the task's id".into()))?;
        match self.runner.engine.read(|state| state.get::<Run>(id))? {
            Some(run) if self.is_own(&run.workflow, &run.actor.name) => Ok(id),
            _ => Err(Fault(-32001, "there is no such task".into())),
        }
    }

    fn task(&self, id: &str) -> Result<Value, Fault> {
        let view = self.runner.show(id)?;
        let context = view.summary.context.as_deref().unwrap_or(id);
        let mut task = json!({"id": id, "contextId": context, "status": {"state": state(&view.summary)}});
        view.summary.finished.iter().for_each(|finished| task["status"]["timestamp"] = json!(finished));
        if let Some(text) = explanation(&view) {
            let message =
                json!({"messageId": digest(&(id, &text)), "role": "ROLE_AGENT", "parts": [{"text": text}]});
            task["status"]["message"] = message;
        }
        if view.summary.state == RunState::Done && !view.output.is_null() {
            let metadata = json!({"degraded": view.degraded});
            task["artifacts"] =
                json!([{"artifactId": "output", "parts": [part(&view.output)], "metadata": metadata}]);
        }
        Ok(task)
    }

    fn tasks(&self, params: &Value) -> Result<Value, Fault> {
        let mut runs = self.runner.list(PAST_LISTED)?;
        let allows = |filter: &str, value: &str| params.get(filter).is_none_or(|wanted| wanted == value);
        runs.retain(|run| {
            self.is_own(&run.workflow, &run.actor)
                && allows("status", state(run))
                && allows("contextId", run.context.as_ref().unwrap_or(&run.run))
        });
        let size = params["pageSize"].as_u64().unwrap_or(USUAL_PAGE).clamp(1, 100) as usize;
        let skipped = runs.iter().position(|run| params["pageToken"] == *run.run).unwrap_or(0);
        let mut tasks = runs
            .iter()
            .skip(skipped)
            .take(size)
            .map(|run| self.task(&run.run))
            .collect::<Result<Vec<_>, _>>()?;
        if params["includeArtifacts"] != true {
            tasks.iter_mut().filter_map(Value::as_object_mut).for_each(|task| drop(task.remove("artifacts")));
        }
        let next = runs.get(skipped + size).map_or("", |run| &run.run);
        Ok(json!({"tasks": tasks, "nextPageToken": next, "pageSize": size, "totalSize": runs.len()}))
    }
}

fn state(run: &crate::RunSummary) -> &'static str {
    match run.state {
        RunState::Done => "TASK_STATE_COMPLETED",
        RunState::Failed if run.cancelled => "TASK_STATE_CANCELED",
        RunState::Failed => "TASK_STATE_FAILED",
        // What it waits for comes from an owner, and never from a message.
        RunState::Waiting if !run.unattended => "TASK_STATE_AUTH_REQUIRED",
        _ => "TASK_STATE_WORKING",
    }
}

fn explanation(view: &RunView) -> Option<String> {
    let nodes = view
        .in_order()
        .into_iter()
        .flat_map(|(name, node)| node.items.iter().chain([node]).map(move |node| (name, node)));
    let waits = nodes.filter(|(_, node)| node.state == NodeState::Waiting);
    let waits: Vec<_> =
        waits.filter_map(|(name, node)| Some(format!("{name} waits: {}", node.reason.as_ref()?))).collect();
    view.summary.reason.clone().or_else(|| (!waits.is_empty()).then(|| waits.join("\n")))
}
