//! Questions about ancestry.

use accede_core::{Oid, Result};

use crate::Repository;

impl Repository {
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<Oid>> {
        Ok(self.git(["merge-base", one, other]).answer()?.map(Oid::new))
    }

    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool> {
        Ok(ancestor == descendant
            || self.git(["merge-base", "--is-ancestor", ancestor, descendant]).answer()?.is_some())
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }
}
