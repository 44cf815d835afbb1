mod check;
mod explain;
mod export;
mod flag;
mod get;
mod list;
mod parse;
mod set;
mod trust;
mod unset;
mod untrust;

use std::path::PathBuf;

use statekeep::{Edited, EnvTarget};

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Read, explain and edit the app's variables and .env files
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

super::commands! {
    Get => get,
    Flag => flag,
    List => list,
    Explain => explain,
    Set => set,
    Unset => unset,
    Check => check,
    Parse => parse,
    Export => export,
    Trust => trust,
    Untrust => untrust,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx)
    }
}

#[derive(clap::Args)]
struct Target {
    /// Change this layer's file, instead of the one marked "edit"
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    layer: Option<String>,
    /// Change this file
    #[arg(long)]
    file: Option<PathBuf>,
}

impl From<Target> for EnvTarget {
    fn from(target: Target) -> EnvTarget {
        target.layer.map(EnvTarget::Layer).or(target.file.map(EnvTarget::File)).unwrap_or_default()
    }
}

#[derive(clap::Args)]
struct Masking {
    /// Show the values
    #[arg(long)]
    reveal: bool,
}

/// Tells what an edit did, in words that the path follows.
fn report(cx: &Context, edited: &Edited, changed: &str, unchanged: &str) -> Outcome {
    cx.out.result(edited, || {
        let words = if edited.changed { changed } else { unchanged };
        cx.out.note(format_args!("{words} {}", edited.path.display()));
        Ok(())
    })?;
    Ok(Status::SUCCESS)
}
