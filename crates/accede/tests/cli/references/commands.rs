//! docs/commands.md is written from the command line's own definition, so it cannot drift.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use super::{REGENERATE, keep_current};

const EXIT_STATUS: &str = "
| exit status | meaning |
| --- | --- |
| 0 | done; commands that only show always end so |
| 1 | a verdict of no, or not yet |
| 2 | a wrong call, or bad input |
| 3 | accede or its surroundings failed |
| 4 | an effect's outcome is unknown |
";

fn row(argument: &Arg) -> String {
    let names = argument.get_value_names().filter(|_| argument.get_action().takes_values());
    let value = names.unwrap_or_default().iter().map(ToString::to_string);
    let flag = argument.get_long().map(|long| format!("--{long}"));
    let name = flag.into_iter().chain(value).collect::<Vec<_>>().join(" ");
    let help = argument.get_long_help().or(argument.get_help()).map(ToString::to_string);
    format!("| `{name}` | {} |\n", help.unwrap_or_default().replace('\n', " ").replace('|', "\\|"))
}

fn table(command: &Command, global: bool) -> String {
    let is_shown = |argument: &&Arg| {
        let is_automatic = ["help", "version"].contains(&argument.get_id().as_str())
            && !argument.get_action().takes_values();
        argument.is_global_set() == global && !argument.is_hide_set() && !is_automatic
    };
    let rows: String = command.get_arguments().filter(is_shown).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| argument | meaning |\n| --- | --- |\n{rows}") }
}

fn describe(page: &mut String, parent: &mut Command) {
    for command in
        parent.get_subcommands_mut().filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        if !command.is_subcommand_required_set() {
            let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
            let usage = command.render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
            let (name, about) = (command.get_bin_name().unwrap(), about.unwrap_or_default());
            write!(page, "\n## {name}\n\n{about}\n\n```\n{usage}\n```\n{}", table(command, false)).unwrap();
        }
        describe(page, command);
    }
}

#[test]
fn the_command_reference_is_up_to_date() {
    let mut accede = accede::cli::Arguments::command();
    accede.build();
    let mut page =
        format!("# Commands\n\n<!-- Generated: {REGENERATE} -->\n\nEvery command takes these options.\n");
    page += &(table(&accede, true) + EXIT_STATUS);
    describe(&mut page, &mut accede);
    keep_current("docs/commands.md", &page);
}
