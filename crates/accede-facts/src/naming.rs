//! Finding the fact that a caller means.

use std::path::Path;

use accede_core::{Error, Result};

use crate::index::Stored;
use crate::reference::is_object_id;
use crate::{Facts, layout, view};

impl Facts {
    /// The path of the fact, present or gone, that an id, the start of an id or a path names.
    pub(crate) fn locate(&self, name: &str) -> Result<String> {
        let name = name.trim().trim_start_matches("fact:");
        let name = Path::new(name).strip_prefix(self.folder()).ok().and_then(Path::to_str).unwrap_or(name);
        let id = layout::id(name);
        let mut found = self.index.with_id_prefix(id)?;
        if name.contains('/') {
            found.retain(|(_, path)| path == name);
        } else if id.len() < 4 || found.iter().any(|(known, _)| known == id) {
            found.retain(|(known, _)| known == id);
        }
        let mut living = Vec::new();
        for (_, path) in &found {
            living.extend(self.index.fact(path)?.map(|stored| stored.path));
        }
        let paths =
            if living.is_empty() { found.into_iter().map(|(_, path)| path).collect() } else { living };
        match &paths[..] {
            [path] => Ok(path.clone()),
            [] => Err(match self.problems()?.into_iter().find(|problem| layout::id(&problem.file) == id) {
                Some(problem) => problem.error(),
                None => Error::input("no-such-fact", format!("there is no fact `{name}`"))
                    .hint("accede fact recall QUERY"),
            }),
            _ => Err(Error::input(
                "ambiguous-fact",
                format!("`{name}` names several facts: {}", paths.join(", ")),
            )
            .hint("name it by its path")),
        }
    }

    /// The living fact that `name` names. `ID@VERSION`, or `expected`, also requires that it has not changed.
    pub(crate) fn select(&self, name: &str, expected: Option<&str>) -> Result<Stored> {
        let pinned = name.rsplit_once('@').filter(|(_, version)| is_object_id(version));
        let (name, expected) =
            pinned.map_or((name, expected), |(name, version)| (name, expected.or(Some(version))));
        let path = self.locate(name)?;
        let Some(stored) = self.index.fact(&path)? else {
            let why = self.index.retirement(&path)?.map(|record| record.describe()).unwrap_or_default();
            return Err(Error::refused("fact-gone", format!("fact {name} was {why}"))
                .hint(format!("accede fact explain {name}")));
        };
        match expected {
            Some(version) if version.len() < 7 || !stored.blob.starts_with(version) => {
                let message =
                    format!("fact {name} is at version {}, not {version}", view::version(&stored.blob));
                Err(Error::refused("fact-changed", message)
                    .hint(format!("read it again: accede fact explain {name}")))
            }
            _ => Ok(stored),
        }
    }
}
