use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use statekeep::Error;

use crate::cli::Cli;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print the manual page, with every command; read it with `statekeep man | man -l -`
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let page = page().map_err(|cause| Error::io("write the manual", "stdout", cause))?;
        cx.out.data(page.trim_ascii_end())?;
        Ok(Status::SUCCESS)
    }
}

fn page() -> io::Result<Vec<u8>> {
    let (root, mut page) = (Cli::command(), Vec::new());
    let man = Man::new(root.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    add_commands(&mut page, &root, "statekeep")?;
    Ok(page)
}

/// Each command's own page, with its sections run together under one heading.
fn add_commands(page: &mut Vec<u8>, group: &Command, prefix: &str) -> io::Result<()> {
    for command in group.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{prefix} {}", command.get_name());
        if command.has_subcommands() {
            add_commands(page, command, &name)?;
            continue;
        }
        writeln!(page, ".SS \"{name}\"")?;
        let (man, mut own) =
            (Man::new(command.clone().bin_name(name).disable_help_flag(true)), Vec::new());
        man.render_synopsis_section(&mut own)?;
        man.render_description_section(&mut own)?;
        man.render_options_section(&mut own)?;
        for line in String::from_utf8_lossy(&own).lines().filter(|line| !line.contains(".ds Aq")) {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    Ok(())
}
