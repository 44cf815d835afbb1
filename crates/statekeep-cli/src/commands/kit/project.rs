use std::path::PathBuf;

use serde_json::{Value, json};
use statekeep::{Result, from_json};
use statekeep_agents::Projects;

use super::{Json, JsonFile, kit_to_read, kit_to_write, report, show, words};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table};

/// Manage the repositories that pipelines run in
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a git repository. Adding it again gives the same project
    Add {
        /// The repository's top folder
        path: PathBuf,
        /// The project's name [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the projects
    List,
    /// Print a project
    Get(Named),
    /// Replace the project that has this one's id, or add it
    Save(JsonFile),
    /// Merge an object into a project
    Patch {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        file: JsonFile,
    },
    /// Forget a project. Its repository and its own lists stay
    Remove(Named),
    /// Write a project to .foundry/project.json in its repository
    Export(Named),
    /// Add a repository with the settings that were exported to it
    Import {
        /// The repository's top folder
        path: PathBuf,
    },
}

#[derive(clap::Args)]
struct Named {
    /// The project's id or path
    project: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        match self.command {
            Command::List => list(cx)?,
            Command::Get(named) => show(cx, &kit_to_read(cx)?.projects().get(&named.project)?)?,
            Command::Add { path, name } => {
                write(cx, "Added", |all| all.add(path, name.as_deref()))?
            }
            Command::Import { path } => write(cx, "Imported", |all| all.import(path))?,
            Command::Remove(named) => write(cx, "Removed", |all| all.remove(&named.project))?,
            Command::Save(file) => {
                let project = file.read(cx)?;
                write(cx, "Saved", |all| all.save(&project))?;
            }
            Command::Patch { named, file } => {
                let patch = file.read(cx)?;
                write(cx, "Patched", |all| all.patch(&named.project, &patch))?;
            }
            Command::Export(named) => {
                let path = kit_to_read(cx)?.projects::<Json>().export(&named.project)?;
                cx.out.note(format_args!("Wrote {}", path.display()));
                cx.out.result(&json!({"path": path.to_string_lossy()}), || Ok(()))?;
            }
        }
        Ok(Status::SUCCESS)
    }
}

fn write(
    cx: &Context,
    verb: &str,
    change: impl FnOnce(Projects<Json>) -> Result<Json>,
) -> Result<()> {
    let kit = kit_to_write(cx)?;
    let stored = change(kit.projects())?;
    let project: Value = from_json(&stored)?;
    let what =
        format!("{verb} the project {} ({})", words(&project["name"]), words(&project["id"]));
    report(cx, &stored, &what, &kit.store().dir().join("projects.json"))
}

fn list(cx: &Context) -> Result<()> {
    let projects = kit_to_read(cx)?.projects::<Json>().list()?;
    cx.out.result(&projects, || {
        if projects.is_empty() {
            cx.out.note("There are no projects. `statekeep project add PATH` adds one.");
            return Ok(());
        }
        let mut table = Table::new(&["ID", "NAME", "BASE", "OWN LISTS", "PATH"]);
        for project in &projects {
            let project: Value = from_json(project)?;
            let lists = [("ownRoster", "roster"), ("ownPipelines", "pipelines")].into_iter();
            let own: Vec<_> =
                lists.filter(|(flag, _)| project[flag] == true).map(|it| it.1).collect();
            let [id, name, base, path] =
                ["id", "name", "baseRef", "path"].map(|key| words(&project[key]));
            table.row([
                id.into(),
                name.into(),
                base.into(),
                own.join(", ").into(),
                Cell::styled(path, FAINT),
            ]);
        }
        cx.out.table(&table)
    })
}
