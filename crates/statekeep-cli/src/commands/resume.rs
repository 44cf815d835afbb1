use crate::context::Context;
use crate::exit::Outcome;

/// Lift a hold
#[derive(clap::Args)]
pub struct Args {
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = cx.app()?.open()?;
        store.resume(self.reason.as_deref())?;
        super::status::show(cx, &store.status()?)
    }
}
