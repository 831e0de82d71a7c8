//! Which files a tool call reads and edits, as far as its arguments tell.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

const READERS: [&str; 3] = ["Read", "read_file", "view"];
const EDITORS: [&str; 10] = [
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "Delete",
    "write_file",
    "replace",
    "create",
    "edit",
    "apply_patch",
];
const SHELLS: [&str; 4] = ["Bash", "Shell", "run_shell_command", "bash"];
/// Codex has no tool for reading, and uses programs such as these.
const READING_PROGRAMS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "bat", "grep", "rg"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Absolute paths, with links resolved.
#[derive(Default)]
pub struct Files {
    pub read: Vec<PathBuf>,
    pub edited: Vec<PathBuf>,
}

impl Files {
    pub fn of(tool: &str, input: &Value, directory: &Path) -> Self {
        // Copilot may give the arguments as JSON inside a string.
        let inner: Option<Value> = input.as_str().and_then(|text| serde_json::from_str(text).ok());
        let input = inner.as_ref().unwrap_or(input);
        let field = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
        let named = field(&["file_path", "notebook_path", "path"]).map(|path| resolve(&directory.join(path)));
        let command = field(&["command", "input", "patch"]).or(input.as_str()).unwrap_or_default();
        if READERS.contains(&tool) {
            Self { read: named.into_iter().collect(), edited: Vec::new() }
        } else if EDITORS.contains(&tool) {
            Self { read: Vec::new(), edited: named.into_iter().chain(patched(command, directory)).collect() }
        } else if SHELLS.contains(&tool) {
            let directory =
                directory.join(field(&["working_directory", "dir_path", "workdir"]).unwrap_or_default());
            Self { read: shown(command, directory), edited: Vec::new() }
        } else {
            Self::default()
        }
    }
}

fn patched(patch: &str, directory: &Path) -> Vec<PathBuf> {
    let paths =
        patch.lines().filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    paths.map(|path| resolve(&directory.join(path.trim()))).collect()
}

/// The existing files that a command line hands to a program that shows them.
fn shown(command: &str, mut directory: PathBuf) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for words in command.split(['\n', ';', '|', '&']).filter_map(shlex::split) {
        match words.as_slice() {
            [program, folder] if program == "cd" => directory.push(folder),
            [program, arguments @ ..] if READING_PROGRAMS.contains(&program.as_str()) => {
                let paths =
                    arguments.iter().take_while(|word| !word.contains('>')).map(|word| directory.join(word));
                files.extend(paths.filter(|path| path.is_file()).map(|path| resolve(&path)));
            }
            _ => {}
        }
    }
    files
}

/// Like `canonicalize`, for a path whose end may not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        path.components().fold(PathBuf::new(), |mut known, part| {
            if part == Component::ParentDir {
                known.pop();
            } else {
                known.push(part);
            }
            if known.is_symlink() { known.canonicalize().unwrap_or(known) } else { known }
        })
    })
}
