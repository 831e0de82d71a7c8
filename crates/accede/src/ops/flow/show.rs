//! Looking at runs.

use accede_core::Result;
use accede_flow::{RunSummary, RunView, trace};

use crate::Caller;
use crate::ops::{Access, Operation, request, response};

const USUAL_PAST: usize = 10;

request! {
    /// Show a run as a tree with times, or export it.
    pub struct FlowShow {
        #[arg(value_name = "RUN")]
        pub id: String,
        #[arg(long)]
        pub format: Option<Export>,
    }
}

request! {
    /// List the runs that are not over, and the latest that are.
    pub struct FlowList {
        /// How many of those that are over; 10 by default
        #[arg(long, value_name = "COUNT")]
        pub past: Option<u16>,
        /// Only those that could go on, and that no process is advancing
        #[arg(long)]
        #[serde(default)]
        pub unattended: bool,
    }
}

response! {
    #[derive(Copy, clap::ValueEnum)]
    #[serde(rename_all = "kebab-case")]
    pub enum Export {
        Mermaid,
        Otlp,
        AgentInspect,
    }
}

response! {
    pub struct Shown {
        #[serde(flatten)]
        pub run: RunView,
        /// The run in the format that was asked for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub export: Option<String>,
    }
}

response! {
    pub struct Runs {
        pub runs: Vec<RunSummary>,
    }
}

impl Operation for FlowShow {
    const NAME: &'static str = "flow show";
    const ACCESS: Access = Access::Read;
    type Response = Shown;

    fn run(&self, caller: &Caller) -> Result<Shown> {
        let run = caller.runner().show(&self.id)?;
        let export = self.format.map(|format| match format {
            Export::Mermaid => trace::to_mermaid(&run),
            Export::Otlp => trace::to_otlp(&run),
            Export::AgentInspect => trace::to_agent_inspect(&run),
        });
        Ok(Shown { run, export })
    }
}

impl Operation for FlowList {
    const NAME: &'static str = "flow list";
    const ACCESS: Access = Access::Read;
    type Response = Runs;

    fn run(&self, caller: &Caller) -> Result<Runs> {
        let mut runs = caller.runner().list(self.past.map_or(USUAL_PAST, usize::from))?;
        runs.retain(|run| run.unattended || !self.unattended);
        Ok(Runs { runs })
    }
}
