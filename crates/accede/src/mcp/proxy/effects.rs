//! A tool's call as an effect: through the ledger first, and to the server only if it commits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use accede_core::records::{EffectState, UnitState};
use accede_core::{Result, digest};
use accede_engine::adapters::{Answer, tool_result};
use serde_json::{Value, json};

use super::Relay;
use super::gate::{Route, UNIT_ARGUMENT};
use crate::mutex::lock;
use crate::ops::effect::{EffectBegin, EffectFinish, EffectKeep, EffectOutcome, EffectRun};
use crate::text::{self, plain};

pub struct Calls {
    under_way: Mutex<Vec<JoinHandle<()>>>,
    /// By fingerprint, the attempts whose tool has asked the client for input. Each is taken up once.
    paused: Mutex<HashMap<String, (String, u32)>>,
    /// By fingerprint, how often a repeatable call has gone through.
    repeats: Mutex<HashMap<String, u64>>,
    /// Tells this proxy's repeats from another's.
    run: String,
}

impl Default for Calls {
    fn default() -> Self {
        let run = digest(&(std::process::id(), jiff::Timestamp::now()));
        Self { under_way: Mutex::default(), paused: Mutex::default(), repeats: Mutex::default(), run }
    }
}

impl Relay {
    pub(super) fn start_call(self: &Arc<Self>, route: Result<Route>, request: Value) {
        let relay = self.clone();
        let mut under_way = lock(&self.calls.under_way);
        under_way.retain(|call| !call.is_finished());
        under_way.push(std::thread::spawn(move || {
            let id = request["id"].clone();
            let response = route.and_then(|route| relay.call(route, request));
            relay.wire.respond(&id, response.unwrap_or_else(|error| said(&text::error(&error), true)));
        }));
    }

    pub(super) fn finish_calls(&self) {
        std::iter::from_fn(|| lock(&self.calls.under_way).pop()).for_each(|call| _ = call.join());
    }

    fn call(&self, route: Route, request: Value) -> Result<Value> {
        let (params, policy) = (&request["params"], self.policy()?);
        let (tool, server) =
            (params["name"].as_str().unwrap_or_default(), policy.mcp_server(&self.options.name)?);
        let (name, mut args) =
            (self.effect_name(tool), params["arguments"].as_object().cloned().unwrap_or_default());
        let named = (route == Route::Keep).then(|| args.remove(UNIT_ARGUMENT)).flatten();
        let unit = named.as_ref().and_then(Value::as_str).map(String::from).or(self.options.unit.clone());

        // The key moves on only once a call is through, so that one that was held finds its approval.
        let fingerprint = digest(&(tool, &args));
        let repeats = || lock(&self.calls.repeats);
        let count = server.repeats(tool).then(|| repeats().get(&fingerprint).copied().unwrap_or_default());
        let key = count.map(|count| digest(&(&self.calls.run, &fingerprint, count)));
        let move_on = || count.map(|count| repeats().insert(fingerprint.clone(), count + 1));

        let args = Some(args.into());
        if route == Route::Keep {
            let kept = self.caller().perform(&EffectKeep { name, args, key, unit });
            let kept = kept
                .map_err(|error| error.hint(format!("name your unit in the argument `{UNIT_ARGUMENT}`")))?;
            move_on();
            return Ok(said(&plain(&kept), false));
        }
        let (timeout, atomic) = (policy.effect(&name)?.timeout().0, server.is_atomic(tool));
        let continues = params.get("requestState").or(params.get("inputResponses")).is_some();
        let paused = continues.then(|| lock(&self.calls.paused).remove(&fingerprint)).flatten();
        let (id, attempt) = match paused {
            Some(attempt) => attempt,
            None => {
                let call = EffectRun { name, args, key, parent: unit, ..EffectRun::default() };
                let outcome = match route {
                    Route::Live => self.caller().perform(&EffectBegin { call })?,
                    _ => self.caller().perform(&call)?,
                };
                if outcome.unit_state != UnitState::Held {
                    move_on();
                }
                let Some(attempt) = outcome.attempt else { return Ok(from_ledger(route, outcome)) };
                (outcome.effect.id, attempt)
            }
        };

        let response = self.wire.ask(request, &format!("{id}/{attempt}"), timeout);
        if let Some(asking) =
            response.as_ref().ok().filter(|response| response["result"]["resultType"] == "input_required")
        {
            lock(&self.calls.paused).insert(fingerprint, (id, attempt));
            return Ok(asking.clone());
        }
        let mut finish = EffectFinish { id, attempt, ..EffectFinish::default() };
        match response.as_ref().map_err(Clone::clone).and_then(|response| tool_result(response, atomic)) {
            Ok(result) => finish.result = Some(result.clone()),
            Err(Answer::Refused(reason)) => finish.failed = Some(reason),
            Err(other) => finish.unknown = Some(other.into_reason()),
        }
        Ok(match (response, self.caller().perform(&finish)) {
            // It has happened, so the client gets the result even if the ledger could not take it.
            (Ok(response), _) if finish.unknown.is_none() => response,
            (_, outcome) => from_ledger(route, outcome?),
        })
    }
}

/// The response to a call that has no fresh result from the server.
fn from_ledger(route: Route, outcome: EffectOutcome) -> Value {
    let (id, stored) = (&outcome.effect.id, &outcome.effect.result);
    match (outcome.unit_state, outcome.effect.state) {
        (UnitState::Held, _) => said(
            &format!("{}nothing was done; once it is answered, repeat the same call", plain(&outcome)),
            true,
        ),
        (_, EffectState::Done) if route != Route::Live => said(&plain(&outcome), false),
        (_, EffectState::Done) => {
            let note =
                format!("accede: this very call was already made, as effect {id}, and was not made again");
            let mut result = stored.clone();
            let Some(content) = result.get_mut("content").and_then(Value::as_array_mut) else {
                return said(&format!("{note}\nits result: {stored}"), true);
            };
            content.push(json!({"type": "text", "text": note}));
            result["resultType"] = "complete".into();
            json!({ "result": result })
        }
        (_, EffectState::Unknown) => said(
            &format!("it may have happened, so do not repeat it; ask an owner\n{}", plain(&outcome)),
            true,
        ),
        _ => said(&plain(&outcome), true),
    }
}

fn said(text: &str, is_error: bool) -> Value {
    json!({"result": {"resultType": "complete", "content": [{"type": "text", "text": text}], "isError": is_error}})
}
