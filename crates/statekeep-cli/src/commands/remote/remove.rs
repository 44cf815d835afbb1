use serde_json::json;
use statekeep_backup::remote::Remote;

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Forget the store's remote; nothing is deleted there
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let location = Remote::of(&cx.app()?).remove()?;
        let place = location.as_deref().unwrap_or("its location");
        let note = format!("The store has no remote now. The points stay at {place}");
        cx.out.done(&json!({"location": location}), note).map(|()| Status::SUCCESS)
    }
}
