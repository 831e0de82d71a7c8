//! The pull request's title and body. They come from the commits' trailers, so any clone can write them.

use accede_core::records::Unit;
use accede_core::state::Records;
use accede_core::{Oid, Policy, Result};

use crate::Engine;

/// GitHub refuses a body of more than 65,536 characters.
const LONGEST_TABLE: usize = 50_000;
const LONGEST_CELL: usize = 300;

impl Engine {
    /// `None` if none of the commits landed a unit.
    pub(super) fn describe_landings(
        &self,
        policy: &Policy,
        commits: &[Oid],
    ) -> Result<Option<(String, String)>> {
        let repository = self.project.repository()?;
        let (mut table, mut count, mut left_out) = (String::new(), 0, 0);
        for commit in commits {
            let message = repository.commit(commit)?.message;
            let (text, trailers) = message.trim_end().rsplit_once("\n\n").unwrap_or_default();
            let values =
                |name: &'static str| trailers.lines().filter_map(move |line| line.strip_prefix(name));
            let Some(name) = values("Accede-Unit: ").next() else { continue };
            let unit = self
                .read(|state| state.get::<Unit>(name))?
                .filter(|unit| unit.landed.as_ref() == Some(commit));
            let not_verified =
                unit.and_then(|unit| unit.proposal).map(|proposal| proposal.manifest.not_verified);
            let reviewers: Vec<&str> = values("Accede-Reviewer: ").collect();
            let cells = [
                code(name),
                code(text.lines().last().unwrap_or_default()),
                code(values("Accede-Author: ").next().unwrap_or_default()),
                if reviewers.is_empty() { "nobody".to_owned() } else { code(&reviewers.join(", ")) },
                code(&not_verified.unwrap_or_default().join("; ")),
            ];
            count += 1;
            match table.len() < LONGEST_TABLE {
                true => table += &format!("| {} | {} |\n", cells.join(" | "), commit.short()),
                false => left_out += 1,
            }
        }
        let mut body = "accede landed these units on this branch, in order. Their effects wait until this is merged.\n\n\
            | unit | intent | author | accepted by | not verified | commit |\n| --- | --- | --- | --- | --- | --- |\n"
            .to_owned();
        body += &table;
        if left_out > 0 {
            body += &format!("\nAnd {left_out} more: see the commits.\n");
        }
        body += match policy.checks.is_empty() {
            true => "\nThe policy has no checks.\n",
            false => {
                "\nEach batch passed these checks on the tree that it landed, where it touched their paths:\n\n"
            }
        };
        body.extend(
            policy.checks.iter().map(|(name, check)| format!("- {}: {}\n", code(name), code(&check.run))),
        );
        Ok((count > 0).then(|| (format!("Land {count} unit{}", if count == 1 { "" } else { "s" }), body)))
    }
}

/// Agents wrote this text. In a code span it mentions nobody, links nowhere and closes no issue.
fn code(text: &str) -> String {
    let text: String = text
        .replace(char::is_control, " ")
        .replace('`', "'")
        .replace('|', "¦")
        .chars()
        .take(LONGEST_CELL)
        .collect();
    if text.trim().is_empty() { String::new() } else { format!("`{}`", text.trim()) }
}
