use statekeep::{Code, Error, Result, Store};

use crate::context::Context;
use crate::exit::Outcome;

/// Make the store read-only, permanently
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    step: FinalStep,
}

/// The options of a step that cannot be taken back.
#[derive(clap::Args)]
pub struct FinalStep {
    /// The store's id, as `status` shows it
    #[arg(long, value_name = "ID")]
    pub confirm: String,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

impl FinalStep {
    /// A mistyped directory must not get a store just to have its id refused.
    pub fn open(&self, cx: &Context) -> Result<Store> {
        let app = cx.app()?;
        let found = app.inspect()?;
        if found.id()?.is_none() {
            return Err(Error::new(Code::IdentityMismatch, "there is no store here")
                .with_path(found.dir())
                .with_hint("check which store was meant"));
        }
        app.open()
    }
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = self.step.open(cx)?;
        store.archive(&self.step.confirm, self.step.reason.as_deref())?;
        super::status::show(cx, &store.status()?)
    }
}
