use statekeep_backup::remote::Remote;

use crate::context::Context;
use crate::exit::Outcome;

/// Send all of this store as the newest point, whoever sent the last; earlier points stay
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        super::report_pushed(cx, &Remote::of(&cx.app()?).takeover()?)
    }
}
