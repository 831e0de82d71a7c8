//! Live progress at a terminal, and plain notes anywhere else.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accede_engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::mutex::lock;
use crate::text::harmless;

const TEMPLATE: &str = "{spinner} {prefix} ({elapsed})\n  {wide_msg}";

#[derive(Clone, Default)]
pub struct Spinner(Arc<Mutex<Option<ProgressBar>>>);

impl Spinner {
    pub fn show(&self, progress: Progress) {
        match progress {
            Progress::Step(step) if std::io::stderr().is_terminal() => {
                self.stop();
                let style = ProgressStyle::with_template(TEMPLATE).expect("a valid template");
                let bar = ProgressBar::new_spinner().with_style(style).with_prefix(harmless(step));
                bar.enable_steady_tick(Duration::from_millis(100));
                *lock(&self.0) = Some(bar);
            }
            Progress::Step(_) => {}
            Progress::Output(line) => lock(&self.0).iter().for_each(|bar| bar.set_message(harmless(line))),
            Progress::Note(note) => {
                self.stop();
                // A closed standard error must not stop a commit.
                let _ = writeln!(std::io::stderr(), "{}", harmless(note));
            }
        }
    }

    pub fn stop(&self) {
        lock(&self.0).take().iter().for_each(ProgressBar::finish_and_clear);
    }
}
