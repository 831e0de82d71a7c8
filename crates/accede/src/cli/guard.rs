//! Answering a git hook.

use accede_core::{Context, Result};
use accede_workspace::guards::HookCall;

use super::Invocation;
use crate::ops::Exit;

#[derive(clap::Args)]
pub struct GuardCall {
    hook: String,
    git_process: u32,
    identity: String,
}

impl GuardCall {
    pub(super) fn run(&self, invocation: &Invocation) -> Result<Exit> {
        let mut input = Vec::new();
        std::io::copy(&mut std::io::stdin(), &mut input).context("read what git sent")?;
        let (Self { hook, git_process, identity }, input) = (self, &String::from_utf8_lossy(&input));
        invocation.caller()?.answer_guard(&HookCall { hook, git_process: *git_process, identity, input })?;
        Ok(Exit::Done)
    }
}
