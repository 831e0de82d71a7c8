//! Starting, resuming and cancelling runs.

use accede_core::{Error, Result};
use accede_flow::{NewRun, RunState, RunView, Runner};
use serde_json::Value;

use crate::Caller;
use crate::ops::{Access, Exit, Operation, input, request};

request! {
    /// Run a workflow until it is done, fails, or waits for someone. The same id again resumes it.
    pub struct FlowRun {
        /// Its file or, on a server, the name of one that the server offers
        #[arg(value_name = "FILE")]
        pub workflow: String,
        #[arg(long, value_name = "JSON", value_parser = input::json)]
        pub input: Option<Value>,
        /// The run's id. With one, repeating the call never starts a second run.
        #[arg(long, value_name = "RUN")]
        pub id: Option<String>,
        /// Only record the run, for a server or `flow resume` to advance
        #[arg(long)]
        #[serde(default)]
        pub queue: bool,
    }
}

request! {
    /// Go on with a run, using the graph and the input that it began with.
    pub struct FlowResume {
        #[arg(value_name = "RUN")]
        pub id: String,
        /// Answer an A2A agent that has asked for input. A JSON object is sent as data.
        #[arg(long, value_name = "NODE=TEXT")]
        #[serde(default)]
        pub reply: Vec<String>,
        /// As `accede inbox` gave it with the question. If the run has gone on since, nothing is sent.
        #[arg(long, value_name = "NUMBER")]
        pub turn: Option<u64>,
    }
}

request! {
    /// End a run: its commands are killed, and its units that have not committed are withdrawn.
    pub struct FlowCancel {
        #[arg(value_name = "RUN")]
        pub id: String,
    }
}

fn exit(run: &RunView) -> Exit {
    if run.unknown { Exit::Unknown } else { Exit::unless(run.summary.state != RunState::Done) }
}

impl Operation for FlowRun {
    const NAME: &'static str = "flow run";
    const ACCESS: Access = Access::Write;
    type Response = RunView;

    fn run(&self, caller: &Caller) -> Result<RunView> {
        let ((workflow, folder), runner) = (caller.workflow(&self.workflow)?, caller.runner());
        let new = NewRun { id: self.id.clone(), input: self.input.clone(), folder };
        match self.queue {
            true => runner.show(&runner.queue(&caller.actor, &workflow, new, None)?),
            false => runner.run(&caller.actor, &workflow, new),
        }
    }

    fn exit(&self, run: &RunView) -> Exit {
        if self.queue { Exit::Done } else { exit(run) }
    }
}

impl Operation for FlowResume {
    const NAME: &'static str = "flow resume";
    const ACCESS: Access = Access::Write;
    type Response = RunView;

    fn run(&self, caller: &Caller) -> Result<RunView> {
        let parse = |reply: &String| {
            let (node, text) =
                reply.split_once('=').ok_or_else(|| Error::input("usage", "a reply is NODE=TEXT"))?;
            Ok((
                node.to_owned(),
                accede_core::exact_json(text.as_bytes()).ok().filter(Value::is_object).unwrap_or(text.into()),
            ))
        };
        let replies = self.reply.iter().map(parse).collect::<Result<_>>()?;
        Runner { replies, turn: self.turn, ..caller.runner() }.resume(&caller.actor, &self.id)
    }

    fn exit(&self, run: &RunView) -> Exit {
        exit(run)
    }
}

impl Operation for FlowCancel {
    const NAME: &'static str = "flow cancel";
    const ACCESS: Access = Access::Write;
    type Response = RunView;

    fn run(&self, caller: &Caller) -> Result<RunView> {
        caller.runner().cancel(&caller.actor, &self.id)
    }
}
