//! Work items. There is no index: the listing is derived from the trunk's files, the claims and the work branches.

mod branches;
mod claims;
mod file;

use std::collections::{BTreeMap, BTreeSet};

use accede_core::{Oid, Result};
use accede_git::{EntryKind, Repository};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use claims::{Claim, Claims, SeenClaim};
pub use file::{ITEM_FOLDER, ItemFile, ItemState, item_name};

use crate::presence::Liveness;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub name: String,
    pub state: ItemState,
    pub holder: Option<String>,
    pub title: Option<String>,
    /// Why it is blocked, refused, unknown or waiting.
    pub reason: Option<String>,
    /// When it was claimed, as an RFC 3339 time.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub expires: Option<Timestamp>,
    pub liveness: Option<Liveness>,
    /// The unit that holds the work so far.
    pub unit: Option<String>,
    /// Whether a claim would succeed now.
    pub claimable: bool,
    /// False for an item that only a branch or a claim knows.
    pub on_trunk: bool,
    /// The work branches that claim or change it.
    pub branches: Vec<BranchWork>,
    /// Whether several branches are at work on it.
    pub collision: bool,
    /// See [`Claim::held_at`].
    #[serde(skip)]
    pub held_at: Option<Oid>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchWork {
    pub branch: String,
    /// The item's state on that branch; `None` where it is finished.
    pub state: Option<ItemState>,
}

/// The path and blob of each item in a commit, by name.
pub fn item_files(repository: &Repository, commit: &str) -> Result<BTreeMap<String, (String, Oid)>> {
    let folder = repository.object_header(&format!("{commit}:{ITEM_FOLDER}"))?;
    let Some(folder) = folder.filter(|folder| folder.kind == "tree") else { return Ok(BTreeMap::new()) };
    let files = repository.entries(&folder.id)?.into_iter();
    let files = files.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable));
    Ok(files
        .filter_map(|entry| {
            let file = String::from_utf8_lossy(&entry.name);
            Some((item_name(&file)?.to_owned(), (format!("{ITEM_FOLDER}/{file}"), entry.id)))
        })
        .collect())
}

/// Every item, open ones first.
pub fn list_items(claims: &Claims, trunk: &Oid) -> Result<Vec<Item>> {
    let repository = claims.repository;
    let on_trunk = item_files(repository, trunk)?;
    let read = |blobs: Vec<&Oid>| -> Result<BTreeMap<Oid, ItemFile>> {
        let objects = repository.objects(&blobs)?.into_iter();
        Ok(objects.map(|blob| (blob.id, ItemFile::parse(&String::from_utf8_lossy(&blob.data)))).collect())
    };
    let (edits, files, held) = std::thread::scope(|scope| {
        let edits = scope.spawn(|| branches::branch_edits(repository, trunk));
        let (files, held) = (read(on_trunk.values().map(|(_, blob)| blob).collect()), claims.all());
        (edits.join().expect("reading branches does not panic"), files, held)
    });
    let (edits, mut files, held) = (edits?, files?, held?);
    files.extend(read(edits.values().flat_map(|branches| branches.values().flatten()).collect())?);

    let names: BTreeSet<&String> = on_trunk.keys().chain(edits.keys()).chain(held.keys()).collect();
    let mut items = Vec::new();
    for name in names {
        let blob = on_trunk.get(name).map(|(_, blob)| blob);
        // A branch that left the file as the trunk has it was landed by squash.
        let edits = edits.get(name).into_iter().flatten().filter(|(_, edited)| edited.as_ref() != blob);
        let edits: Vec<_> =
            edits.map(|(branch, edited)| (branch, edited.as_ref().map(|blob| &files[blob]))).collect();
        let seen = held.get(name);
        let file = blob.map(|blob| &files[blob]).or_else(|| edits.iter().find_map(|(_, file)| *file));
        if file.is_some() || seen.is_some_and(|seen| !seen.claim.as_ref().is_some_and(|claim| claim.released))
        {
            let mut item = Item::new(repository, name, file, blob.is_some(), seen);
            item.add_branches(&edits, seen.and_then(|seen| seen.claim.as_ref()));
            items.push(item);
        }
    }
    items.sort_by_key(|item| (item.state, !item.on_trunk));
    Ok(items)
}

impl Item {
    /// An item by its file and its claim alone.
    pub fn new(
        repository: &Repository,
        name: &str,
        file: Option<&ItemFile>,
        on_trunk: bool,
        seen: Option<&SeenClaim>,
    ) -> Self {
        let state = file.map_or(ItemState::Claimed, |file| file.state);
        let mut item = Self {
            name: name.to_owned(),
            state,
            holder: file.filter(|_| state == ItemState::Claimed).and_then(|file| file.claimed.clone()),
            title: file.and_then(|file| file.title.clone()),
            reason: file.and_then(|file| file.reason.clone()),
            since: None,
            expires: None,
            liveness: None,
            unit: None,
            claimable: on_trunk && state == ItemState::Open,
            on_trunk,
            branches: Vec::new(),
            collision: false,
            held_at: None,
        };
        let Some(SeenClaim { claim, .. }) = seen else { return item };
        item.claimable &= claim.as_ref().is_some_and(|claim| claim.is_free(repository));
        item.unit = claim.as_ref().and_then(|claim| claim.unit.clone());
        match claim {
            Some(claim) if claim.released => return item,
            Some(claim) => {
                item.holder = Some(claim.holder.name.clone());
                item.reason = item.reason.or_else(|| claim.waiting.clone());
                (item.since, item.expires) = (Some(claim.since), claim.expires);
                item.held_at = claim.held_at.clone().filter(|_| on_trunk && state == ItemState::Open);
                item.liveness = Some(claim.liveness(repository));
            }
            None => item.reason = Some("its claim is damaged, or from a later release of accede".to_owned()),
        }
        item.state = state.max(ItemState::Claimed);
        item
    }

    fn add_branches(&mut self, edits: &[(&String, Option<&ItemFile>)], claim: Option<&Claim>) {
        let work = |branch: &String, state| BranchWork { branch: branch.clone(), state };
        self.branches =
            edits.iter().map(|(branch, file)| work(branch, file.map(|file| file.state))).collect();
        if let Some(branch) = claim.filter(|claim| !claim.released).and_then(|claim| claim.branch.as_ref())
            && !self.branches.iter().any(|work| work.branch == *branch)
        {
            self.branches.push(work(branch, Some(ItemState::Claimed)));
        }
        // Rewording an open item is not working on it, but two branches that add one name do collide.
        let at_work =
            self.branches.iter().filter(|work| work.state != Some(ItemState::Open) || !self.on_trunk);
        self.collision = at_work.count() > 1;
    }

    /// Whether a branch other than `own` has taken, finished or stopped it with no claim to show for it.
    pub fn is_taken_elsewhere(&self, own: Option<&str>) -> bool {
        self.branches
            .iter()
            .any(|work| work.state != Some(ItemState::Open) && Some(work.branch.as_str()) != own)
    }
}
