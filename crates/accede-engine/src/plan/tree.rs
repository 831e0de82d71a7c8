//! A git tree, as the validators read it.

use std::cell::RefCell;
use std::collections::HashMap;

use accede_core::validate::tree_invariants::Tree;
use accede_core::{Oid, Pattern, Result};
use accede_git::Repository;

pub struct GitTree<'a> {
    repository: &'a Repository,
    id: &'a Oid,
    /// The files listed so far. A name that is not UTF-8 cannot be asked for again as it is shown.
    blobs: RefCell<HashMap<String, Oid>>,
}

impl<'a> GitTree<'a> {
    pub fn new(repository: &'a Repository, id: &'a Oid) -> Self {
        Self { repository, id, blobs: RefCell::default() }
    }
}

impl Tree for GitTree<'_> {
    fn paths(&self, pattern: &Pattern) -> Result<Vec<String>> {
        let root: Vec<&str> = [pattern.root()].into_iter().filter(|root| !root.is_empty()).collect();
        let mut files = self.repository.files(self.id, &root)?;
        files.retain(|(path, _)| pattern.matches(path));
        self.blobs.borrow_mut().extend(files.iter().cloned());
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let name =
            self.blobs.borrow().get(path).map_or_else(|| format!("{}:{path}", self.id), Oid::to_string);
        Ok(self.repository.object(&name)?.map(|blob| blob.data).unwrap_or_default())
    }
}
