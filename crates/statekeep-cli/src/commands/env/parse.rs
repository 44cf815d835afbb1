use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use statekeep::Warning;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::input::Input;
use crate::output::Table;

/// Show the keys and values of one .env file, as they are parsed
#[derive(clap::Args)]
pub struct Args {
    /// Expand ${NAME} references to the file's own keys
    #[arg(long)]
    expand: bool,
    /// The file [default: stdin]
    file: Option<PathBuf>,
}

#[derive(Serialize)]
struct Parsed<'a> {
    values: BTreeMap<&'a str, String>,
    warnings: &'a [Warning],
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, input) = (cx.app()?, Input::open(self.file.as_deref())?);
        let loader = if self.expand { app.env_loader().expand() } else { app.env_loader() };
        let path = input.path().map(Path::to_owned);
        let env = loader.parse(input, path.as_deref())?;
        let entry = |key| Some((key, env.get(key)?.expose().to_owned()));
        let values = env.keys().into_iter().filter_map(entry).collect();
        let parsed = Parsed { values, warnings: env.warnings() };
        cx.out.result(&parsed, || {
            parsed.warnings.iter().for_each(|warning| cx.out.warning(warning));
            let mut table = Table::new(&["KEY", "VALUE"]);
            for (key, value) in &parsed.values {
                // In quotes, so that spaces at the edges and invisible characters show.
                table.row([key.into(), format!("{value:?}").into()]);
            }
            cx.out.table(&table)
        })?;
        Ok(Status::SUCCESS)
    }
}
