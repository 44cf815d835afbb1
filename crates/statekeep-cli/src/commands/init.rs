use statekeep::Warning;

use crate::context::Context;
use crate::exit::Outcome;

/// Create the store, keeping any files that are there, and add the app's built-in items
#[derive(clap::Args)]
pub struct Args {
    /// The id of a new store [default: the asserted id, else a random one]
    #[arg(long)]
    id: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let seeds_foundry =
            app.name() == "foundry" && !app.inspect()?.dir().join("pipelines.json").exists();
        let status = app.init(self.id.as_deref())?.status()?;
        if seeds_foundry {
            cx.out.warning(&older_generation());
        }
        super::status::show(cx, &status)
    }
}

fn older_generation() -> Warning {
    let message = "seeded the built-ins of the older Foundry; four of its pipelines use the gate \
                   diff_matches_claims, which a newer Foundry has dropped";
    Warning::new("builtin", message).with_hint(
        "let a newer Foundry start first, in an empty directory, and run `init` after it",
    )
}
