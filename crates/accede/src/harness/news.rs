//! Changes by others to the files that a unit has read or edited.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use accede_core::records::Unit;
use accede_core::{Change, Event, Result};
use accede_workspace::TreeLock;

use super::advice::{Note, introduce, quote};
use super::scene::Scene;
use super::trail::{self, Trail};

const PATHS_SHOWN: usize = 5;
/// How many of the log's last entries are searched for landings. Reading many more takes as long as asking git.
const LOG_FOLLOWED: u64 = 32;

fn relied_on(trail: &Trail) -> BTreeSet<String> {
    let mut paths = trail.read.entries();
    paths.append(&mut trail.edited.entries());
    paths
}

/// One note for each key, of which the first says it all.
fn together(keys: impl IntoIterator<Item = String>, mut text: String) -> Vec<Note> {
    keys.into_iter().map(|key| Note { key, text: std::mem::take(&mut text) }).collect()
}

fn listed(paths: &[&str]) -> String {
    match paths.split_at(paths.len().min(PATHS_SHOWN)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}

/// What the trunk has changed and the workspace lacks. Git is asked only before telling, or where the log cannot say.
pub fn landed(scene: &Scene) -> Result<Vec<Note>> {
    let (Some(unit), Some(trail)) = (scene.live_unit(), scene.trail()) else { return Ok(Vec::new()) };
    let Some(tip) = scene.trunk_tip()?.filter(|tip| Some(tip) != unit.base.as_ref()) else {
        return Ok(Vec::new());
    };
    let (relied_on, told) = (relied_on(&trail), trail::told(scene.project(), scene.worker).entries());
    // An entry is the file's new blob and its path, so a further change to one file is news again.
    fn path_of(entry: &str) -> &str {
        entry.split_once(' ').map_or("", |(_, path)| path)
    }
    let key = |entry: &String| format!("landed {} {entry}", unit.name);
    let is_news = |entry: &&String| relied_on.contains(path_of(entry)) && !told.contains(&key(entry));
    if relied_on.is_empty() {
        return Ok(Vec::new());
    }
    let mut known = trail.behind.entries();
    if !known.contains(&*tip) {
        follow_log(scene, unit, &mut known)?;
        trail.behind.add(&known)?;
    }
    if known.contains(&*tip) && !known.iter().any(|entry| is_news(&entry)) {
        return Ok(Vec::new());
    }
    let repository = scene.repository()?;
    let entry = |change: Change| format!("{} {}", change.new.as_deref().unwrap_or("deleted"), change.path);
    let behind: Vec<String> = changes(scene, "HEAD", &tip)?.into_iter().map(entry).collect();
    trail.behind.clear();
    trail.behind.add(behind.iter().chain([&tip.to_string()]))?;
    let news: Vec<&String> = behind.iter().filter(is_news).collect();
    let paths: Vec<&str> = news.iter().map(|entry| path_of(entry)).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let log = repository.git(["log", "-3", "--first-parent", "--format=%s", &tip, "--not", "HEAD"]);
    let subjects = log.paths(paths.iter().take(PATHS_SHOWN)).text()?;
    let text = format!(
        "you rely on {}, which the trunk has since changed ({}).\n  next: commit, run accede update {}, and read again",
        listed(&paths),
        subjects.lines().map(quote).collect::<Vec<_>>().join(", "),
        unit.name,
    );
    Ok(together(news.into_iter().map(key), text))
}

/// Adds the landings that went on from a known tip. The log has their paths but no blobs, so these count as untold.
fn follow_log(scene: &Scene, unit: &Unit, known: &mut BTreeSet<String>) -> Result<()> {
    let engine = &scene.caller.engine;
    if engine.elsewhere.is_some() {
        return Ok(());
    }
    if let Some(branch) = unit.branch.as_ref().filter(|_| known.is_empty()) {
        // A workspace lacks nothing up to its own head. Its base would not do: an adopted branch may be older.
        let [loose, ..] = scene.repository()?.files_of_ref(&format!("refs/heads/{branch}"));
        known.extend(fs::read_to_string(loose).map(|head| head.trim_end().to_owned()));
    }
    let after = engine.ledger.next()?.number.saturating_sub(LOG_FOLLOWED + 1);
    for entry in engine.ledger.entries(after, LOG_FOLLOWED)? {
        if let Event::Decided(intent) = entry.event
            && known.contains(&*intent.old)
            && known.insert(intent.new.to_string())
        {
            let landings = intent.tasks.iter().flat_map(|task| &task.units).flat_map(|unit| &unit.code);
            known.extend(landings.flat_map(|landing| &landing.paths).map(|path| format!("unseen {path}")));
        }
    }
    Ok(())
}

/// What other live units have edited or proposed.
pub fn being_changed(scene: &Scene) -> Result<Vec<Note>> {
    let (Some(unit), Some(trail)) = (scene.live_unit(), scene.trail()) else { return Ok(Vec::new()) };
    let (relied_on, mut told, mut notes) = (relied_on(&trail), None, Vec::new());
    for other in scene.all_live_units()?.iter().filter(|other| other.name != unit.name) {
        let (edited, key) = (edits_of(scene, other)?, |path: &str| format!("changing {} {path}", other.name));
        let is_new = |path: &&str| {
            !told
                .get_or_insert_with(|| trail::told(scene.project(), scene.worker).entries())
                .contains(&key(path))
        };
        let paths: Vec<&str> = edited.intersection(&relied_on).map(String::as_str).filter(is_new).collect();
        let text = format!("you rely on {}, which {} is changing.", listed(&paths), introduce(other));
        notes.extend(together(paths.into_iter().map(key), text));
    }
    Ok(notes)
}

/// A proposal also shows the edits that no hook saw.
fn edits_of(scene: &Scene, unit: &Unit) -> Result<BTreeSet<String>> {
    let trail = Trail::of(scene.project(), &unit.name);
    if let Some(head) = unit.head().filter(|head| !trail.heads.entries().contains(&***head))
        && scene.repository()?.resolve(head)?.is_some()
        && let Some(trunk) = scene.caller.engine.rules()?.tip
    {
        trail.edited.add(changes(scene, &trunk, head)?.iter().map(|change| &change.path))?;
        trail.heads.add([&head.to_string()])?;
    }
    Ok(trail.edited.entries())
}

/// What `new` has changed since it parted from `other`.
fn changes(scene: &Scene, other: &str, new: &str) -> Result<Vec<Change>> {
    let repository = scene.repository()?;
    repository.merge_base(other, new)?.map_or(Ok(Vec::new()), |base| repository.diff(&base, new))
}

/// Files that their tree's holder has warned others about.
pub fn distrusted(scene: &Scene) -> Result<Vec<Note>> {
    let mut warnings = TreeLock::of(scene.top())?.warnings()?;
    warnings.retain(|warning| warning.by != scene.worker.actor.name);
    let notes = warnings.iter().flat_map(|warning| {
        let is_meant = |path: &&String| warning.paths.iter().any(|meant| Path::new(path).starts_with(meant));
        scene.read.iter().filter(is_meant).map(|path| Note {
            key: format!("distrusted {} {path}", warning.since),
            text: format!("{} warns not to trust {path} for now: {}", warning.by, quote(&warning.reason)),
        })
    });
    Ok(notes.collect())
}
