//! What is kept of a command's output, in bounded memory.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};

use rustix::io::ioctl_fionread;

use super::{Ending, Finished};

pub const STDOUT_LIMIT: usize = 1 << 20;
const LINE_LIMIT: usize = 64 << 10;
const TAIL_BYTES: usize = 4000;
const TAIL_LINES: usize = 40;

pub struct Output<'a> {
    /// Standard output, then standard error.
    pipes: [PipeReader; 2],
    /// Each stream's unfinished line.
    pending: [Vec<u8>; 2],
    stdout: Vec<u8>,
    overflowed: bool,
    /// Of both streams, then of standard error alone.
    tails: [VecDeque<u8>; 2],
    on_line: Option<&'a dyn Fn(&str)>,
}

impl<'a> Output<'a> {
    pub fn new(pipes: [PipeReader; 2], on_line: Option<&'a dyn Fn(&str)>) -> Self {
        let (pending, stdout, tails) = Default::default();
        Self { pipes, pending, stdout, overflowed: false, tails, on_line }
    }

    pub fn pipes(&self) -> &[PipeReader; 2] {
        &self.pipes
    }

    /// Takes only what the pipes hold now, so a process that keeps them open cannot make it wait.
    pub fn read_available(&mut self) -> io::Result<()> {
        for stream in 0..2 {
            let mut chunk = vec![0; ioctl_fionread(&self.pipes[stream])? as usize];
            self.pipes[stream].read_exact(&mut chunk)?;
            if stream == 0 {
                let room = STDOUT_LIMIT - self.stdout.len();
                self.overflowed |= chunk.len() > room;
                self.stdout.extend_from_slice(&chunk[..chunk.len().min(room)]);
            }
            let pending = &mut self.pending[stream];
            let last_break = chunk.iter().rposition(|byte| *byte == b'\n');
            let complete = last_break.map(|index| pending.len() + index + 1);
            pending.append(&mut chunk);
            if let Some(length) = complete.or((pending.len() > LINE_LIMIT).then_some(pending.len())) {
                self.release(stream, length);
            }
        }
        Ok(())
    }

    fn release(&mut self, stream: usize, length: usize) {
        let lines = &self.pending[stream][..length];
        if let Some(on_line) = self.on_line {
            String::from_utf8_lossy(lines).lines().for_each(on_line);
        }
        for tail in &mut self.tails[..=stream] {
            tail.extend(&lines[length.saturating_sub(TAIL_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        self.pending[stream].drain(..length);
    }

    pub fn finish(mut self, ending: Ending) -> io::Result<Finished> {
        self.read_available()?;
        for stream in 0..2 {
            if !self.pending[stream].is_empty() {
                self.pending[stream].push(b'\n');
                self.release(stream, self.pending[stream].len());
            }
        }
        let [tail, stderr] = self.tails.map(|mut tail| {
            let text = String::from_utf8_lossy(tail.make_contiguous());
            let lines: Vec<&str> = text.lines().collect();
            lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
        });
        Ok(Finished { ending, stdout: self.stdout, overflowed: self.overflowed, tail, stderr })
    }
}
