//! What this clone last saw of a server's units. The hook reads it, since it cannot wait for a network.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use accede_core::records::{TrunkPosition, Unit, UnitState};
use accede_core::state::{Empty, Overlay, Records, Row, Select, State};
use accede_core::{Context, Oid, Result};
use accede_engine::{Engine, Project};
use serde::{Deserialize, Serialize};

const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    /// All that are live, and those whose workspace is still here.
    units: Vec<Unit>,
    /// As this clone has fetched it.
    trunk: Option<TrunkPosition>,
}

impl Glimpse {
    /// Looks again, and fetches the trunk if it has moved.
    pub fn take(engine: &Engine) -> Result<()> {
        let Some(repository) = &engine.project.repository else { return Ok(()) };
        let (mut units, position) = engine.read(|state| {
            Ok((state.select::<Unit>(Select::Lists(Unit::LIVE))?, state.only::<TrunkPosition>()?))
        })?;
        let earlier = Self::last(&engine.project).map(|last| last.units).unwrap_or_default();
        for unit in earlier.into_iter().filter(|unit| unit.workspace.as_ref().is_some_and(|top| top.exists()))
        {
            if units.iter().any(|live| live.name == unit.name) {
                continue;
            }
            let is_final = unit.state == UnitState::Committed;
            units.push(if is_final { unit } else { engine.read(|state| Unit::find(state, &unit.name))? });
        }
        let lacks = |tip: &Oid| repository.resolve(tip).is_ok_and(|found| found.is_none());
        let is_behind = position.is_some_and(|position| lacks(&position.tip));
        let rules = if is_behind { engine.fetch_rules()? } else { engine.rules()? };
        let trunk = rules.trunk.zip(rules.tip).map(|(trunk, tip)| TrunkPosition { name: trunk.name, tip });
        let folder = &engine.project.state_dir;
        let draft = fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
        let draft = draft.context("note the server's units")?;
        fs::write(&draft, serde_json::to_vec(&Self { units, trunk }).context("write JSON")?)
            .and_then(|()| Ok(draft.persist(path(&engine.project))?))
            .map(drop)
            .context("note the server's units")
    }

    pub fn last(project: &Project) -> Option<Self> {
        serde_json::from_slice(&fs::read(path(project)).ok()?).ok()
    }

    /// For a project that no longer has a server.
    pub fn forget(project: &Project) {
        let _ = fs::remove_file(path(project));
    }

    /// Has an old glimpse taken again, by a process that nobody waits for.
    pub fn renew(project: &Project) -> Result<()> {
        let file = fs::File::open(path(project)).context("read the server's units")?;
        let taken = file.metadata().and_then(|file| file.modified());
        if taken.is_ok_and(|taken| taken.elapsed().is_ok_and(|age| age < FRESH_FOR)) {
            return Ok(());
        }
        // So that the other agents' hooks do not start one too.
        file.set_modified(SystemTime::now()).context("note the server's units")?;
        crate::detached::start(&project.root, &["status", "--all"])
    }

    fn state(&self) -> Overlay<'static> {
        let mut state = Overlay::new(&Empty);
        self.units.iter().for_each(|unit| state.put(unit));
        self.trunk.iter().for_each(|trunk| state.put(trunk));
        state
    }
}

impl State for Glimpse {
    fn body(&self, table: &str, key: &str) -> Result<Option<String>> {
        self.state().body(table, key)
    }

    fn rows(&self, table: &str, select: Select) -> Result<Vec<Row>> {
        self.state().rows(table, select)
    }
}

fn path(project: &Project) -> PathBuf {
    project.state_dir.join("glimpse.json")
}
