use std::path::PathBuf;

use super::Access;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

/// Read back all that the kept points need, and check every hash
#[derive(clap::Args)]
pub struct Args {
    /// The remote at this location, and not the store's own
    #[arg(long, value_name = "LOCATION")]
    from: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let found = self.access.remote(&cx.app()?, self.from.as_deref())?.verify()?;
        cx.out.result(&found, || {
            let (points, objects) =
                (counted(found.points, "point"), counted(found.objects, "object"));
            cx.out.line(format!("{} is whole: {points} in {objects}", found.location))
        })?;
        Ok(Status::SUCCESS)
    }
}
