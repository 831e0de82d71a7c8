//! Google ADK's events. They are in order, but a node has no event for its start, and a resumed run repeats outputs.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::{Execution, Trace, list};

/// Statuses in the checkpoints of a resumable workflow.
const RUNNING: u64 = 2;
const COMPLETED: u64 = 3;

#[derive(Default)]
struct Invocation {
    executions: Vec<Execution>,
    /// The latest execution at each node path, or of each agent.
    nodes: HashMap<String, usize>,
    /// The latest execution of each node, by name.
    named: HashMap<String, usize>,
    /// Executions that only a checkpoint has shown so far, by name.
    unplaced: HashMap<String, usize>,
    failed: HashSet<usize>,
    /// By the id of each call: its execution, and that of the node that waits for its answer.
    calls: HashMap<String, (usize, Option<usize>)>,
}

/// A field by its name in camel case, which a dump without aliases writes in snake case.
fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    let snake = |letter: char| {
        letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    };
    value.get(name).unwrap_or_else(|| &value[name.chars().flat_map(snake).collect::<String>()])
}

pub fn read(events: &[Value]) -> Result<Vec<Trace>, String> {
    let mut invocations = BTreeMap::<String, Invocation>::new();
    // An answer to a call may come under a new invocation id, and still continues the run that called.
    let (mut callers, mut continued) = (HashMap::<&str, &str>::new(), HashMap::new());
    for (moment, event) in (0..).zip(events).filter(|(_, event)| event["partial"] != true) {
        let id = field(event, "invocationId")
            .as_str()
            .ok_or(format!("event {} has no invocationId", moment + 1))?;
        let ids = |kind| {
            list(&event["content"]["parts"]).iter().filter_map(move |part| field(part, kind)["id"].as_str())
        };
        if let Some(caller) =
            ids("functionResponse").find_map(|call| callers.get(call)).filter(|_| event["author"] == "user")
        {
            continued.entry(id).or_insert(*caller);
        }
        let id = *continued.entry(id).or_insert(id);
        callers.extend(ids("functionCall").map(|call| (call, id)));
        invocations.entry(id.to_owned()).or_default().hear(event, moment);
    }
    Ok(Trace::collect(invocations.into_iter().map(|(id, invocation)| (id, invocation.executions)).collect()))
}

impl Invocation {
    fn begin(&mut self, name: &str, moment: i128) -> usize {
        self.executions.push(Execution { names: vec![name.to_owned()], began: moment, succeeded: None });
        self.executions.len() - 1
    }

    fn succeed(&mut self, execution: usize, moment: i128) {
        if !self.failed.contains(&execution) {
            self.executions[execution].succeeded.get_or_insert(moment);
        }
    }

    fn hear(&mut self, event: &Value, moment: i128) {
        let checkpoint = field(&event["actions"], "agentState")["nodes"].as_object();
        for (name, state) in checkpoint.into_iter().flatten() {
            match (state["status"].as_u64(), self.named.get(name).copied()) {
                (Some(RUNNING), None) => {
                    let execution = self.begin(name, moment);
                    self.named.insert(name.clone(), execution);
                    self.unplaced.insert(name.clone(), execution);
                }
                (Some(COMPLETED), Some(execution)) => self.succeed(execution, moment),
                _ => {}
            }
        }
        let node = self.node_of(event, moment).filter(|_| checkpoint.is_none());
        let waited_for = list(field(event, "longRunningToolIds"));
        let mut is_answer = false;
        for part in list(&event["content"]["parts"]) {
            let (call, response) = (field(part, "functionCall"), field(part, "functionResponse"));
            let key =
                |part: &Value| part["id"].as_str().or(part["name"].as_str()).unwrap_or_default().to_owned();
            is_answer |= part["text"].is_string() && part["thought"] != true;
            if let Some(name) = call["name"].as_str() {
                let execution = self.begin(name, moment);
                self.calls.insert(key(call), (execution, node.filter(|_| waited_for.contains(&call["id"]))));
            } else if let Some(&(execution, waiter)) =
                self.calls.get(&key(response)).filter(|_| !response.is_null())
            {
                let answer = &response["response"];
                if answer["error"].is_null() && answer["status"] != "error" && answer["confirmed"] != false {
                    [execution]
                        .into_iter()
                        .chain(waiter)
                        .for_each(|execution| self.succeed(execution, moment));
                }
            }
        }
        match node {
            Some(node) if !field(event, "errorCode").is_null() => self.failed.extend([node]),
            Some(node) if waited_for.is_empty() => {
                let is_plain =
                    list(&event["content"]["parts"]).is_empty() && !event["actions"]["route"].is_null();
                if is_answer || is_plain || !event["output"].is_null() {
                    self.succeed(node, moment);
                }
            }
            _ => {}
        }
    }

    /// The execution of the node or agent that an event comes from.
    fn node_of(&mut self, event: &Value, moment: i128) -> Option<usize> {
        let path = field(event, "nodeInfo")["path"].as_str().filter(|path| !path.is_empty());
        let place = path.or(event["author"].as_str().filter(|author| *author != "user"))?;
        // `wf@1/book@2` is the second time that the node `book` runs.
        let name = place.rsplit('/').next()?.split('@').next()?;
        let known = self.nodes.get(place).copied().filter(|execution| !self.failed.contains(execution));
        let execution =
            known.or_else(|| self.unplaced.remove(name)).unwrap_or_else(|| self.begin(name, moment));
        self.nodes.insert(place.to_owned(), execution);
        self.named.insert(name.to_owned(), execution);
        Some(execution)
    }
}
