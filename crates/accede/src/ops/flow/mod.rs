//! Workflows: checking, running, showing and verifying them.

mod check;
mod run;
mod serve;
mod show;
mod text;
mod workspaces;

use std::path::PathBuf;

use accede_core::source::Source;
use accede_core::{Error, Result};
use accede_flow::{LARGEST_WORKFLOW, Runner, Workflow};

use super::input;
use crate::Caller;
pub use check::{Checked, FlowCheck, FlowVerify};
pub use run::{FlowCancel, FlowResume, FlowRun};
pub(crate) use serve::{Offered, adopt_runs};
pub use show::{Export, FlowList, FlowShow, Runs, Shown};

impl Caller {
    /// Runs workflows on this caller's project, with workspaces for their agents.
    pub fn runner(&self) -> Runner<'_> {
        Runner { workspaces: Some(self), ..Runner::new(&self.engine) }
    }

    /// A file that the caller names, or standard input for `-`.
    fn read_named(&self, file: &str, limit: usize) -> Result<Vec<u8>> {
        match file {
            _ if self.is_client() => {
                Err(Error::input("bad-request", format!("a server reads no file: send the text of {file}")))
            }
            "-" => input::file_within(file, limit),
            _ => input::file_within(&self.directory.join(file).to_string_lossy(), limit),
        }
    }

    /// What to send a server in place of a file.
    fn text_of(&self, given: Option<&String>, file: &str, limit: usize) -> Result<Option<String>> {
        let bytes =
            given.map_or_else(|| self.read_named(file, limit), |text| Ok(text.clone().into_bytes()))?;
        Ok(Some(Source::within(limit, label(file), "bad-file", &bytes)?.text.to_owned()))
    }

    /// A workflow, and the folder in which its commands run.
    fn workflow(&self, file: &str) -> Result<(Workflow, PathBuf)> {
        if self.is_client() {
            return self.find_offered(file).map(|offered| (offered.workflow.clone(), offered.folder.clone()));
        }
        let workflow = Workflow::parse(label(file), &self.read_named(file, LARGEST_WORKFLOW)?)?;
        let path = self.directory.join(file);
        let folder = path.parent().unwrap_or(&self.directory).canonicalize();
        Ok((
            workflow,
            folder.map_err(|cause| Error::input("bad-file", format!("could not read {file}: {cause}")))?,
        ))
    }
}

fn label(file: &str) -> &str {
    if file == "-" { "standard input" } else { file }
}
