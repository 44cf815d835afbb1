use statekeep::log::Verification;

use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table, counted};

/// Check the identity, every document and every log
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        report(cx, &cx.app()?.inspect()?.verify()?)
    }
}

pub fn report(cx: &Context, found: &Verification) -> Outcome {
    cx.out.result(found, || {
        let style = if found.is_sound() { DOUBTFUL } else { BAD };
        let mut table = Table::new(&[]);
        for (nth, problem) in found.problems.iter().enumerate() {
            table.row([Cell::styled(problem.code, style), problem.to_string().into()]);
            let next_hint = found.problems.get(nth + 1).and_then(|next| next.hint.as_ref());
            if let Some(hint) = problem.hint.as_ref().filter(|hint| Some(*hint) != next_hint) {
                table.row(["".into(), Cell::styled(format!("hint: {hint}"), FAINT)]);
            }
        }
        cx.out.table(&table)?;
        let records = counted(found.records, "record");
        cx.out.line(match found.problems.len() as u64 {
            0 => Cell::styled(format!("{records}, no problems"), GOOD),
            count => Cell::styled(format!("{records}, {}", counted(count, "problem")), style),
        })
    })?;
    Ok(Status::from_check(found.is_sound()))
}
