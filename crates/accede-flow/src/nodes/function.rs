//! Nodes that are Rust closures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use serde_json::Value;

use crate::Step;
use crate::definition::Function;

/// A thread cannot be killed, so a closure that overruns its time is left to finish unheard.
pub fn call(function: &Function, step: &Step) -> Result<Value, String> {
    let closure = function.0.clone().ok_or("the closure is not in this program")?;
    let call = move |step: &Step| {
        catch_unwind(AssertUnwindSafe(|| closure(step))).unwrap_or(Err("it panicked".into()))
    };
    let Some(timeout) = step.definition().timeout else { return call(step) };
    let ((sender, receiver), step) = (mpsc::channel(), step.clone());
    std::thread::spawn(move || sender.send(call(&step)));
    receiver.recv_timeout(timeout.0).unwrap_or_else(|_| Err(format!("it timed out after {timeout}")))
}
