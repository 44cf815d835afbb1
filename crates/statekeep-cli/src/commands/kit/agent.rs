use serde_json::Value;
use statekeep_agents::ItemKind;

use super::items::{Command, Look, Scope};
use super::{show, words};
use crate::context::Context;
use crate::exit::Outcome;
use crate::output::{Cell, FAINT, Table};

/// Manage the roster of agents
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    #[command(subcommand)]
    command: Command,
}

const AGENTS: Look = Look { kind: ItemKind::Agent, key_field: "name", table, show };

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        self.command.run(cx, &AGENTS, self.scope.project.as_deref())
    }
}

fn table(agents: &[Value]) -> Table {
    let mut table = Table::new(&["NAME", "MODEL", "EFFORT", "ENVELOPE", "WRITES", "PURPOSE"]);
    for agent in agents {
        let writes = match agent.get("writes") {
            Some(Value::Null) => "anything".to_owned(),
            Some(Value::Array(patterns)) if patterns.is_empty() => "nothing".to_owned(),
            _ => words(&agent["writes"]),
        };
        let cells =
            ["name", "model", "reasoningEffort", "envelope"].map(|key| words(&agent[key]).into());
        let purpose = Cell::styled(words(&agent["purpose"]), FAINT);
        table.row(cells.into_iter().chain([writes.into(), purpose]));
    }
    table
}
