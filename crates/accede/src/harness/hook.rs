//! `accede hook`: one event in on standard input, and one reply out.

use std::io::{IsTerminal, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use accede_core::{Context, Error, ErrorKind, Result};
use clap::ValueEnum;

use super::advice::{self, AFTER_TOOL, AT_START};
use super::payload::{Event, Payload};
use super::reply::Reply;
use super::scene::Scene;
use super::tools::Files;
use super::trail::{self, Trail};
use super::{Harness, ownership, worktree};
use crate::ops::Exit;
use crate::text;

const LARGEST_PAYLOAD: u64 = 64 << 20;

/// Comes before the command line is parsed, which takes time, and would answer a wrong word with status 2.
pub fn hook_if_called() -> Option<Exit> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let is_call = words.first()? == "hook" && !words.iter().any(|word| word == "--help" || word == "-h");
    is_call.then(|| hook(words.get(1).and_then(|name| Harness::from_str(name.to_str()?, true).ok())))
}

/// Exits 0 whatever happens, since harnesses read other statuses as a denial. Only `WorktreeCreate` can fail.
pub fn hook(harness: Option<Harness>) -> Exit {
    let payload = unfailing(|| Payload::parse(&read_input()?, harness));
    let line = match &payload {
        Some(payload @ Payload { event: Event::CreateWorktree(name), .. }) => {
            let Some(workspace) = unfailing(|| worktree::create(payload, name)) else { return Exit::No };
            workspace.display().to_string()
        }
        Some(payload) => unfailing(|| answer(payload)).unwrap_or(Reply::Nothing).render(payload).to_string(),
        None => "{}".to_owned(),
    };
    // A harness that has stopped listening needs no reply.
    let _ = writeln!(std::io::stdout(), "{line}");
    Exit::Done
}

fn read_input() -> Result<Vec<u8>> {
    if std::io::stdin().is_terminal() {
        let error = Error::input("usage", "a harness runs this command, with an event on standard input");
        return Err(error.hint("connect one: accede setup HARNESS"));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(LARGEST_PAYLOAD).read_to_end(&mut bytes).context("read the payload")?;
    Ok(bytes)
}

fn answer(payload: &Payload) -> Result<Reply> {
    let here = || Scene::at(&payload.directory, &payload.worker);
    let mut notes = Vec::new();
    match &payload.event {
        Event::BeforeTool(files) => return before_edits(payload, files),
        Event::AfterTool(files) => {
            let mut scenes = Scene::around(files, &payload.worker)?;
            if scenes.is_empty() {
                scenes.extend(here()?);
            }
            for scene in &mut scenes {
                // A look into another agent's tree says nothing of what its unit relies on.
                if ownership::is_anothers(scene)? {
                    scene.unit = None;
                }
                record(scene)?;
                notes.extend(advice::advise(scene, AFTER_TOOL)?);
            }
        }
        Event::Start { has_forgotten } => {
            let Some(scene) = here()? else { return Ok(Reply::Nothing) };
            if *has_forgotten {
                trail::told(scene.project(), scene.worker).clear();
            }
            Trail::keep_only(scene.project(), &scene.all_live_units()?);
            notes = advice::advise(&scene, AT_START)?;
        }
        Event::End => {
            let Some(scene) = here()? else { return Ok(Reply::Nothing) };
            trail::forget_session(scene.project(), scene.worker);
            ownership::release_all(&scene)?;
        }
        Event::RemoveWorktree(path) => worktree::remove(payload, path)?,
        Event::CreateWorktree(_) | Event::Other => {}
    }
    Ok(if notes.is_empty() { Reply::Nothing } else { Reply::Context(advice::join(&notes)) })
}

fn before_edits(payload: &Payload, files: &Files) -> Result<Reply> {
    let edits = Files { read: Vec::new(), edited: files.edited.clone() };
    let admit = |scene: &Scene| ownership::admit(scene, &payload.directory);
    match Scene::around(&edits, &payload.worker)?.iter().try_for_each(admit) {
        Err(error) if error.kind == ErrorKind::Refused => Ok(Reply::Deny(described(&error))),
        admitted => admitted.map(|()| Reply::Nothing),
    }
}

fn record(scene: &Scene) -> Result<()> {
    let Some(trail) = scene.trail() else { return Ok(()) };
    trail.read.add(&scene.read)?;
    trail.edited.add(&scene.edited).map(drop)
}

fn unfailing<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?.inspect_err(complain).ok()
}

pub fn complain(error: &Error) {
    let _ = writeln!(std::io::stderr(), "{}", described(error));
}

fn described(error: &Error) -> String {
    let mut plain = format!("accede: {error}\n");
    let _ = text::hints(&mut plain, &error.hints);
    text::harmless(plain.trim_end())
}
