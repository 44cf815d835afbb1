use crate::context::Context;
use crate::exit::Outcome;

/// Refuse writes until `resume`, even from programs that have the store open
#[derive(clap::Args)]
pub struct Args {
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = cx.app()?.open()?;
        store.hold(self.reason.as_deref())?;
        super::status::show(cx, &store.status()?)
    }
}
