//! The commands that keep running and answer others.

use accede_core::Result;

use super::Invocation;
use crate::Caller;
use crate::http::Serve;
use crate::ops::Exit;

pub fn serve(invocation: &Invocation, serve: Serve) -> Result<Exit> {
    // At the root, since the workspace that it was started in may be retired.
    let root = accede_engine::Project::discover(&invocation.directory()?)?.root;
    let caller = Caller::on_this_machine(invocation.engine(&root)?, &root)?;
    serve.run(&caller, |listening| invocation.output.report(listening)).map(|()| Exit::Done)
}

pub fn mcp(invocation: &Invocation) -> Result<Exit> {
    crate::mcp::over_stdio(invocation.caller()?).map(|()| Exit::Done)
}
