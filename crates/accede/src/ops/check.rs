use std::fmt::{self, Write};

use accede_core::records::Unit;
use accede_core::state::Records;
use accede_core::{Error, Finding, Result};
use accede_engine::trunk::Trunk;

use super::{Access, Exit, Operation, Report, request, response};
use crate::http::Client;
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
        if let Some(onto) = self.onto.as_ref().filter(|_| caller.is_client()) {
            require_landed(caller, onto)?;
        }
        Ok(Checked {
            findings: caller.engine.trial(&caller.actor, &self.refs, self.onto.as_deref(), !self.no_run)?,
        })
    }

    /// The branches are the caller's, and so are the cores. Others' units come through the trunk's remote.
    fn ask(&self, caller: &Caller, _: &Client) -> Result<Checked> {
        // Offline, the trunk as it was last fetched will do.
        let _ = caller.engine.fetch_rules();
        if !self.no_run {
            self.refs.iter().chain(&self.onto).try_for_each(|name| require_own(caller, name))?;
            crate::worker::token::close_memory()?;
        }
        self.run(caller)
    }

    fn exit(&self, checked: &Checked) -> Exit {
        Exit::unless(checked.findings.iter().any(Finding::blocks))
    }
}

/// Checks run as the caller, who should not run a stranger's code by naming its unit.
fn require_own(caller: &Caller, name: &str) -> Result<()> {
    let (engine, repository) = (&caller.engine, caller.engine.project.repository()?);
    let unit = engine.read(|state| state.get::<Unit>(name))?;
    let Some((head, branch)) = unit.and_then(|unit| unit.head().cloned().zip(unit.branch)) else {
        return Ok(());
    };
    if repository.resolve(name)?.is_some() || repository.resolve(&format!("refs/heads/{branch}"))?.is_some() {
        return Ok(());
    }
    engine.obtain(std::slice::from_ref(&head))?;
    Err(Error::refused(
        "runs-no-code",
        format!("{name} is from another machine, and its code would run here, as you"),
    )
    .hint(format!("add --no-run; or, once you have read it, name its commit: {}", head.short())))
}

/// `onto` gives the policy, and with it commands that the server would run.
fn require_landed(caller: &Caller, onto: &str) -> Result<()> {
    let rules = caller.engine.rules()?;
    let (trunk, tip) = rules.trunk(&caller.engine)?;
    match trunk.repository.resolve(onto)? {
        Some(commit) if trunk.contains(tip, &commit)? => Ok(()),
        _ => {
            Err(Error::refused("not-served", format!("a server checks only onto commits of {}", trunk.name))
                .hint("the command line runs any check where it is typed: accede check"))
        }
    }
}

impl Report for Checked {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let is_blocked = self.findings.iter().any(Finding::blocks);
        writeln!(out, "{}", if is_blocked { "would not land" } else { "nothing found that stops it" })?;
        self.findings.iter().try_for_each(|finding| text::finding(out, finding, text::Detail::Brief))
    }
}
