use statekeep::{Check, Level};
use statekeep_protocol::replies::Checks;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{Cell, FAINT, Table, level_cell};

/// Check the directories, keys, documents and logs. The report is safe to paste into a bug report
#[derive(clap::Args)]
pub struct Args {
    /// Fix the problems that can be fixed without losing data
    #[arg(long)]
    fix: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        // What the app would warn about is in the report.
        let app = cx.app()?.on_warning(|_| {});
        let report = Checks::of(&app, self.fix);
        cx.out.result(&report, || cx.out.table(&table_of(&report.checks)))?;
        Ok(Status::from_check(report.checks.iter().all(|check| check.level != Level::Error)))
    }
}

fn table_of(checks: &[Check]) -> Table {
    let mut table = Table::new(&[]);
    for check in checks {
        table.row([level_cell(check.level), check.id.into(), (&check.message).into()]);
        let path = check.path.as_ref().map(|path| match check.line {
            Some(line) => format!("{}:{line}", path.display()),
            None => path.display().to_string(),
        });
        for detail in path.into_iter().chain(check.hint.iter().map(|hint| format!("hint: {hint}")))
        {
            table.row(["".into(), "".into(), Cell::styled(detail, FAINT)]);
        }
    }
    table
}
