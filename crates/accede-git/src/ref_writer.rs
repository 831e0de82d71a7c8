//! Moving refs through one long-lived `git update-ref`, for callers that move one very often.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use accede_core::{Oid, Result};

use crate::Repository;

#[derive(Default)]
pub struct RefWriter(Option<Conversation>);

struct Conversation {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl RefWriter {
    /// Like [`Repository::swap_ref`].
    pub fn swap(
        &mut self,
        repository: &Repository,
        name: &str,
        old: Option<&Oid>,
        new: &Oid,
    ) -> Result<bool> {
        let mut conversation = match self.0.take() {
            Some(conversation) => conversation,
            None => {
                let mut child =
                    repository.durable_git(["update-ref", "-m", "accede", "--stdin", "-z"]).spawn()?;
                let output = BufReader::new(child.stdout.take().expect("spawn pipes the output"));
                Conversation { child, output }
            }
        };
        let request = match old {
            Some(old) => format!("start\0update {name}\0{new}\0{old}\0commit\0"),
            None => format!("start\0create {name}\0{new}\0commit\0"),
        };
        if conversation.ask(&request).is_ok() {
            self.0 = Some(conversation);
            return Ok(true);
        }
        // Git ends the conversation on any refusal. A single command says why.
        drop(conversation);
        repository.swap_ref(name, old, Some(new), "accede")
    }
}

impl Conversation {
    fn ask(&mut self, request: &str) -> io::Result<()> {
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(request.as_bytes())?;
        for line in (&mut self.output).lines() {
            if line? == "commit: ok" {
                return Ok(());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        // Waiting closes its input first, which ends it.
        let _ = self.child.wait();
    }
}
