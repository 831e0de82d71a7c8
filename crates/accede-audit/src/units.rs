//! What each unit proposes, who had a hand in it, and what was said about it.

use accede_core::records::{Consent, Proposal, Review, Unit, Waiver};
use accede_core::{Actor, Code, Finding};

use crate::Verdict;
use crate::books::Books;

#[derive(Clone)]
pub struct Work {
    pub name: String,
    pub parent: Option<String>,
    pub task: Option<String>,
    /// Whose authority it acts on.
    pub actor: Actor,
    pub agents: Vec<Actor>,
    /// The last entry whose values its author can be taken to know.
    pub knows: u64,
    pub proposal: Option<Box<Proposal>>,
    pub reviews: Vec<Review>,
    pub waivers: Vec<Waiver>,
    /// What owners have allowed of this proposal since anyone last denied it.
    pub consents: Vec<Consent>,
    pub denied: bool,
    pub withdrawn: bool,
    pub committed: bool,
}

impl Books {
    pub fn start(&mut self, unit: &Unit, entry: u64) -> Verdict {
        let name = &unit.name;
        require!(self.units.get(name).is_none_or(|old| !old.committed), "{name} begins after it committed");
        let work = Work {
            name: name.clone(),
            parent: unit.parent.clone(),
            task: unit.task.clone(),
            actor: unit.author.clone(),
            agents: unit.author.is_agent().then(|| unit.author.clone()).into_iter().collect(),
            knows: entry,
            proposal: None,
            reviews: Vec::new(),
            waivers: Vec::new(),
            consents: Vec::new(),
            denied: false,
            withdrawn: false,
            committed: false,
        };
        self.units.insert(name.clone(), work);
        Ok(())
    }

    pub fn unit(&self, name: &str) -> Verdict<&Work> {
        self.units.get(name).ok_or_else(|| format!("the unit {name} never began"))
    }
}

impl Work {
    fn require_undecided(&self) -> Verdict {
        require!(!self.committed, "{} has committed already", self.name);
        Ok(())
    }

    /// The proposal that may commit.
    pub fn live_proposal(&self) -> Verdict<&Proposal> {
        self.require_undecided()?;
        require!(!self.withdrawn, "{} was withdrawn", self.name);
        self.proposal.as_deref().ok_or_else(|| format!("{} proposed nothing", self.name))
    }

    pub fn propose(&mut self, proposal: &Proposal) -> Verdict {
        self.require_undecided()?;
        let by = &proposal.by;
        if by.is_agent() && !self.agents.contains(by) {
            self.agents.push(by.clone());
        }
        self.actor = self.agents.last().filter(|_| !by.is_agent()).unwrap_or(by).clone();
        self.reviews.retain(|review| proposal.head.as_ref() == Some(&review.head));
        self.consents.clear();
        (self.proposal, self.denied, self.withdrawn) = (Some(Box::new(proposal.clone())), false, false);
        Ok(())
    }

    pub fn review(&mut self, review: &Review) {
        self.reviews.retain(|earlier| earlier.by.name != review.by.name);
        self.reviews.push(review.clone());
    }

    /// Whether a reader had no hand in it, by name or by harness session.
    pub fn is_other(&self, reader: &Actor) -> bool {
        self.agents.iter().all(|author| {
            author.name != reader.name && (author.session.is_none() || author.session != reader.session)
        })
    }

    pub fn waive(&mut self, waiver: &Waiver, actor: &Actor) -> Verdict {
        let name = &self.name;
        require!(
            self.live_proposal()?.head.as_ref() == Some(&waiver.head),
            "the waiver is for another head of {name}"
        );
        require!(
            waiver.by == *actor && !waiver.reason.trim().is_empty(),
            "the waiver lacks its reader or its reason"
        );
        require!(
            self.is_other(actor) && actor.name != self.actor.name,
            "the author of {name} waived its finding"
        );
        self.waivers.push(waiver.clone());
        Ok(())
    }

    pub fn answer(&mut self, consent: &Consent) -> Verdict {
        let current = self.live_proposal()?.number;
        require!(consent.proposal == current, "the answer is to another proposal of {}", self.name);
        self.denied = consent.denied;
        match consent.denied {
            true => self.consents.clear(),
            false => self.consents.push(consent.clone()),
        }
        Ok(())
    }

    pub fn judge(&mut self, findings: &[Finding], entry: u64) -> Verdict {
        if findings.iter().any(|finding| finding.code == Code::WriteConflict) {
            self.knows = entry;
        }
        self.require_undecided()
    }

    pub fn withdraw(&mut self) -> Verdict {
        self.withdrawn = true;
        self.require_undecided()
    }
}
