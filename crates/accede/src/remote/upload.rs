//! Bringing a unit's commits to the server, as a git pack. An agent needs no right to push.

use std::fs::File;

use accede_core::{Context, Error, Oid, Result};
use accede_engine::Engine;

use crate::http::{Call, Client};

pub const PATH: &str = "/v1/client/upload";
pub const LARGEST_PACK: usize = 256 << 20;

pub fn too_large() -> Error {
    Error::input("too-large", format!("a proposal's commits may take {} MiB, compressed", LARGEST_PACK >> 20))
        .hint("take the large files out of its commits, or keep them in git LFS")
}

/// Sends what `head` has beyond the trunk and beyond `base`, both of which the server can get by itself.
pub fn send(server: &Client, engine: &Engine, head: &Oid, base: Option<&Oid>) -> Result<()> {
    let (repository, rules) = (engine.project.repository()?, engine.rules()?);
    let tip = rules.tip.as_ref().filter(|_| rules.trunk.as_ref().is_some_and(|trunk| trunk.is_remote()));
    let mut revisions = format!("{head}\n");
    for known in base.into_iter().chain(tip) {
        revisions.extend(repository.resolve(known)?.map(|known| format!("^{known}\n")));
    }
    let pack = ["pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"];
    let pack = repository.git(pack).stdin(revisions).run()?;
    if pack.len() > LARGEST_PACK {
        return Err(too_large());
    }
    server
        .post(&Call { path: PATH.to_owned(), body: pack.into(), is_repeatable: true, ..Call::default() })
        .map(drop)
}

/// Stores a pack's objects, if git finds each well formed and all that they refer to present.
pub fn receive(engine: &Engine, pack: &std::path::Path) -> Result<()> {
    let repository = engine.project.repository()?;
    let store = || {
        let git = repository.trusted_git(["index-pack", "--stdin", "--fix-thin", "--strict"]);
        git.stdin_from(File::open(pack).context("read the upload")?).output()
    };
    if store()?.code == Some(0) {
        return Ok(());
    }
    // The client may have seen a later trunk.
    engine.fetch_rules()?;
    match store()? {
        stored if stored.code == Some(0) => Ok(()),
        refused => Err(Error::input(
            "bad-upload",
            format!("the server's git refused the commits: {}", refused.stderr),
        )
        .hint("they must build on the server's trunk, and pass: git fsck --strict")),
    }
}
