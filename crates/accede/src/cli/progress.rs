//! Live progress at a terminal, and plain notes anywhere else.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use accede_engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};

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
                *self.bar() = Some(bar);
            }
            Progress::Step(_) => {}
            Progress::Output(line) => self.bar().iter().for_each(|bar| bar.set_message(harmless(line))),
            Progress::Note(note) => {
                self.stop();
                // A closed standard error must not stop a commit.
                let _ = writeln!(std::io::stderr(), "{}", harmless(note));
            }
        }
    }

    pub fn stop(&self) {
        self.bar().take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
