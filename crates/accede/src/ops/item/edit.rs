//! Adding an item and changing its state. Each is a commit of that one file, where the caller is.

use std::fmt::{self, Write};
use std::fs;

use accede_core::{Context, Error, Result, check_key, check_name};
use accede_workspace::items::{ITEM_FOLDER, ItemFile, ItemState, item_name};

use super::Board;
use crate::ops::{Report, operation, request, response};
use crate::{Caller, text};

request! {
    /// Add an open item: write its file and commit it.
    pub struct ItemAdd {
        pub name: String,
        /// Defaults to its name
        #[arg(long, value_name = "TEXT")]
        pub title: Option<String>,
        /// What is to be done, and how to tell that it is
        #[arg(long, value_name = "TEXT")]
        pub body: Option<String>,
    }
}

request! {
    /// Mark an item as blocked, so that nobody takes it.
    pub struct ItemBlock {
        pub name: String,
        /// What it waits for
        #[arg(long, value_name = "TEXT")]
        pub on: String,
    }
}

request! {
    /// Mark an item as refused. Its file stays, so that it is not proposed again.
    pub struct ItemRefuse {
        pub name: String,
        #[arg(long, value_name = "TEXT")]
        pub reason: String,
    }
}

request! {
    /// Mark an item as open again.
    pub struct ItemReopen {
        pub name: String,
    }
}

response! {
    pub struct ItemEdited {
        pub name: String,
        pub state: ItemState,
        pub path: String,
        pub hints: Vec<String>,
    }
}

operation!(ItemAdd, "item add", Write, ItemEdited, |item, caller| item.add(caller));
operation!(ItemBlock, "item block", Write, ItemEdited, |item, caller| {
    set_state(caller, &item.name, ItemState::Blocked, &item.on)
});
operation!(ItemRefuse, "item refuse", Write, ItemEdited, |item, caller| {
    set_state(caller, &item.name, ItemState::Refused, &item.reason)
});
operation!(ItemReopen, "item reopen", Write, ItemEdited, |item, caller| {
    set_state(caller, &item.name, ItemState::Open, "open")
});

impl ItemAdd {
    fn add(&self, caller: &Caller) -> Result<ItemEdited> {
        let (board, name) = (Board::known(caller)?, &self.name);
        check_name("an item", name)?;
        let path = format!("{ITEM_FOLDER}/{name}.md");
        let is_here = board.repository.work_tree.as_ref().is_some_and(|top| top.join(&path).exists());
        if is_here || item_name(&format!("{name}.md")).is_none() || board.text_at(&board.tip, name)?.is_some()
        {
            return Err(Error::refused("name-taken", format!("{path} is taken")).hint("choose another name"));
        }
        let text =
            ItemFile::text(self.title.as_ref().unwrap_or(name), self.body.as_deref().unwrap_or_default());
        commit(&board, name, path, &text, &format!("Add item {name}"))
    }
}

fn set_state(caller: &Caller, name: &str, state: ItemState, reason: &str) -> Result<ItemEdited> {
    check_key("a reason", &reason.trim().replace(['\r', '\n'], " "))?;
    let board = Board::known(caller)?;
    let (path, committed) = board.text_at("HEAD", name)?.map_or_else(|| board.text(name), Ok)?;
    let text =
        match board.repository.work_tree.as_ref().map(|top| top.join(&path)).filter(|file| file.exists()) {
            Some(file) => fs::read_to_string(file).context(format_args!("read {path}"))?,
            None => committed,
        };
    commit(
        &board,
        name,
        path,
        &ItemFile::with_state(&text, state, reason),
        &format!("Mark item {name} as {state}"),
    )
}

fn commit(board: &Board, name: &str, path: String, text: &str, message: &str) -> Result<ItemEdited> {
    let (caller, repository) = (board.caller, board.repository);
    let top = caller.work_tree()?;
    let current = repository.git(["branch", "--show-current"]).text()?;
    let is_on_trunk = caller.guarded_trunk().branches.contains(&current);
    if is_on_trunk && caller.actor.is_agent() {
        return Err(Error::refused("trunk-guarded", format!("an agent may not commit to {current}"))
            .hint("do this in a workspace, and submit it: accede start NAME"));
    }
    let file = top.join(&path);
    fs::create_dir_all(top.join(ITEM_FOLDER))
        .and_then(|()| fs::write(file, text))
        .context(format_args!("write {path}"))?;
    if repository.read_file("HEAD", &path)?.as_deref() != Some(text.as_bytes()) {
        accede_workspace::commit_path(top, &path, message, true)
            .map_err(|error| error.hint(format!("{path} is written: commit it yourself")))?;
    }
    let hints = match (is_on_trunk, &board.remote) {
        (true, None) => Vec::new(),
        (true, Some(_)) => vec![
            "it counts once it is on the trunk: git push".to_owned(),
            "where the trunk is protected, add items in a unit's workspace, and submit that".to_owned(),
        ],
        (false, _) => vec!["it counts once this branch has landed: accede submit --wait".to_owned()],
    };
    Ok(ItemEdited { name: name.to_owned(), state: ItemFile::parse(text).state, path, hints })
}

impl Report for ItemEdited {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{}  {}  (committed {})", self.state, self.name, self.path)?;
        text::hints(out, &self.hints)
    }
}
