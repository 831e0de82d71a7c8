//! Reading many objects with one request, which is several times quicker than asking for each.

use accede_core::{Error, Oid, Result};

use crate::{Object, Repository};

impl Repository {
    /// The objects, in order. A missing one is an error.
    pub fn objects(&self, ids: &[&Oid]) -> Result<Vec<Object>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let request: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
        let answer = self.git(["cat-file", "--batch", "--buffer"]).stdin(request).run()?;
        let mut rest = &answer[..];
        let mut next = |id: &Oid| {
            let (header, tail) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let (kind, size) = str::from_utf8(header).ok()?.trim_end().split_once(' ')?.1.split_once(' ')?;
            let size = size.parse().ok()?;
            rest = tail.get(size + 1..)?;
            Some(Object { id: id.clone(), kind: kind.to_owned(), size, data: tail[..size].to_vec() })
        };
        ids.iter()
            .map(|id| next(id).ok_or_else(|| Error::failed("git", format!("git has no object {id}"))))
            .collect()
    }
}
