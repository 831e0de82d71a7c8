//! Logging the reads, a batch at a time and after the fact, so that none waits for the disk.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::Value;

use super::Relay;
use crate::mutex::lock;
use crate::ops::tool_reads::{MOST_READS, McpRecord};

const RECORD_EVERY: Duration = Duration::from_millis(500);
const LONGEST_NOTE: usize = 300;

#[derive(Default)]
pub struct Reads {
    noted: Mutex<Vec<String>>,
    /// Held while a batch is written, so that the last one is in before the proxy ends.
    recording: Mutex<()>,
}

impl Reads {
    pub fn note(&self, tool: &str, arguments: &Value) {
        let note = format!("{tool} {arguments}");
        lock(&self.noted).push(note[..note.floor_char_boundary(LONGEST_NOTE)].replace(char::is_control, " "));
    }
}

impl Relay {
    pub(super) fn keep_recording(&self) {
        loop {
            std::thread::sleep(RECORD_EVERY);
            self.record_reads();
        }
    }

    pub(super) fn record_reads(&self) {
        let _recording = lock(&self.reads.recording);
        let noted = std::mem::take(&mut *lock(&self.reads.noted));
        for calls in noted.chunks(MOST_READS) {
            let (server, unit) = (self.options.name.clone(), self.options.unit.clone());
            if let Err(error) = self.caller().perform(&McpRecord { server, calls: calls.to_vec(), unit }) {
                self.anonymous.note(&format!("accede could not log {} reads: {error}", calls.len()));
            }
        }
    }
}
