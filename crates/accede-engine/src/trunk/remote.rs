//! Fetching and pushing a trunk that lives on a remote.

use accede_core::{Oid, Result};

use super::{GitTrunk, PUBLISHING_VARIABLE, Swap};

impl GitTrunk<'_> {
    pub(super) fn fetch(&self, remote: &str) -> Result<()> {
        crate::sharing::fetch(self.repository, remote, &[format!("+{}:{}", self.branch, self.local_ref())])
    }

    pub(super) fn push(&self, remote: &str, old: &Oid, new: &Oid) -> Result<Swap> {
        let expect = format!("--force-with-lease={}:{old}", self.branch);
        let git =
            self.repository.trusted_git(["push", "--porcelain", "--no-follow-tags", &expect, "--", remote]);
        let output = git
            .arg(format!("{new}:{}", self.branch))
            .env(PUBLISHING_VARIABLE, new)
            .env("LC_ALL", "C")
            .within(crate::sharing::LONGEST_EXCHANGE)
            .output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        let status = report.lines().find_map(|line| line.strip_prefix("!\t")?.rsplit('\t').next());
        let reason = format!("{} {}", status.unwrap_or_default(), output.stderr).trim().to_owned();
        Ok(match (output.code, status) {
            (Some(0), _) => Swap::Moved,
            (_, Some(status)) if status.contains("rejected]") => Swap::Refused(reason),
            // With no report and no fatal error, a pre-push hook stopped it before it left.
            (Some(1), None)
                if output.stderr.contains("failed to push") && !output.stderr.contains("fatal:") =>
            {
                Swap::Refused(reason)
            }
            _ => Swap::Unknown(reason),
        })
    }
}
