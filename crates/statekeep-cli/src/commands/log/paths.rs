use statekeep_protocol::Request;
use statekeep_protocol::requests::log::Paths;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print a log's files, oldest first, for a tool such as DuckDB
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let store = cx.app()?.inspect()?;
        let log = store.log(&self.log.name)?;
        log.check_exists()?;
        let paths = Paths {}.execute(&store, &log)?;
        cx.out.result(&paths, || paths.iter().try_for_each(|path| cx.out.data(path)))?;
        Ok(Status::SUCCESS)
    }
}
