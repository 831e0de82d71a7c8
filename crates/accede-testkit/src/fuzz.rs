//! Seeded mutation of good input. `FUZZ=100` makes a run that many times as long, and `FUZZ_SEED` another run.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

/// Far more than any input needs, even on a loaded machine.
const HANG: Duration = Duration::from_secs(120);
const LONGEST: usize = 64 << 10;

/// Syntax, edges of numbers, and letters whose length in bytes is not 1 or changes with their case.
const PIECES: &str = "{¦}¦[¦]¦(¦)¦{a,¦*¦**¦?¦/¦\\¦..¦.¦,¦:¦;¦=¦#¦@¦%¦$¦!¦&¦|¦-¦+¦'¦\"¦`¦ ¦\t¦\n¦\r¦\r\n¦\0¦---\n¦```\n¦&a ¦*a¦<<: ¦\
    null¦true¦{}¦[]¦\"\"¦0¦-1¦0.5¦255¦65536¦4294967296¦9223372036854775807¦18446744073709551616¦1e308¦1e999¦.nan¦\
    é¦İ¦ß¦世¦🦀¦\u{feff}¦\u{a0}¦\u{2028}¦\u{301}";

/// Gives `read` each sample, which it must take, and then `rounds` mutations, on which it must neither panic
/// nor hang. `read` says whether it took the input, and may assert more.
#[track_caller]
pub fn fuzz(rounds: u64, samples: &[impl AsRef<[u8]>], mut read: impl FnMut(&[u8]) -> bool) {
    let setting = |name, usual| env::var(name).map_or(usual, |value| value.parse().unwrap());
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    for sample in &samples {
        assert!(read(sample), "this sample is refused: {}", sample.escape_ascii());
    }
    let (mut random, pieces) = (Rng::with_seed(setting("FUZZ_SEED", 1)), Vec::from_iter(PIECES.split('¦')));
    let (begun, watched) = mpsc::channel();
    thread::spawn(|| watch(watched));
    for _ in 0..rounds * setting("FUZZ", 1) {
        let mut input = random.choice(&samples).expect("a sample").to_vec();
        for _ in 0..random.choice([1, 1, 1, 2, 3, 6]).unwrap() {
            mutate(&mut input, &mut random, &samples, &pieces);
        }
        begun.send(input.clone()).unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&input)));
        assert!(outcome.is_ok(), "it panicked on: {}", input.escape_ascii());
    }
}

/// Like [`fuzz`], for a parser of text.
#[track_caller]
pub fn fuzz_text(rounds: u64, samples: &[impl AsRef<[u8]>], mut read: impl FnMut(&str) -> bool) {
    fuzz(rounds, samples, |bytes| read(&String::from_utf8_lossy(bytes)));
}

fn watch(inputs: Receiver<Vec<u8>>) {
    let mut latest = Vec::new();
    loop {
        match inputs.recv_timeout(HANG) {
            Ok(input) => latest = input,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // A thread cannot be stopped, and what the tests' own macros print would be lost.
                let _ = writeln!(std::io::stderr(), "it hangs on: {}", latest.escape_ascii());
                std::process::exit(1);
            }
        }
    }
}

fn mutate(input: &mut Vec<u8>, random: &mut Rng, samples: &[&[u8]], pieces: &[&str]) {
    let (part, other) = (part_of(input, random), *random.choice(samples).unwrap());
    let (point, piece) = (part.start..part.start, random.choice(pieces).unwrap().as_bytes());
    let times = random.choice([2, 40, 300, 3000]).unwrap();
    let (place, bytes) = match random.u8(..10) {
        0 => (part, Vec::new()),
        1 => (part.start..input.len(), Vec::new()),
        2 => (part.start..input.len().min(part.start + 1), vec![random.u8(..)]),
        3 => (point, piece.to_vec()),
        4 | 5 => (part, piece.to_vec()),
        6 => (part, other[part_of(other, random)].to_vec()),
        7 => (point, piece.repeat(times)),
        8 => (point, input[part].repeat(times)),
        _ => {
            let [open, close] =
                random.choice([["[", "]"], ["(", ")"], ["{a,", "}"], ["{\"a\":", "}"]]).unwrap();
            let nested =
                [open.repeat(times).as_bytes(), &input[part.clone()], close.repeat(times).as_bytes()]
                    .concat();
            (part, nested)
        }
    };
    input.splice(place, bytes);
    input.truncate(LONGEST);
}

/// A word, a line, or a few bytes.
fn part_of(input: &[u8], random: &mut Rng) -> std::ops::Range<usize> {
    let at = random.usize(..=input.len());
    let is_inside: fn(&&u8) -> bool = match random.u8(..4) {
        0 | 1 => |byte| byte.is_ascii_alphanumeric(),
        2 => |byte| **byte != b'\n',
        _ => return at..input.len().min(at + random.usize(..12)),
    };
    at - input[..at].iter().rev().take_while(is_inside).count()
        ..at + input[at..].iter().take_while(is_inside).count()
}
