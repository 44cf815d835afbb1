use serde_json::Value;
use statekeep::{Code, Error, Result, from_json};
use statekeep_agents::{ItemKind, RenderedPhase};

use super::items::{self, Keyed, Look, Scope};
use super::{Json, diagram, kit_to_read, show, words};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, STRONG, Table};

/// Manage pipelines, and see what they would send to their agents
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Items(items::Command),
    /// Print the prompts of each agent phase, and run nothing
    DryRun {
        #[command(flatten)]
        keyed: Keyed,
        /// What the engineer asks for
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        request: String,
    },
    /// Print everything that an engine needs to run a pipeline in the project that --project names
    Resolve(Keyed),
}

const PIPELINES: Look = Look { kind: ItemKind::Pipeline, key_field: "id", table, show: draw };

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let project = self.scope.project.as_deref();
        match self.command {
            Command::Items(command) => return command.run(cx, &PIPELINES, project),
            Command::DryRun { keyed, request } => {
                let phases = kit_to_read(cx)?.dry_run(&keyed.key, project, &request)?;
                cx.out
                    .result(&phases, || phases.iter().try_for_each(|it| print_prompts(cx, it)))?;
            }
            Command::Resolve(keyed) => {
                let project = project.ok_or_else(|| {
                    Error::new(Code::Usage, "a pipeline is resolved for a project")
                        .with_hint("add --project with its id or path")
                })?;
                show(cx, &kit_to_read(cx)?.resolve(&keyed.key, project)?)?;
            }
        }
        Ok(Status::SUCCESS)
    }
}

fn table(pipelines: &[Value]) -> Table {
    let mut table = Table::new(&["ID", "NAME", "PHASES"]);
    for pipeline in pipelines {
        let phases = pipeline["phases"].as_array().into_iter().flatten();
        let phases: Vec<_> = phases.map(|phase| words(&phase["name"])).collect();
        let [id, name] = ["id", "name"].map(|key| words(&pipeline[key]).into());
        table.row([id, name, Cell::styled(phases.join(", "), FAINT)]);
    }
    table
}

fn draw(cx: &Context, stored: &Json) -> Result<()> {
    cx.out.result(stored, || {
        let pipeline: Value = from_json(stored)?;
        let [id, name, description] =
            ["id", "name", "description"].map(|key| words(&pipeline[key]));
        cx.out.line(Cell::styled(format!("{name} ({id})"), STRONG))?;
        cx.out.line(description)?;
        cx.out.line("")?;
        cx.out.table(&diagram::phases(&pipeline))?;
        cx.out.line("")?;
        cx.out.line(diagram::acceptance(&pipeline))
    })
}

fn print_prompts(cx: &Context, rendered: &RenderedPhase) -> Result<()> {
    let RenderedPhase { phase, agent, model, system_prompt, user_prompt, .. } = rendered;
    for (role, prompt) in [("system", system_prompt), ("user", user_prompt)] {
        let heading = format!("── {phase}: the {role} prompt of {agent} ({model})");
        cx.out.line(Cell::styled(heading, STRONG))?;
        cx.out.data(format!("{prompt}\n"))?;
    }
    Ok(())
}
