use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use accede_engine::process::{CANNOT_START, Ending, Finished, Process, STDOUT_LIMIT};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;

use crate::support::{assert_passes, child_input, this_test_again};

fn shell(script: &str) -> Process<'static> {
    Process::shell(script, Path::new("/"))
}

fn run(script: &str) -> Finished {
    shell(script).run().unwrap()
}

/// A folder with a named pipe, `alive`, whose reader sees the end only when every process that opened it is dead.
fn life_line() -> TempDir {
    let directory = TempDir::new().unwrap();
    assert!(Command::new("mkfifo").arg(directory.path().join("alive")).status().unwrap().success());
    directory
}

const SPAWN_GRANDCHILD: &str = "exec 3>alive; trap '' TERM INT HUP; (sleep 60 &); echo started >&3";

/// Waits for the command to start, runs `then`, and requires that all of the command's processes end.
fn assert_all_end(directory: &Path, then: impl FnOnce()) {
    let mut alive = BufReader::new(File::open(directory.join("alive")).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    then();
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(alive.read_to_end(&mut Vec::new())));
    ended.recv_timeout(Duration::from_secs(20)).expect("a process outlived the command").unwrap();
}

#[test]
fn reports_how_the_command_ended() {
    let finished = run("echo out; printf err >&2; exit 3");
    assert_eq!((finished.ending, finished.succeeded()), (Ending::Exited(3), false));
    assert_eq!((&finished.stdout[..], finished.tail.as_str()), (&b"out\n"[..], "out\nerr"));
    assert_eq!(run("kill -9 $$").ending, Ending::Signalled);
    assert_eq!(run("kill -9 0").ending, Ending::Signalled);
    assert!(run("cat").succeeded());
}

#[test]
fn a_command_that_cannot_start_is_an_error() {
    for process in [
        Process::program(&["/no/such/program".into()], Path::new("/")),
        Process::program(&[], Path::new("/")),
        Process::shell("true", Path::new("/no/such/folder")),
    ] {
        assert_eq!(process.run().unwrap_err().code, CANNOT_START);
    }
}

#[test]
fn the_environment_is_inherited_without_what_is_removed() {
    if child_input().is_none() {
        return assert_passes(this_test_again("1").envs([("GIT_DIR", "g"), ("HIDDEN", "h"), ("KEPT", "k")]));
    }
    let process = shell(r#"echo "$GIT_DIR|$HIDDEN|$KEPT|$ADDED""#).without(["HIDDEN"]).env("ADDED", "a");
    assert_eq!(process.run().unwrap().tail, "||k|a");
}

#[test]
fn large_input_need_not_be_read() {
    let input = vec![b'x'; 500_000];
    assert_eq!(shell("cat").stdin(&*input).run().unwrap().stdout, input);
    assert!(shell("true").stdin(input).run().unwrap().succeeded());
}

#[test]
fn output_is_bounded() {
    let finished = run("head -c 5000000 /dev/zero; seq 1000");
    assert_eq!((finished.stdout.len(), finished.overflowed), (STDOUT_LIMIT, true));
    assert_eq!(finished.tail, (961..=1000).map(|number| number.to_string()).collect::<Vec<_>>().join("\n"));
    assert!(run("head -c 500000 /dev/zero >&2").tail.len() <= 4096);
    assert!(!run(&format!("head -c {STDOUT_LIMIT} /dev/zero")).overflowed);
}

#[test]
fn lines_are_shown_while_the_command_runs() {
    let directory = TempDir::new().unwrap();
    let lines = RefCell::new(Vec::new());
    let on_line = |line: &str| {
        lines.borrow_mut().push(line.to_owned());
        fs::write(directory.path().join("seen"), "").unwrap();
    };
    let script = r"printf on; printf 'e\r\n'; until [ -e seen ]; do sleep 0.01; done; printf 'two\377' >&2";
    Process::shell(script, directory.path())
        .on_line(&on_line)
        .timeout(Duration::from_secs(20))
        .run()
        .unwrap();
    assert_eq!(lines.into_inner(), ["one", "two\u{fffd}"]);
}

#[test]
fn the_group_ends_with_the_command_or_its_timeout() {
    for (rest, timeout, ending) in [("true", 60, Ending::Exited(0)), ("yes", 1, Ending::TimedOut)] {
        let directory = life_line();
        let script = format!("{SPAWN_GRANDCHILD}; {rest}");
        thread::scope(|scope| {
            let process = || Process::shell(&script, directory.path()).timeout(Duration::from_secs(timeout));
            let running = scope.spawn(move || process().run().unwrap());
            assert_all_end(directory.path(), || {});
            assert_eq!(running.join().unwrap().ending, ending);
        });
    }
}

#[test]
fn a_process_that_left_the_group_with_the_pipes_does_not_hang_it() {
    let started = Instant::now();
    let finished = run(
        "python3 -c 'import subprocess; print(subprocess.Popen([\"sleep\", \"60\"], start_new_session=True).pid)'",
    );
    kill_process(Pid::from_raw(finished.tail.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert!(started.elapsed() < Duration::from_secs(30));
}

#[test]
fn the_group_dies_with_accede_and_then_frees_the_lock() {
    if let Some(directory) = child_input() {
        let lock = File::create(Path::new(&directory).join("lock")).unwrap();
        lock.lock().unwrap();
        Process::shell(&format!("{SPAWN_GRANDCHILD}; sleep 60"), directory.as_ref())
            .hold(lock)
            .run()
            .unwrap();
        return;
    }
    for signal in [Signal::KILL, Signal::INT, Signal::TERM] {
        let directory = life_line();
        let mut accede = this_test_again(directory.path());
        let mut accede = accede.process_group(0).stdout(Stdio::null()).spawn().unwrap();
        let lock = || File::open(directory.path().join("lock")).unwrap();
        assert_all_end(directory.path(), || {
            assert!(lock().try_lock().is_err());
            // To the whole group, as a terminal sends Ctrl-C. A shell's background job ignores that, hence the kill.
            kill_process_group(Pid::from_child(&accede), signal).unwrap();
            accede.kill().unwrap();
            accede.wait().unwrap();
        });
        lock().lock().unwrap();
    }
}
