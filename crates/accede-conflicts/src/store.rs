//! Files and edits read from git, each at most once.

use std::cell::RefCell;
use std::rc::Rc;

use accede_core::{Change, Oid, Result};
use accede_git::Repository;
use rustc_hash::FxHashMap;

use crate::edit::Edit;
use crate::file::{File, Kind};

/// Larger files are data, or written by a tool.
const LARGEST_FILE: usize = 2 << 20;

type Version = (String, Option<Oid>);
/// A version, and the blob that replaces it.
type Versions = (Version, Option<Oid>);

pub struct Store<'a> {
    pub repository: &'a Repository,
    files: RefCell<FxHashMap<Version, Rc<File>>>,
    edits: RefCell<FxHashMap<Versions, Rc<Edit>>>,
}

impl<'a> Store<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self { repository, files: RefCell::default(), edits: RefCell::default() }
    }

    pub fn edits(&self, changes: Vec<Change>) -> Result<Vec<Rc<Edit>>> {
        changes.into_iter().filter_map(|change| self.edit(change).transpose()).collect()
    }

    pub fn edit(&self, Change { path, old, new }: Change) -> Result<Option<Rc<Edit>>> {
        let Some(kind) = Kind::of(&path) else { return Ok(None) };
        let key = ((path, old), new);
        if let Some(edit) = self.edits.borrow().get(&key) {
            return Ok(Some(edit.clone()));
        }
        let (old, new) =
            (self.load(key.0.clone(), kind)?, self.load((key.0.0.clone(), key.1.clone()), kind)?);
        // A file that has only become unreadable to us has not lost its contents.
        if !old.readable || !new.readable {
            return Ok(None);
        }
        let edit = Rc::new(Edit::new(old, new));
        self.edits.borrow_mut().insert(key, edit.clone());
        Ok(Some(edit))
    }

    pub fn file(&self, tree: &str, path: &str) -> Result<Option<Rc<File>>> {
        let Some(kind) = Kind::of(path) else { return Ok(None) };
        let Some(object) = self.repository.object_header(&format!("{tree}:{path}"))? else { return Ok(None) };
        self.load((path.to_owned(), Some(object.id)), kind).map(Some)
    }

    fn load(&self, version: Version, kind: Kind) -> Result<Rc<File>> {
        if let Some(file) = self.files.borrow().get(&version) {
            return Ok(file.clone());
        }
        let file = Rc::new(match &version.1 {
            Some(id) => File::new(&version.0, kind, self.text(id, kind)?),
            None => File::absent(&version.0, kind),
        });
        self.files.borrow_mut().insert(version, file.clone());
        Ok(file)
    }

    fn text(&self, id: &Oid, kind: Kind) -> Result<Option<String>> {
        // Only files of no known kind are often huge, so only they are worth asking about first.
        if kind == Kind::Text
            && self.repository.object_header(id)?.is_none_or(|blob| blob.size > LARGEST_FILE)
        {
            return Ok(None);
        }
        let readable = |data: &Vec<u8>| data.len() <= LARGEST_FILE && memchr::memchr(0, data).is_none();
        let blob = self.repository.object(id)?.filter(|object| object.kind == "blob");
        let data = blob.map(|blob| blob.data).filter(readable);
        Ok(data.map(|data| String::from_utf8_lossy(&data).trim_start_matches('\u{feff}').to_owned()))
    }
}
