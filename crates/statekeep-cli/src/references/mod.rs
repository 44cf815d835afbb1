//! Generates the command and error references from the code, and fails if `docs/` has drifted.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory, Id};
use statekeep::Code;

use crate::cli::Cli;
use crate::exit::Status;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn check_page(name: &str, template: &str, generated: &str) {
    let notice =
        "<!-- Generated from crates/statekeep-cli/src/references. See CONTRIBUTING.md. -->";
    let text = format!("{notice}\n\n{}", template.replace("GENERATED\n", generated));
    let path = root().join("docs").join(name);
    if std::env::var_os("STATEKEEP_REGENERATE").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|found| found == text);
    assert!(is_current, "docs/{name} is out of date: run this test with STATEKEEP_REGENERATE=1");
}

#[test]
fn the_command_reference_is_current() {
    let (mut root, mut text) = (Cli::command().disable_help_subcommand(true), String::new());
    root.build();
    text += "## Global options\n\nThey may stand before or after the command.\n";
    add_arguments(&mut text, root.get_arguments().filter(|argument| argument.is_global_set()));
    let globals: Vec<_> = root.get_arguments().map(Arg::get_id).collect();
    add_commands(&mut text, &root, "", &globals);
    check_page("cli.md", include_str!("cli.md"), &text);
}

/// The `globals` are listed once for all commands. A group's own global, such as `--project`, is not.
fn add_commands(text: &mut String, group: &Command, prefix: &str, globals: &[&Id]) {
    for command in group.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        let name = format!("{prefix}{}", command.get_name());
        let about = command.get_long_about().or(command.get_about()).expect("a command has help");
        let level = if prefix.is_empty() { "##" } else { "###" };
        writeln!(text, "\n{level} {name}").unwrap();
        for paragraph in about.to_string().split("\n\n") {
            writeln!(text, "\n{}.", prose(paragraph.trim_end_matches('.'))).unwrap();
        }
        if command.has_subcommands() {
            add_commands(text, command, &format!("{name} "), globals);
            continue;
        }
        let usage = command.clone().render_usage().to_string();
        writeln!(text, "\n`{}`", usage.trim_start_matches("Usage: ")).unwrap();
        add_arguments(text, command.get_arguments().filter(|it| !globals.contains(&it.get_id())));
    }
}

fn add_arguments<'a>(text: &mut String, arguments: impl Iterator<Item = &'a Arg>) {
    for (nth, argument) in arguments.filter(|argument| !argument.is_hide_set()).enumerate() {
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        if argument.get_action().takes_values() {
            let choices: Vec<_> =
                argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
            help += &if choices.is_empty() {
                String::new()
            } else {
                format!(" ({})", choices.join(", "))
            };
            help.extend(
                argument
                    .get_default_values()
                    .iter()
                    .map(|it| format!(" [default: {}]", it.display())),
            );
        }
        let short = argument.get_short().map(|it| format!("`-{it}`, ")).unwrap_or_default();
        let row = format!("{short}`{argument}` ¦ {}", prose(help.trim()));
        let row = row.replace('|', "\\|").replace('¦', "|");
        let header = if nth == 0 { "\n| Argument | Meaning |\n|---|---|\n" } else { "" };
        writeln!(text, "{header}| {row} |").unwrap();
    }
}

/// Markdown would take a `<` outside code for a tag.
fn prose(help: &str) -> String {
    let pieces = help.split('`').enumerate();
    let escaped =
        pieces.map(|(nth, it)| if nth % 2 == 0 { it.replace('<', "\\<") } else { it.into() });
    escaped.collect::<Vec<String>>().join("`")
}

#[test]
fn the_error_reference_is_current() {
    let mut text = "| Code | Exit | Meaning |\n|---|---|---|\n".to_owned();
    for code in Code::ALL {
        writeln!(text, "| `{code}` | {} | {} |", Status::of(*code).0, code.meaning()).unwrap();
    }
    check_page("errors.md", include_str!("errors.md"), &text);
}

#[test]
fn every_warning_that_the_code_makes_is_in_the_manual() {
    let manual = [
        include_str!("errors.md").to_owned(),
        fs::read_to_string(root().join("docs/env-syntax.md")).unwrap(),
    ]
    .concat();
    let mut folders: Vec<_> = fs::read_dir(root().join("crates"))
        .unwrap()
        .map(|it| it.unwrap().path().join("src"))
        .collect();
    let mut codes = std::collections::BTreeSet::new();
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let source = fs::read_to_string(&path).unwrap_or_default();
            let calls = source.split(concat!("Warning", "::new(")).skip(1);
            codes.extend(calls.filter_map(|call| {
                Some(call.trim_start().strip_prefix('"')?.split('"').next()?.to_owned())
            }));
            folders.extend(path.is_dir().then_some(path));
        }
    }
    assert!(codes.contains("damaged"));
    codes.retain(|code| !manual.contains(&format!("`{code}`")));
    assert!(codes.is_empty(), "{codes:?}");
}
