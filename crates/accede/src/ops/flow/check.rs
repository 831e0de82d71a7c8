//! Judging a workflow before it runs, and a run afterwards.

use std::fmt::{self, Write};

use accede_core::Result;
use accede_flow::trace::{LARGEST_TRACE, Trace};
use accede_flow::{Contract, LARGEST_WORKFLOW, Verdict, Workflow};

use super::label;
use crate::Caller;
use crate::http::Client;
use crate::ops::{Access, Exit, Operation, Report, request, response};

request! {
    /// Check a workflow's shape, and that the policy has its effects. Nothing runs.
    pub struct FlowCheck {
        #[arg(value_name = "FILE")]
        pub workflow: String,
        /// The workflow itself, in which case `workflow` only names it in errors
        #[arg(skip)]
        pub text: Option<String>,
    }
}

request! {
    /// Check what a run did against an execution contract.
    pub struct FlowVerify {
        /// A contract, or a workflow that has one
        #[arg(long, value_name = "FILE")]
        pub contract: String,
        /// A run's id, or a file of Google ADK events, OTLP JSON or AgentInspect lines
        pub trace: String,
        /// The contract itself, in which case `contract` only names it in errors
        #[arg(skip)]
        pub contract_text: Option<String>,
        /// The trace itself, in which case `trace` only names it in errors
        #[arg(skip)]
        pub trace_text: Option<String>,
    }
}

response! {
    pub struct Checked {
        pub workflow: String,
        pub ok: bool,
        /// How many nodes it has.
        pub nodes: usize,
    }
}

impl Operation for FlowCheck {
    const NAME: &'static str = "flow check";
    const ACCESS: Access = Access::Read;
    type Response = Checked;

    fn ask(&self, caller: &Caller, server: &Client) -> Result<Checked> {
        let text = caller.text_of(self.text.as_ref(), &self.workflow, LARGEST_WORKFLOW)?;
        server.perform(caller, &Self { text, ..self.clone() })
    }

    fn run(&self, caller: &Caller) -> Result<Checked> {
        let workflow = match &self.text {
            Some(text) => Workflow::parse(label(&self.workflow), text.as_bytes())?,
            None => caller.workflow(&self.workflow)?.0,
        };
        workflow.fits(&caller.engine.rules()?.policy)?;
        Ok(Checked {
            workflow: workflow.definition.name.clone(),
            ok: true,
            nodes: workflow.definition.nodes.len(),
        })
    }
}

impl FlowVerify {
    /// The request with its files read.
    fn with_texts(&self, caller: &Caller) -> Result<Self> {
        let contract_text = caller.text_of(self.contract_text.as_ref(), &self.contract, LARGEST_WORKFLOW)?;
        let trace_text = match self.names_file(caller) {
            true => caller.text_of(self.trace_text.as_ref(), &self.trace, LARGEST_TRACE)?,
            false => None,
        };
        Ok(Self { contract_text, trace_text, ..self.clone() })
    }

    /// Whether `trace` names a file. A run's id has no slash.
    fn names_file(&self, caller: &Caller) -> bool {
        let has_extension = self.trace.ends_with(".json") || self.trace.ends_with(".jsonl");
        self.trace == "-"
            || self.trace.contains('/')
            || has_extension
            || self.trace_text.is_some()
            || !caller.is_client() && caller.directory.join(&self.trace).is_file()
    }
}

impl Operation for FlowVerify {
    const NAME: &'static str = "flow verify";
    const ACCESS: Access = Access::Read;
    type Response = Verdict;

    fn ask(&self, caller: &Caller, server: &Client) -> Result<Verdict> {
        server.perform(caller, &self.with_texts(caller)?)
    }

    fn run(&self, caller: &Caller) -> Result<Verdict> {
        let Self { contract, trace, contract_text, trace_text } = self.with_texts(caller)?;
        let contract = Contract::parse(label(&contract), contract_text.unwrap_or_default().as_bytes())?;
        let traces = match trace_text {
            Some(text) => Trace::parse(label(&trace), text.as_bytes())?,
            None => vec![Trace::of(&caller.runner().show(&trace)?)],
        };
        Ok(contract.verify(&traces))
    }

    fn exit(&self, verdict: &Verdict) -> Exit {
        Exit::unless(!verdict.ok)
    }
}

impl Report for Checked {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{} is sound ({} nodes)", self.workflow, self.nodes)
    }
}

impl Report for Verdict {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let runs = if self.runs == 1 { String::new() } else { format!(" ({} runs)", self.runs) };
        writeln!(out, "the contract {}{runs}", if self.ok { "holds" } else { "is broken" })?;
        for violation in &self.violations {
            let run = if self.runs == 1 { String::new() } else { format!(", in {}", violation.run) };
            writeln!(out, "  {}: {}{run}", violation.rule, violation.message)?;
        }
        self.untested.iter().try_for_each(|rule| writeln!(out, "  not tested, {rule}"))
    }
}
