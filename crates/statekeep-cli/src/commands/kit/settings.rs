use super::{JsonFile, kit_to_read, kit_to_write, report, show};
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Read and change the agents kit's settings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the settings, or one of them
    Get {
        /// Dotted, as in notifications.failed, or a JSON Pointer
        path: Option<String>,
    },
    /// Merge an object into the settings. Null is a value like any other
    Patch(JsonFile),
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        match self.command {
            Command::Get { path } => {
                show(cx, &kit_to_read(cx)?.setting(&path.unwrap_or_default())?)?
            }
            Command::Patch(file) => {
                let (patch, kit) = (file.read(cx)?, kit_to_write(cx)?);
                let path = kit.store().dir().join("settings.json");
                report(cx, &kit.patch_settings(&patch)?, "Patched the settings", &path)?;
            }
        }
        Ok(Status::SUCCESS)
    }
}
