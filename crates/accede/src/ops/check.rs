use std::fmt::{self, Write};

use accede_core::{Finding, Result};

use super::{Access, Exit, Operation, Report, request, response};
use crate::{Caller, text};

request! {
    /// Ask whether these would land together. It needs no init, and moves nothing.
    pub struct Check {
        /// Commits, branches or units, in the order of landing
        #[arg(required = true, value_name = "REF")]
        pub refs: Vec<String>,
        /// What they would land on; the trunk by default
        #[arg(long, value_name = "REF")]
        pub onto: Option<String>,
        /// Do not run the policy's checks
        #[arg(long)]
        #[serde(default)]
        pub no_run: bool,
    }
}

response! {
    pub struct Checked {
        pub findings: Vec<Finding>,
    }
}

impl Operation for Check {
    const NAME: &'static str = "check";
    const ACCESS: Access = Access::Read;
    type Response = Checked;

    fn run(&self, caller: &Caller) -> Result<Checked> {
        Ok(Checked {
            findings: caller.engine.trial(&caller.actor, &self.refs, self.onto.as_deref(), !self.no_run)?,
        })
    }

    /// Each worktree has a `HEAD` of its own.
    fn for_server(&self, caller: &Caller) -> Result<Option<Self>> {
        let mut pinned = self.clone();
        let is_relative = |name: &&mut String| name.starts_with("HEAD") || name.starts_with('@');
        for name in pinned.refs.iter_mut().chain(&mut pinned.onto).filter(is_relative) {
            if let Some(commit) = caller.engine.project.repository()?.resolve(name)? {
                *name = commit.to_string();
            }
        }
        Ok(Some(pinned))
    }

    fn exit(&self, checked: &Checked) -> Exit {
        Exit::unless(checked.findings.iter().any(Finding::blocks))
    }
}

impl Report for Checked {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let is_blocked = self.findings.iter().any(Finding::blocks);
        writeln!(out, "{}", if is_blocked { "would not land" } else { "nothing found that stops it" })?;
        self.findings.iter().try_for_each(|finding| text::finding(out, finding, text::Detail::Brief))
    }
}
