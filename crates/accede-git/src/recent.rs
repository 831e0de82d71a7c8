//! The objects that were last read or written. An id never names anything else, so none can be out of date.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

const MOST: usize = 64;
const LARGEST: usize = 64 << 10;

/// The contents of objects of one kind, by id.
#[derive(Default)]
pub(crate) struct Recent(Mutex<HashMap<String, Arc<[u8]>>>);

impl Recent {
    pub fn get(&self, id: &str) -> Option<Arc<[u8]>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned()
    }

    pub fn keep(&self, id: &str, contents: &[u8]) {
        let mut objects = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if objects.len() >= MOST {
            objects.clear();
        }
        if contents.len() <= LARGEST {
            objects.insert(id.to_owned(), contents.into());
        }
    }
}
