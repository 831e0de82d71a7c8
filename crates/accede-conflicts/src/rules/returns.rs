//! One side changes how many results a Go function has, and the other adds a `return` to it.

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::syntax::text_of;
use crate::words::counted;

pub fn in_old_shape(direction: Direction) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for moved in direction.mover.all() {
        let Some(language) = moved.new.language.filter(|language| language.structural) else { continue };
        let Some(used) = direction.user.edit(moved.path()) else { continue };
        if !moved.removed().any(|(_, line)| line.contains("func") || line.starts_with(')')) {
            continue;
        }
        let file = &*moved.new;
        for (line, _) in used.added().filter(|(_, line)| line.trim_start().starts_with("return ")) {
            let Some((given, function)) = file.returned(line) else { continue };
            let Some(wanted) = (language.results_given)(function, &file.text) else { continue };
            let header = function.child_by_field_name("body").unwrap_or(function).start_position().row;
            if given != wanted && moved.adds_line(header) {
                let name =
                    function.child_by_field_name("name").map_or("func", |name| text_of(name, &file.text));
                clashes.push(Clash {
                    severity: block_if(file.parses()),
                    subject: name.to_owned(),
                    places: vec![place(file, line)],
                    does: format!("returns {} from `{name}`", counted(given, "value")),
                    cause: place(file, header),
                    did: format!("changed to return {wanted}"),
                    repair: format!("return {} there", counted(wanted, "value")),
                    trunk_moved: direction.trunk_moved,
                });
            }
        }
    }
    clashes
}
