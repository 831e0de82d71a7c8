//! The queue's real search beside other kinds of merge queue, at 1,000 agents: `simulate queues`.
//!
//! Time is counted in check runs. Each agent has one change in the queue at all times, and submits the next as
//! soon as that one is landed or returned, so the figures are each queue's ceiling. A change is bad by chance,
//! and a tree fails if it holds a bad change. Merging, pushing and looking for partners cost nothing, for all alike.

use std::collections::VecDeque;
use std::fmt::Write;

use accede_engine::queue::{LARGEST_BATCH, Search};

const AGENTS: usize = 1_000;
const DECIDED: usize = 100_000;
const WORKERS: [usize; 4] = [1, 4, 16, 64];
const BAD_RATES: [f64; 4] = [0.001, 0.01, 0.0625, 0.2];

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// One change, one run, and then the next. More workers do not help it.
    Serial,
    /// Stacks batches of this size, one for each worker. It cuts the first that fails into a part more than there
    /// are workers, and treats the parts alike. A last part is not run if all before it have landed.
    BatchAndBisect(usize),
    /// Each entry has a run of its own, on top of all before it, as many at once as there are workers.
    /// A failure throws away the runs behind it.
    OneRunAnEntry,
    Accede,
}

struct Queue {
    /// Whether each waiting change is bad, oldest first.
    waiting: VecDeque<bool>,
    random: fastrand::Rng,
    bad_rate: f64,
    landed: usize,
    returned: usize,
    rounds: usize,
}

impl Queue {
    fn new(bad_rate: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(9);
        let waiting = (0..AGENTS).map(|_| random.f64() < bad_rate).collect();
        Self { waiting, random, bad_rate, landed: 0, returned: 0, rounds: 0 }
    }

    fn passes(&self, prefix: usize) -> bool {
        !self.waiting.range(..prefix).any(|is_bad| *is_bad)
    }

    /// Takes the oldest changes off the queue, and checks that the verdict on them is right.
    fn decide(&mut self, count: usize, lands: bool) {
        for _ in 0..count {
            assert_eq!(self.waiting.pop_front(), Some(!lands), "a wrong verdict");
            self.waiting.push_back(self.random.f64() < self.bad_rate);
        }
        *(if lands { &mut self.landed } else { &mut self.returned }) += count;
    }

    /// One round, with each part on top of those before it. Lands the parts that pass, and settles the first
    /// that fails. Gives how many parts are decided, and whether one failed.
    fn stack(&mut self, parts: &[usize], workers: usize) -> (usize, bool) {
        self.rounds += 1;
        for (index, &size) in parts.iter().enumerate() {
            if !self.passes(size) {
                self.bisect(size, workers);
                return (index + 1, true);
            }
            self.decide(size, true);
        }
        (parts.len(), false)
    }

    /// Decides all of a batch that is known to fail.
    fn bisect(&mut self, size: usize, workers: usize) {
        if size == 1 {
            return self.decide(1, false);
        }
        let count = size.min(workers + 1);
        let parts: Vec<usize> = (0..count).map(|index| (size + index) / count).collect();
        let (mut left, mut is_explained) = (&parts[..], false);
        while !left.is_empty() {
            if let ([last], false) = (left, is_explained) {
                return self.bisect(*last, workers);
            }
            let (decided, failed) = self.stack(&left[..workers.min(left.len())], workers);
            (left, is_explained) = (&left[decided..], is_explained || failed);
        }
    }

    fn search(&mut self, workers: usize) {
        let mut search = Search::new(LARGEST_BATCH);
        while let prefixes @ [_, ..] = &search.next(workers)[..] {
            self.rounds += 1;
            prefixes.iter().for_each(|prefix| search.record(*prefix, self.passes(*prefix)));
        }
        self.decide(search.good(), true);
        self.decide(usize::from(search.good() < LARGEST_BATCH), false);
    }
}

/// Changes landed in the time of one check run.
fn throughput(kind: Kind, workers: usize, bad_rate: f64, decided: usize) -> f64 {
    let mut queue = Queue::new(bad_rate);
    while queue.landed + queue.returned < decided {
        match kind {
            Kind::Serial => drop(queue.stack(&[1], 1)),
            Kind::BatchAndBisect(size) => drop(queue.stack(&vec![size; workers.min(AGENTS / size)], workers)),
            Kind::OneRunAnEntry => drop(queue.stack(&vec![1; workers], workers)),
            Kind::Accede => queue.search(workers),
        }
    }
    queue.landed as f64 / queue.rounds as f64
}

pub fn table() -> String {
    let mut table =
        "| bad | workers | serial | batch and bisect (its best size) | one run an entry | accede |\n"
            .to_owned();
    table += "| --- | --- | --- | --- | --- | --- |\n";
    for (bad_rate, workers) in BAD_RATES.into_iter().flat_map(|rate| WORKERS.map(|workers| (rate, workers))) {
        let of = |kind| throughput(kind, workers, bad_rate, DECIDED);
        let sizes = (0..AGENTS.ilog2()).map(|power| 2 << power).chain([AGENTS]);
        let batched = sizes.map(|size| (of(Kind::BatchAndBisect(size)), size));
        let (batched, size) = batched.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default();
        let [serial, entries, accede] = [Kind::Serial, Kind::OneRunAnEntry, Kind::Accede].map(of);
        let figures = format!("{serial:.1} | {batched:.1} ({size}) | {entries:.1} | {accede:.1}");
        writeln!(table, "| {}% | {workers} | {figures} |", bad_rate * 100.0).expect("a string takes all");
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_models_give_what_can_be_worked_out_by_hand() {
        let kinds = [Kind::Serial, Kind::BatchAndBisect(8), Kind::OneRunAnEntry, Kind::Accede];
        assert_eq!(kinds.map(|kind| throughput(kind, 4, 0.0, 1000)), [1.0, 32.0, 4.0, 64.0]);
        assert_eq!(kinds.map(|kind| throughput(kind, 4, 1.0, 1000)), [0.0; 4]);
        // With a worker for each prefix, the search is one run an entry.
        let [entries, accede] = [kinds[2], kinds[3]].map(|kind| throughput(kind, 64, 0.05, 5000));
        assert_eq!(entries, accede);
    }

    #[test]
    fn four_workers_are_twice_as_fast_as_one_when_a_change_in_sixteen_is_bad() {
        let [one, four] = [1, 4].map(|workers| throughput(Kind::Accede, workers, 0.0625, 5000));
        assert!(four >= 2.0 * one, "{one} and {four}");
    }
}
