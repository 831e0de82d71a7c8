//! Turning a staged task's trees into the commits that the trunk will have.

use std::io::Write;

use accede_core::policy::MergeStyle;
use accede_core::records::Unit;
use accede_core::{Code, Context, Finding, Oid, Result};
use accede_git::Commit;

use super::blame::UNIT_TRAILER;
use super::{Planned, Planner};

impl Planner<'_> {
    /// Makes one commit a unit, as the user would: signed if they sign, and past their commit-msg hook.
    /// Gives a finding if that hook refuses.
    pub fn seal(&self, planned: &mut Planned, is_landed: &dyn Fn(&Oid) -> bool) -> Result<Option<Finding>> {
        planned.after = planned.before.clone();
        for (unit, member) in planned.work.units.iter().zip(&mut planned.candidate.members) {
            let (Some(code), Some(head)) = (&mut member.code, unit.head()) else { continue };
            let tree = std::mem::replace(&mut code.commit, planned.after.clone());
            code.before = planned.after.clone();
            if is_landed(head) {
                continue;
            }
            let tip = self.last_work(head)?;
            let summary = unit.intent.as_deref().unwrap_or(&tip.message).trim().lines().next();
            let summary = summary.unwrap_or(&unit.name).replace(char::is_control, " ");
            let (title, parents, author) = match self.policy.merge {
                MergeStyle::Squash => (summary, vec![&code.before], Some(tip.author.as_str())),
                MergeStyle::Commit => {
                    let branch = unit.branch.as_ref().unwrap_or(&unit.name);
                    (format!("Merge branch '{branch}'\n\n{summary}"), vec![&code.before, head], None)
                }
            };
            let message = match self.pass_hook(format!("{title}\n\n{}", trailers(unit, head)))? {
                Ok(message) => message,
                Err(finding) => return Ok(Some(*finding)),
            };
            code.commit = self.repository.commit_tree(&tree, &parents, &message, author)?;
            planned.after = code.commit.clone();
        }
        Ok(None)
    }

    /// The head or, if that only merges the trunk in, the latest commit that says what the unit is about.
    fn last_work(&self, head: &Oid) -> Result<Commit> {
        let mut commit = self.repository.commit(head)?;
        while let [first, _, ..] = &commit.parents[..]
            && !commit.message.contains(UNIT_TRAILER)
            && self.repository.resolve(first)?.is_some()
        {
            commit = self.repository.commit(first)?;
        }
        Ok(commit)
    }

    /// Like [`Self::seal`], for a trial that is never published.
    pub fn seal_for_trial(&self, planned: &mut Planned) -> Result<()> {
        let parents: Vec<&Oid> =
            [&planned.before].into_iter().chain(planned.work.units.iter().flat_map(Unit::head)).collect();
        let message = format!("Merge\n\n{UNIT_TRAILER}: {}\n", planned.work.task.name);
        planned.after = self.repository.scratch_commit(&planned.tree, &parents, &message)?;
        Ok(())
    }

    fn pass_hook(&self, message: String) -> Result<Result<String, Box<Finding>>> {
        if !self.repository.may_have_hook("commit-msg")? {
            return Ok(Ok(message));
        }
        let mut file = tempfile::NamedTempFile::new().context("write a commit message")?;
        file.write_all(message.as_bytes()).context("write a commit message")?;
        // From the main checkout, since a workspace may hold the proposal's own version of the hook.
        let hook = accede_git::Git::new(
            self.repository.root(),
            ["hook", "run", "--ignore-missing", "commit-msg", "--"],
        );
        let output = hook.arg(file.path()).output()?;
        if output.code == Some(0) {
            return std::fs::read_to_string(file.path()).context("read a commit message").map(Ok);
        }
        let title = message.lines().next().unwrap_or_default();
        let finding = Finding::block(
            Code::CheckFailed,
            "commit-msg",
            format!("git's commit-msg hook refuses {title:?}"),
        )
        .hint("give it an intent that the hook accepts: accede submit --intent TEXT");
        Ok(Err(Box::new(Finding { output: Some(output.stderr), ..finding })))
    }
}

fn trailers(unit: &Unit, head: &Oid) -> String {
    let mut trailers = format!("{UNIT_TRAILER}: {}\nAccede-Head: {head}\n", unit.name);
    trailers += &format!("Accede-Author: {}\n", unit.actor().name);
    trailers.extend(unit.task.iter().map(|task| format!("Accede-Task: {task}\n")));
    let accepted = unit.reviews.iter().filter(|review| review.accepted);
    trailers.extend(accepted.map(|review| format!("Accede-Reviewer: {}\n", review.by.name)));
    trailers
}
