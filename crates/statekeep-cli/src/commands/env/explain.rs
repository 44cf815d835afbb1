use statekeep::{CandidateStatus, EnvFile, Result};
use statekeep_protocol::replies::{Candidate, Explanation};

use super::Masking;
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table};

/// Show which layer gives a key its value, and why each of the others does not
#[derive(clap::Args)]
pub struct Args {
    /// The variable's name
    key: String,
    #[command(flatten)]
    masking: Masking,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let report = Explanation::of(&cx.app()?.env()?, &self.key, self.masking.reveal);
        cx.out.result(&report, || show(cx, &report))?;
        Ok(Status::SUCCESS)
    }
}

fn show(cx: &Context, Explanation { key, candidates, files }: &Explanation) -> Result<()> {
    cx.out.line(match candidates.iter().find(|row| row.status == CandidateStatus::Used) {
        Some(used) if used.value.is_empty() => {
            format!("{key} is empty, from the {} layer.", used.layer)
        }
        Some(used) => format!("{key} comes from the {} layer.", used.layer),
        None => format!("{key} is not set."),
    })?;
    if !candidates.is_empty() {
        let mut table = Table::new(&["LAYER", "STATUS", "VALUE", "WHERE", "WHY"]);
        candidates.iter().for_each(|row| table.row(cells(row)));
        cx.out.line("")?;
        cx.out.table(&table)?;
    }
    let mut table = Table::new(&["LAYER", "FILE CONSULTED"]);
    for file in files {
        table.row([(&file.layer).into(), file.path.to_string_lossy().into(), state_of(file)]);
    }
    cx.out.line("")?;
    cx.out.table(&table)
}

fn cells(row: &Candidate) -> [Cell; 5] {
    let status = match row.status {
        CandidateStatus::Used => Cell::styled("used", GOOD),
        CandidateStatus::Blocked => Cell::styled("blocked", BAD),
        CandidateStatus::Blank => Cell::styled("blank", DOUBTFUL),
        _ => Cell::styled("shadowed", FAINT),
    };
    let value =
        if row.value.is_empty() { Cell::styled("(empty)", FAINT) } else { (&row.value).into() };
    let mut place = row.path.clone().unwrap_or_default();
    place.extend(row.line.map(|line| format!(":{line}")));
    place.extend(row.alias.as_ref().map(|alias| format!(" as {alias}")));
    [(&row.layer).into(), status, value, place.into(), (&row.reason).into()]
}

fn state_of(file: &EnvFile) -> Cell {
    const LISTED: usize = 8;
    if !file.exists {
        return Cell::styled("missing", FAINT);
    }
    let read = if file.guarded { "read, guarded" } else { "read" };
    let lines = file.skipped.iter().filter_map(|skipped| Some(skipped.line?.to_string()));
    let lines = lines.take(LISTED).collect::<Vec<_>>().join(", ");
    match file.skipped.len() {
        0 => read.into(),
        1 => Cell::styled(format!("{read}, skipped line {lines}"), DOUBTFUL),
        2..=LISTED => Cell::styled(format!("{read}, skipped lines {lines}"), DOUBTFUL),
        _ => Cell::styled(format!("{read}, skipped lines {lines} and more"), DOUBTFUL),
    }
}
