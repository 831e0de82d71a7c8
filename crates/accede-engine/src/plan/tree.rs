//! A git tree, as the validators read it.

use accede_core::validate::tree_invariants::Tree;
use accede_core::{Oid, Pattern, Result};
use accede_git::Repository;

pub struct GitTree<'a> {
    pub repository: &'a Repository,
    pub id: &'a Oid,
}

impl Tree for GitTree<'_> {
    fn paths(&self, pattern: &Pattern) -> Result<Vec<String>> {
        let root: Vec<&str> = [pattern.root()].into_iter().filter(|root| !root.is_empty()).collect();
        let files = self.repository.files(self.id, &root)?;
        Ok(files.into_iter().map(|(path, _)| path).filter(|path| pattern.matches(path)).collect())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.repository.read_file(self.id, path)?.unwrap_or_default())
    }
}
