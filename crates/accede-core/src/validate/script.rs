//! Which of the project's files does a shell command run?
//!
//! Files that a command only reads or tests are left out: changing those is ordinary work.

use crate::policy::Protected;

const INTERPRETERS: [&str; 17] = [
    "sh", "bash", "dash", "zsh", "ksh", "source", ".", "python", "node", "ruby", "perl", "php", "tsx",
    "ts-node", "deno", "bun", "pwsh",
];

/// The project's files that a shell command runs.
pub fn named(command: &str) -> Vec<Protected> {
    let mut scripts = Vec::new();
    let mut folders = vec![String::new()];
    for words in simple_commands(command) {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if let ["cd", folder] = words[..] {
            let nested = format!("{}{}/", folders[folders.len() - 1], folder.trim_start_matches("./"));
            folders.push(nested);
        }
        for script in scripts_of(&words) {
            scripts.extend(folders.iter().map(|folder| normalise(&format!("{folder}{script}"))));
        }
    }
    scripts.into_iter().flat_map(Protected::try_from).collect()
}

/// Splits at the operators that stand outside quotes, and then into words.
fn simple_commands(command: &str) -> Vec<Vec<String>> {
    let (mut quote, mut escaped) = (None, false);
    let is_operator = |character: char| {
        match (std::mem::take(&mut escaped), quote, character) {
            (true, ..) => {}
            (_, None | Some('"'), '\\') => escaped = true,
            (_, None, '"' | '\'') => quote = Some(character),
            (_, Some(open), _) if open == character => quote = None,
            (_, None, ';' | '&' | '|' | '(' | ')' | '`' | '\n') => return true,
            _ => {}
        }
        false
    };
    command.split(is_operator).filter_map(shlex::split).collect()
}

fn scripts_of(words: &[&str]) -> Vec<String> {
    let mut scripts = Vec::new();
    // A wrapper such as `env`, `timeout 5` or `uv run` may come first, so each word may be the program.
    let mut in_front = true;
    for (index, word) in words.iter().enumerate() {
        let rest = &words[index + 1..];
        let program = word.rsplit('/').next().unwrap_or(word);
        let program = if program.starts_with("python") { "python" } else { program };
        if (in_front && word.contains('/') && !word.contains('=')) || word.ends_with(".sh") {
            scripts.push((*word).to_owned());
        }
        match (program, rest) {
            ("bun", [word, ..]) if *word != "test" && rest.iter().any(|word| !is_installing(word)) => {
                scripts.push("package.json#scripts".to_owned());
            }
            ("deno", ["task", ..]) => {
                scripts.extend(["deno.json#tasks", "deno.jsonc", "package.json#scripts"].map(String::from));
            }
            _ => {}
        }
        match program {
            "." if !in_front => {}
            _ if INTERPRETERS.contains(&program) => scripts.extend(interpreted(rest)),
            "make" | "gmake" => scripts.extend(makefiles(rest)),
            "just" => scripts.extend(["justfile", "Justfile"].map(String::from)),
            "npm" | "pnpm" | "yarn" if rest.iter().any(|word| !is_installing(word)) => {
                scripts.push("package.json#scripts".to_owned());
            }
            _ => {}
        }
        in_front &= is_wrapper(word);
    }
    scripts
}

fn is_wrapper(word: &str) -> bool {
    const WRAPPERS: [&str; 18] = [
        "env", "exec", "time", "timeout", "nice", "command", "xvfb-run", "uv", "poetry", "npx", "run", "if",
        "then", "else", "do", "while", "!", "{",
    ];
    WRAPPERS.contains(&word)
        || word.contains('=')
        || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

fn is_installing(word: &str) -> bool {
    word.starts_with('-') || ["install", "ci", "i"].contains(&word)
}

fn interpreted(arguments: &[&str]) -> Vec<String> {
    match arguments {
        ["-m", module, ..] => {
            let path = module.replace('.', "/");
            vec![format!("{path}.py"), format!("{path}/__main__.py")]
        }
        ["--test", ..] | ["test", ..] | [] => Vec::new(),
        [flag, inner, ..] if flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c') => {
            named(inner).into_iter().map(String::from).collect()
        }
        [flag, "pipefail" | "errexit" | "nounset", rest @ ..] if flag.ends_with('o') => interpreted(rest),
        ["-W" | "-X" | "-r" | "--require" | "--import", _, rest @ ..] | ["run" | "<", rest @ ..] => {
            interpreted(rest)
        }
        [flag, rest @ ..] if flag.starts_with('-') => interpreted(rest),
        [script, ..] => vec![(*script).to_owned()],
    }
}

fn makefiles(arguments: &[&str]) -> Vec<String> {
    let value = |flag| arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    let names = value("-f").map_or(vec!["GNUmakefile", "makefile", "Makefile"], |file| vec![file]);
    names.iter().map(|name| format!("{}/{name}", value("-C").unwrap_or("."))).collect()
}

fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." | "$PWD" | "${PWD}" => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_what_runs_and_not_what_is_read() {
        for (command, expected) in [
            ("sh ci/test.sh", &["ci/test.sh"][..]),
            ("./check", &["check"]),
            ("A=b/c timeout 5 bin/test src/app.py", &["bin/test"]),
            ("grep -q 'a; b/c' src/app.py && test ! -e bad/file", &[]),
            ("pytest tests/test_app.py . more", &[]),
            ("python3 -B tools/check.py data.txt", &["tools/check.py"]),
            ("bash -euo pipefail 'my checks/run'", &["my checks/run"]),
            ("sh -c 'true;./lint'", &["lint"]),
            ("bun run lint", &["package.json#scripts", "lint"]),
            ("bun test", &[]),
            ("cd web && npm test", &["package.json#scripts", "web/package.json#scripts"]),
            ("pnpm install --frozen-lockfile", &[]),
            ("make -C docs -f build.mk all", &["docs/build.mk"]),
        ] {
            let mut found: Vec<String> = super::named(command).into_iter().map(String::from).collect();
            found.dedup();
            assert_eq!(found, expected, "{command}");
        }
    }
}
