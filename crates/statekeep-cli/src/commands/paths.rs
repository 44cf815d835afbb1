use statekeep::DirSource;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table};

/// Show the data and config directories, and what chose each
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let paths = cx.app()?.paths()?;
        cx.out.result(&paths, || {
            let mut table = Table::new(&[]);
            for (name, dir, option) in
                [("data", &paths.data, "--dir"), ("config", &paths.config, "--config-dir")]
            {
                let source = match dir.source {
                    DirSource::Option => format!("from {option}"),
                    DirSource::Env => format!("from {}", dir.variable),
                    DirSource::Peek => format!("from {} in a .env file", dir.variable),
                    _ => format!("the default; {} moves it", dir.variable),
                };
                table.row([
                    name.into(),
                    dir.path.to_string_lossy().into(),
                    Cell::styled(source, FAINT),
                ]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
