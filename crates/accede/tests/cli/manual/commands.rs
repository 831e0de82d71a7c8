//! Every `accede …` in the manual is parsed by the real command line.

use clap::builder::ValueParser;
use clap::error::ErrorKind;
use clap::{Command, CommandFactory};

use super::require_sound;

const ADVICE: &str = "Mend the command; `accede COMMAND --help` gives its form. In a block it must be whole, and a \
    placeholder is written in capitals. In a sentence, arguments may be left out.";

/// The simple commands of a script, with no comments and no redirections.
fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut quote) = (vec![String::new()], None);
    let script = script.replace("\\\n", " ");
    let mut characters = script.chars().peekable();
    while let Some(next) = characters.next() {
        let command = commands.last_mut().unwrap();
        match (quote, next) {
            (None, '#') if command.is_empty() || command.ends_with(' ') => {
                while characters.next_if(|next| *next != '\n').is_some() {}
            }
            // A quote in what a program printed need not be closed.
            (_, '\n') if !command.contains("accede ") => (quote, *command) = (None, String::new()),
            (None, '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>') => commands.push(String::new()),
            _ => {
                command.push(next);
                if matches!(next, '"' | '\'') && quote.is_none_or(|open| open == next) {
                    quote = quote.xor(Some(next));
                }
            }
        }
    }
    commands.iter().filter_map(|command| shlex::split(command)).collect()
}

/// The words that accede gets, if this command starts it.
fn arguments(words: &[String]) -> Option<&[String]> {
    let is_before =
        |word: &str| word.contains('=') || ["$", "sudo", "env", "exec", "then", "do"].contains(&word);
    let words = &words[words.iter().position(|word| !is_before(word))?..];
    match &*words[0] {
        "accede" => Some(&words[1..]),
        "cargo" => {
            words.windows(3).position(|three| three == ["--bin", "accede", "--"]).map(|at| &words[at + 3..])
        }
        _ => None,
    }
}

/// Takes any text where a file is named, which would be read, and with `everywhere` for all values.
fn untyped(command: Command, everywhere: bool) -> Command {
    let command = command.mut_args(|argument| {
        let is_file = argument.get_value_names().is_some_and(|names| names[0] == "FILE");
        match argument.get_action().takes_values() && (is_file || everywhere) {
            true => argument.value_parser(ValueParser::string()),
            false => argument,
        }
    });
    command.mut_subcommands(|command| untyped(command, everywhere))
}

fn is_placeholder(word: &str) -> bool {
    word.contains(['…', '$'])
        || word == "-"
        || word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
}

fn fault(words: &[String], is_whole: bool) -> Option<String> {
    let has_placeholder = words.iter().any(|word| is_placeholder(word));
    let accede = untyped(accede::cli::Arguments::command(), has_placeholder || !is_whole);
    let error =
        accede.no_binary_name(true).try_get_matches_from(words).err().filter(clap::Error::use_stderr)?;
    let is_unknown = matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand);
    let cause = error.to_string();
    let cause = cause.split("\n\n").next()?;
    let is_misspelt = is_unknown && !cause.split('\'').nth(1).is_some_and(is_placeholder);
    (is_whole || is_misspelt).then(|| format!("accede {}: {cause}", words.join(" ")))
}

fn block_fault(label: &str, text: &str) -> Option<String> {
    // Where a prompt marks the commands, the rest is what they printed.
    let has_prompt = text.lines().any(|line| line.starts_with("$ "));
    let typed = text.replace("\\\n", " ");
    let typed: String =
        typed.split_inclusive('\n').filter(|line| !has_prompt || line.starts_with("$ ")).collect();
    let commands =
        ["", "sh", "bash", "shell", "console"].contains(&label).then(|| simple_commands(&typed))?;
    commands.iter().filter_map(|words| arguments(words)).find_map(|words| fault(words, true))
}

/// A span may use the notation of a usage line, and in a table it may leave out `accede`.
fn span_fault(span: &str) -> Option<String> {
    let accede = accede::cli::Arguments::command();
    let first_choice = span.split(" | ").next()?.replace(['[', ']', '(', ')'], "");
    let words = simple_commands(&first_choice).into_iter().next()?;
    let is_short_form = words.len() > 1
        && accede
            .find_subcommand(&words[0])
            .is_some_and(|command| command.find_subcommand(&words[1]).is_some());
    fault(arguments(&words).or(is_short_form.then_some(&words))?, false)
}

#[test]
fn every_command_that_is_shown_parses() {
    require_sound(
        |example| match &example.label {
            // Its blocks are the program's own usage lines.
            Some(_) if example.page == "docs/commands.md" => None,
            Some(label) => block_fault(label, &example.text),
            None => span_fault(&example.text),
        },
        ADVICE,
    );
}

#[test]
fn a_wrong_command_is_noticed() {
    for wrong in [
        "accede lands",
        "# It's so.\nX=1 accede start a \\\n  --intents b",
        "export T=$(accede token issue)",
        "true && accede budget set a 1 --period '5 weeks' > file",
        "cargo run --bin accede -- demos",
        "it's printed\n$ accede submit --manifest file --wrong",
    ] {
        assert!(block_fault("sh", wrong).is_some(), "{wrong}");
    }
    for wrong in ["accede fact forget", "item claim NAME [--until 2h]"] {
        assert!(span_fault(wrong).is_some(), "{wrong}");
    }
}
