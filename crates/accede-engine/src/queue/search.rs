//! Which prefixes of a batch to check next. It does no I/O, so a simulation can drive it.

use std::collections::BTreeSet;

/// The search for a prefix that passes, while the next longer one fails. A prefix is given by its length.
#[derive(Clone, Debug)]
pub struct Search {
    tasks: usize,
    /// The longest prefix that passed.
    good: usize,
    failed: BTreeSet<usize>,
}

impl Search {
    pub fn new(tasks: usize) -> Self {
        Self { tasks, good: 0, failed: BTreeSet::new() }
    }

    /// How many tasks may land. Once the search is over, the one after them is the suspect.
    pub fn good(&self) -> usize {
        self.good
    }

    /// Up to `width` prefixes to check at once, longest first. With none, the search is over.
    pub fn next(&self, width: usize) -> Vec<usize> {
        let ways = width.max(1) + 1;
        match self.bad() {
            _ if self.good == self.tasks => Vec::new(),
            Some(bad) => cuts(self.good, bad, ways, ways),
            // The whole batch comes first, since it usually passes.
            None => [vec![self.tasks], cuts(self.good, self.tasks, ways - 1, ways)].concat(),
        }
    }

    pub fn record(&mut self, prefix: usize, passed: bool) {
        match passed {
            true => self.good = self.good.max(prefix),
            false => drop(self.failed.insert(prefix)),
        }
    }

    /// Whether a run that is under way is still worth its worker. The whole batch always is:
    /// a later task may mend an earlier one, and then all land, as they would with one worker.
    pub fn wants(&self, prefix: usize) -> bool {
        prefix > self.good && (prefix == self.tasks || self.bad().is_none_or(|bad| prefix < bad))
    }

    fn bad(&self) -> Option<usize> {
        self.failed.range(self.good + 1..).next().copied()
    }
}

/// Where to cut the tasks between two prefixes into `parts`, if each later round can cut a part `ways` ways.
///
/// No part needs more rounds than with even cuts. What slack there is goes to the early parts, which then
/// need a round less: with several bad tasks, the first is most likely early.
fn cuts(good: usize, bad: usize, parts: usize, ways: usize) -> Vec<usize> {
    let mut largest = 1;
    while largest * parts < bad - good {
        largest *= ways;
    }
    let smallest = (largest / ways).max(1);
    let mut cut = bad;
    let mut next = |parts_below: usize| {
        let size = (cut - good).saturating_sub(parts_below * smallest).clamp(smallest, largest);
        cut = cut.checked_sub(size).filter(|cut| *cut > good)?;
        Some(cut)
    };
    (1..parts).rev().map_while(&mut next).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The tasks that may land, and the rounds that it took.
    fn search(tasks: usize, width: usize, passes: impl Fn(usize) -> bool) -> (usize, u32) {
        let (mut search, mut rounds) = (Search::new(tasks), 0);
        while let prefixes @ [_, ..] = &search.next(width)[..] {
            assert!(prefixes.len() <= width && prefixes.is_sorted_by(|one, other| one > other));
            prefixes.iter().for_each(|prefix| search.record(*prefix, passes(*prefix)));
            rounds += 1;
        }
        (search.good(), rounds)
    }

    #[test]
    fn it_finds_the_first_bad_task_in_the_fewest_rounds_that_can_be_promised() {
        for (tasks, width) in (1..=64).flat_map(|tasks| (1..=9).chain([64]).map(move |width| (tasks, width)))
        {
            assert_eq!(search(tasks, width, |_| true), (tasks, 1));
            let promised = (1..).find(|rounds| width * (width + 1).pow(rounds - 1) >= tasks).unwrap();
            for bad in 0..tasks {
                let (good, rounds) = search(tasks, width, |prefix| prefix <= bad);
                assert!(good == bad && rounds <= promised, "{bad} of {tasks} on {width}: {good} in {rounds}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(9), ..<_>::default() })]

        /// Results need not be monotonic, come in any order, and stop coming once they are not wanted.
        #[test]
        fn a_suspect_always_stands_between_a_pass_and_a_failure(
            passes in prop::collection::vec(any::<bool>(), 1..=64),
            arrival in prop::collection::vec(any::<u8>(), 65),
            widths in prop::collection::vec(0..12_usize, 64),
        ) {
            let (mut search, mut seen) = (Search::new(passes.len()), BTreeSet::new());
            for width in widths {
                let mut prefixes = search.next(width);
                prefixes.sort_by_key(|prefix| arrival[*prefix]);
                for prefix in prefixes {
                    if search.wants(prefix) {
                        prop_assert!(seen.insert(prefix));
                        search.record(prefix, passes[prefix - 1]);
                    }
                }
            }
            let good = search.good();
            prop_assert!(search.next(1).is_empty());
            prop_assert!(good == 0 || (seen.contains(&good) && passes[good - 1]));
            prop_assert!(good == passes.len() || (seen.contains(&(good + 1)) && !passes[good]));
            prop_assert_eq!(good == passes.len(), passes[passes.len() - 1]);
        }
    }
}
