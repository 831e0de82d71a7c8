//! Pinning what a fact cites, and seeing whether it has changed since.
//!
//! Staleness is worked out when a fact is read, so it holds however the trunk was moved.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use accede_core::{Error, Oid, Result};
use accede_git::Repository;

use crate::index::Stored;
use crate::records::Retirement;
use crate::reference::{Code, Reference, is_object_id, parse_lines};
use crate::{Caller, Fact, Facts, layout};

/// The pin of a file that the trunk did not have when it was cited.
const ABSENT: &str = "absent";
/// More merges of merges than this are taken for a loop.
const MERGE_DEPTH: usize = 32;

impl Facts {
    /// Adds a reference as a caller typed it: a URL, a fact, or a file with optional lines.
    pub(crate) fn cite(&self, caller: &Caller, fact: &mut Fact, typed: &str) -> Result<()> {
        let typed = typed.trim();
        if let Reference::Fact(path) = Reference::parse(typed)
            && let Some(stored) = self.index.fact(path)?
        {
            cite_fact(fact, &stored);
        } else if typed.contains("://") {
            fact.refs.insert(typed.to_owned());
        } else if typed.starts_with("fact:") || !self.cite_file(caller, fact, typed)? {
            let stored = self.select(typed, None).map_err(|error| match error.code.as_str() {
                "no-such-fact" => Error::input(
                    "bad-reference",
                    format!("`{typed}` is no file of the repository, fact or URL"),
                )
                .hint("cite src/app.py, src/app.py#L3-L9, fact:ID or https://…"),
                _ => error,
            })?;
            cite_fact(fact, &stored);
        }
        Ok(())
    }

    fn cite_file(&self, caller: &Caller, fact: &mut Fact, typed: &str) -> Result<bool> {
        let split =
            typed.rsplit_once(['#', ':']).and_then(|(path, lines)| Some((path, Some(parse_lines(lines)?))));
        let (path, lines) = split.unwrap_or((typed, None));
        let here = caller.directory.as_deref().map(Repository::discover).transpose()?.flatten();
        let path = here
            .as_ref()
            .zip(caller.directory.as_deref())
            .and_then(|(here, directory)| {
                let top = here.work_tree.as_ref()?;
                let file =
                    [directory, top].into_iter().map(|start| start.join(path)).find(|file| file.exists())?;
                within(top, &file)
            })
            .unwrap_or_else(|| path.to_owned());
        self.pin_file(here.as_ref(), fact, &path, lines)
    }

    /// Cites a file as the caller's worktree has it, or else as the trunk does. Says whether there is such a file.
    fn pin_file(
        &self,
        here: Option<&Repository>,
        fact: &mut Fact,
        path: &str,
        lines: Option<(usize, usize)>,
    ) -> Result<bool> {
        let Some(project) = self.project().filter(|_| is_plain(path)) else { return Ok(false) };
        let here = here.filter(|here| here.common_dir == project.common_dir);
        let (repository, revision) =
            here.map_or((project, self.settings.trunk.as_str()), |here| (here, "HEAD"));
        let Some(commit) = repository.resolve(revision)? else { return Ok(false) };
        let blob = match here.and_then(|here| here.work_tree.as_ref()).filter(|top| top.join(path).is_file())
        {
            // Pinning stores the file in git and shares its hash, and an ignored file may be a secret.
            Some(_)
                if repository
                    .git(["check-ignore", "--quiet", "--", &format!("./{path}")])
                    .answer()?
                    .is_some() =>
            {
                return Err(Error::input(
                    "bad-reference",
                    format!("git ignores {path}, so a fact cannot cite it"),
                )
                .hint("name it in the fact's text instead"));
            }
            Some(_) => Some(Oid::new(repository.git(["hash-object", "-w", "--", path]).text()?)),
            None => repository.object_header(&format!("{commit}:{path}"))?.map(|object| object.id),
        };
        let Some(blob) = blob else { return Ok(false) };
        let span = lines.map(|(first, last)| format!("#L{first}-L{last}")).unwrap_or_default();
        if lines.is_some() && lines_of(project, &blob, lines)?.is_none() {
            return Err(Error::input("bad-reference", format!("{path} has no lines {}", &span[1..])));
        }
        fact.retain_refs(|old| !matches!(Reference::parse(old), Reference::Code(old) if old.path == path && old.lines == lines && old.blob != &*blob));
        if fact.refs.iter().any(|old| matches!(Reference::parse(old), Reference::Code(old) if old.path == path && old.lines == lines)) {
            return Ok(true);
        }
        let reference = format!("src://{}/{path}@{commit}:{blob}{span}", self.project_id(project, &commit)?);
        let on_trunk =
            project.object_header(&format!("{}:{path}", self.settings.trunk))?.map(|object| object.id);
        if on_trunk.as_ref() != Some(&blob) {
            fact.pins.insert(reference.clone(), on_trunk.map_or(ABSENT.to_owned(), |blob| blob.to_string()));
        }
        fact.refs.insert(reference);
        Ok(true)
    }

    /// The start of the project's first commit. Finding it walks the whole history, so it is remembered.
    fn project_id(&self, project: &Repository, commit: &Oid) -> Result<String> {
        if let Some(known) = self.index.meta("project")? {
            return Ok(known);
        }
        let root = project.git(["rev-list", "--first-parent", "--max-parents=0", commit]).text()?;
        self.index.set_meta("project", &root[..12])?;
        Ok(root[..12].to_owned())
    }

    /// Pins every reference to what it names now. Those to what is gone are dropped.
    pub(crate) fn pin_again(&self, caller: &Caller, fact: &mut Fact) -> Result<()> {
        let here = caller.directory.as_deref().map(Repository::discover).transpose()?.flatten();
        for reference in fact.refs.clone() {
            match Reference::parse(&reference) {
                Reference::Fact(path)
                    if self.index.fact(path)?.is_some() || self.index.retirement(path)?.is_some() =>
                {
                    fact.retain_refs(|known| known != reference);
                    self.successor(path)?.iter().for_each(|stored| cite_fact(fact, stored));
                }
                Reference::Code(code)
                    if self
                        .code_change(&code, fact.pins.get(&reference), &self.settings.trunk)?
                        .is_some() =>
                {
                    fact.retain_refs(|known| known != reference);
                    // The old line numbers may now mean other lines, so the whole file is cited.
                    self.pin_file(here.as_ref(), fact, code.path, None)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The living fact at `path`, or the one that it was merged into.
    pub(crate) fn successor(&self, path: &str) -> Result<Option<Stored>> {
        let mut path = path.to_owned();
        for _ in 0..MERGE_DEPTH {
            match (self.index.fact(&path)?, self.index.retirement(&path)?.and_then(|record| record.into)) {
                (None, Some(next)) => path = next,
                (stored, _) => return Ok(stored),
            }
        }
        Ok(None)
    }

    /// The version of each fact that a fact cites. Where its file does not say, that is the one that
    /// stood when the file last changed.
    pub(crate) fn fact_pins(&self, stored: &Stored) -> Result<BTreeMap<String, Oid>> {
        let (mut pins, mut written) = (BTreeMap::new(), None);
        for reference in &stored.fact.refs {
            let Reference::Fact(path) = Reference::parse(reference) else { continue };
            let pin = match stored.fact.pins.get(reference).filter(|pin| is_object_id(pin)) {
                Some(pin) => Some(Oid::new(pin)),
                None => match written.get_or_insert(self.written_in(stored)?) {
                    Some(commit) => self.blob_at(commit, path)?,
                    None => None,
                },
            };
            pins.extend(pin.map(|pin| (reference.clone(), pin)));
        }
        Ok(pins)
    }

    /// The commit that wrote this version of a fact.
    fn written_in(&self, stored: &Stored) -> Result<Option<String>> {
        let key = format!("written {} {}", stored.path, stored.blob);
        if let Some(commit) = self.index.meta(&key)? {
            return Ok(Some(commit));
        }
        let head = self.index.meta("head")?.unwrap_or_default();
        for commit in self.repository.git(["rev-list", &head]).paths([&stored.path]).text()?.lines() {
            if self.blob_at(commit, &stored.path)?.as_ref() == Some(&stored.blob) {
                self.index.set_meta(&key, commit)?;
                return Ok(Some(commit.to_owned()));
            }
        }
        Ok(None)
    }

    /// Why a fact is stale, with the code as `trunk` has it. Empty if it is not.
    pub(crate) fn staleness(&self, stored: &Stored, trunk: &str) -> Result<Vec<String>> {
        let pins = self.fact_pins(stored)?;
        let mut reasons = Vec::new();
        for reference in &stored.fact.refs {
            reasons.extend(match Reference::parse(reference) {
                Reference::Code(code) => self.code_change(&code, stored.fact.pins.get(reference), trunk)?,
                Reference::Fact(path) if path != stored.path => {
                    self.fact_change(path, pins.get(reference))?
                }
                _ => None,
            });
        }
        Ok(reasons)
    }

    /// How the fact at `path` has changed since the version `pin`. More evidence, or a merge into its equal, is no change.
    pub(crate) fn fact_change(&self, path: &str, pin: Option<&Oid>) -> Result<Option<String>> {
        let id = layout::id(path);
        let (living, retirement) = (self.index.fact(path)?, self.index.retirement(path)?);
        if self.successor(path)?.is_none() {
            let why =
                retirement.map(|record| record.describe()).or_else(|| pin.map(|_| "deleted".to_owned()));
            return Ok(why.map(|why| format!("fact {id} was {why}")));
        }
        let Some(pin) =
            pin.filter(|pin| living.as_ref().is_none_or(|stored| !stored.blob.starts_with(&***pin)))
        else {
            return Ok(None);
        };
        let cited = self.fact_in(pin)?.map(|fact| fact.claim.key());
        let unchanged = match (living, retirement) {
            (Some(stored), _) => cited == Some(stored.key),
            (None, Some(Retirement { claim, into: Some(into), undo, .. })) => {
                let merged_with = undo.map_or_else(|| pin.clone(), |[_, after]| after);
                cited == Some(claim) && self.fact_change(&into, Some(&merged_with))?.is_none()
            }
            _ => false,
        };
        Ok((!unchanged).then(|| format!("fact {id} was rewritten")))
    }

    /// How cited code has changed. `then` is what the trunk held, where that was not yet the cited version.
    pub(crate) fn code_change(
        &self,
        code: &Code,
        then: Option<&String>,
        trunk: &str,
    ) -> Result<Option<String>> {
        let Some(project) = self.project().filter(|_| is_object_id(code.repository) && is_plain(code.path))
        else {
            return Ok(None);
        };
        let ours = project.is_shallow() || project.object_header(code.repository)?.is_some();
        if !ours || project.object_header(trunk)?.is_none() {
            return Ok(None);
        }
        let now = project.object_header(&format!("{trunk}:{}", code.path))?.map(|object| object.id);
        let now = now.as_deref().unwrap_or(ABSENT);
        if now.starts_with(code.blob)
            || (then.is_some_and(|then| then == now) && !self.has_landed(project, code, trunk)?)
        {
            return Ok(None);
        }
        if now == ABSENT {
            return Ok(Some(format!("{} was removed", code.path)));
        }
        let lines = code.lines.map(|_| lines_of(project, code.blob, code.lines)).transpose()?.flatten();
        Ok(match (code.lines.zip(lines), lines_of(project, now, None)?) {
            (Some((_, cited)), Some(file)) if file.contains(&cited) => None,
            (Some(((first, last), _)), _) => Some(format!("{}#L{first}-L{last} has changed", code.path)),
            _ => Some(format!("{} has changed", code.path)),
        })
    }

    /// Whether the trunk once held the cited version, and so has gone back on it.
    fn has_landed(&self, project: &Repository, code: &Code, trunk: &str) -> Result<bool> {
        if project.object_header(code.blob)?.is_none() || project.resolve(trunk)?.is_none() {
            return Ok(false);
        }
        let log = project.git([
            "log",
            "-1",
            "--format=%H",
            "--no-patch",
            &format!("--find-object={}", code.blob),
            trunk,
        ]);
        Ok(!log.paths([code.path]).run()?.is_empty())
    }
}

pub(crate) fn cite_fact(fact: &mut Fact, cited: &Stored) {
    fact.refs.insert(cited.path.clone());
    fact.pins.insert(cited.path.clone(), cited.blob.to_string());
}

/// Whether git reads this as a path from the top of a tree.
fn is_plain(path: &str) -> bool {
    !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// The path of `file` from `top`, if it lies there.
fn within(top: &Path, file: &Path) -> Option<String> {
    let file: PathBuf = file.canonicalize().ok()?;
    Some(file.strip_prefix(top.canonicalize().ok()?).ok()?.to_str()?.to_owned())
}

/// Some or all lines of a blob, each between newlines, so that a match is one of whole lines.
fn lines_of(project: &Repository, blob: &str, span: Option<(usize, usize)>) -> Result<Option<String>> {
    let Some(object) = project.object(blob)?.filter(|object| object.kind == "blob") else { return Ok(None) };
    let text = String::from_utf8_lossy(&object.data);
    let lines: Vec<&str> = text.lines().collect();
    let (first, last) = span.unwrap_or((1, lines.len()));
    Ok(lines.get(first - 1..last).map(|lines| format!("\n{}\n", lines.join("\n"))))
}
