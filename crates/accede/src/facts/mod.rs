//! The project's facts: opening them as the policy says, and keeping them in sync.

mod context;
pub(crate) mod judge;
pub(crate) mod model;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use accede_core::policy::POLICY_FILE;
use accede_core::{Error, Oid, Result};
use accede_engine::{Engine, Progress, Project, Rules, Versions};
use accede_facts::{Facts, Settings};

use crate::Caller;
use crate::mutex::lock;
pub use context::{about_file, at_start};

/// Stores that no request is using. A server keeps them open, with their watches and their model.
static IDLE: Mutex<Vec<Facts>> = Mutex::new(Vec::new());
const IDLE_LIMIT: usize = 4;
/// Where a folder that is no repository has its facts.
const PLAIN_STATE: &str = ".accede/facts";
static USED_BEFORE: AtomicBool = AtomicBool::new(false);

pub(crate) fn settings(engine: &Engine) -> Result<Settings> {
    Ok(settings_under(&engine.rules()?, &engine.project))
}

fn settings_under(rules: &Rules, project: &Project) -> Settings {
    let policy = &rules.policy.facts;
    let located = |place: &String| match place.contains(':') {
        true => place.clone(),
        false => project.root.join(place).display().to_string(),
    };
    Settings {
        // A folder that became a repository keeps its facts.
        state: Some(project.root.join(PLAIN_STATE))
            .filter(|plain| plain.join("key").exists())
            .unwrap_or_else(|| project.state_dir.join("facts")),
        project: project.repository.as_ref().map(|_| project.root.clone()),
        trunk: rules.trunk.as_ref().map_or("HEAD".to_owned(), |trunk| trunk.local_ref()),
        repository: policy.repository.as_ref().map(located),
        remote: policy.remote.clone(),
        sync: (policy.sync != Some(false)).then_some(policy.sync_every.0),
        shared: policy.sync == Some(true) || policy.repository.is_some(),
        promote: policy.promote,
        signers: policy.signers.clone(),
        model: model::folder(),
        long_lived: USED_BEFORE.load(Ordering::Relaxed),
    }
}

/// Opening the facts makes a key and a branch, which those who only look should not cause.
pub(crate) fn may_exist(engine: &Engine) -> Result<bool> {
    settings(engine)?.may_have_facts(engine.project.repository.as_ref())
}

/// The files and folders of which one must change before [`may_exist`] can turn true.
pub(crate) fn signs(engine: &Engine) -> Result<Vec<PathBuf>> {
    let (settings, project) = (settings(engine)?, &engine.project);
    let repository = project.repository()?;
    let refs = [&settings.trunk, &settings.fetched_ref()].map(|name| repository.files_of_ref(name));
    let others = [settings.state, project.root.join(PLAIN_STATE), project.root.join(POLICY_FILE)];
    Ok(refs.into_iter().flatten().chain(others).collect())
}

pub(crate) fn with<T>(engine: &Engine, work: impl FnOnce(&Facts) -> Result<T>) -> Result<T> {
    open(settings(engine)?, work)
}

fn open<T>(settings: Settings, work: impl FnOnce(&Facts) -> Result<T>) -> Result<T> {
    USED_BEFORE.store(true, Ordering::Relaxed);
    let idle = || lock(&IDLE);
    let kept = idle().extract_if(.., |facts| facts.serves(&settings)).next();
    let facts = kept.map_or_else(|| Facts::open(settings.clone()), Ok)?;
    let outcome = work(&facts);
    if settings.long_lived {
        let mut idle = idle();
        idle.insert(0, facts);
        idle.truncate(IDLE_LIMIT);
    }
    outcome
}

pub(crate) fn read<T>(engine: &Engine, work: impl FnOnce(&Facts) -> Result<T>) -> Result<T> {
    with(engine, |facts| {
        if facts.is_unfetched()
            && let Err(error) = facts.sync()
        {
            engine.report(Progress::Note(&format!("the facts could not be fetched: {error}")));
        }
        let outcome = work(facts);
        sync_in_background(engine, facts, false);
        outcome
    })
}

pub(crate) fn write<T>(
    caller: &Caller,
    work: impl FnOnce(&Facts, &accede_facts::Caller) -> Result<T>,
) -> Result<T> {
    if caller.asks_a_server() {
        return Err(Error::refused(
            "not-served",
            "the facts are on the server, which does not do this for its clients",
        )
        .hint("an owner can do it on the server's machine, adding --here"));
    }
    let rules = caller.engine.rules()?;
    let writer = accede_facts::Caller {
        actor: caller.actor.clone(),
        is_owner: rules.policy.is_owner(&caller.actor),
        directory: (!caller.is_client()).then(|| caller.directory.clone()),
    };
    open(settings_under(&rules, &caller.engine.project), |facts| {
        let outcome = work(facts, &writer);
        sync_in_background(&caller.engine, facts, true);
        outcome
    })
}

/// Leaves the sync to a process of its own, so that it neither delays nor fails the caller.
fn sync_in_background(engine: &Engine, facts: &Facts, wrote: bool) {
    if let Err(error) = facts.wants_sync(wrote).and_then(|wanted| {
        if wanted { crate::detached::start(&engine.project.root, &["fact", "autosync"]) } else { Ok(()) }
    }) {
        engine.report(Progress::Note(&format!("the facts will not sync by themselves: {error}")));
    }
}

/// Answers the engine's questions about the `fact:` reads of manifests.
pub(crate) struct FactVersions;

impl Versions for FactVersions {
    fn staleness(
        &self,
        engine: &Engine,
        resource: &str,
        version: &str,
        trunk: Option<&Oid>,
    ) -> Result<Option<String>> {
        let version = Some(version).filter(|version| !version.is_empty());
        read(engine, |facts| {
            facts.outdated(resource.trim_start_matches("fact:"), version, trunk.map(|trunk| &**trunk))
        })
    }
}
