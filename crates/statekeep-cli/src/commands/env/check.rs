use std::path::{Path, PathBuf};

use serde::Serialize;
use statekeep::Warning;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::input::Input;

/// Exit 1 if any layer gives a warning, or a required key has no value
#[derive(clap::Args)]
pub struct Args {
    /// Also require each key of this file, such as .env.example
    #[arg(long, value_name = "FILE")]
    example: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    warnings: &'a [Warning],
    missing: Vec<Warning>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        let env = app.env()?;
        let mut missing: Vec<Warning> =
            env.unmet_requirements().into_iter().map(Warning::from).collect();
        if let Some(example) = &self.example {
            let input = Input::open(Some(example))?;
            let path = input.path().map(Path::to_owned);
            let example = app.env_loader().parse(input, path.as_deref())?;
            let lacking = example.keys().into_iter().filter_map(|key| env.require(&[key]).err());
            missing.extend(lacking.map(Warning::from));
        }
        for warning in &mut missing {
            warning.code = "missing";
            cx.out.warning(warning);
        }
        let report = Report { warnings: env.warnings(), missing };
        let passed = report.warnings.is_empty() && report.missing.is_empty();
        cx.out.result(&report, || {
            let (warnings, missing) = (report.warnings.len(), report.missing.len());
            cx.out.note(format_args!(
                "Keys: {}. Warnings: {warnings}. Missing: {missing}.",
                env.keys().len()
            ));
            Ok(())
        })?;
        Ok(Status::from_check(passed))
    }
}
