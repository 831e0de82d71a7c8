//! What work branches have done to items that the trunk does not show yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use accede_core::{Oid, Result};
use accede_git::{ObjectKind, Repository};

use super::file::{ITEM_FOLDER, item_name};

const MEMORY_FILE: &str = "accede-item-edits.json";

/// For each item, the branches that changed its file, with the file as they last left it; `None` if deleted.
pub type BranchEdits = BTreeMap<String, BTreeMap<String, Option<Oid>>>;

/// For each step, which is the item folder's old tree and its new one, the items that it changes.
type Steps = BTreeMap<String, Vec<(String, Option<Oid>)>>;

/// One walk over all unlanded commits, newest first.
pub fn branch_edits(repository: &Repository, trunk: &Oid) -> Result<BranchEdits> {
    let log = repository
        .git(["log", "--no-merges", "--date-order", "--no-show-signature", "--source", "--format=%S %H %P"])
        .args(["--exclude=accede/recovered/*", "--exclude=accede-facts/*", "--branches"])
        .args(["--exclude=*/HEAD", "--exclude=*/accede-facts/*", "--remotes"])
        .args([&format!("^{trunk}"), "--"])
        .text()?;
    let commits: Vec<Vec<&str>> = log.lines().map(|line| line.split_whitespace().collect()).collect();
    let folders = folders(repository, commits.iter().flat_map(|words| &words[1..]).copied().collect())?;
    let empty = repository.batch()?.id(ObjectKind::Tree, b"");
    let folder = |commit: Option<&&str>| commit.and_then(|commit| folders.get(*commit)).unwrap_or(&empty);
    let taken: Vec<(&str, String)> = (commits.iter())
        .map(|words| (words[0], folder(words.get(2)), folder(words.get(1))))
        .filter(|(_, old, new)| old != new)
        .map(|(branch, old, new)| (branch, format!("{old} {new}")))
        .collect();
    let steps = recall_or_compare(repository, taken.iter().map(|(_, step)| step).collect())?;

    let mut edits = BranchEdits::new();
    for (branch, step) in &taken {
        let branch = without_remote(repository, branch)?;
        for (item, blob) in steps.get(step).into_iter().flatten() {
            edits.entry(item.clone()).or_default().entry(branch.to_owned()).or_insert_with(|| blob.clone());
        }
    }
    Ok(edits)
}

/// The item folder's tree in each of these commits that has one.
fn folders<'a>(repository: &Repository, commits: BTreeSet<&'a str>) -> Result<HashMap<&'a str, Oid>> {
    if commits.is_empty() {
        return Ok(HashMap::new());
    }
    // With the slash, a file of that name counts as missing.
    let request: String = commits.iter().map(|commit| format!("{commit}:{ITEM_FOLDER}/\n")).collect();
    let answer =
        repository.git(["cat-file", "--batch-check=%(objectname)", "--buffer"]).stdin(request).text()?;
    let found = commits.into_iter().zip(answer.lines()).filter(|(_, line)| !line.ends_with(" missing"));
    Ok(found.map(|(commit, tree)| (commit, Oid::new(tree))).collect())
}

/// Comparing costs a pass over the whole folder, so each step is compared once and then remembered.
fn recall_or_compare(repository: &Repository, wanted: BTreeSet<&String>) -> Result<Steps> {
    // Trees never change, so a torn, lost or outdated file only costs time.
    let memory = repository.common_dir.join(MEMORY_FILE);
    let mut steps: Steps = serde_json::from_slice(&fs::read(&memory).unwrap_or_default()).unwrap_or_default();
    steps.retain(|step, _| wanted.contains(step));
    let new: Vec<&String> = wanted.into_iter().filter(|step| !steps.contains_key(*step)).collect();
    if !new.is_empty() {
        steps.extend(compare(repository, &new)?);
        let _ = serde_json::to_vec(&steps).map(|bytes| fs::write(memory, bytes));
    }
    Ok(steps)
}

fn compare(repository: &Repository, steps: &[&String]) -> Result<Steps> {
    let request: String = steps.iter().flat_map(|step| [step, "\n"]).collect();
    let answer = repository.git(["diff-tree", "--stdin", "-z", "--no-renames", "--no-abbrev"]).stdin(request);
    let (fields, mut compared, mut step) = (answer.fields()?, Steps::new(), "");
    // Git repeats each step on a line, and then gives `:MODE MODE OLD NEW STATUS` and a name for each change.
    for [change, file] in fields.as_chunks().0 {
        let mut lines = change.rsplit('\n');
        let words: Vec<&str> = lines.next().unwrap_or_default().split(' ').collect();
        step = lines.next().unwrap_or(step);
        let items = compared.entry(step.to_owned()).or_default();
        if let (Some(item), [old_mode, new_mode, _, new, status]) = (item_name(file), &words[..])
            && ![old_mode, new_mode].iter().any(|mode| mode.ends_with("040000"))
        {
            items.push((item.to_owned(), (*status != "D").then(|| Oid::new(*new))));
        }
    }
    Ok(compared)
}

/// A branch and its copy on a remote are the same work.
fn without_remote<'a>(repository: &Repository, branch: &'a str) -> Result<&'a str> {
    Ok(match branch.split_once('/') {
        Some((remote, name)) if repository.config(&format!("remote.{remote}.url"))?.is_some() => name,
        _ => branch,
    })
}
