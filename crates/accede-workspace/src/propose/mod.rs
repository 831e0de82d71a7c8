//! Proposing a policy from what a project uses.

mod reviewer;
mod stacks;

use std::path::Path;

use accede_core::Result;
use serde_json::json;

/// The text of an `accede.toml` for `project`. `trunk` is `None` where there is no repository.
pub fn propose_policy(project: &Path, trunk: Option<&str>) -> Result<String> {
    let mut lines =
        vec!["# How accede decides what lands. It reads this file from the trunk, so commit it.".to_owned()];
    let Some(trunk) = trunk else {
        lines.push(WITHOUT_CODE.to_owned());
        return Ok(lines.join("\n") + "\n");
    };
    lines.push(setting("trunk", trunk));

    lines.push("\n[review]\nrequired = 1  # readers, other than the author, for an agent's code".to_owned());
    lines.push(
        "# Gets the change on stdin, in a disposable tree, and ends its answer with ACCEPT or REJECT."
            .to_owned(),
    );
    lines.push(match reviewer::find(project) {
        Some(command) => setting("run", command),
        None => format!("# {}", setting("run", reviewer::EXAMPLE)),
    });

    let stacks = stacks::recognise(project);
    let copy: Vec<&str> =
        [".env", ".env.local"].into_iter().filter(|name| project.join(name).is_file()).collect();
    let setup: Vec<&str> = stacks.iter().filter_map(|stack| stack.setup).collect();
    if !copy.is_empty() || !setup.is_empty() {
        lines.push("\n[workspace]".to_owned());
    }
    if !copy.is_empty() {
        lines.push(setting("copy", copy) + "  # ignored files that each workspace needs");
    }
    if !setup.is_empty() {
        lines.push(setting("setup", setup.join(" && ")));
    }

    for stack in &stacks {
        lines.push(format!("\n[checks.{}]", if stacks.len() == 1 { "tests" } else { stack.name }));
        lines.push(setting("run", &stack.run));
        if !stack.caches.is_empty() {
            lines.push(setting("caches", &stack.caches) + "  # kept between runs");
        }
        if !stack.protect.is_empty() {
            lines.push(setting("protect", &stack.protect) + "  # a change here waits for an owner");
        }
    }
    if stacks.is_empty() {
        lines.push(NO_CHECK.to_owned());
    }
    Ok(lines.join("\n") + "\n")
}

const WITHOUT_CODE: &str = r#"
[agents]
may = ["set:**"]  # add "spend:BUDGET" and "effect:NAME" as you define them"#;

const NO_CHECK: &str = r#"
# No test command was recognised, so nothing is tested before it lands. Name yours:
# [checks.tests]
# run = "sh ci/test.sh""#;

/// JSON's strings and arrays are TOML's too.
fn setting(key: &str, value: impl serde::Serialize) -> String {
    format!("{key} = {}", json!(value).to_string().replace("\",\"", "\", \""))
}
