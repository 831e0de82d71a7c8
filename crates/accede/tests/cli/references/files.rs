//! Schemas, completions and man pages.

use clap::{Command, CommandFactory};

use super::keep_current;
use crate::sandbox::Sandbox;

/// Each command that is shown, by its words.
fn commands(command: &Command) -> Vec<Vec<String>> {
    let shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    let below = shown.flat_map(commands).chain([Vec::new()]);
    below.map(|words| [vec![command.get_name().to_owned()], words].concat()).collect()
}

#[test]
fn the_schemas_are_up_to_date() {
    // No policy is read, so that an editor can get the schema to mend one.
    let sandbox = Sandbox::folder(&[("accede.toml", "not a policy")]);
    for kind in ["policy", "manifest", "workflow", "contract", "fact"] {
        keep_current(&format!("schemas/{kind}.json"), &sandbox.owner().plain(&["schema", kind]));
    }
}

#[test]
fn bash_completes_every_command_and_the_other_shells_name_it() {
    let sandbox = Sandbox::folder(&[]);
    let (owner, all) = (sandbox.owner(), commands(&accede::cli::Arguments::command()));
    let mut script = owner.plain(&["completions", "bash"]);
    let mut typed: Vec<Vec<String>> = all.iter().filter(|words| words.len() > 1).cloned().collect();
    typed.push(["accede", "submit", "--manifest"].map(String::from).into());
    for words in &typed {
        let (last, before) = words.split_last().unwrap();
        let start = &last[..last.len() - 1];
        script += &format!(
            "COMP_WORDS=({} {start}); COMP_CWORD={}; _accede accede {start} {}; echo \"${{COMPREPLY[@]}}\"\n",
            before.join(" "),
            before.len(),
            before.last().unwrap()
        );
    }
    let output = owner.write(&[("try", &script)]).command("bash").arg("try").output().unwrap();
    let offered = String::from_utf8(output.stdout).unwrap();
    assert_eq!(offered.lines().count(), typed.len(), "{}", String::from_utf8_lossy(&output.stderr));
    for (words, line) in typed.iter().zip(offered.lines()) {
        assert!(line.split(' ').any(|word| word == words.last().unwrap()), "{words:?}: {line}");
    }
    for shell in ["zsh", "fish"] {
        let script = owner.plain(&["completions", shell]);
        assert!(all.iter().flatten().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn every_command_has_a_man_page() {
    let sandbox = Sandbox::folder(&[]);
    sandbox.owner().ok(&["man", "man/man1"]);
    let (folder, all) = (sandbox.project.join("man/man1"), commands(&accede::cli::Arguments::command()));
    for words in &all {
        let page = std::fs::read_to_string(folder.join(words.join("-") + ".1")).unwrap();
        assert!(page.contains(".SH SYNOPSIS"), "{words:?}");
    }
    assert_eq!(folder.read_dir().unwrap().count(), all.len());
}
