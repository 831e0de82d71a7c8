//! Three threads: one carries the filter and starts the command, one answers its calls, one records.

mod calls;
mod journal;
mod kernel;

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use accede_core::{Context, Error, Result};

use self::journal::Journal;
use self::kernel::{Listener, Shield, Waited};
use crate::{Access, Witness, unsupported};

const RECORD_EVERY: Duration = Duration::from_secs(1);

/// Accesses to record, and the call that waits for that.
type Batch = (Vec<Access>, Option<u64>);

pub fn observe(mut command: Command, witness: &dyn Witness, mut successor: Command) -> Result<ExitStatus> {
    require_kernel()?;
    let (ended, ending) = std::io::pipe().context("make a pipe")?;
    let (give, take) = channel();
    let runner = thread::spawn(move || {
        let _ending = ending;
        let listener = Listener::install(&calls::filter()).map_err(|cause| match cause.raw_os_error() {
            Some(libc::EBUSY) => unsupported("this process is already being observed"),
            _ => unsupported(format_args!("the kernel refuses a seccomp listener: {cause}")),
        })?;
        let _ = give.send(listener);
        let shield = Shield::raise();
        let mut child = command.spawn().map_err(|cause| {
            Error::input(
                "cannot-start",
                format!("could not start {}: {cause}", command.get_program().display()),
            )
        })?;
        shield.aim(child.id());
        child.wait().context("wait for the command")
    });
    let Ok(listener) = take.recv() else { return runner.join().expect("the runner does not panic") };

    let recorded = thread::scope(|scope| {
        let (batches, pending) = channel::<Batch>();
        // Recording may wait for a lock that the command holds, so calls must be answered meanwhile.
        let recorder = scope.spawn(|| {
            let (mut unrecorded, mut outcome) = (Vec::new(), Ok(()));
            for (accesses, waiting) in pending {
                unrecorded.extend(accesses);
                if !unrecorded.is_empty() {
                    outcome = witness.record(unrecorded.clone()).map(|()| unrecorded.clear());
                }
                waiting.into_iter().for_each(|call| listener.resume(call));
            }
            outcome
        });
        answer(&listener, witness, &batches, &ended, || runner.is_finished());
        drop(batches);
        while !recorder.is_finished() && resume_next(&listener, 5) {}
        recorder.join().expect("the recorder does not panic")
    });
    let status = runner.join().expect("the runner does not panic");
    if resume_next(&listener, 20) {
        successor.stdin(listener.0).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/");
        successor.process_group(0).spawn().context("look after the processes that the command left")?;
    }
    recorded.and(status)
}

fn answer(
    listener: &Listener,
    witness: &dyn Witness,
    batches: &Sender<Batch>,
    ended: &std::io::PipeReader,
    is_over: impl Fn() -> bool,
) {
    let (mut journal, mut recorded_at) = (Journal::default(), Instant::now());
    while !is_over() {
        let mut waiting = None;
        if let Waited::Call(call) = listener.wait(Some(ended), RECORD_EVERY.as_millis() as i32) {
            for attempt in calls::attempts(&call) {
                let (is_program, known) = (matches!(attempt, Access::Program(_)), journal.unrecorded.len());
                let is_urgent = journal.note(attempt).is_some_and(|access| witness.is_urgent(access));
                if is_urgent && (is_program || journal.unrecorded.len() > known) {
                    waiting = Some(call.id);
                }
                if is_urgent && is_program {
                    journal.settle();
                }
            }
            if waiting.is_none() {
                listener.resume(call.id);
            }
        }
        if waiting.is_some() || recorded_at.elapsed() >= RECORD_EVERY {
            let _ = batches.send((std::mem::take(&mut journal.unrecorded), waiting));
            recorded_at = Instant::now();
        }
    }
    journal.settle();
    let _ = batches.send((journal.unrecorded, None));
}

/// Says whether any process still has the filter.
fn resume_next(listener: &Listener, milliseconds: i32) -> bool {
    match listener.wait(None, milliseconds) {
        Waited::Call(call) => listener.resume(call.id),
        Waited::Nothing => {}
        Waited::Over => return false,
    }
    true
}

pub fn keep_answering() {
    let Ok(listener) = std::io::stdin().as_fd().try_clone_to_owned().map(Listener) else { return };
    while resume_next(&listener, -1) {}
}

/// An older kernel would accept the filter, and then never let a call go on or say that all have ended.
fn require_kernel() -> Result<()> {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease")
        .map_err(|_| unsupported("/proc is not mounted"))?;
    let version: Vec<u32> = release.split(['.', '-']).take(2).flat_map(str::parse).collect();
    if version < vec![5, 8] { Err(unsupported("it needs Linux 5.8 or later")) } else { Ok(()) }
}
