//! A trunk behind a network.

use accede_core::{Error, Oid, Result};
use accede_engine::trunk::{Swap, Trunk};

use crate::world::{World, lock};

pub struct Branch {
    /// Oldest first. A commit's id ends in the index of its policy.
    pub commits: Vec<Oid>,
    /// Pushes that are still on their way: what each expects, and what it brings.
    late: Vec<(Oid, Oid)>,
    made: usize,
}

impl Branch {
    pub fn new(policy: usize) -> Self {
        Self { commits: vec![Oid::new(format!("0-{policy}"))], late: Vec::new(), made: 0 }
    }

    pub fn tip(&self) -> Oid {
        self.commits[self.commits.len() - 1].clone()
    }

    pub fn make_commit(&mut self, policy: usize) -> Oid {
        self.made += 1;
        Oid::new(format!("{}-{policy}", self.made))
    }

    fn swap(&mut self, old: &Oid, new: &Oid) -> bool {
        let is_expected = self.tip() == *old;
        self.commits.extend(is_expected.then(|| new.clone()));
        is_expected
    }
}

pub fn policy_of(commit: &Oid) -> usize {
    commit.rsplit('-').next().and_then(|index| index.parse().ok()).expect("a commit names its policy")
}

impl World<'_> {
    pub fn commit_from_outside(&self) {
        let mut branch = lock(&self.branch);
        let policy = if self.one_in(2) { self.below(self.policies.len()) } else { policy_of(&branch.tip()) };
        let commit = branch.make_commit(policy);
        branch.commits.push(commit);
    }

    pub fn deliver_push(&self) {
        let mut branch = lock(&self.branch);
        if !branch.late.is_empty() {
            let index = self.below(branch.late.len());
            let (old, new) = branch.late.remove(index);
            self.mark(if branch.swap(&old, &new) {
                "a late push moved the trunk"
            } else {
                "a late push missed"
            });
        }
    }

    pub fn deliver_all(&self) {
        while !lock(&self.branch).late.is_empty() {
            self.deliver_push();
        }
        while !lock(&self.receivers).late.is_empty() {
            self.deliver_request();
        }
    }
}

impl Trunk for World<'_> {
    fn tip(&self) -> Result<Oid> {
        let tip = lock(&self.branch).tip();
        self.hazard("after reading the trunk");
        if self.goes_wrong(5) {
            Err(Error::failed("unreachable", "the trunk is out of reach"))
        } else {
            Ok(tip)
        }
    }

    fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        let place = |wanted| lock(&self.branch).commits.iter().position(|commit| commit == wanted);
        Ok(place(commit).is_some_and(|commit| Some(commit) <= place(tip)))
    }

    fn swap(&self, old: &Oid, new: &Oid) -> Swap {
        self.hazard("before a push");
        if self.goes_wrong(8) {
            self.commit_from_outside();
        }
        let answer = if self.goes_wrong(15) {
            Swap::Refused("a hook refused".to_owned())
        } else if self.goes_wrong(20) {
            lock(&self.branch).late.extend((!self.one_in(4)).then(|| (old.clone(), new.clone())));
            Swap::Unknown("the push timed out".to_owned())
        } else {
            let moved = lock(&self.branch).swap(old, new);
            match moved {
                _ if self.goes_wrong(10) => Swap::Unknown("the reply was lost".to_owned()),
                true => Swap::Moved,
                false => Swap::Refused("the trunk is elsewhere".to_owned()),
            }
        };
        self.hazard("after a push");
        answer
    }

    fn follow(&self, _: &Oid, _: &Oid) -> Result<()> {
        self.hazard("before settling");
        Ok(())
    }
}
