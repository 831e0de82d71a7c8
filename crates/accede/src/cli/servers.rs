//! The commands that keep running and answer others.

use accede_core::Result;

use super::Invocation;
use crate::Caller;
use crate::http::Serve;
use crate::mcp::Proxy;
use crate::ops::Exit;
use crate::ops::tool_reads::McpRecord;
use crate::worker::Worker;

pub fn serve(invocation: &Invocation, serve: Serve) -> Result<Exit> {
    // At the root, since the workspace that it was started in may be retired.
    let root = accede_engine::Project::discover(&invocation.directory()?)?.root;
    let mut engine = invocation.engine(&root)?;
    engine.is_server = true;
    engine.proposed_code = serve.proposed_code();
    let caller = Caller::on_this_machine(engine, &root)?;
    serve.run(&caller, |listening| invocation.output.report(listening)).map(|()| Exit::Done)
}

pub fn work(invocation: &Invocation, worker: Worker) -> Result<Exit> {
    let spinner = invocation.spinner.clone();
    let note = move |note: &str| spinner.show(accede_engine::Progress::Note(note));
    worker
        .run(&invocation.directory()?, note, |working| invocation.output.report(working))
        .map(|()| Exit::Done)
}

#[derive(clap::Subcommand)]
pub enum McpCommand {
    Proxy(Proxy),
    #[command(hide = true)]
    Record(McpRecord),
}

pub fn mcp(invocation: &Invocation, command: Option<McpCommand>) -> Result<Exit> {
    match command {
        None => crate::mcp::over_stdio(invocation.caller()?)?,
        Some(McpCommand::Proxy(proxy)) => proxy.run(invocation.caller()?)?,
        Some(McpCommand::Record(record)) => return invocation.perform(&record),
    }
    Ok(Exit::Done)
}
