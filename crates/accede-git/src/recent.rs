//! The trees that were last read or written. An id never names anything else, so none can be out of date.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

const MOST_TREES: usize = 64;
const LARGEST_TREE: usize = 64 << 10;

/// The contents of trees, by their own id or by that of a commit.
#[derive(Default)]
pub(crate) struct RecentTrees(Mutex<HashMap<String, Arc<[u8]>>>);

impl RecentTrees {
    pub fn get(&self, id: &str) -> Option<Arc<[u8]>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned()
    }

    pub fn keep(&self, id: &str, contents: &[u8]) {
        let mut trees = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if trees.len() >= MOST_TREES {
            trees.clear();
        }
        if contents.len() <= LARGEST_TREE {
            trees.insert(id.to_owned(), contents.into());
        }
    }
}
