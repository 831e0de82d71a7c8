//! How a job's commit reaches its worker: through the trunk's remote to any server, and from there as a pack.

use std::io::Write;
use std::process::Child;

use accede_core::{Context, Error, Oid, Result};

use super::records::Papers;
use super::{Seat, Ticket};
use crate::Engine;
use crate::sharing::{fetch, push};

/// On the remote, one ref for each job. Most of these commits never land.
const JOBS: &str = "refs/accede/jobs/";
const MOST_HAVES: usize = 256;

impl Engine {
    /// Only where another server, with a clone of its own, may be the one to hand the job out.
    pub(super) fn share_for_job(&self, job: &str, commit: &Oid) -> Result<()> {
        match self.exchange()?.filter(|_| self.ledger.is_shared()) {
            Some((repository, remote)) => push(repository, &remote, &[format!("{commit}:{JOBS}{job}")]),
            None => Ok(()),
        }
    }

    pub(super) fn unshare_jobs(&self, is_over: &dyn Fn(&str) -> bool) -> Result<()> {
        let Some((repository, remote)) = self.exchange()?.filter(|_| self.ledger.is_shared()) else {
            return Ok(());
        };
        let jobs = crate::sharing::names_under(repository, &remote, JOBS)?.into_iter();
        let deletions: Vec<String> =
            jobs.filter(|job| is_over(job)).map(|job| format!(":{JOBS}{job}")).collect();
        deletions.chunks(500).try_for_each(|deletions| push(repository, &remote, deletions))
    }

    /// Starts a git that writes a thin pack: what a held job needs, less what the commits in `haves` reach.
    pub fn pack_for_job(&self, seat: &Seat, ticket: &Ticket, haves: &[Oid]) -> Result<Child> {
        let papers = self.held_job(seat, ticket)?.map(|job| self.ledger.board().get::<Papers>(&job.id));
        let Some(Papers { job, order, trunk }) = papers.transpose()?.flatten() else {
            return Err(Error::refused("job-gone", "this job is over, or is another worker's"));
        };
        if haves.len() > MOST_HAVES || !haves.iter().all(|id| Oid::parse(id).is_ok()) {
            return Err(Error::input("bad-request", format!("`haves` takes up to {MOST_HAVES} commit ids")));
        }
        let repository = self.project.repository()?;
        if repository.resolve(&order.commit)?.is_none()
            && let Some((_, remote)) = self.exchange()?
        {
            fetch(repository, &remote, &[format!("{JOBS}{job}")])?;
        }
        self.obtain(trunk.as_slice())?;
        let mut revisions = format!("{}\n", repository.commit(&order.commit)?.id);
        for (sign, commit) in trunk.iter().map(|tip| ("", tip)).chain(haves.iter().map(|have| ("^", have))) {
            revisions.extend(repository.resolve(commit)?.map(|known| format!("{sign}{known}\n")));
        }
        let options = ["--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet"];
        let mut git = repository.git(["pack-objects"]).args(options).spawn()?;
        let mut input = git.stdin.take().expect("spawn pipes the input");
        input.write_all(revisions.as_bytes()).context("ask git for a pack").map(|()| git)
    }
}
