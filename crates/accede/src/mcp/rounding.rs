//! Noting the calls that hold a number which would be rounded. By the time rmcp hands one over, it has been.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use accede_core::{Error, Result, check_numbers};
use serde_json::Value;
use tokio::io::{AsyncRead, ReadBuf};

use crate::mutex::lock;

/// Refusals, by the id of their call.
#[derive(Clone, Default)]
pub struct Rounded(Arc<Mutex<HashMap<Value, Error>>>);

impl Rounded {
    pub fn watch<R>(&self, input: R) -> Watched<R> {
        Watched { input, line: Vec::new(), rounded: self.clone() }
    }

    pub fn check(&self, id: &Value) -> Result<()> {
        lock(&self.0).remove(id).map_or(Ok(()), Err)
    }

    fn note(&self, line: &[u8]) {
        if let Err(refusal) = check_numbers(line)
            && let Ok(message) = serde_json::from_slice::<Value>(line)
            && message["method"] == "tools/call"
        {
            lock(&self.0).insert(message["id"].clone(), refusal);
        }
    }
}

pub struct Watched<R> {
    input: R,
    line: Vec<u8>,
    rounded: Rounded,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let known = buffer.filled().len();
        ready!(Pin::new(&mut self.input).poll_read(task, buffer))?;
        for piece in buffer.filled()[known..].split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                self.rounded.note(&self.line);
                self.line.clear();
            }
        }
        Poll::Ready(Ok(()))
    }
}
