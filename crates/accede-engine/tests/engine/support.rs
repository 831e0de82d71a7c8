use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use accede_core::action::Action;
use accede_engine::adapters::{Adapters, Answer, Lookup, Outside, Request};
use serde_json::Value;

pub const SECRET: &str = "s3cret/+\"value=";

pub fn action(text: &str) -> Action {
    let action: Action = toml::from_str(text).unwrap();
    action.validate().unwrap();
    action
}

pub fn request(args: &Value) -> Request<'_> {
    Request { effect: "order", key: "k1", args, result: None, timeout: Duration::from_secs(30) }
}

pub fn hurried(args: &Value) -> Request<'_> {
    Request { timeout: Duration::from_millis(500), ..request(args) }
}

pub fn adapters() -> Adapters {
    Adapters::new(env::temp_dir()).with_secret("TOKEN", SECRET)
}

pub fn send(text: &str, args: Value) -> Answer {
    adapters().send(&action(text), &request(&args))
}

pub fn lookup(text: &str) -> Lookup {
    adapters().lookup(&action(text), &request(&Value::Null))
}

pub fn kind(answer: &Answer) -> &'static str {
    match answer {
        Answer::Done(_) => "done",
        Answer::Refused(_) => "refused",
        Answer::NotSent { .. } => "not sent",
        Answer::Unknown { .. } => "unknown",
    }
}

#[track_caller]
pub fn assert_answer(answer: &Answer, expected: &str, words: &str) {
    assert!(kind(answer) == expected && format!("{answer:?}").contains(words), "{answer:?}");
}

/// Runs the current test again in a process of its own, where [`child_input`] gives `input`.
pub fn this_test_again(input: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env("TEST_CHILD_INPUT", input);
    command
}

pub fn child_input() -> Option<String> {
    env::var("TEST_CHILD_INPUT").ok()
}

#[track_caller]
pub fn assert_passes(child: &mut Command) {
    let output = child.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
}
