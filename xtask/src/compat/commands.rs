//! The surface of the command line, from the binary's own help.

use std::path::Path;

use super::surface::Surface;
use crate::Outcome;
use crate::run::{command, output};

pub fn describe(binary: &Path) -> Outcome<Surface> {
    let mut surface = Surface::new();
    let mut pending = vec!["statekeep".to_owned()];
    while let Some(name) = pending.pop() {
        let help = output(command(binary).args(name.split(' ').skip(1)).arg("-h"))?;
        let (mut section, mut position) = ("", 0);
        for line in help.lines() {
            if let Some(usage) = line.strip_prefix("Usage: ") {
                let required = usage.split(' ').filter(|word| word.starts_with("--"));
                surface.extend(required.map(|flag| format!("{name} needs {flag}")));
            }
            if !line.starts_with(' ') {
                section = line;
                continue;
            }
            // An entry is its term, two spaces or more, and its description.
            let term = line.trim_start().split("  ").next().unwrap_or_default();
            let entry = match section {
                "Commands:" if term != "help" => {
                    pending.push(format!("{name} {term}"));
                    continue;
                }
                "Arguments:" => {
                    position += 1;
                    if term.starts_with('<') {
                        surface.insert(format!("{name} needs argument {position}"));
                    }
                    surface.extend(
                        term.ends_with("...")
                            .then(|| format!("{name} repeats argument {position}")),
                    );
                    format!("{name} argument {position}")
                }
                // Every command's help repeats the global options.
                "Global options:" if name != "statekeep" => continue,
                _ if term.starts_with('-') && !term.contains("--help") => {
                    let value = if term.contains('<') { " VALUE" } else { "" };
                    let flags = term.split([' ', ',']).filter(|word| word.starts_with('-'));
                    let mut flags: Vec<_> = flags.map(|it| format!("{name} {it}{value}")).collect();
                    surface.extend(flags.iter().cloned());
                    flags.pop().unwrap_or_default()
                }
                _ => continue,
            };
            let choices =
                line.split("[possible values: ").nth(1).and_then(|it| it.split(']').next());
            let choices = choices.into_iter().flat_map(|list| list.split(", "));
            surface.extend(choices.map(|choice| format!("{entry} may be {choice}")));
            surface.insert(entry);
        }
        surface.insert(name);
    }
    Ok(surface)
}
