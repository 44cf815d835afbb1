use crate::context::Context;
use crate::exit::Outcome;

/// Create the store, or adopt the files that are there, and seed its built-ins
#[derive(clap::Args)]
pub struct Args {
    /// The id of a new store, in place of the asserted or a random one
    #[arg(long)]
    id: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        super::status::show(cx, &cx.app()?.init(self.id.as_deref())?.status()?)
    }
}
